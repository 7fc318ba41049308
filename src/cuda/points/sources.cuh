// How a thread of the point kernels comes by the positions of its points, one after another.
#pragma once

#include "cuda/points/sharing.cuh"

namespace gridlerp::cuda {

/// The room between two opposite faces of a tile that a map has turned, widened by the windows.
/// A line of samples along one axis crosses it over a range, whose middle moves with the line's
/// place along the other two.
struct Slab {
  float middle = 0;
  float per_step[2] = {};
  float half_depth = 1e9F;
};

/// What the kernels for one source of positions need besides.
struct PointTiling : Sharing {
  using Sharing::Sharing;

  const char* coordinates[3]{};
  Index coordinate_step{};
  /// For a map in fixed point: the position at the origin, its step from point to point and from
  /// a thread's first to its last, and the
  /// least and the most that a tile adds to its corner's.
  Index fixed_origin[3]{};
  Index fixed_step[3]{};
  Index fixed_span[3]{};
  Index fixed_reach[3][2]{};

  /// Positions from the first up to the second have their windows inside.
  float inside[3][2]{};
  /// Whether to try without edges first, which counts in elements: the strides, and the way from
  /// the sample at a position's whole parts to the start of its window.
  bool has_first_try{};
  int element_strides[3]{};
  int to_starts{};
  /// The box's strides, in its own units, where the host could choose them; otherwise zero.
  int box_strides[2]{};
  Slab slabs[3]{};
  /// Room for the box of samples that the block reads, in floats.
  int box_floats{};
  /// Whether the box is the whole input, with its own strides.
  bool stages_table{};
  /// Whether the input's last axis is of the sums' type with no gaps, and also in aligned chunks.
  bool is_packed_work{};
  bool has_chunks{};
  /// Whether every boundary is `fill`, or `clamp`.
  bool only_fills{};
  bool only_clamps{};
};

/// A box of windows' starts, both ends included.
template <int Rank>
struct Bounds {
  int low[Rank];
  int high[Rank];
  /// Whether a warp's points run along the last axis more than across it.
  bool runs_along;
  /// For a map, the start of the window at the tile's corner, counted from `low` and not rounded.
  float corner[Rank];
};

/// Stored floats, which are all loaded before any is used.
template <int Rank>
class StoredPoints {
 public:
  static constexpr int rank = Rank;
  static constexpr int most = tuning::points::stored(Rank);
  static constexpr bool is_stored = true;
  /// In an image, only a Lanczos window is wide enough to pay for finding the bounds.
  static constexpr bool can_bound = Rank == 3;

  __device__ __forceinline__ StoredPoints(const PointPass& pass, const PointTiling& tiling,
                                          const ThreadPoints& own) {
    const Index first = ThreadPoints::dot(own.first, pass.positions.rows[0].strides) +
                        own.item * pass.items.row_strides[0];
#pragma unroll
    for (int at = 0; at < most * Rank; ++at) {
      const char* const element =
          tiling.coordinates[at % Rank] + (first + at / Rank * tiling.coordinate_step);
      positions_[at / Rank][at % Rank] =
          at / Rank < own.count ? __ldcs(reinterpret_cast<const float*>(element)) : 0;
    }
  }

  __device__ __forceinline__ float position(int axis) const { return positions_[0][axis]; }

  __device__ __forceinline__ Split<float> split(int axis, bool rounds) const {
    return points::split<float>(position(axis), rounds);
  }

  /// For a position that is inside, and so neither negative nor huge.
  __device__ __forceinline__ Split<float> split_inside(int axis) const {
    const int index = static_cast<int>(position(axis));
    return {index, position(axis) - static_cast<float>(index)};
  }

  template <int Taps>
  __device__ __forceinline__ bool stays_inside(const PointTiling& tiling) const {
    bool is_inside = true;
#pragma unroll
    for (int at = 0; at < most * Rank; ++at) {
      const float place = positions_[at / Rank][at % Rank];
      is_inside &= place >= tiling.inside[at % Rank][0] && place < tiling.inside[at % Rank][1];
    }
    return is_inside;
  }

  __device__ __forceinline__ static bool is_all_fill(const PointTiling& /*tiling*/) {
    return false;
  }

  __device__ __forceinline__ void next() {
#pragma unroll
    for (int at = 0; at < (most - 1) * Rank; ++at)
      positions_[at / Rank][at % Rank] = positions_[at / Rank + 1][at % Rank];
  }

  /// With the whole block.
  __device__ __forceinline__ Bounds<Rank> bounds(const PointTiling& tiling,
                                                 const ThreadPoints& own) const {
    __shared__ Bounds<Rank> of_warps[tuning::points::threads / warp];
    Bounds<Rank> box;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      box.corner[axis] = 0;
      float low = INFINITY;
      float high = -INFINITY;
#pragma unroll
      for (int point = 0; point < most; ++point) {
        if (point >= own.count) continue;
        low = fminf(low, positions_[point][axis]);
        high = fmaxf(high, positions_[point][axis]);
      }
      box.low[axis] = warp_min(points::split<float>(low, false).index) + tiling.axes[axis].to_start;
      box.high[axis] =
          -warp_min(-points::split<float>(high, false).index) + tiling.axes[axis].to_start;
    }
    const auto spread = [&](int axis) {
      return fabsf(position(axis) - __shfl_xor_sync(~0U, position(axis), 7));
    };
    box.runs_along = spread(Rank - 1) >= spread(Rank - 2);
    if (threadIdx.x % warp == 0) of_warps[threadIdx.x / warp] = box;
    __syncthreads();
    const Bounds<Rank> other = of_warps[threadIdx.x % (tuning::points::threads / warp)];
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      box.low[axis] = warp_min(other.low[axis]);
      box.high[axis] = -warp_min(-other.high[axis]);
    }
    box.runs_along = of_warps[0].runs_along;
    return box;
  }

 private:
  __device__ __forceinline__ static int warp_min(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(~0U, value);
#else
    for (int distance = 1; distance < warp; distance *= 2)
      value = min(value, __shfl_xor_sync(~0U, value, distance));
    return value;
#endif
  }

  float positions_[most][Rank] = {};
};

/// An affine map in fixed point.
template <int Rank>
class FixedPoints {
 public:
  static constexpr int rank = Rank;
  static constexpr int most = 32;
  static constexpr bool is_stored = false;
  static constexpr bool can_bound = true;

  __device__ __forceinline__ FixedPoints(const PointPass& pass, const PointTiling& tiling,
                                         const ThreadPoints& own)
      : from_(pass.positions), tiling_(tiling) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      sums_[axis] = tiling.fixed_origin[axis] + ThreadPoints::dot(own.first, from_.fixed[axis]);
  }

  __device__ __forceinline__ FixedPoint position(int axis) const {
    return {sums_[axis] >> (from_.extra_bits & 31)};
  }

  __device__ __forceinline__ Split<float> split(int axis, bool rounds) const {
    return position(axis).split(rounds);
  }

  __device__ __forceinline__ Split<float> split_inside(int axis) const {
    return position(axis).split(false);
  }

  /// The points lie on a line, so its ends speak for them all.
  template <int Taps>
  __device__ __forceinline__ bool stays_inside(const PointTiling& tiling) const {
    bool is_inside = true;
#pragma unroll
    for (int at = 0; at < 2 * Rank; ++at)
      is_inside &=
          tiling.axes[at / 2].holds(whole_at_end(at / 2, at % 2) + tiling.axes[at / 2].to_start);
    return is_inside;
  }

  __device__ __forceinline__ bool is_all_fill(const PointTiling& tiling) const {
    bool is_outside = false;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const int first = whole_at_end(axis, 0);
      const int last = whole_at_end(axis, 1);
      is_outside |= tiling.axes[axis].boundary == Boundary::fill &&
                    (max(first, last) < -1 || min(first, last) >= tiling.axes[axis].length);
    }
    return is_outside;
  }

  __device__ __forceinline__ void next() {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) sums_[axis] += tiling_.fixed_step[axis];
  }

  __device__ __forceinline__ Bounds<Rank> bounds(const PointTiling& tiling,
                                                 const ThreadPoints& own) const {
    Bounds<Rank> box;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const Index corner =
          tiling.fixed_origin[axis] + ThreadPoints::dot(own.corner, from_.fixed[axis]);
      box.low[axis] =
          static_cast<int>((corner + tiling.fixed_reach[axis][0]) >> (32 + from_.extra_bits)) +
          tiling.axes[axis].to_start;
      const Index bits = corner >> from_.extra_bits;
      box.corner[axis] = static_cast<float>(static_cast<int>(bits >> 32) +
                                            tiling.axes[axis].to_start - box.low[axis]) +
                         FixedPoint{bits}.split(false).fraction;
      box.high[axis] =
          static_cast<int>((corner + tiling.fixed_reach[axis][1]) >> (32 + from_.extra_bits)) +
          tiling.axes[axis].to_start;
    }
    box.runs_along = llabs(from_.fixed[Rank - 1][2]) >= llabs(from_.fixed[Rank - 2][2]);
    return box;
  }

 private:
  __device__ __forceinline__ int whole_at_end(int axis, int end) const {
    return static_cast<int>((sums_[axis] + end * tiling_.fixed_span[axis]) >> 32) >>
           from_.extra_bits;
  }

  const Positions& from_;
  const PointTiling& tiling_;
  Index sums_[Rank];
};

}  // namespace gridlerp::cuda
