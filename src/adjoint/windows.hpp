// A point's weights and their slopes. Each is rounded only once, so that a cell which gets one
// small weight has it to full precision.
#pragma once

#include "adjoint/pass.hpp"

namespace gridlerp::adjoint {

template <class Work, int Capacity>
struct AxisWindow {
  /// Samples count on from here modulo the length.
  Index first = 0;
  Work weights[Capacity] = {};
  /// Only for a gradient.
  Work slopes[Capacity] = {};
  /// The sum of each of those, which the fill value makes up to 1 or 0. The first is NaN where the
  /// point has no value.
  Work share = 0;
  Work share_slope = 0;
};

/// From here on an int might not hold a sample's number.
constexpr Index quick_limit = 1 << 29;

/// Two taps at `coordinate + shift`, with no branch on the host. It leaves to `place_slowly` the
/// edges under all boundaries but `fill`, `pad` and `clamp`, and returns false for NaN too.
template <class Real, class Work, int Capacity>
GRIDLERP_HD bool place_pair(Real coordinate, int shift, int last, Boundary boundary, bool picks,
                            AxisWindow<Work, Capacity>& window) {
  constexpr auto limit = static_cast<Real>(2 * quick_limit);
  const bool is_number = coordinate == coordinate;
  coordinate = coordinate > -limit ? coordinate : -limit;
  coordinate = coordinate < limit ? coordinate : limit;
  const Real whole = std::floor(coordinate);
  const Real rest = coordinate - whole;
  const int cell = static_cast<int>(whole) + shift;
  const Work up = picks ? Work(rest < Real(0.5) ? 0 : 1) : static_cast<Work>(rest);
  const Work down = (picks | (rest == 0)) ? 1 - up : static_cast<Work>((whole + 1) - coordinate);
  const bool is_inside = static_cast<unsigned>(cell) < static_cast<unsigned>(last);
  const Work slope = picks ? 0 : 1;
#if defined(__CUDA_ARCH__)
  window = {cell, {down, up}, {-slope, slope}, 1, 0};
  if (is_inside) [[likely]]
    return true;
#endif
  // The last sample has the slope of the cell below it.
  const bool is_last = (cell == last) & (rest == 0);
  const bool clamps = is_number & (boundary == Boundary::clamp);
  const bool fades = (boundary == Boundary::pad) | (picks & (boundary == Boundary::fill));
  const bool enters = fades & (cell == -1);
  const bool leaves = fades & (cell == last) & !is_last;
  const Work early = enters ? up : Work((clamps & (cell < 0)) ? 1 : 0);
  const Work late = leaves ? down : Work((is_last | (clamps & (cell >= last))) ? 1 : 0);
  window.first = cell < 0 ? 0 : (cell < last ? cell : last - 1);
  window.weights[0] = is_inside ? down : early;
  window.weights[1] = is_inside ? up : late;
  window.slopes[0] = (is_inside | is_last) ? -slope : (enters ? slope : 0);
  window.slopes[1] = (is_inside | is_last) ? slope : (leaves ? -slope : 0);
  window.share = is_inside ? 1 : (is_number ? early + late : static_cast<Work>(not_a_number()));
  window.share_slope = window.slopes[0] + window.slopes[1];
  return is_number & (is_inside | is_last | clamps | fades | (boundary == Boundary::fill));
}

/// A longer window, if it needs no folding.
template <class Work, int Capacity>
GRIDLERP_HD bool place_polynomial(const AdjointPass& pass, int axis, double coordinate, int shift,
                                  AxisWindow<Work, Capacity>& window) {
  const LatticeAxis& along = pass.lattice.axes[axis];
  const Line& line = pass.lines[axis];
  if (!(std::fabs(coordinate) < static_cast<double>(quick_limit))) return false;
  const int taps = Capacity == 4 ? 4 : along.basis.taps;
  const auto length = static_cast<int>(line.length);
  const double whole = std::floor(coordinate);
  const int cell = static_cast<int>(whole) + shift;
  int first = cell + 1 - taps / 2 + line.margin;
  if (along.boundary == Boundary::periodic && cell >= 0 && cell < length) {
    first += first < 0 ? length : 0;
  } else if (first < 0 || first + taps > length) {
    if (along.boundary == Boundary::fill) return cell < 0 || cell >= length;
    return along.boundary == Boundary::pad && line.margin == 0 &&
           (first + taps <= 0 || first >= length);
  }
  constexpr int most = Capacity < 6 ? Capacity : 6;
  const auto weigh = [&](bool slope, Work* weights) {
    double exact[most] = {};
    bases::All::weigh<most>(along.basis, pass.lattice.values.parameters<double>(),
                            Split<double>{0, coordinate - whole}, slope, exact, taps);
    repeat<most>(most, [&](int tap) { weights[tap] = static_cast<Work>(exact[tap]); });
  };
  window.first = first;
  window.share = 1;
  weigh(false, window.weights);
  if (pass.task == Task::gradient) weigh(true, window.slopes);
  return true;
}

template <int Capacity>
GRIDLERP_HD points::Window<double, Capacity> exact_window(const AdjointPass& pass,
                                                          const LatticeAxis& along, double position,
                                                          bool slope) {
  Basis basis = along.basis;
  // No one record has the weights of pieces.
  if (basis.has_pieces) basis.method = Basis::several;
  return points::window_at<double, Capacity>(pass.lattice.values, along, along.boundary, basis,
                                             position, slope);
}

/// The second derivatives of the weights. Their slopes are polynomials of at most the fourth degree
/// in each half of a cell, so five of them give it; for Lanczos, to within 1e-8.
template <int Capacity>
GRIDLERP_HD points::Window<double, Capacity> curvature_at(const AdjointPass& pass,
                                                          const LatticeAxis& along,
                                                          double position) {
  constexpr double step = 0x1p-10;
  if (boundaries::period(along.boundary, along.length) != 0)
    position = boundaries::bring_near(position, along.length, along.boundary);
  const bool is_last = position == static_cast<double>(along.length - 1);
  const double half = ::floor(2 * position) / 2 - (is_last ? 0.5 : 0);
  const double centre =
      ::fmin(::fmax(::floor(position / step) * step, half + 3 * step), half + 0.5 - 3 * step);
  const double offset = (position - centre) / step;
  points::Window<double, Capacity> sum;
  GRIDLERP_NO_UNROLL
  for (int node = -2; node <= 2; ++node) {
    // Lagrange's polynomial for the node, and its slope.
    double value = 1 / step;
    double factor = 0;
    for (int other = -2; other <= 2; ++other) {
      if (other == node) continue;
      factor = (factor * (offset - other) + value) / (node - other);
      value = value * (offset - other) / (node - other);
    }
    const auto slopes = exact_window<Capacity>(pass, along, centre + node * step, true);
    sum.first = slopes.first;
    sum.taps = slopes.taps;
    sum.fill_weight += factor * slopes.fill_weight;
    for (int tap = 0; tap < slopes.taps; ++tap) sum.weights[tap] += factor * slopes.weights[tap];
  }
  return sum;
}

/// Any window at all. It is passed by value, so that the quick ones can stay in registers.
template <class Work, int Capacity>
[[gnu::noinline]] GRIDLERP_HD_COLD AxisWindow<Work, Capacity> place_slowly(const AdjointPass& pass,
                                                                           int axis,
                                                                           double position) {
  const LatticeAxis& along = pass.lattice.axes[axis];
  const Line& line = pass.lines[axis];
  const int count = pass.task == Task::gradient ? 2 : 1;
  points::Window<double, Capacity> exact[2];
  AxisWindow<Work, Capacity> window;
  bool is_placed = false;
  GRIDLERP_NO_UNROLL
  for (int number = 0; number < count; ++number) {
    const int order = line.order + number;
    points::Window<double, Capacity>& own = exact[number];
    own = exact_window<Capacity>(pass, along, position, order != 0);
    if (own.taps == 0) {
      window.share = static_cast<Work>(1 - own.fill_weight);
      return window;
    }
    if (order > 1 && own.taps == 2) own = {};
    if constexpr (Capacity == bases::Lanczos::taps) {
      if (order > 1 && own.taps > 2) own = curvature_at<Capacity>(pass, along, position);
    }
    (number == 0 ? window.share : window.share_slope) =
        static_cast<Work>((order == 0 ? 1 : 0) - own.fill_weight);
    // A folded window starts at its first weight, so the two may differ.
    for (int tap = 0; tap < own.taps; ++tap) {
      if (own.weights[tap] == 0) continue;
      if (!is_placed || own.first < window.first || along.boundary == Boundary::periodic)
        window.first = own.first;
      is_placed = true;
    }
  }
  GRIDLERP_NO_UNROLL
  for (int number = 0; number < count; ++number) {
    const Index lead = boundaries::wrap(exact[number].first - window.first, line.length);
    for (int tap = 0; lead + tap < exact[number].taps; ++tap)
      (number == 0 ? window.weights : window.slopes)[lead + tap] =
          static_cast<Work>(exact[number].weights[tap]);
  }
  return window;
}

/// A point's place, and its coordinates if they are plain floats, which can be loaded ahead.
template <class Loop>
struct Point {
  using Offset = typename Loop::Offset;

  Offset at[3] = {};
  float floats[Loop::rank] = {};

  GRIDLERP_HD Place place() const { return {at[0], at[1], at[2]}; }
  GRIDLERP_HD Offset offset(const Place& strides) const {
    return at[0] * static_cast<Offset>(strides[0]) + at[1] * static_cast<Offset>(strides[1]) +
           at[2] * static_cast<Offset>(strides[2]);
  }

  GRIDLERP_HD void fetch(const AdjointPass& pass, const Origin<Loop::rank>& item) {
    if (Loop::is_general || !(Loop::is_plain || pass.has_plain_floats)) return;
    const Offset own = offset(pass.positions.rows[0].strides);
    repeat<Loop::rank>(Loop::rank, [&](int axis) {
      floats[axis] = load<float>(pass.positions.rows[axis].first + item.rows[axis] + own);
    });
  }

  /// What `relative` adds to a coordinate.
  GRIDLERP_HD Offset shift(const AdjointPass& pass, const Origin<Loop::rank>& item,
                           int axis) const {
    if (pass.positions.kind != Positions::Kind::relative) return 0;
    const int own = axis + 3 - (Loop::is_general ? pass.rank : Loop::rank);
    if (Loop::rank > 3 && own < 0) return static_cast<Offset>(item.outer[axis]);
    return own == 0 ? at[0] : (own == 1 ? at[1] : at[2]);
  }
};

/// Of a point that is not `relative`, its position. `row` leads to the item's.
[[gnu::noinline]] GRIDLERP_HD_COLD double stored_coordinate(const AdjointPass& pass, int axis,
                                                            Place place, Index row) {
  return pass.positions.rows[axis].read(place, row).value;
}

template <class Loop>
GRIDLERP_HD double coordinate_of(const AdjointPass& pass, const Origin<Loop::rank>& item, int axis,
                                 const Place& place) {
  if (pass.positions.has_rows()) return stored_coordinate(pass, axis, place, item.rows[axis]);
  return item.map->held(axis, pass.lattice.axes[axis], place);
}

/// Returns false, and may have spoilt the window, if it takes `place_slowly`.
template <class Real, class Work, int Capacity>
GRIDLERP_HD bool place_quickly(const AdjointPass& pass, int axis, Real coordinate, int shift,
                               AxisWindow<Work, Capacity>& window) {
  const LatticeAxis& along = pass.lattice.axes[axis];
  if constexpr (Capacity > 2) {
    if (along.basis.taps > 2) return place_polynomial(pass, axis, coordinate, shift, window);
  }
  return place_pair(coordinate, shift, static_cast<int>(along.length - 1), along.boundary,
                    along.basis.picks, window);
}

template <class Work, int Capacity>
GRIDLERP_HD bool has_large_weight(const AxisWindow<Work, Capacity>& window) {
  bool is_large = false;
  repeat<Capacity>(0, [&](int tap) { is_large |= std::fabs(window.weights[tap]) > 1; });
  return is_large;
}

template <class Loop>
struct Windows {
  using Work = typename Loop::Work;
  using Offset = typename Loop::Offset;

  AxisWindow<Work, Loop::taps> axes[Loop::rank];

  Windows() = default;

  GRIDLERP_HD Windows(const AdjointPass& pass, const Origin<Loop::rank>& item,
                      const Point<Loop>& point) {
    if constexpr (Loop::is_plain) {
      repeat<Loop::rank>(0, [&](int axis) {
        const LatticeAxis& along = pass.lattice.axes[axis];
        place_pair(point.floats[axis], point.shift(pass, item, axis),
                   static_cast<int>(along.length) - 1, along.boundary, false, axes[axis]);
      });
    } else {
      place_anywhere(pass, item, point);
    }
  }

  GRIDLERP_HD void place_anywhere(const AdjointPass& pass, const Origin<Loop::rank>& item,
                                  const Point<Loop>& point) {
    if (!pass.positions.has_rows() && item.map->is_behind(point.place())) return;
    const bool has_floats = !Loop::is_general && pass.has_plain_floats;
    repeat<Loop::known_rank>(pass.rank, [&](int axis) {
      const Offset shift = point.shift(pass, item, axis);
      const auto place = [&](auto coordinate) {
        return (!Loop::is_general || pass.lines[axis].is_quick) &&
               place_quickly(pass, axis, coordinate, static_cast<int>(shift), axes[axis]);
      };
      const bool keeps_floats = has_floats && Loop::taps == 2 && Loop::is_tuned;
      if (keeps_floats && place(point.floats[axis])) return;
      const double coordinate =
          has_floats ? point.floats[axis] : coordinate_of<Loop>(pass, item, axis, point.place());
      if (!keeps_floats && place(coordinate)) return;
      axes[axis] =
          place_slowly<Work, Loop::taps>(pass, axis, coordinate + static_cast<double>(shift));
    });
  }

  GRIDLERP_HD static int taps(const AdjointPass& pass, int axis) {
    return Loop::is_general ? pass.lattice.axes[axis].basis.taps : Loop::taps;
  }

  GRIDLERP_HD Offset offset(const AdjointPass& pass, int axis, int tap) const {
    [[maybe_unused]] const auto length = static_cast<Offset>(pass.lines[axis].length);
    Offset sample = static_cast<Offset>(axes[axis].first) + tap;
    if constexpr (Loop::is_general) {
      sample = boundaries::wrap(sample, length);
    } else if constexpr (!Loop::is_plain) {
      sample -= tap != 0 && sample >= length ? length : 0;
    }
    return sample * static_cast<Offset>(pass.lines[axis].stride);
  }

  GRIDLERP_HD bool has_value(const AdjointPass& pass) const {
    bool has = true;
    repeat<Loop::known_rank>(pass.rank,
                             [&](int axis) { has &= axes[axis].share == axes[axis].share; });
    return has;
  }

  /// Whether a term of a splat might not fit a low word.
  GRIDLERP_HD bool are_large(const AdjointPass& pass) const {
    bool any = false;
    if (!Loop::is_plain && pass.has_large_weights)
      repeat<Loop::rank>(0, [&](int axis) { any |= has_large_weight(axes[axis]); });
    return any;
  }

  /// Whether every axis has a weight, or with `or_slopes` a slope.
  GRIDLERP_HD bool reads(const AdjointPass& pass, bool or_slopes) const {
    bool all = true;
    repeat<Loop::known_rank>(pass.rank, [&](int axis) {
      bool any = false;
      repeat<Loop::known_taps>(taps(pass, axis), [&](int tap) {
        any |= (axes[axis].weights[tap] != 0) | (or_slopes & (axes[axis].slopes[tap] != 0));
      });
      all &= any;
    });
    return all;
  }
};

}  // namespace gridlerp::adjoint
