// The functions that the methods' weights are made of.
#pragma once

#include "gridlerp/math/portable.hpp"

namespace gridlerp {

// Lanczos in double apart, no product in these headers feeds a sum but through `fused`. A compiler
// then has nothing to contract, and the bits are the same whatever flags a user's kernel is built
// with.
namespace kernels {

GRIDLERP_HD float fused(float a, float b, float c) {
  return ::fmaf(a, b, c);
}
GRIDLERP_HD double fused(double a, double b, double c) {
  return ::fma(a, b, c);
}

/// A sample's part in a B-spline's coefficients is the sum of a term for each pole, which falls by
/// that factor with each step.
GRIDLERP_HD constexpr int spline_poles(int order) {
  return order / 2;
}

/// The larger comes first.
GRIDLERP_HD constexpr double spline_pole(int order, int number = 0) {
  if (order == 2) return -0.17157287525380990240;
  if (order == 3) return -0.26794919243112270647;
  if (order == 4) return number == 0 ? -0.36134122590022017709 : -0.013725429297339121360;
  return number == 0 ? -0.43057534709997379185 : -0.043096288203264653823;
}

/// A pole's term for the sample's own coefficient.
GRIDLERP_HD constexpr double spline_gain(int order, int number = 0) {
  if (order == 3) return 1.7320508075688772935;
  const double pole = spline_pole(order, number);
  const double alone = (1 - pole) / (1 + pole);
  if (order == 2) return alone;
  // Partial fractions of the two filters' product.
  const double other = spline_pole(order, 1 - number);
  return alone * (other + 1 / other - 2) / ((other + 1 / other) - (pole + 1 / pole));
}

/// The weight in a B-spline coefficient of the sample `distance` away, or with `and_beyond` those
/// of all from there on.
GRIDLERP_HD constexpr double spline_prefilter(int order, int distance, bool and_beyond = false) {
  double weight = 0;
  for (int number = 0; number < spline_poles(order); ++number) {
    double term = spline_gain(order, number);
    for (int step = 0; step < distance; ++step) term *= spline_pole(order, number);
    weight += and_beyond ? term / (1 - spline_pole(order, number)) : term;
  }
  return weight;
}

/// Where a spline's weights are cut off: short enough for sums in float, or `is_long` for double.
GRIDLERP_HD constexpr int spline_radius(bool is_long, int order = 3) {
  if (order <= 3) return order == 2 ? (is_long ? 21 : 9) : (is_long ? 28 : 12);
  return order == 4 ? (is_long ? 37 : 16) : (is_long ? 45 : 20);
}

/// Over more axes than this, the errors of the short radius could add up to more than the bound.
constexpr int most_short_spline_axes = 3;

constexpr double pi = 3.14159265358979323846;

/// sin(pi x) / (pi x) for x within a half of zero. It sums the series itself so that a compiler can
/// evaluate it.
GRIDLERP_HD constexpr double central_sinc(double x) {
  double series = 1;
  GRIDLERP_ALWAYS_UNROLL
  for (int power = 22; power > 0; power -= 2)
    series = 1 - series * (pi * x * pi * x) * (1.0 / (power * (power + 1)));
  return series;
}

/// The same for x from 0 to 2^30, exactly zero at the positive integers.
GRIDLERP_HD constexpr double sinc(double x) {
  const auto whole = static_cast<int>(x + 0.5);  // NOLINT(bugprone-incorrect-roundings)
  const double rest = x - whole;
  // With no branch, so that a loop of these can be made of vectors.
  const double share = rest * (1 - 2 * (whole & 1)) / (x < 0.25 ? 1 : x);
  return (x < 0.25 ? 1 : share) * central_sinc(rest);
}

/// For a distance up to the radius.
GRIDLERP_HD constexpr double lanczos(double distance, int radius) {
  return sinc(distance) * sinc(distance / radius);
}

GRIDLERP_HD double sinc_slope(double x) {
  const double half_sine = pi * x / 2 * sinc(x / 2);
  const double quotient = (1 - 2 * half_sine * half_sine - sinc(x)) / (x > 0.03 ? x : 1);
  // Near zero that difference cancels, so this is its series.
  const double square = pi * x * pi * x;
  const double series =
      pi * pi * x * (-1.0 / 3 + square * (1.0 / 30 - square * (1.0 / 840 - square / 45360)));
  const double share = x > 0.03 ? 1 : 0;
  return share * quotient + (1 - share) * series;
}

GRIDLERP_HD double lanczos_slope(double distance, int radius) {
  const double scaled = distance / radius;
  return sinc_slope(distance) * sinc(scaled) + sinc(distance) * sinc_slope(scaled) / radius;
}

}  // namespace kernels
}  // namespace gridlerp
