// How a thread of the point kernels comes by the positions of its points, one after another.
#pragma once

#include "cuda/common/launch.cuh"
#include "points/interior.hpp"

namespace gridlerp::cuda {

/// The types that are read into sums in `Work`. The rest would take too long to compile.
template <class Work, class In>
constexpr bool has_reader =
    sizeof(Work) == 4 ? suffices_for<Work, In>
                      : std::is_signed_v<In> == (sizeof(In) >= 4) && !std::is_same_v<In, Float16>;

/// The room between two opposite faces of a tile that a map has turned, widened by the windows.
/// A line of samples along one axis crosses it over a range, whose middle moves with the line's
/// place along the other two.
struct Slab {
  float middle = 0;
  float per_step[2] = {};
  float half_depth = 1e9F;
};

/// How a launch shares its points. Triples are for z, y and x.
struct PointTiling {
  /// The first point, and those from there that this launch covers.
  Place origin;
  int extents[3];
  /// A block is 2^x_shift threads wide and one deep.
  int x_shift;
  int sides[3];
  /// A thread makes up to 32 points, 2^step_shift apart along one axis.
  int step_axis;
  int step_shift;
  int points;
  int layers;

  char* out;
  Index out_step;
  const char* coordinates[max_point_rank];
  Index coordinate_step;
  /// For a map in fixed point: the position at the origin, its step from point to point and from
  /// a thread's first to its last, and the
  /// least and the most that a tile adds to its corner's.
  Index fixed_origin[3];
  Index fixed_step[3];
  Index fixed_span[3];
  Index fixed_reach[3][2];

  InteriorAxis axes[max_point_rank];
  int taps;
  /// Positions from the first up to the second have their windows inside.
  float inside[3][2];
  /// Whether to try without edges first, which counts in elements: the strides, and the way from
  /// the sample at a position's whole parts to the start of its window.
  bool has_first_try;
  int element_strides[3];
  int to_starts;
  /// The box's strides, in its own units, where the host could choose them; otherwise zero.
  int box_strides[2];
  Slab slabs[3];
  /// A block takes some of the channels of one plane, which makes a unit of work. These are the
  /// two axes, the units in a plane, and the first of this launch.
  Dim channels;
  Dim planes;
  int channels_a_block;
  unsigned units_a_plane;
  unsigned first_unit;
  bool has_units;
  /// 2^lane_shift neighbouring threads share a point, and take `group` channels each in turn.
  int lane_shift;
  int group;
  /// From a thread's channels to its next.
  Offsets channel_step;
  /// Room for the box of samples that the block reads, in floats.
  int box_floats;
  /// Whether the box is the whole input, with its own strides.
  bool stages_table;
  /// Whether the input's last axis is of the sums' type with no gaps, and also in aligned chunks.
  bool is_packed_work;
  bool has_chunks;
  /// Whether every boundary is `fill`, or `clamp`.
  bool only_fills;
  bool only_clamps;
  /// Whether the coordinates are positions already.
  bool are_indices;
  /// In both precisions, so that no point has to convert them.
  float a;
  float fill_as_float;
  double fill;
  /// The same for a point that has only missing samples around it, if a sum can stand for that.
  bool marks_voids;
  bool has_quick_coasts;
  float marker_as_float;
  double marker;

  /// As the sums hold it, or as the output's bits.
  template <class Value>
  __device__ __forceinline__ Value fill_as(const PointPass& pass) const {
    if constexpr (std::is_integral_v<Value>) {
      return static_cast<Value>(pass.fill.bits);
    } else {
      return sizeof(Value) == 4 ? fill_as_float : static_cast<Value>(fill);
    }
  }
};

/// A thread's points, counted from the launch's origin.
struct ThreadPoints {
  unsigned corner[3];
  unsigned first[3];
  /// Those that exist.
  int count;
  unsigned plane = 0;
  /// Its first, and the end of its block's.
  int channel = 0;
  int end_channel = 1;
  Offsets offsets;

  /// `lane_shift` is the tiling's, or a constant if the kernel knows it.
  __device__ __forceinline__ ThreadPoints(const PointTiling& tiling, unsigned thread,
                                          int lane_shift) {
    unsigned layer = blockIdx.z;
    if (tiling.has_units) {
      const unsigned unit = tiling.first_unit + layer / tiling.layers;
      layer %= tiling.layers;
      plane = unit / tiling.units_a_plane;
      channel = (unit - plane * tiling.units_a_plane) * tiling.channels_a_block;
      end_channel =
          min(channel + tiling.channels_a_block, static_cast<int>(tiling.channels.extent));
      channel += (thread & ((1 << lane_shift) - 1)) * tiling.group;
      offsets = {plane * tiling.planes.in_stride + channel * tiling.channels.in_stride,
                 plane * tiling.planes.out_stride + channel * tiling.channels.out_stride};
    }
    thread >>= lane_shift;
    first[0] = corner[0] = layer * tiling.sides[0];
    corner[1] = blockIdx.y * tiling.sides[1];
    corner[2] = blockIdx.x * tiling.sides[2];
    first[1] = corner[1] + (thread >> tiling.x_shift);
    first[2] = corner[2] + (thread & ((1 << tiling.x_shift) - 1));
    const int left[] = {tiling.extents[0] - static_cast<int>(first[0]),
                        tiling.extents[1] - static_cast<int>(first[1]),
                        tiling.extents[2] - static_cast<int>(first[2])};
    const int along = tiling.step_axis == 0 ? left[0] : (tiling.step_axis == 1 ? left[1] : left[2]);
    count =
        min(left[1], left[2]) <= 0 ? 0 : min(((along - 1) >> tiling.step_shift) + 1, tiling.points);
  }

  template <class Strides>
  __device__ __forceinline__ static Index dot(const unsigned (&place)[3], const Strides& strides) {
    return place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2];
  }

  __device__ __forceinline__ Place at(const PointTiling& tiling, int point) const {
    Place place;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      place[axis] = tiling.origin[axis] + first[axis] +
                    (axis == tiling.step_axis ? point << tiling.step_shift : 0);
    }
    return place;
  }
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

/// Positions that are all found before any is used. `Position` is float only for plain floats.
template <int Rank, class Position>
class StoredPoints {
 public:
  static constexpr int rank = Rank;
  static constexpr int most = tuning::points::stored(Rank);
  static constexpr bool is_stored = true;
  static constexpr bool takes_any = sizeof(Position) == 8;
  /// In an image, only a Lanczos window is wide enough to pay for finding the bounds.
  static constexpr bool can_bound = Rank == 3 && sizeof(Position) == 4;

  __device__ __forceinline__ StoredPoints(const PointPass& pass, const PointTiling& tiling,
                                          const ThreadPoints& own) {
    const Positions& from = pass.positions;
    const Index first = ThreadPoints::dot(own.first, from.rows[0].strides);
    const Index step = tiling.coordinate_step;
    const auto load_all = [&](auto stored) {
#pragma unroll
      for (int at = 0; at < most * Rank; ++at) {
        const auto* const element = reinterpret_cast<const decltype(stored)*>(
            tiling.coordinates[at % Rank] + (first + at / Rank * step));
        positions_[at / Rank][at % Rank] = at / Rank < own.count ? __ldcs(element) : 0;
      }
    };
    if constexpr (!takes_any) {
      load_all(float{});
    } else {
      const bool are_stored = from.kind == Positions::Kind::stored;
      const bool are_floats = from.rows[0].dtype == DType::float32;
      if (are_stored) are_floats ? load_all(float{}) : load_all(double{});
      // The points take turns at the front, so that the code for one serves them all.
#pragma unroll 1
      for (int point = 0; point < most && (!are_stored || !tiling.are_indices); ++point) {
        Position found[Rank];
#pragma unroll
        for (int axis = 0; axis < Rank; ++axis) {
          const Coordinate coordinate{
              position(axis), 0,
              are_floats ? Coordinate::Precision::single : Coordinate::Precision::twice};
          found[axis] = are_stored ? pass.lattice.axes[axis].position_of(coordinate)
                                   : from.mapped(axis, own.at(tiling, point));
        }
        next();
#pragma unroll
        for (int axis = 0; axis < Rank; ++axis) positions_[most - 1][axis] = found[axis];
      }
    }
  }

  __device__ __forceinline__ Position position(int axis) const { return positions_[0][axis]; }

  template <class Work>
  __device__ __forceinline__ Split<Work> split(int axis, bool rounds) const {
    return points::split<Work>(position(axis), rounds);
  }

  /// For a position that is inside, and so neither negative nor huge.
  __device__ __forceinline__ Split<float> split_inside(int axis) const {
    const int index = static_cast<int>(position(axis));
    return {index, static_cast<float>(position(axis) - static_cast<Position>(index))};
  }

  template <int Taps>
  __device__ __forceinline__ bool stays_inside(const PointTiling& tiling) const {
    bool is_inside = true;
#pragma unroll
    for (int at = 0; at < most * Rank; ++at) {
      const Position place = positions_[at / Rank][at % Rank];
      is_inside &= place >= tiling.inside[at % Rank][0] && place < tiling.inside[at % Rank][1];
    }
    return is_inside;
  }

  /// Samples for each unit of the coordinates.
  __device__ __forceinline__ double scale(const PointPass& pass, int along) const {
    Position place = position(0);
#pragma unroll
    for (int axis = 1; axis < Rank; ++axis) place = axis == along ? position(axis) : place;
    return pass.lattice.axes[along].scale_at(place);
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

  Position positions_[most][Rank] = {};
};

/// An affine map in fixed point.
template <int Rank>
class FixedPoints {
 public:
  static constexpr int rank = Rank;
  static constexpr int most = 32;
  static constexpr bool is_stored = false;
  static constexpr bool takes_any = false;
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

  template <class Work>
  __device__ __forceinline__ Split<Work> split(int axis, bool rounds) const {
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
