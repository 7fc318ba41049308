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

/// The least, or at `end` 1 the most, that a tile adds to its corner's position.
GRIDLERP_HD Index reach_of(const Index (&steps)[4], const int (&sides)[3], int end) {
  Index reach = 0;
  GRIDLERP_UNROLL
  for (int column = 0; column < 3; ++column)
    reach += (steps[column] < 0) == (end == 0) ? steps[column] * (sides[column] - 1U) : 0;
  return reach;
}

/// A box of windows' starts, both ends included.
template <int Rank>
struct Bounds {
  int low[Rank];
  int high[Rank];
  /// Whether a warp's points run along the last axis more than across it.
  bool runs_along;
  /// For a map, the start of the window at the tile's corner, counted from `low` and not rounded.
  float corner[Rank];
  bool is_known;
};

__device__ __forceinline__ int warp_min(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(~0U, value);
#else
  for (int distance = 1; distance < warp; distance *= 2)
    value = min(value, __shfl_xor_sync(~0U, value, distance));
  return value;
#endif
}

/// What a source is, unless it says otherwise.
struct UsualSource {
  static constexpr bool is_stored = false;
  static constexpr bool can_bound = true;
  /// Whether the host has seen the map, and has made room for every box.
  static constexpr bool is_planned = false;

  /// If not, all its points are left to the general path.
  __device__ __forceinline__ static bool is_served() { return true; }
  __device__ __forceinline__ static const InteriorAxis& along(const PointTiling& tiling, int axis) {
    return tiling.axes[axis];
  }
};

/// An axis with the slack that an item's own map needs.
__device__ __forceinline__ InteriorAxis with_slack(InteriorAxis along, const PointMap& map,
                                                   int axis) {
  along.slack += __double2float_ru(map.slack[axis]);
  return along;
}

/// Stored floats, which are all loaded before any is used.
template <int Rank>
class StoredPoints : public UsualSource {
 public:
  static constexpr int rank = Rank;
  static constexpr int most = tuning::points::stored;
  static constexpr bool is_stored = true;
  /// In an image, no window is wide enough to pay for finding the bounds.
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
    box.is_known = true;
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
  float positions_[most][Rank] = {};
};

/// An affine map in fixed point: the pass's, or one that `IsListed` for each item.
template <int Rank, bool IsListed = false>
class FixedPoints : public UsualSource {
 public:
  static constexpr int rank = Rank;
  static constexpr int most = 32;
  static constexpr bool is_planned = !IsListed;

  __device__ __forceinline__ FixedPoints(const PointPass& pass, const PointTiling& tiling,
                                         const ThreadPoints& own)
      : from_(IsListed ? pass.positions.maps[own.item] : pass.positions),
        tiling_(tiling),
        extra_bits_(from_.extra_bits) {
    if constexpr (IsListed) __builtin_assume(__isGlobal(&from_));
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      sums_[axis] = origin(axis) + ThreadPoints::dot(own.first, from_.fixed[axis]);
      steps_[axis] = IsListed ? from_.fixed[axis][tiling.step_axis] * (1U << tiling.step_shift)
                              : tiling.fixed_step[axis];
    }
  }

  __device__ __forceinline__ bool is_served() const {
    return !IsListed || from_.kind == PointMap::Kind::fixed_affine;
  }

  __device__ __forceinline__ decltype(auto) along(const PointTiling& tiling, int axis) const {
    if constexpr (IsListed) {
      return with_slack(tiling.axes[axis], from_, axis);
    } else {
      return UsualSource::along(tiling, axis);
    }
  }

  __device__ __forceinline__ FixedPoint position(int axis) const {
    return {sums_[axis] >> (extra_bits_ & 31)};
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
    for (int axis = 0; axis < Rank; ++axis) sums_[axis] += steps_[axis];
  }

  __device__ __forceinline__ Bounds<Rank> bounds(const PointTiling& tiling,
                                                 const ThreadPoints& own) const {
    Bounds<Rank> box;
    box.is_known = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const Index corner = origin(axis) + ThreadPoints::dot(own.corner, from_.fixed[axis]);
      box.low[axis] = static_cast<int>((corner + reach(axis, 0)) >> (32 + extra_bits_)) +
                      tiling.axes[axis].to_start;
      const Index bits = corner >> extra_bits_;
      box.corner[axis] = static_cast<float>(static_cast<int>(bits >> 32) +
                                            tiling.axes[axis].to_start - box.low[axis]) +
                         FixedPoint{bits}.split(false).fraction;
      box.high[axis] = static_cast<int>((corner + reach(axis, 1)) >> (32 + extra_bits_)) +
                       tiling.axes[axis].to_start;
    }
    box.runs_along = llabs(from_.fixed[Rank - 1][2]) >= llabs(from_.fixed[Rank - 2][2]);
    return box;
  }

 private:
  __device__ __forceinline__ int whole_at_end(int axis, int end) const {
    return static_cast<int>((sums_[axis] + end * (IsListed ? steps_[axis] * (tiling_.points - 1U)
                                                           : tiling_.fixed_span[axis])) >>
                            32) >>
           extra_bits_;
  }

  __device__ __forceinline__ Index origin(int axis) const {
    return IsListed ? from_.fixed[axis][3] : tiling_.fixed_origin[axis];
  }

  __device__ __forceinline__ Index reach(int axis, int end) const {
    return IsListed ? reach_of(from_.fixed[axis], tiling_.sides, end)
                    : tiling_.fixed_reach[axis][end];
  }

  const PointMap& from_;
  const PointTiling& tiling_;
  int extra_bits_;
  Index sums_[Rank];
  Index steps_[Rank];
};

/// A homography of a plane of points.
class ProjectedPoints : public UsualSource {
 public:
  static constexpr int rank = 2;
  static constexpr int most = 32;

  __device__ __forceinline__ ProjectedPoints(const PointPass& pass, const PointTiling& tiling,
                                             const ThreadPoints& own)
      : from_(pass.positions.maps == nullptr ? pass.positions : pass.positions.maps[own.item]),
        tiling_(tiling),
        y_(own.first[1]),
        x_(own.first[2]) {
#pragma unroll
    for (int row = 0; row <= rank; ++row) {
#pragma unroll
      for (int column = 0; column < 3; ++column)
        rows_[row][column] = from_.matrix[row == rank ? PointMap::divisor : row][1 + column];
      if (row < rank) rounding_[row] = from_.rounding[row];
    }
  }

  __device__ __forceinline__ bool is_served() const {
    return from_.kind == PointMap::Kind::projective;
  }

  __device__ __forceinline__ InteriorAxis along(const PointTiling& tiling, int axis) const {
    return with_slack(tiling.axes[axis], from_, axis);
  }

  __device__ __forceinline__ Split<float> split(int axis, bool rounds) const {
    const double depth = sum(rank, y_, x_);
    // A boundary that has no fill value leaves a point behind the horizon to the general path.
    const double behind = tiling_.only_fills ? -points::farthest_index : not_a_number();
    return points::split<float>(depth > 0 ? position(axis, 1 / depth) : behind, rounds);
  }

  __device__ __forceinline__ Split<float> split_inside(int axis) const {
    int index = 0;
    const double rest = split_near(position(axis, 1 / sum(rank, y_, x_)), index);
    return {index, static_cast<float>(rest)};
  }

  /// The points lie on a line, so its ends speak for them all.
  template <int Taps>
  __device__ __forceinline__ bool stays_inside(const PointTiling& tiling) const {
    const Span span = span_of_own();
    bool is_inside = span.is_sure;
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      const InteriorAxis& along = tiling.axes[axis];
      is_inside &= along.holds(span.low[axis] + along.to_start) &&
                   along.holds(span.high[axis] + along.to_start);
    }
    return is_inside;
  }

  __device__ __forceinline__ bool is_all_fill(const PointTiling& tiling) const {
    const Span span = span_of_own();
    bool is_outside = false;
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      is_outside |= tiling.axes[axis].boundary == Boundary::fill &&
                    (span.high[axis] < -1 || span.low[axis] >= tiling.axes[axis].length);
    }
    return span.is_behind || (span.is_sure && is_outside);
  }

  __device__ __forceinline__ void next() { y_ += 1 << tiling_.step_shift; }

  /// With the whole warp, whose lanes take the tile's corners.
  __device__ __forceinline__ Bounds<rank> bounds(const PointTiling& tiling,
                                                 const ThreadPoints& own) const {
    Span span;
    span.take(*this, own.corner[1] + (threadIdx.x & 1U) * (tiling.sides[1] - 1),
              own.corner[2] + (threadIdx.x >> 1U & 1U) * (tiling.sides[2] - 1));
    Bounds<rank> box;
    box.is_known = __all_sync(~0U, span.is_sure);
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      box.corner[axis] = 0;
      box.low[axis] = warp_min(span.low[axis]) + tiling.axes[axis].to_start;
      box.high[axis] = -warp_min(-span.high[axis]) + tiling.axes[axis].to_start;
    }
    box.runs_along = fabs(rows_[1][1]) >= fabs(rows_[0][1]);
    return box;
  }

 private:
  /// The whole parts of the positions between some points, with a margin for rounding.
  struct Span {
    int low[rank] = {1 << 21, 1 << 21};
    int high[rank] = {-(1 << 21), -(1 << 21)};
    bool is_sure = true;
    bool is_behind = true;

    __device__ __forceinline__ void take(const ProjectedPoints& points, double y, double x) {
      const double depth = points.sum(rank, y, x);
      is_sure &= depth >= points.from_.least_divisor;
      is_behind &= depth <= -points.from_.least_divisor;
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        const double position = points.sum(axis, y, x) * (1 / depth);
        is_sure &= fabs(position) < 0x1p20;
        int whole = 0;
        const double rest = split_near(position, whole);
        low[axis] = min(low[axis], whole - (rest < 0x1p-8 ? 1 : 0));
        high[axis] = max(high[axis], whole + (rest > 1 - 0x1p-8 ? 1 : 0));
      }
    }
  };

  __device__ __forceinline__ Span span_of_own() const {
    Span span;
    span.take(*this, y_, x_);
    span.take(*this, y_ + ((tiling_.points - 1) << tiling_.step_shift), x_);
    return span;
  }

  /// `PointMap::mapped_in_double`, from registers.
  __device__ __forceinline__ double sum(int row, double y, double x) const {
    return kernels::fused(rows_[row][1], x, kernels::fused(rows_[row][0], y, rows_[row][2]));
  }

  __device__ __forceinline__ double position(int axis, double factor) const {
    return PointMap::snapped(sum(axis, y_, x_) * factor, rounding_[axis]);
  }

  const PointMap& from_;
  const PointTiling& tiling_;
  double y_;
  double x_;
  double rows_[rank + 1][3];
  double rounding_[rank];
};

}  // namespace gridlerp::cuda
