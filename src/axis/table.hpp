// The weight table: all that the back ends know of a method, a boundary and a map.
#pragma once

#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "axis/kernel.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/shape.hpp"

namespace gridlerp {

struct Formula;

/// Up to here a double holds every sample's number, and the halves between.
constexpr Index longest_axis = Index{1} << 52;

/// Output j is the sum over t of `weights[j * taps + t]` times the sample `first[j] + t`, plus
/// `fill_weights[j]` times the fill value. Sample numbers are taken modulo `length`, which is how
/// a periodic window crosses the end; every other boundary is folded into the weights.
struct AxisTable {
  Index length = 0;
  int taps = 0;
  /// The outputs are this many maps of one size, one after another.
  Index maps = 1;
  /// The outputs before its first, if it is only a stretch of a long axis's table.
  Index left_out = 0;
  std::vector<Index> first;
  std::vector<double> weights;
  /// NaN for an output that has no value. Empty if all are zero.
  std::vector<double> fill_weights;
  /// Both for sums in float, once the table is `balanced`.
  std::vector<float> float_weights;
  std::vector<float> float_fill_weights;
  /// For `nearest` alone: the sample that each output is, or `no_pick` where it is a sum after all.
  std::vector<Index> picks;
  double largest_weight = 0;
  /// Whether sums in float would be too rough, whatever the weights are.
  bool is_delicate = false;
  /// Sums restart every `sums::block_taps` taps, as those of a stretched kernel are long.
  bool blocked = false;
  /// `first` never falls.
  bool rises = false;
  /// Every output is a pick or else the fill value.
  bool only_picks = false;
  /// Each of the `repeats` has the weights of the output `period` before it. There may be others.
  Range repeats;
  Index period = 0;
  /// Only for a GPU. It then stands for the outputs, of which the table lists none.
  std::shared_ptr<const Formula> formula;

  static constexpr Index no_pick = -1;

  Index outputs() const { return static_cast<Index>(first.size()); }
  Index bytes() const { return 8 * outputs() + 12 * std::ssize(weights); }
  template <class Work = double>
  Work weight(Index output, Index tap) const {
    return std::get<const std::vector<Work>&>(
        std::tie(weights, float_weights))[output * taps + tap];
  }
  template <class Work = double>
  const std::vector<Work>& all_fill_weights() const {
    return std::get<const std::vector<Work>&>(std::tie(fill_weights, float_fill_weights));
  }
  template <class Work = double>
  Work fill_weight(Index output) const {
    return fill_weights.empty() ? 0 : all_fill_weights<Work>()[output];
  }

  /// The samples of nonzero weight, before any modulo. Empty if there are none.
  Range reads(Index output) const;
  bool is_fill(Index output) const { return fill_weight(output) == 1 && reads(output).size() == 0; }

  Roughness roughness() const;

  /// The weights transposed: a row of `outputs()` for each tap.
  template <class Work>
  std::vector<Work> weights_by_tap() const {
    std::vector<Work> rows(weights.size());
    for (Index output = 0; output < outputs(); ++output) {
      for (Index tap = 0; tap < taps; ++tap) {
        rows[tap * outputs() + output] = weight<Work>(output, tap);
      }
    }
    return rows;
  }

  /// Works out `picks`, if asked to, and the flags that follow from the weights.
  void summarize(bool with_picks);
};

/// Whether a spline needs its long reach even in float, because the extended samples keep growing.
constexpr bool extension_grows(Boundary boundary, Index length) {
  return boundary == Boundary::extrapolate ||
         (boundary == Boundary::fill && length < kernels::spline_radius(false));
}

/// Whether `ends` has a say along an axis of even steps, in place of its boundary.
inline bool has_own_ends(Ends ends, Boundary boundary, Index length) {
  return ends != Ends::natural && length > 1 && boundaries::period(boundary, length) == 0;
}

/// The table that reads a line of `length` samples at `positions`.
AxisTable table_at(std::span<const double> positions, Index length, Boundary boundary,
                   const Kernel& kernel);

/// The table of `outputs` alone, for a line that holds just `samples`. Its sums are the same, and
/// it is balanced if `table` is.
AxisTable slice_table(const AxisTable& table, Range outputs, Range samples);

}  // namespace gridlerp
