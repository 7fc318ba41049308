// A method's weight as a function of distance.
#pragma once

#include <span>

#include "gridlerp/types/options.hpp"

namespace gridlerp {

struct Kernel {
  Basis basis;
  double a = 0;
  int radius = 1;
  /// For a spline: in place of its weights, a positive one for each sample in its prefilter's
  /// reach.
  bool marks_reach = false;
  Ends ends = Ends::natural;

  Kernel() = default;
  /// `in_double` says how precise a spline has to be.
  Kernel(const Options& options, bool in_double);

  int taps() const { return basis.picks ? 1 : 2 * radius + (marks_reach ? basis.taps - 2 : 0); }
  /// Replaces each distance, which is at most the radius, by its weight.
  void weigh(std::span<double> distances) const;
};

}  // namespace gridlerp
