// The boundaries: how a line of samples is extended without end.
#pragma once

#include "gridlerp/math/kernels.hpp"

namespace gridlerp {

/// Shown on the samples a b c d.
enum class Boundary {
  clamp,        ///< a a | a b c d | d d
  mirror,       ///< c b | a b c d | c b
  symmetric,    ///< b a | a b c d | d c
  periodic,     ///< c d | a b c d | a b
  pad,          ///< f f | a b c d | f f, where f is the fill value.
  fill,         ///< The fill value at points outside; taps reflect through the end sample.
  extrapolate,  ///< The straight line through the last two samples.
};

namespace boundaries {

/// Stands for the fill value where a sample's index is expected.
constexpr Index fill_sample = -1;

/// `index` modulo `length`, never negative.
GRIDLERP_HD Index wrap(Index index, Index length) {
  if (index >= 0 && index < length) return index;
  const Index remainder = index % length;
  return remainder < 0 ? remainder + length : remainder;
}

/// After how many samples the extension repeats; 0 if it does not.
GRIDLERP_HD Index period(Boundary boundary, Index length) {
  switch (boundary) {
    case Boundary::mirror: return length > 1 ? 2 * (length - 1) : 1;
    case Boundary::symmetric: return 2 * length;
    case Boundary::periodic: return length;
    default: return 0;
  }
}

/// From here on a double is a whole number, and an Index is at risk.
constexpr double far_away = 9007199254740992.0;

/// Infinity lies beyond an end, but at no particular place in a cycle or on a slope.
GRIDLERP_HD bool has_no_value(double position, Boundary boundary) {
  const bool flattens =
      boundary == Boundary::clamp || boundary == Boundary::pad || boundary == Boundary::fill;
  return flattens ? position != position : position - position != 0;
}

/// Whether `fill` gives a position the fill value. With `has_cells`, as for `nearest`, the end
/// samples hold for half a step more. `slack` is how far rounding alone may have moved it.
GRIDLERP_HD bool is_outside(double position, Index length, bool has_cells, double slack = 0) {
  const auto last = static_cast<double>(length - 1);
  if (has_cells) return position < -0.5 - slack || position >= last + 0.5;
  return position < -slack || position > last + slack;
}

/// An equivalent position that an Index can hold; under `extrapolate`, only within `far_away`.
GRIDLERP_HD double bring_near(double position, Index length, Boundary boundary) {
  const auto cycle = static_cast<double>(period(boundary, length));
  return cycle == 0 ? ::fmin(::fmax(position, -far_away), far_away) : ::fmod(position, cycle);
}

/// The `extrapolate` boundary at a whole-numbered place outside, however far.
template <class Add>
GRIDLERP_HD void continue_line(double place, Index length, Add add) {
  if (length == 1) return add(0, 1.0);
  const bool below = place < 0;
  const double distance = below ? -place : place - static_cast<double>(length - 1);
  add(below ? 0 : length - 1, 1 + distance);
  add(below ? 1 : length - 2, -distance);
}

/// The `fill` boundary's taps: v[-k] = 2 v[0] - v[k], repeated on lines shorter than the kernel.
template <class Add>
GRIDLERP_HD void reflect_through_ends(Index index, Index length, Add add) {
  if (length == 1) return add(0, 1.0);
  double sign = 1;
  while (index < 0 || index >= length) {
    const Index end = index < 0 ? 0 : length - 1;
    add(end, 2 * sign);
    index = 2 * end - index;
    sign = -sign;
  }
  add(index, sign);
}

/// Writes the extended sample at `index` as a sum of real ones, by calling
/// `add(sample, coefficient)` for each term.
template <class Add>
GRIDLERP_HD void extend(Index index, Index length, Boundary boundary, Add add) {
  if (index >= 0 && index < length) return add(index, 1.0);
  switch (boundary) {
    case Boundary::clamp: return add(index < 0 ? 0 : length - 1, 1.0);
    case Boundary::pad: return add(fill_sample, 1.0);
    case Boundary::fill: return reflect_through_ends(index, length, add);
    case Boundary::extrapolate: return continue_line(static_cast<double>(index), length, add);
    default: break;
  }
  const Index cycle = period(boundary, length);
  const Index phase = wrap(index, cycle);
  const Index reflected = cycle - phase - (boundary == Boundary::symmetric ? 1 : 0);
  add(phase < length ? phase : reflected, 1.0);
}

/// Folds a window of `taps` onto the samples that there are, and returns the first of those.
/// `terms(visit)` calls `visit(sample, factor, weight)` for each sample that a tap stands for, and
/// `add(slot, factor, weight)` gathers them; slot `taps` is the fill value's. The weights sum to
/// `total`. If only the fill value is read, the window starts as close to `near` as it can.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Work, class Terms, class Add>
GRIDLERP_HD Index fold(Index length, int taps, Index near, Work total, Terms terms, Add add) {
  constexpr Index none = -2;
  Index first = length;
  Index only = none;
  bool is_spread = false;
  terms([&](Index sample, Work /*factor*/, Work weight) {
    if (sample != fill_sample && sample < first) first = sample;
    if (weight == 0) return;
    is_spread = is_spread || (only != none && sample != only);
    only = sample;
  });
  if (first == length) first = near;
  first = first < length - taps ? first : length - taps;
  first = first < 0 ? 0 : first;
  const auto slot_of = [&](Index sample) {
    return sample == fill_sample ? taps : static_cast<int>(sample - first);
  };
  // Weights that all land in one place sum to their total, which rounding must not be left to miss.
  if (is_spread) {
    terms([&](Index sample, Work factor, Work weight) { add(slot_of(sample), factor, weight); });
  } else if (only != none) {
    add(slot_of(only), Work(1), total);
  }
  return first;
}

/// Coefficients kept beyond each end of a spline's samples, from which the rest follow.
GRIDLERP_HD constexpr int spline_margin(Boundary boundary, int order = 3) {
  return boundary == Boundary::clamp || boundary == Boundary::pad ||
                 boundary == Boundary::extrapolate
             ? kernels::spline_poles(order)
             : 0;
}

/// With a margin: from this many samples past an end on, a point reads the same coefficients.
GRIDLERP_HD constexpr int spline_reach_ends(Boundary boundary, int order = 3) {
  const int further = boundary == Boundary::pad ? 1 : (boundary == Boundary::clamp ? 0 : -1);
  return kernels::spline_poles(order) + further;
}

/// After so many steps a spline's coefficients have settled on the extended samples.
GRIDLERP_HD constexpr int spline_settles(int order) {
  return order <= 3 ? 40 : 48;
}

/// What one pole adds to a coefficient `distance` past the end, for each unit of the gap there. The
/// gap shows in the last coefficient under `pad`, in the last difference under `clamp`, and on a
/// slope in the last second difference.
GRIDLERP_HD double spline_tail(int order, int number, double distance, Boundary boundary) {
  const double pole = kernels::spline_pole(order, number);
  double left = 1;
  for (int step = 0; step < spline_settles(order) && step < distance; ++step)
    left = kernels::fused(left, pole, 0.0);
  if (boundary == Boundary::pad) return left;
  const double ratio = pole / (pole - 1);
  if (boundary == Boundary::clamp) return kernels::fused(ratio, left - 1, 0.0);
  return kernels::fused(ratio * ratio, kernels::fused(distance, 1 / pole - 1, left - 1), 0.0);
}

/// `extend` for the coefficients of a spline with a margin, at a whole-numbered place outside.
template <class Add>
GRIDLERP_HD void continue_spline(double place, Index length, Boundary boundary, int order,
                                 Add add) {
  const double distance = place < 0 ? -place : place - static_cast<double>(length - 1);
  const Index end = place < 0 ? 0 : length - 1;
  const Index inward = place < 0 ? 1 : -1;
  // The parts of the gap at the end, and of the one before it.
  double gap = order == 3 ? spline_tail(3, 0, distance, boundary) : 0;
  double before = 0;
  if (order == 2) gap = spline_tail(2, 0, distance, boundary);
  if (order > 3) {
    const double large = kernels::spline_pole(order, 0);
    const double small = kernels::spline_pole(order, 1);
    const double tail = spline_tail(order, 0, distance, boundary);
    const double more = (tail - spline_tail(order, 1, distance, boundary)) / (large - small);
    gap = kernels::fused(small, more, tail);
    before = kernels::fused(-large * small, more, 0.0);
  }
  double factors[4] = {1 + gap, before - gap, -before, 0};
  if (boundary == Boundary::pad) {
    add(fill_sample, 1 - gap - before);
    factors[0] = gap;
    factors[1] = before;
  } else if (boundary == Boundary::extrapolate) {
    factors[0] = 1 + distance + gap;
    factors[1] = kernels::fused(-2.0, gap, -distance) + before;
    factors[2] = kernels::fused(-2.0, before, gap);
    factors[3] = before;
  }
  const int count = 2 * kernels::spline_poles(order) + 1 - spline_reach_ends(boundary, order);
  GRIDLERP_NO_UNROLL
  for (int term = 0; term < count; ++term) add(end + term * inward, factors[term]);
}

}  // namespace boundaries
}  // namespace gridlerp
