// Missing samples. The usual passes run first and treat the marks as values; this pass then redoes
// the outputs that read one, and the valid ones that came out as a mark.
//
// It sees both arrays as rows of columns, and has four steps:
//   1. Survey the input, for a bit a sample. A word holds one column of 32 rows.
//   2. Spread those words along the columns, and transpose them. Now a word holds 32 columns.
//   3. Spread them along each other axis in turn.
//   4. Mend the outputs: only those on a coast, between valid and missing samples, take a sum.
#pragma once

#include <optional>
#include <vector>

#include "axis/filter.hpp"
#include "axis/pass.hpp"
#include "base/integer.hpp"
#include "gridlerp/math/missing.hpp"

namespace gridlerp {

using Word = std::uint32_t;
constexpr int word_bits = 32;

/// The doubles of a `Footprint`, so that those of every axis fit in a kernel's arguments.
struct Taps {
  const Index* first = nullptr;
  const double* weights = nullptr;
  const double* fill_weights = nullptr;
  Index tap_step = 0;
  int output_step = 0;
  int count = 0;

  GRIDLERP_HD double weight(Index output, int tap) const {
    return weights[output * output_step + tap * tap_step];
  }
  GRIDLERP_HD double fill_weight(Index output) const {
    return fill_weights == nullptr ? 0 : fill_weights[output];
  }
};

struct RepairAxis {
  /// The taps that were summed; the samples that all have to be valid for that sum to stand, which
  /// for a spline are more; and the taps to use otherwise.
  Taps summed;
  Taps reach;
  Taps fallback;
  /// Each output's nearest sample. Null on an axis that shrinks, where any valid sample will do.
  const Index* nearest = nullptr;
  Index length = 0;
  Index outputs = 0;
  Index in_stride = 0;
  /// Its place in `RepairView::output_rows`, if it has one.
  int row_dim = -1;

  /// The sample after `sample`, which wraps.
  GRIDLERP_HD Index next(Index sample) const { return sample + 1 == length ? 0 : sample + 1; }
};

/// The dimension that the output lies closest along, with any interleaved channels.
struct RepairColumns {
  /// Which of the pass's axes it is; -1 if it is carried.
  int axis = -1;
  Index channels = 1;
  Index samples = 1;
  Index outputs = 1;
  Index in_stride = 0;
  Index out_stride = 0;

  GRIDLERP_HD Index words() const { return divide_up(outputs, word_bits); }
};

/// One axis of step 3.
struct Spread {
  /// -1 leaves the words as they are.
  int axis = -1;
  /// Words between neighbours along the axis, and in all of the result.
  Index inner = 0;
  Index words = 0;
};

/// Tells from the range of the valid samples whether a valid result could come out as a mark, which
/// spares most calls a reading of their whole output.
struct Collisions {
  Interval sums;
  /// The most that the sizes of an output's weights add up to.
  double gain = 1;
  /// The fill value, if it is read as a valid sample.
  Interval given{HUGE_VAL, -HUGE_VAL};

  GRIDLERP_HD bool can_come_of(double lowest, double highest) const {
    lowest = given.lowest < lowest ? given.lowest : lowest;
    highest = given.highest > highest ? given.highest : highest;
    const double largest = gain * std::fmax(std::fabs(lowest), std::fabs(highest));
    // Well over the error bound, and only where that holds.
    const double beyond = (gain - 1) / 2 * (highest - lowest) + 4e-5 * largest + 1e-30;
    return !(largest < 1e30 && (highest + beyond < sums.lowest || lowest - beyond > sums.highest));
  }
};

/// What becomes of an output, whatever its taps are.
struct RepairRules : Operands {
  Fill imaginary_fill;
  Nodata nodata;
  Collisions collisions;
  /// A mean whose valid samples have less weight is missing.
  double least_weight = 0;
  /// Whether some outputs are spoiled even if no sample is missing.
  bool reads_missing_fill = false;
  /// Whether the samples are real and in the host's byte order.
  bool is_plain = false;
  /// Whether they are that, and fall back on two taps along each of up to three axes.
  bool has_pairs = false;
  int rank = 0;

  GRIDLERP_HD bool is_scant(const ValidMean& sum) const {
    return !sum.is_whole && sum.weights.value() < least_weight;
  }
};

/// What every step reads, in the memory of either back end.
struct RepairView : RepairRules {
  /// In the array's order, which is that of the sums.
  RepairAxis axes[max_rank];
  RepairColumns columns;
  Dims sample_rows;
  /// The input's strides count only along the carried axes.
  Dims output_rows;
};

/// The view, with the steps and the scratch memory that it takes.
struct RepairPass {
  /// `axes` has that of each filter.
  RepairPass(const ConstView& in, const View& out, std::span<const Filter> filters,
             std::span<const int> axes, const ComplexFill& fill, const Nodata& nodata,
             double min_valid);

  RepairView view;
  Device device;
  /// The last is done as the outputs are mended.
  std::vector<Spread> spreads;
  /// The scratch memory has a header for the back end, and then two buffers, which start at these
  /// bytes. Step 1 writes the second, and each later step the one that it does not read.
  static constexpr Index header_bytes = 64;
  std::array<Index, 2> buffers{};
  Index scratch_bytes = 0;

  /// The call's only pass. Along a single axis, that is `x` and the pass is not yet of planes.
  struct Sums {
    PlanePass pass;
    const Filter* y;
    const Filter* x;
    /// Whether x comes after y among the array's axes.
    bool x_is_last;
  };
  /// Asks a GPU to make these at the same reading. It may decline, with a launch that has no `run`.
  std::optional<Sums> sums;
};

}  // namespace gridlerp
