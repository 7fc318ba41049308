// Appends outputs to a weight table, folding the boundary into each one's weights.
#pragma once

#include <optional>

#include "axis/knots.hpp"
#include "axis/window.hpp"
#include "base/extended_sum.hpp"
#include "base/interrupt.hpp"

namespace gridlerp {

class TableBuilder {
 public:
  /// No window will be longer than `taps`. If `kernel` marks a reach, no taps cancel as they are
  /// folded.
  TableBuilder(Index length, Index taps, Index outputs, Boundary boundary,
               const Kernel& kernel = {});

  bool is_inside(Index first) const { return first >= 0 && first + table_.taps <= table_.length; }

  /// An output whose `weights` apply to the extended samples from `first` on.
  void add_window(Index first, std::span<const double> weights);
  /// The same for the kernel at the position `index + fraction`.
  void add_interpolated(Index index, double fraction);
  /// An extrapolated output too far out for an Index.
  void add_far_extrapolation(double position);
  /// An output that reads no sample. Its window follows its neighbour's, to keep tiles compact.
  void add_constant(double fill_weight);
  /// `count` outputs, each of which is the one `period` before it, `shift` samples further on. All
  /// their windows are inside the line.
  void repeat(Index period, Index shift, Index count);

  AxisTable finish(bool with_picks);

 private:
  struct Term {
    Index sample;
    double weight;
  };

  void add_reach(Index index, double fraction);
  void add_near_end(Index index, double fraction);
  void weigh(std::span<double> distances) const;
  void weigh_waiting();
  double* append(Index first);
  void set_fill_weight(double weight);
  void add_terms(Index near);

  AxisTable table_;
  InterruptMeter meter_;
  Boundary boundary_;
  Kernel kernel_;
  /// The weights that are in use. The last `waiting_` are still distances, since the kernel is
  /// much faster on many at once.
  Index used_ = 0;
  Index waiting_ = 0;
  // Kept from one output to the next for their memory.
  std::vector<Term> terms_;
  std::vector<double> weights_;
  std::vector<ExtendedSum> folded_;
  /// For not-a-knot ends: enough nodes for either end, and their prefilter.
  std::optional<std::pair<Knots, AxisTable>> end_;
};

}  // namespace gridlerp
