// Cubic pieces through nodes that may be uneven: `cubic` there, and the cubic spline with its ends.
#pragma once

#include <vector>

#include "axis/table.hpp"

namespace gridlerp {

/// A spline's taps are its coefficients among B-splines whose end knots are fourfold, so that the
/// first and the last coefficient are the end samples.
class Knots {
 public:
  /// `widths` are those of the cells, all of one sign. If it `is_periodic`, the last one closes
  /// the cycle.
  Knots(std::vector<double> widths, bool is_spline, bool is_periodic, Ends ends);

  /// The number of samples.
  Index length() const { return std::ssize(widths_) + (is_periodic_ ? 0 : 1); }
  Piece<double> piece(Index cell) const;
  /// Whether a narrow cell beside a wide one makes weights that are too large for sums in float.
  bool is_delicate() const { return is_delicate_; }

  /// Makes a spline's coefficients, with a `margin` as in `LatticeAxis`. Its weights end where they
  /// fall below rounding, in float or if it `is_long` in double, so a NaN stays local.
  AxisTable prefilter(int margin, bool is_long) const;

  /// Writes a spline's weights at `cell + fraction` for the samples from `first` on, given the
  /// prefilter with the least margin. Those of other samples are left out.
  void weigh(const AxisTable& prefilter, Index cell, double fraction, Index first,
             std::span<double> weights) const;

 private:
  /// Zero past an end.
  double width(Index cell) const;
  Piece<double>::Node node(Index number, double unit) const;
  std::vector<double> band(Index reach) const;

  std::vector<double> widths_;
  bool is_spline_;
  bool is_periodic_;
  Ends ends_;
  bool is_delicate_ = false;
};

}  // namespace gridlerp
