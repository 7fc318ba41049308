// A position along one axis becomes a window: a first sample, and weights with the boundary in
// them.
#pragma once

#include "gridlerp/math/basis.hpp"
#include "gridlerp/math/lattice.hpp"
#include "gridlerp/math/sums.hpp"

namespace gridlerp::points {

constexpr int farthest_index = 1 << 30;

/// The whole part is held to a range in which it cannot overflow; NaN gives a negative one.
template <class Work, class Position>
GRIDLERP_HD Split<Work> split(Position position, bool rounds) {
  constexpr auto limit = static_cast<Position>(farthest_index);
  Position whole = position;
  Position held = position;
  if constexpr (sizeof(Position) == sizeof(float)) {
    whole = ::floorf(position);
  } else {
    whole = ::floor(position);
  }
#if defined(__CUDA_ARCH__)
  held = ::min(::max(whole, -limit), limit);
#else
  held = whole > -limit ? whole : -limit;
  held = held < limit ? held : limit;
#endif
  const Position rest = position - whole;
  return {static_cast<int>(held),
          rounds ? Work(rest < Position(0.5) ? 0 : 1) : static_cast<Work>(rest)};
}

/// The samples that a method sums along an axis: a spline's are its coefficients.
struct Run {
  Index length;
  Index stride;
  int margin;
  /// That of the spline whose poles continue it past the margin, or 0.
  int order;

  Run() = default;
  GRIDLERP_HD Run(const LatticeAxis& axis, bool is_prefiltered)
      : length(axis.length),
        stride(is_prefiltered ? axis.coefficient_stride : axis.stride),
        margin(is_prefiltered ? axis.margin() : 0),
        order(margin == 0 || axis.basis.has_pieces ? 0 : axis.basis.order) {
    length += Index{2} * margin;
  }
};

template <class Work, int Capacity>
struct Window {
  /// Samples count on from here modulo the length.
  Index first = 0;
  int taps = 0;
  /// 1 with no taps where the point is the fill value, and NaN where it has no value.
  Work fill_weight = 0;
  Work weights[Capacity] = {};
  /// Whether the weights may be large, and cancel each other.
  bool extrapolates = false;
};

/// Calls `visit(sample, factor, weight)` for each sample that a tap of `raw` stands for.
template <class Work, int Capacity>
struct Terms {
  const Window<Work, Capacity>& raw;
  double first;
  const Run& run;
  Boundary boundary;

  template <class Visit>
  GRIDLERP_HD void operator()(Visit visit) const {
    GRIDLERP_NO_UNROLL
    for (int tap = 0; tap < raw.taps; ++tap) {
      if (raw.weights[tap] == 0) continue;
      const auto add = [&](Index sample, double factor) {
        visit(sample, static_cast<Work>(factor), raw.weights[tap]);
      };
      const double place = first + tap;
      const bool outside = place < 0 || place >= static_cast<double>(run.length);
      if (outside && run.order != 0) {
        boundaries::continue_spline(place, run.length, boundary, run.order, add);
      } else if (outside && boundary == Boundary::extrapolate) {
        boundaries::continue_line(place, run.length, add);
      } else {
        boundaries::extend(static_cast<Index>(place), run.length, boundary, add);
      }
    }
  }
};

/// Folds a window that starts at the whole-numbered `first` onto the samples that there are.
template <class Work, int Capacity>
GRIDLERP_HD void fold(Window<Work, Capacity>& window, double first, const Run& run,
                      Boundary boundary, bool slope) {
  const Window<Work, Capacity> raw = window;
  window = {0, raw.taps};
  window.first = boundaries::fold(
      run.length, raw.taps, run.length, Work(slope ? 0 : 1),
      Terms<Work, Capacity>{raw, first, run, boundary}, [&](int slot, Work factor, Work weight) {
        Work& sum = slot == raw.taps ? window.fill_weight : window.weights[slot];
        sum = kernels::fused(factor, weight, sum);
      });
}

/// Beyond the nodes, an axis with pieces is read as `linear` reads it. A spline's end sample is
/// then a tap further out.
template <class Work>
GRIDLERP_HD void weigh_pieces(const LatticeAxis& axis, Split<Work> at, bool slope, Work* weights) {
  const auto last = static_cast<int>(axis.length) - 1;
  if ((at.index >= 0 && at.index < last) || axis.boundary == Boundary::periodic) {
    const Piece<Work> piece =
        axis.pieces<Work>()[at.index < 0 ? last : (at.index > last ? 0 : at.index)];
    return piece.weigh(at, slope, weights);
  }
  const int first = axis.basis.is_prefiltered ? (at.index < 0 ? 0 : 2) : 1;
  const Work early = slope ? -1 : at.remainder;
  const Work late = slope ? 1 : at.fraction;
  GRIDLERP_ALWAYS_UNROLL
  for (int tap = 0; tap < 4; ++tap)
    weights[tap] = tap == first ? early : (tap == first + 1 ? late : 0);
}

/// By an axis's own polynomial, in the middle of `taps` weights that start as zeros.
template <int Capacity, class Work>
GRIDLERP_HD void weigh_along(const LatticeAxis& axis, Parameters<Work> how, Split<Work> at,
                             bool slope, Work* weights, int taps = Capacity) {
  // The last node has no cell above it.
  const bool is_last = slope && taps > 2 && at.fraction == 0 && at.index == axis.length - 1 &&
                       (axis.basis.has_pieces || axis.basis.method == Method::linear);
  if (is_last) at = {at.index - 1, 1};
  if (!axis.basis.has_pieces) {
    bases::All::weigh<Capacity>(axis.basis, how, at, slope, weights, taps);
  } else if constexpr (Capacity >= 4) {
    weigh_pieces(axis, at, slope, weights + (taps - 4) / 2);
  }
  if (!is_last) return;
  GRIDLERP_ALWAYS_UNROLL
  for (int tap = 0; tap < Capacity; ++tap) weights[tap] = tap + 1 < taps ? weights[tap + 1] : 0;
}

/// The window at any position, for the value or for its `slope` along this axis.
template <class Work, int Capacity>
GRIDLERP_HD_COLD Window<Work, Capacity> window_at(const LatticeValues& values,
                                                  const LatticeAxis& axis, Boundary boundary,
                                                  Basis basis, double position, bool slope) {
  const auto last = static_cast<double>(axis.length - 1);
  if (boundaries::has_no_value(position, boundary))
    return {0, 0, static_cast<Work>(not_a_number())};
  // An axis that picks still does so beside a missing sample.
  const Basis own = basis.varies() || (values.varies && axis.basis.picks) ? axis.basis : basis;
  if (boundary == Boundary::fill) {
    const bool has_cells = own.picks && !axis.ends_at_nodes;
    if (boundaries::is_outside(position, axis.length, has_cells, axis.slack)) return {0, 0, 1};
    position = ::fmin(::fmax(position, 0.0), last);
  } else if ((position < 0 || position > last) && boundary != Boundary::extrapolate) {
    position = boundaries::bring_near(position, axis.length, boundary);
  }
  // The last node has no cell above it.
  const double whole =
      ::floor(position) - (slope && basis.taps == 2 && !own.picks && position == last ? 1 : 0);
  const double rest = position - whole;
  const Split<Work> at{split<Work>(whole, false).index,
                       own.picks ? Work(rest < 0.5 ? 0 : 1) : static_cast<Work>(rest)};

  Window<Work, Capacity> window;
  window.taps = basis.taps;
  if constexpr (Capacity >= bases::Lanczos::taps) {
    if (own.has_radius)
      weigh_lanczos(values.radius, rest, slope, window.weights + (basis.taps - own.taps) / 2);
  }
  if (basis.varies()) {
    weigh_along<Capacity>(axis, values.parameters<Work>(), at, slope, window.weights, basis.taps);
  } else {
    bases::All::weigh<Capacity>(own, values.parameters<Work>(), at, slope, window.weights,
                                own.taps);
  }
  const Run run(axis, basis.is_prefiltered);
  const int before = window.taps / 2 - 1 - run.margin;
  const double first = whole - before;
  if (boundary == Boundary::periodic ||
      (first >= 0 && first + window.taps <= static_cast<double>(run.length))) {
    window.first = boundaries::wrap(static_cast<Index>(first), run.length);
  } else {
    fold(window, first, run, boundary, slope);
    window.extrapolates = boundary == Boundary::extrapolate && (position < 0 || position > last);
  }
  return window;
}

}  // namespace gridlerp::points
