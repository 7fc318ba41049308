// Resizes an axis whose table would be too large, with the tables of a few stretches of it.
#pragma once

#include <functional>

#include "axis/resize_table.hpp"
#include "axis/separable.hpp"

namespace gridlerp {

/// Consecutive outputs, ready to run on the samples that they read.
struct Stretch {
  Range outputs;
  Range reads;
  std::unique_ptr<const Separable> passes;
  /// It is run so many times in all, each time `shift` samples further on.
  Index times = 1;
  Index shift = 0;

  /// As `Separable::apply`, for whole arrays that do not overlap, whose long axis is `axis`.
  void apply(const ConstView& in, const View& out, std::span<const int> axes, int axis,
             Stream stream) const;
};

struct LongAxis {
  const Options& options;
  /// Those of all the passes. This axis's is at `place`, and has no tables.
  const std::vector<Filter>& filters;
  Index place;
  Steps steps;
  Kernel kernel;
  /// The filter of some of its outputs, given the largest weight of the others.
  std::function<Filter(Range outputs, double largest)> make;
  /// Only weights that a boundary has folded can be large enough to call for sums in double, and
  /// every stretch has to choose as the whole would.
  double largest = 0;

  double largest_at_ends() const;

  /// `filters`, with one for `outputs`.
  std::vector<Filter> filters_for(Range outputs) const;

  /// Whether the weights repeat soon enough for `repeated`.
  static bool repeats(const Steps& steps, const Kernel& kernel);
  /// The two ends, and one stretch that serves all between them.
  std::vector<Stretch> repeated() const;
  /// For a GPU and a single filter: the ends, and a `Formula` for all between them.
  std::vector<Stretch> by_formula(Boundary boundary) const;
  /// Makes stretches of about so many weights in turn, and keeps none.
  void for_each(Index weights, const std::function<void(const Stretch&)>& use) const;

 private:
  Range interior() const;
  Stretch stretch_of(Range outputs, Index end) const;
  std::vector<Stretch> with_ends(Stretch middle) const;
};

}  // namespace gridlerp
