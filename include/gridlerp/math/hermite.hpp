// Cubic pieces along one axis, each fixed by the values and the slopes at its two nodes.
//
// A cell's `density` is one over its width, in any unit that the whole line shares. A `Line` has a
// `length`, a `boundary`, a `sample(index)` that is NaN if it is missing, and a `density(cell)`.
#pragma once

#include "gridlerp/math/lattice.hpp"
#include "gridlerp/math/sums.hpp"

namespace gridlerp::hermite {

/// How the slopes at the nodes are chosen, and what is wanted of the curve.
struct Recipe {
  Method method = Method::linear;
  bool has_nodata = false;
  /// Whether it is the derivative, with so many of the line's units in one of the coordinates.
  bool derives = false;
  double scale = 1;
};

/// The samples and the cells about a node, whose own sample and next cell are at 0. Of the two
/// cells on either side, `before` and `after` exist. The others may hold anything.
template <class Real>
struct Node {
  const Real* samples;
  const Real* densities;
  int before = 2;
  int after = 2;

  GRIDLERP_HD Real secant(int cell) const {
    return kernels::fused(samples[cell + 1] - samples[cell], densities[cell], Real(0));
  }
  /// The part of two cells' joint width that the `other` takes up.
  GRIDLERP_HD Real share(int cell, int other) const {
    return densities[cell] / (densities[cell] + densities[other]);
  }

  /// That of the parabola through three nodes, or at an end the cell's own.
  GRIDLERP_HD Real parabola_slope() const {
    if (before == 0 || after == 0) return before == 0 ? secant(0) : secant(-1);
    return kernels::fused(share(-1, 0), secant(-1) - secant(0), secant(0));
  }

  /// Fritsch and Butland's weighted harmonic mean, which is level at a peak or a trough.
  GRIDLERP_HD Real pchip_slope() const {
    if (before + after == 1) return parabola_slope();
    if (before == 0) return pchip_end_slope(0, 1);
    if (after == 0) return pchip_end_slope(-1, -2);
    const Real early = secant(-1);
    const Real late = secant(0);
    const Real weight = 1 + share(-1, 0);
    // No two secants are multiplied, since that could overflow.
    const Real ratio = 3 * early / kernels::fused(weight, late, (3 - weight) * early);
    const bool is_monotonic = ((early > 0) & (late > 0)) | ((early < 0) & (late < 0));
    return kernels::fused(is_monotonic ? ratio : 0, late, early - early);
  }

  /// Akima's weighted mean, with the weights that keep three equal samples level.
  GRIDLERP_HD Real makima_slope() const {
    if (before + after == 1) return parabola_slope();
    const Real early = before == 0 ? continued(secant(1), secant(0)) : secant(-1);
    const Real late = after == 0 ? continued(secant(-2), secant(-1)) : secant(0);
    const Real of_early = makima_weight(late, after < 2 ? continued(early, late) : secant(1));
    const Real of_late = makima_weight(early, before < 2 ? continued(late, early) : secant(-2));
    const Real total = of_early + of_late;
    const Real inverse = 1 / total;
    const Real slope = kernels::fused(of_early * inverse, early, of_late * inverse * late);
    // Below the normal numbers, the inverse may be infinite.
    return total < Real(sizeof(Real) == sizeof(float) ? 0x1p-126 : 0x1p-1022) ? 0 : slope;
  }

  /// For any method but `spline`, whose slopes depend on the whole line.
  GRIDLERP_HD Real slope(Method method) const {
    if (method == Method::pchip) return pchip_slope();
    return method == Method::makima ? makima_slope() : parabola_slope();
  }

 private:
  GRIDLERP_HD static Real continued(Real first, Real second) {
    return kernels::fused(Real(2), second, -first);
  }

  GRIDLERP_HD static Real makima_weight(Real near, Real far) {
    return kernels::fused(Real(0.5), static_cast<Real>(::fabs(far + near)),
                          static_cast<Real>(::fabs(far - near)));
  }

  /// The parabola's, held to where the end cell stays monotonic.
  GRIDLERP_HD Real pchip_end_slope(int cell, int next) const {
    const Real own = secant(cell);
    const Real slope = kernels::fused(share(next, cell), own - secant(next), own);
    const Real lowest = own < 0 ? 3 * own : 0;
    const Real highest = own < 0 ? 0 : 3 * own;
    return slope < lowest ? lowest : (slope > highest ? highest : slope);
  }
};

/// One piece of the curve. It is read at a fraction of its width, and is straight beyond its nodes.
template <class Real>
struct Cell {
  Real from = 0;
  Real to = 0;
  Real from_slope = 0;
  Real to_slope = 0;
  Real density = 1;
  bool is_straight = false;

  /// With a nodata: whether the nearer sample is missing.
  GRIDLERP_HD bool is_missing(Real fraction) const {
    const Real near = fraction < Real(0.5) ? from : to;
    return near != near;
  }

  /// Where a slope rests on a missing sample, the piece is that of `linear`. It has no branch, so
  /// that a loop of these becomes vectors.
  GRIDLERP_HD Real at(Real fraction, const Recipe& how) const {
    const Real remainder = 1 - fraction;
    const Real rise = to - from;
    const Real width = 1 / density;
    Real early = kernels::fused(width, from_slope, -rise);
    Real late = kernels::fused(-width, to_slope, rise);
    const bool is_beyond = (fraction < 0) | (fraction > 1);
    const bool bends =
        !(is_straight | is_beyond | (how.has_nodata & ((early != early) | (late != late))));
    early = bends ? early : 0;
    late = bends ? late : 0;
    const bool is_alone = how.has_nodata & ((from != from) | (to != to));
    if (how.derives) {
      const Real slope = kernels::fused(
          early, remainder * kernels::fused(Real(-2), fraction, remainder),
          kernels::fused(late, fraction * kernels::fused(Real(2), remainder, -fraction), rise));
      return kernels::fused(is_alone ? 0 : slope, density * static_cast<Real>(how.scale), Real(0));
    }
    const Real bend = kernels::fused(remainder, early, fraction * late);
    Real value = kernels::fused(fraction, kernels::fused(remainder, bend, rise), from);
    // Not even rounding may take `pchip` past its samples.
    const bool is_held = (how.method == Method::pchip) & !is_beyond;
    const Real lowest = from < to ? from : to;
    const Real highest = from < to ? to : from;
    value = (is_held & (value < lowest)) ? lowest : value;
    value = (is_held & (value > highest)) ? highest : value;
    value = is_alone ? (fraction < Real(0.5) ? from : to) : value;
    return (fraction == 0 ? from : value) + Real(0);
  }
};

/// Where a point lies.
template <class Real>
struct Place {
  enum class Kind { none, fill, curve, level };

  Kind kind = Kind::none;
  /// It may be outside the line.
  Index cell = 0;
  Real fraction = 0;
};

/// `slack` is how far rounding alone may have moved the position.
template <class Real>
GRIDLERP_HD Place<Real> place_of(double position, Index length, Boundary boundary, double slack,
                                 bool derives) {
  using Kind = typename Place<Real>::Kind;
  if (boundaries::has_no_value(position, boundary)) return {};
  const auto last = static_cast<double>(length - 1);
  const bool repeats = boundaries::period(boundary, length) != 0;
  if (position < 0 || position > last) {
    const Index end_cell = position < 0 ? 0 : length - 2;
    if (boundary == Boundary::extrapolate)
      return {Kind::curve, end_cell, static_cast<Real>(position - static_cast<double>(end_cell))};
    if (boundary == Boundary::clamp) return {Kind::level, position < 0 ? 0 : length - 1};
    if (boundary == Boundary::fill) {
      if (boundaries::is_outside(position, length, false, slack)) return {Kind::fill};
      position = position < 0 ? 0 : last;
    }
    if (boundary == Boundary::pad && (position <= -1 || position >= last + 1)) return {Kind::fill};
    position = boundaries::bring_near(position, length, boundary);
  }
  // The last node has no cell above it.
  const double whole = ::floor(position) - (derives && !repeats && position == last ? 1 : 0);
  return {Kind::curve, static_cast<Index>(whole), static_cast<Real>(position - whole)};
}

/// The sample that stands at `index` if the boundary repeats, and otherwise the nearest.
GRIDLERP_HD Index folded(Index index, Index length, Boundary boundary) {
  if (index >= 0 && index < length) return index;
  const Index cycle = boundaries::period(boundary, length);
  if (cycle == 0) return index < 0 ? 0 : length - 1;
  const Index phase = boundaries::wrap(index, cycle);
  return phase < length ? phase : cycle - phase - (boundary == Boundary::symmetric ? 1 : 0);
}

/// Of the two cells on one side of a node that is `distance` from the end there, how many exist.
template <class Count>
GRIDLERP_HD int cells_within(Count distance) {
  return distance < 2 ? static_cast<int>(distance) : 2;
}

/// All that the slopes at a cell's two nodes depend on.
template <class Real>
class Neighbourhood {
 public:
  /// It reads `reach` cells on either side, which is at most 2.
  template <class Line>
  GRIDLERP_HD Neighbourhood(const Line& line, Index cell, int reach) {
    const bool repeats = boundaries::period(line.boundary, line.length) != 0;
    const Index cells = line.boundary == Boundary::periodic ? line.length : line.length - 1;
    before_ = repeats ? 2 : cells_within(cell);
    after_ = repeats ? 2 : cells_within(line.length - 2 - cell);
    GRIDLERP_UNROLL
    for (int step = -2; step <= 3; ++step) {
      if (step < -reach || step > reach + 1) continue;
      samples_[2 + step] = line.sample(folded(cell + step, line.length, line.boundary));
      if (step <= reach && step < 3)
        densities_[2 + step] = line.density(folded(cell + step, cells, line.boundary));
    }
  }

  GRIDLERP_HD Node<Real> from() const {
    return {samples_ + 2, densities_ + 2, before_, cells_within(after_ + 1)};
  }
  GRIDLERP_HD Node<Real> to() const {
    return {samples_ + 3, densities_ + 3, cells_within(before_ + 1), after_};
  }
  /// With no slopes yet.
  GRIDLERP_HD Cell<Real> cell() const { return {samples_[2], samples_[3], 0, 0, densities_[2]}; }

 private:
  Real samples_[6] = {};
  Real densities_[5] = {};
  /// The cells before this one and after it, counted up to 2.
  int before_;
  int after_;
};

/// How many cells on either side of a node its slope depends on, away from the ends.
GRIDLERP_HD constexpr int reach_of(Method method) {
  return method == Method::makima ? 2 : 1;
}

/// The piece at a place that reads samples. A spline's is left without its slopes. `fill` is NaN
/// if it counts as missing.
template <class Real, class Line>
GRIDLERP_HD Cell<Real> cell_at(const Line& line, const Place<Real>& place, const Recipe& how,
                               Real fill) {
  const bool is_level = place.kind == Place<Real>::Kind::level;
  const bool is_straight = is_level || (boundaries::period(line.boundary, line.length) == 0 &&
                                        (place.cell < 0 || place.cell >= line.length - 1));
  const bool has_slopes = !is_straight && how.method != Method::spline;
  const Neighbourhood<Real> near(line, place.cell, has_slopes ? reach_of(how.method) : 0);
  Cell<Real> cell = near.cell();
  cell.is_straight = is_straight;
  if (is_straight) {
    cell.to = is_level ? cell.from : (place.cell < 0 ? cell.to : fill);
    cell.from = place.cell < 0 ? fill : cell.from;
  } else if (has_slopes) {
    cell.from_slope = near.from().slope(how.method);
    cell.to_slope = near.to().slope(how.method);
  }
  return cell;
}

/// In an axis's mean steps.
template <class Real>
GRIDLERP_HD Real density_of(const LatticeAxis& axis, Index cell) {
  if (axis.nodes == nullptr) return 1;
  double width = axis.nodes[cell + 1] - axis.nodes[cell];
  if (axis.residues != nullptr) width += axis.residues[cell + 1] - axis.residues[cell];
  return 1 / static_cast<Real>(width * axis.scale);
}

}  // namespace gridlerp::hermite
