// Applies a point's windows to the samples, with the bits of `points::Point`.
#pragma once

#include "cuda/points/windows.cuh"

namespace gridlerp::cuda {

/// A value and then its slopes, or the values of neighbouring channels.
template <class Work, int Count>
struct Parts {
  Work part[Count] = {};
};

/// What is known of the samples. With any but the first, results are of the sums' type, unless
/// `narrows_packed`.
enum class Layout {
  any,
  plain,   ///< They are of the sums' type, and none is missing.
  packed,  ///< They are of that type, in one channel whose rows have no gaps.
  cells,   ///< They are read from the cell layout.
};

/// The taps of the last axes are loaded together, and the axes before those are loops.
template <class Work, int Rank, int Taps, bool HasSlopes, bool IsLanczos, int Group = 1,
          Layout Known = Layout::any>
class Contraction {
  static constexpr int power(int axes) { return axes == 0 ? 1 : Taps * power(axes - 1); }
  static constexpr int axes_that_fit(int axes) {
    return axes == 1 || (power(axes) <= 16 && power(axes) * Group * sizeof(Work) <= 128)
               ? axes
               : axes_that_fit(axes - 1);
  }

 public:
  using Windows = PointWindows<Work, Rank, Taps, HasSlopes, IsLanczos>;
  using Result = Parts<Work, HasSlopes ? 1 + Rank : Group>;
  static constexpr int outer_axes = Rank - axes_that_fit(Rank);
  static constexpr int tap_count = power(Rank - outer_axes);

  /// Those that were loaded last.
  Work taps[tap_count][Group];
  /// Whether a sample that has a weight is missing, if it `checks`.
  bool saw_missing = false;

  /// `in` is the sample, or the face, whose indices are zero.
  __device__ __forceinline__ Contraction(const PointPass& pass, const TilePlan& plan,
                                         const InteriorAxis* axes, const Windows& windows,
                                         const char* in)
      : pass_(pass), plan_(plan), axes_(axes), windows_(windows), first_(in) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) first_ += windows.along[axis].start * stride(axis);
#pragma unroll
    for (int at = 0; at < (Rank - outer_axes) * Taps; ++at)
      steps_[at / Taps][at % Taps] = at % Taps;
  }

  /// For windows that may wrap or have no weight for a tap. Such a tap then reads the first that
  /// has one, so that it can bring in nothing new.
  __device__ __forceinline__ void skip_idle_taps() {
    is_careful_ = true;
#pragma unroll
    for (int axis = outer_axes; axis < Rank; ++axis) {
      int* const steps = steps_[axis - outer_axes];
      int first = 0;
#pragma unroll
      for (int tap = Taps - 1; tap >= 0; --tap) {
        steps[tap] = step_to(axis, tap);
        first = windows_.along[axis].reads(tap) ? steps[tap] : first;
      }
#pragma unroll
      for (int tap = 0; tap < Taps; ++tap)
        steps[tap] = windows_.along[axis].reads(tap) ? steps[tap] : first;
    }
  }

  /// If it `checks`, it looks for taps that are `missing` or NaN.
  __device__ __forceinline__ Result sum(DType dtype, const Limits& missing, bool checks) {
    saw_missing = false;
    Result result = sum_from<0>(first_, {dtype, missing, checks});
#pragma unroll
    for (Work& part : result.part) part += Work(0);
    return result;
  }

  __device__ __forceinline__ void move_on(Index bytes) { first_ += bytes; }

  /// The sample that is `tap_along(axis)` into each window.
  template <class TapAlong>
  __device__ __forceinline__ const char* sample(TapAlong tap_along) const {
    const char* at = first_;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) at += step_to(axis, tap_along(axis)) * stride(axis);
    return at;
  }

 private:
  struct Source {
    DType dtype;
    const Limits& missing;
    bool checks;
  };

  __device__ __forceinline__ Index stride(int axis) const {
    if (Known == Layout::cells) return plan_.cell_strides[axis] * Index{sizeof(float4)};
    return Known == Layout::packed && axis == Rank - 1 ? Index{sizeof(Work)} : axes_[axis].stride;
  }

  __device__ __forceinline__ int step_to(int axis, int tap) const {
    const bool wraps =
        is_careful_ && windows_.along[axis].start + tap >= axes_[axis].last_start + Taps;
    return wraps ? tap - axes_[axis].length : tap;
  }

  /// Sums along one axis. `IsCareful` allows for an anchor and for the fill value.
  template <int Axis, bool IsCareful>
  struct Level {
    const Windows& windows;
    Result sum{};
    Result anchor{};

    __device__ __forceinline__ void add(const Result& inner, Work weight, Work slope,
                                        bool is_first) {
#pragma unroll
      for (int k = 0; k < static_cast<int>(std::size(sum.part)); ++k) {
        if (HasSlopes && k > 0 && k <= Axis) continue;
        const bool is_slope = HasSlopes && k == Axis + 1;
        Work sample = inner.part[is_slope ? 0 : k];
        if constexpr (IsCareful) {
          if (is_first && (windows.anchored >> Axis & 1U) != 0) anchor.part[k] = sample;
          sample -= anchor.part[k];
        }
        sum.part[k] = add_finite_tap(sum.part[k], is_slope ? slope : weight, sample);
      }
    }

    __device__ __forceinline__ Result end(const PointPass& pass) {
#pragma unroll
      for (int k = 0; k < (IsCareful ? static_cast<int>(std::size(sum.part)) : 0); ++k) {
        if (!HasSlopes || k != Axis + 1) sum.part[k] += anchor.part[k];
        if (!HasSlopes && windows.along[Axis].fill_weight != 0)
          sum.part[k] = add_finite_tap(sum.part[k], windows.along[Axis].fill_weight,
                                       static_cast<Work>(pass.lattice.values.fill));
      }
      return sum;
    }
  };

  template <int Axis>
  __device__ __forceinline__ Result sum_from(const char* first, const Source& source) {
    if constexpr (Axis == outer_axes) {
      fetch(first, source);
      return windows_.anchored != 0 || windows_.has_fill ? reduce<Axis, true>(0)
                                                         : reduce<Axis, false>(0);
    } else {
      Level<Axis, true> level{windows_};
      // The weights take turns at the front.
      typename Windows::Window window = windows_.along[Axis];
      bool is_first = true;
#pragma unroll(Known == Layout::packed && Taps == 6 && !IsLanczos && !HasSlopes && \
                       Axis + 1 == outer_axes                                      \
                   ? Taps                                                          \
                   : 1)
      for (int tap = 0; tap < Taps; ++tap) {
        if (!is_careful_ || window.reads(0)) {
          const char* const next = first + step_to(Axis, tap) * stride(Axis);
          level.add(sum_from<Axis + 1>(next, source), window.weights[0], window.slopes[0],
                    is_first);
          is_first = false;
        }
#pragma unroll
        for (int k = 1; k < Taps; ++k) {
          window.weights[k - 1] = window.weights[k];
          if constexpr (HasSlopes) window.slopes[k - 1] = window.slopes[k];
        }
      }
      return level.end(pass_);
    }
  }

  template <int Axis, bool IsCareful>
  __device__ __forceinline__ Result reduce(int first) const {
    if constexpr (Axis == Rank) {
      Result result;
#pragma unroll
      for (int k = 0; k < Group; ++k) result.part[k] = taps[first][k];
      return result;
    } else {
      Level<Axis, IsCareful> level{windows_};
      const auto& window = windows_.along[Axis];
#pragma unroll
      for (int tap = 0; tap < Taps; ++tap) {
        level.add(reduce<Axis + 1, IsCareful>(first * Taps + tap), window.weights[tap],
                  window.slopes[HasSlopes ? tap : 0], tap == 0);
      }
      return level.end(pass_);
    }
  }

  template <class In, int Axis = outer_axes>
  __device__ __forceinline__ void load_taps(const char* first, int number = 0) {
    if constexpr (Axis == Rank) {
      using Quad = std::conditional_t<sizeof(In) == 4, uint4,
                                      std::conditional_t<sizeof(In) == 2, uint2, unsigned>>;
      using Bits = std::conditional_t<Group == 1, BitsOf<In>, Quad>;
      const auto [part] = same_bits<Pack<In, Group>>(__ldg(reinterpret_cast<const Bits*>(first)));
#pragma unroll
      for (int k = 0; k < Group; ++k) taps[number][k] = widen_staged<Work>(part[k]);
    } else {
#pragma unroll
      for (int tap = 0; tap < Taps; ++tap)
        load_taps<In, Axis + 1>(first + steps_[Axis - outer_axes][tap] * stride(Axis),
                                number * Taps + tap);
    }
  }

  __device__ __forceinline__ void load_cells(const char* first) {
    const auto* const faces = reinterpret_cast<const float4*>(first);
#pragma unroll
    for (int face = 0; face < tap_count / 4; ++face) {
      const float4 corners =
          __ldg(faces + face % 2 + (face < 2 ? 0 : plan_.cell_strides[outer_axes]));
      taps[4 * face][0] = corners.x;
      taps[4 * face + 1][0] = corners.y;
      taps[4 * face + 2][0] = corners.z;
      taps[4 * face + 3][0] = corners.w;
    }
  }

  __device__ __forceinline__ void fetch(const char* first, const Source& source) {
    if constexpr (Known == Layout::cells) {
      load_cells(first);
    } else if (Known != Layout::any || source.dtype == dtype_of<Work>()) {
      load_taps<Work>(first);
    } else {
      visit_real(source.dtype, [&]<class In>(In /*in*/) {
        if constexpr (suffices_for<Work, In> && !std::is_same_v<In, Work>) {
          load_taps<In>(first);
        } else {
          __builtin_unreachable();
        }
      });
    }
    if (Group > 1 || !source.checks) return;
    bool are_valid = true;
    if (plan_.has_one_mark) {
      const Work mark = source.missing.lowest.template as<Work>();
#pragma unroll
      for (const auto& tap : taps) are_valid &= tap[0] < mark || tap[0] > mark;
    } else {
#pragma unroll
      for (const auto& tap : taps) are_valid &= source.missing.excludes(tap[0]);
    }
    saw_missing |= !are_valid;
  }

  const PointPass& pass_;
  const TilePlan& plan_;
  const InteriorAxis* axes_;
  const Windows& windows_;
  const char* first_;
  bool is_careful_ = false;
  /// From the start of each inner window to its taps.
  int steps_[Rank - outer_axes][Taps];
};

}  // namespace gridlerp::cuda
