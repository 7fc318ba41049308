// A point that reads a missing sample, by the rule of `points::Point`.
#pragma once

#include "cuda/points/contraction.cuh"

namespace gridlerp::cuda {

template <class Work>
__device__ __forceinline__ bool is_missing(const PointPass& pass, const TilePlan& plan,
                                           const char* sample) {
  return !plan.missing_samples.excludes(load_widened<Work>(pass.sample_type, sample, false));
}

/// What a point gives whose nearest sample is missing.
template <class Work, class Result>
__device__ __forceinline__ Result void_result(const TilePlan& plan) {
  Result result;
#pragma unroll
  for (auto& part : result.part) part = NAN;
  result.part[0] = plan.marker.as<Work>();
  return result;
}

/// Returns false if it is left to the general path. `is_void` says that `result` is the mark.
template <class Work, int Rank, bool HasSlopes, class Result>
__device__ __forceinline__ bool read_coast(const PointPass& pass, const TilePlan& plan,
                                           const Spot<Work>* spots, const char* samples,
                                           Result& result, bool& is_void) {
  const InteriorAxis* const axes = Rank > 3 ? plan.axes : plan.linear_axes;
  PointWindows<Work, Rank, 2, HasSlopes> windows;
  // Among others, an axis that picks still does so.
  Spot<Work> own_spots[Rank];
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    own_spots[axis] = spots[axis];
    if (!pass.basis.varies() || !pass.lattice.axes[axis].basis.picks) continue;
    if (HasSlopes) return false;
    own_spots[axis] = {spots[axis].index + (spots[axis].rounds_up() ? 1 : 0), 0};
  }
  windows.start(axes, own_spots);
  windows.place(pass, plan, axes, pass.basis.picks ? pass.basis : basis_of(Method::linear));
  if (windows.way != Way::interior) return false;
  Contraction<Work, Rank, 2, HasSlopes, false> corners(pass, plan, axes, windows, samples);
  corners.skip_idle_taps();
  bool is_clear = true;
  bool is_outside = false;
  const char* const nearest = corners.sample([&](int axis) {
    const auto [early, late] = windows.along[axis].weights;
    const Spot<Work> spot = windows.spots[axis];
    if ((windows.edges >> axis & 1U) == 0) return spot.rounds_up() ? 1 : 0;
    const bool pads = axes[axis].boundary == Boundary::pad;
    // A valid fill value is a sample too, which the windows do not show.
    is_clear &= early != late && (!pads || pass.lattice.values.fill_is_missing);
    is_outside |= pads && (spot.index < 0) != spot.rounds_up();
    return late > early ? 1 : 0;
  });
  if (!is_clear) return false;
  is_void = is_outside || is_missing<Work>(pass, plan, nearest);
  if (is_void) {
    result = void_result<Work, Result>(plan);
    return true;
  }
  if constexpr (decltype(corners)::outer_axes != 0) {
    return false;
  } else {
    result = corners.sum(pass.sample_type, plan.missing_samples, true);
    if (!corners.saw_missing && !windows.has_fill) return true;
    // A pick that extrapolates falls back to windows which these are not.
    if (pass.basis.picks) return false;
    if (HasSlopes && (windows.edges != 0 || !windows.agrees())) return false;
    // An extrapolated sample is as good as the end sample that it hangs from.
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      Work(&weights)[2] = windows.along[axis].weights;
      if ((windows.anchored >> axis & 1U) == 0) continue;
      weights[1] = weights[1] > weights[0] ? 1 : 0;
      weights[0] = 1 - weights[1];
    }
    double value = 0;
    double total = 0;
#pragma unroll 1
    for (int slope = -1; slope < (HasSlopes ? Rank : 0); ++slope) {
      ValidMean mean;
      if (windows.has_fill) mean.add_missing();
#pragma unroll
      for (int corner = 0; corner < 1 << Rank; ++corner) {
        double share = 1;
#pragma unroll
        for (int axis = Rank - 1; axis >= 0; --axis) {
          const int tap = corner >> (Rank - 1 - axis) & 1;
          share *= HasSlopes && axis == slope ? windows.along[axis].slopes[HasSlopes ? tap : 0]
                                              : windows.along[axis].weights[tap];
        }
        const Work sample = corners.taps[corner][0];
        if (share == 0) continue;
        plan.missing_samples.excludes(sample) ? mean.add(share, sample, true, true)
                                              : mean.add_missing();
      }
      if (HasSlopes && mean.is_whole) return false;
      if (slope < 0) {
        // No weight is negative, so this is the plain sum too.
        value = mean.is_whole ? mean.weighted.value() : mean.value();
        total = mean.weights.value();
      }
      const double own =
          slope < 0 ? value
                    : kernels::fused(-value, mean.weights.value(), mean.weighted.value()) / total;
#pragma unroll
      for (int k = 0; k < (HasSlopes ? 1 + Rank : 1); ++k)
        result.part[k] = k == slope + 1 ? static_cast<Work>(own) : result.part[k];
    }
    return true;
  }
}

}  // namespace gridlerp::cuda
