// One point's windows, in registers, wherever it lies.
#pragma once

#include "cuda/points/spots.cuh"

namespace gridlerp::cuda {

/// `values[at]` with no index that would put them in memory.
template <class T, int Count>
__device__ __forceinline__ T nth(const T (&values)[Count], int at) {
  T value = values[0];
#pragma unroll
  for (int k = 1; k < Count; ++k) value = k == at ? values[k] : value;
  return value;
}

template <class Work, int Taps, bool HasSlopes>
struct AxisWindow {
  int start;
  Work weights[Taps];
  Work slopes[HasSlopes ? Taps : 1] = {};
  Work fill_weight = 0;

  __device__ __forceinline__ bool reads(int tap) const {
    return weights[tap] != 0 || (HasSlopes && slopes[HasSlopes ? tap : 0] != 0);
  }

  /// Whether the value and the slope read the same samples.
  __device__ __forceinline__ bool agrees() const {
    bool are_alike = true;
#pragma unroll
    for (int tap = 0; tap < (HasSlopes ? Taps : 0); ++tap)
      are_alike &= (weights[tap] != 0) == (slopes[tap] != 0);
    return are_alike;
  }
};

/// `points::fold` in registers, for a window from `first` on that a boundary does not repeat. It
/// then starts at one end.
template <bool MayBeSpline, class Work, int Taps>
__device__ __forceinline__ Work fold_at_end(const InteriorAxis& along, int first, int start,
                                            Work total, Work (&weights)[Taps]) {
  const int length = along.last_start + Taps;
  Work folded[Taps + 1] = {};
  unsigned used = 0;
#pragma unroll 1
  for (int place = first; place < first + Taps; ++place) {
    const Work weight = nth(weights, place - first);
    const auto add = [&](Index sample, double factor) {
      const int slot = sample == boundaries::fill_sample ? Taps : static_cast<int>(sample) - start;
      used |= 1U << slot;
#pragma unroll
      for (int own = 0; own <= Taps; ++own)
        folded[own] = own == slot ? kernels::fused(static_cast<Work>(factor), weight, folded[own])
                                  : folded[own];
    };
    if (weight == 0) continue;
    if (place >= 0 && place < length) {
      add(place, 1);
    } else if (MayBeSpline && along.order != 0) {
      boundaries::continue_spline(place, length, along.boundary, along.order, add);
    } else if (along.boundary == Boundary::extrapolate) {
      boundaries::continue_line(place, length, add);
    } else {
      add(along.boundary == Boundary::pad ? boundaries::fill_sample : (place < 0 ? 0 : length - 1),
          1);
    }
  }
  const bool is_spread = (used & (used - 1)) != 0;
#pragma unroll
  for (int own = 0; own <= Taps; ++own)
    folded[own] = !is_spread && used == 1U << own ? total : folded[own];
#pragma unroll
  for (int tap = 0; tap < Taps; ++tap) weights[tap] = folded[tap];
  return folded[Taps];
}

struct SixWeights {
  double of[6] = {};
};

/// Its loops need memory, which a call keeps apart from the caller's registers.
inline __device__ __noinline__ SixWeights lanczos_weights(int radius, double fraction, bool slope) {
  SixWeights weights;
  points::weigh_lanczos(radius, fraction, slope, weights.of + 3 - radius);
  return weights;
}

__device__ __forceinline__ void weigh_lanczos(int radius, double fraction, bool slope,
                                              double (&weights)[6]) {
  const SixWeights made = lanczos_weights(radius, fraction, slope);
#pragma unroll
  for (int tap = 0; tap < 6; ++tap) weights[tap] = made.of[tap];
}

/// `IsLanczos` is for the fitted polynomials.
template <class Work, int Rank, int Taps, bool HasSlopes = false, bool IsLanczos = false>
struct PointWindows {
  using Window = AxisWindow<Work, Taps, HasSlopes>;

  Window along[Rank];
  Way way = Way::interior;
  /// A bit for each axis along which it is not inside, or `points::Window::extrapolates`.
  unsigned edges = 0;
  unsigned anchored = 0;
  bool has_fill = false;

  Spot<Work> spots[Rank];

  /// Returns whether the windows are inside.
  __device__ __forceinline__ bool start(const InteriorAxis* axes, const Spot<Work>* first_spot) {
    bool is_inside = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      spots[axis] = first_spot[axis];
      along[axis].start = spots[axis].index + (Taps == 2 ? 0 : axes[axis].to_start);
      is_inside &= axes[axis].holds(along[axis].start);
    }
    return is_inside;
  }

  __device__ __forceinline__ bool is_absent() const { return spots[0].index == Spot<Work>::absent; }

  __device__ __forceinline__ bool is_clearly_fill(const InteriorAxis* axes) const {
    bool is_fill = false;
    Work sum = 0;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      is_fill |= (axes[axis].boundary == Boundary::fill) &
                 ((spots[axis].index < -1) | (spots[axis].index >= axes[axis].length));
      sum += spots[axis].signed_fraction;
    }
    return (is_fill & !isnan(sum)) | (spots[0].index == Spot<Work>::behind);
  }

  /// After `start`, wherever it lies.
  __device__ __forceinline__ void place(const PointPass& pass, const TilePlan& plan,
                                        const InteriorAxis* axes, Basis basis) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      edges |= axes[axis].holds(along[axis].start) ? 0 : 1U << axis;
    weigh(pass, plan, basis);
#pragma unroll 1
    for (unsigned left = edges; left != 0; left &= left - 1) {
      const int axis = __ffs(left) - 1;
      Window window = nth(along, axis);
      way = std::max(way, settle(pass, axes[axis], axis, nth(spots, axis), window));
#pragma unroll
      for (int own = 0; own < Rank; ++own) along[own] = own == axis ? window : along[own];
    }
  }

  /// If not, a NaN may have come from a tap that has no weight.
  __device__ __forceinline__ bool weighs_all() const {
    bool has_all = true;
#pragma unroll
    for (int at = 0; at < Rank * Taps; ++at) has_all &= along[at / Taps].weights[at % Taps] != 0;
    return has_all && agrees();
  }

  __device__ __forceinline__ bool agrees() const {
    bool are_alike = true;
#pragma unroll
    for (const Window& window : along) are_alike &= window.agrees();
    return are_alike;
  }

  __device__ __forceinline__ void weigh(const PointPass& pass, const TilePlan& plan, Basis basis) {
    const LatticeValues& values = pass.lattice.values;
    const Parameters<Work> how{sizeof(Work) == 4 ? plan.a : static_cast<Work>(values.a), 0,
                               values.are_narrow};
    const auto split_of = [&](int axis, bool picks) {
      return Split<Work>{spots[axis].index,
                         picks ? Work(spots[axis].rounds_up() ? 1 : 0) : spots[axis].fraction()};
    };
    const auto weigh_by = [&]<class Record>(Record /*record*/) {
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis) {
        Record::weigh(how, split_of(axis, Record::picks), false, along[axis].weights);
        if constexpr (HasSlopes)
          Record::weigh(how, split_of(axis, Record::picks), true, along[axis].slopes);
      }
    };
    if constexpr (IsLanczos) {
      weigh_by(bases::FittedLanczos<Taps / 2>());
#pragma unroll
      for (int axis = 0; axis < (Rank > 1 ? Rank : 0); ++axis) {
        const LatticeAxis& own = pass.lattice.axes[axis];
        if (own.basis.has_radius) continue;
        along[axis] = {along[axis].start};
        points::weigh_along<4>(own, how, split_of(axis, own.basis.picks), false,
                               along[axis].weights + (Taps - 4) / 2);
      }
    } else if (Taps == 2 && !basis.varies()) {
      visit_polynomials<2>(basis, weigh_by);
    } else {
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis) {
        const LatticeAxis& own = pass.lattice.axes[axis];
        const Split<Work> at = split_of(axis, own.basis.picks);
        along[axis] = {along[axis].start};
        if constexpr (Taps == 6 && sizeof(Work) == 8) {
          if (own.basis.has_radius) {
            weigh_lanczos(values.radius, at.fraction, false, along[axis].weights);
            if constexpr (HasSlopes)
              weigh_lanczos(values.radius, at.fraction, true, along[axis].slopes);
            continue;
          }
        } else if constexpr (Taps == 6 && HasSlopes) {
          if (own.basis.has_radius) {
            bases::FittedLanczos<3>::weigh(how, at, false, along[axis].weights);
            bases::FittedLanczos<3>::weigh(how, at, true, along[axis].slopes);
            continue;
          }
        }
        points::weigh_along<Taps>(own, how, at, false, along[axis].weights);
        if constexpr (HasSlopes) points::weigh_along<Taps>(own, how, at, true, along[axis].slopes);
      }
    }
  }

 private:
  static constexpr bool may_be_spline = Taps > 2 && !IsLanczos;

  __device__ __forceinline__ Way settle(const PointPass& pass, const InteriorAxis& axis, int number,
                                        Spot<Work> spot, Window& window) {
    const Work rest = spot.fraction();
    const int first = window.start;
    const bool pads = axis.boundary == Boundary::pad;
    const bool blends_fill = pads && !axis.pads_with_zero && !axis.is_clear(first);
    if (axis.folds && !blends_fill) {
      Way own = axis.template settle<true>(rest, false, window.start, window.weights);
      if constexpr (HasSlopes) {
        int start = first;
        own = std::max(own, axis.template settle<true>(rest, true, start, window.slopes));
        if (start != window.start) return Way::general;
      }
      return own;
    }
    window.start = first < 0 ? 0 : axis.last_start;
    const bool is_missing = pads && pass.lattice.values.fill_is_missing;
    if (isnan(rest) || (HasSlopes && (pads || rest == 0))) return Way::general;
    if (is_missing && (spot.index < -1 || spot.index >= axis.length)) return Way::fill;
    if (abs(spot.index) >= points::farthest_index || (pads && pass.fill_count != 0))
      return Way::general;
    if constexpr (HasSlopes)
      fold_at_end<may_be_spline>(axis, first, window.start, Work(0), window.slopes);
    window.fill_weight =
        fold_at_end<may_be_spline>(axis, first, window.start, Work(1), window.weights);
    has_fill |= window.fill_weight != 0;
    const bool is_outside = spot.index < 0 || spot.index + (rest > 0 ? 1 : 0) >= axis.length;
    if (axis.boundary == Boundary::extrapolate && is_outside) anchored |= 1U << number;
    bool reads_any = false;
#pragma unroll
    for (const Work weight : window.weights) reads_any |= weight != 0;
    if (!reads_any) return window.fill_weight == 1 ? Way::fill : Way::general;
    return (anchored >> number & 1U) != 0 && !window.agrees() ? Way::general : Way::interior;
  }
};

}  // namespace gridlerp::cuda
