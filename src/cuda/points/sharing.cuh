// How a launch shares points and channels out among its blocks and threads.
#pragma once

#include "cuda/common/divisor.cuh"
#include "points/interior.hpp"

namespace gridlerp::cuda {

/// Triples are for z, y and x.
struct Sharing {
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
  Divisor layers;
  char* out;
  Index out_step;

  InteriorAxis axes[max_point_rank];
  int taps;
  /// A block takes some of the channels of one plane of one item, which makes a unit of work. These
  /// are the three axes, the units in a plane, and the first of this launch.
  Dim channels;
  Dim planes;
  Dim items;
  int channels_a_block;
  Divisor units_a_plane;
  Divisor planes_an_item;
  unsigned first_unit;
  bool has_units;
  /// As floats, so that no point has to convert them. A fill is for every fourth channel.
  float a;
  float fills[PointPass::most_fills];

  Sharing() = default;
  explicit Sharing(const PointPass& pass);

  /// Gives a block 2^`thread_shift` threads, if possible 2^`wide_shift` along x. Each takes `count`
  /// points: along z if it `goes_deep`, and otherwise down or along.
  void shape(const PointPass& pass, int thread_shift, int wide_shift, int count, bool goes_deep);
  /// The blocks there would be if each took all the channels of a plane.
  Index blocks(const PointPass& pass) const;
  /// Calls `launch(grid)` as often as it takes, with `origin`, `out` and the units moved on.
  void for_each_launch(const PointPass& pass, const std::function<void(dim3)>& launch);
};

/// A thread's points, counted from the launch's origin.
struct ThreadPoints {
  unsigned corner[3];
  unsigned first[3];
  /// Those that exist.
  int count;
  unsigned item = 0;
  unsigned plane = 0;
  /// The block's channels.
  int channel = 0;
  int channels = 1;
  Offsets offsets;

  __device__ __forceinline__ ThreadPoints(const Sharing& sharing, unsigned thread) {
    unsigned layer = blockIdx.z;
    if (sharing.has_units) {
      unsigned unit = sharing.first_unit + sharing.layers.take_from(layer);
      plane = sharing.units_a_plane.take_from(unit);
      channel = unit * sharing.channels_a_block;
      channels = min(sharing.channels_a_block, static_cast<int>(sharing.channels.extent) - channel);
      if (sharing.items.extent > 1) {
        item = sharing.planes_an_item.take_from(plane);
        offsets = {item * sharing.items.in_stride, item * sharing.items.out_stride};
      }
      offsets.in += plane * sharing.planes.in_stride +
                    static_cast<unsigned>(channel) * sharing.channels.in_stride;
      offsets.out += plane * sharing.planes.out_stride +
                     static_cast<unsigned>(channel) * sharing.channels.out_stride;
    }
    first[0] = corner[0] = layer * sharing.sides[0];
    corner[1] = blockIdx.y * sharing.sides[1];
    corner[2] = blockIdx.x * sharing.sides[2];
    first[1] = corner[1] + (thread >> sharing.x_shift);
    first[2] = corner[2] + (thread & ((1 << sharing.x_shift) - 1));
    const int left[] = {sharing.extents[0] - static_cast<int>(first[0]),
                        sharing.extents[1] - static_cast<int>(first[1]),
                        sharing.extents[2] - static_cast<int>(first[2])};
    const int along =
        sharing.step_axis == 0 ? left[0] : (sharing.step_axis == 1 ? left[1] : left[2]);
    count = min(left[1], left[2]) <= 0
                ? 0
                : min(((along - 1) >> sharing.step_shift) + 1, sharing.points);
  }

  template <class Strides>
  __device__ __forceinline__ static Index dot(const unsigned (&place)[3], const Strides& strides) {
    return place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2];
  }

  __device__ __forceinline__ Place at(const Sharing& sharing, int point) const {
    Place place;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      place[axis] = sharing.origin[axis] + first[axis] +
                    (axis == sharing.step_axis ? point << sharing.step_shift : 0);
    }
    return place;
  }
};

/// `points::split` within 2^31, with no conversion, since each takes the time of 8 additions.
__device__ __forceinline__ double split_near(double position, int& index) {
  constexpr double shift = 0x1.8p52;
  const double shifted = __dadd_rd(position, shift);
  index = __double2loint(shifted);
  return position - (shifted - shift);
}

/// Whether neighbouring lanes read far apart along an axis, so that a cell layout would save loads.
__device__ __forceinline__ bool is_scattered(int start) {
  const unsigned lanes = __activemask();
  const int spread = abs(start - __shfl_xor_sync(lanes, start, 1));
  return 2 * __popc(__ballot_sync(lanes, spread > 2)) > __popc(lanes);
}

// The general path is compiled once. It comes at a thread's very end, because a call any earlier
// would push the loop's state out of the registers.
__device__ void write_point(const PointPass& pass, Place place, Range channels);
/// The same for the thread's points that have a bit in `unmade`.
__device__ void redo_points(const PointPass& pass, const Sharing& sharing, unsigned unmade);
__device__ double find_position(const PointPass& pass, int axis, Place place, Index item);

}  // namespace gridlerp::cuda
