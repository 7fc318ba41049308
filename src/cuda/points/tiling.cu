// Shares points out among blocks.
#include "base/precision.hpp"
#include "cuda/points/box.cuh"
#include "cuda/points/tiling.hpp"
#include "points/coast.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::points;

/// Tiles are patches of the points, and of a volume that a map turns, boxes.
void shape_tiles(const PointPass& pass, bool is_fixed, bool has_box, PointTiling& tiling) {
  const int thread_shift = ceil_log2(tuned::threads) - tiling.lane_shift;
  const bool is_volume = is_fixed && pass.points[0] > 1;
  const Index in_image = has_box
                             ? tuned::lanczos_shift
                             : (tiling.taps == 2 ? tuned::stored_shift : tuned::stored_cubic_shift);
  const Index stored = pass.rank == 3 ? tuned::stored_volume_shift : in_image;
  // Without a box, a squarer warp touches fewer lines of the cache.
  const Index mapped =
      has_interleaved_channels(pass) && !has_box ? tuned::interleaved_shift : tuned::plane_shift;
  const Index alone = is_volume ? tuned::volume_shift : (is_fixed ? mapped : stored);
  const Index wanted = std::max<Index>(alone - tiling.lane_shift, 3);
  tiling.x_shift = std::min<int>(pass.rank == 1 ? thread_shift : wanted, ceil_log2(pass.points[2]));
  tiling.x_shift = std::max(tiling.x_shift, thread_shift - ceil_log2(pass.points[1]));
  const std::array shifts = {0, thread_shift - tiling.x_shift, tiling.x_shift};
  const bool goes_down =
      pass.points[1] > (1 << shifts[1]) && (pass.rank > 1 || pass.points[2] <= (1 << shifts[2]));
  tiling.step_axis = is_volume ? 0 : (goes_down ? 1 : 2);
  tiling.step_shift = shifts[tiling.step_axis];
  for (int axis = 0; axis < 3; ++axis)
    tiling.sides[axis] = (axis == tiling.step_axis ? tiling.points : 1) << shifts[axis];
}

bool has_chunks(const PointPass& pass, const PointTiling& tiling) {
  auto address_bits = reinterpret_cast<std::uintptr_t>(pass.in);
  for (int axis = 0; axis < pass.rank - 1; ++axis) address_bits |= tiling.axes[axis].stride;
  for (int axis = 0; axis < pass.channels.count; ++axis)
    address_bits |= pass.channels.dim[axis].in_stride;
  address_bits |= (tiling.axes[pass.rank - 1].last_start + tiling.taps) * sizeof(float);
  return tiling.is_packed_work && address_bits % chunk_bytes == 0;
}

}  // namespace

int usual_points(const PointPass& pass, bool is_fixed) {
  if (!is_fixed) return tuned::stored(pass.rank);
  if (pass.points[0] == 1) return tuned::plane_points;
  return pass.basis.taps == 2 ? tuned::linear_volume_points : tuned::volume_points;
}

PointTiling tile_points(const PointPass& pass, bool is_fixed, int boxed_points, int group) {
  PointTiling tiling{};
  tiling.taps = pass.basis.taps;
  tiling.channels = pass.channels.innermost();
  tiling.planes = pass.channels.count == 2 ? pass.channels.dim[0] : Dim{};
  tiling.group = std::max(group, 1);
  if (group != 0)
    tiling.lane_shift = std::min(ceil_log2(tiling.channels.extent / group), tuned::lane_shift);
  tiling.channels_a_block = tiling.group << tiling.lane_shift;
  tiling.channel_step = {tiling.channels_a_block * tiling.channels.in_stride,
                         tiling.channels_a_block * tiling.channels.out_stride};
  tiling.only_fills = tiling.only_clamps = true;
  tiling.has_quick_coasts = has_quick_coasts(pass);
  tiling.marks_voids = void_value(pass).has_value();
  tiling.points = boxed_points != 0 ? boxed_points : usual_points(pass, is_fixed);
  shape_tiles(pass, is_fixed, boxed_points != 0, tiling);
  const Index step = Index{1} << tiling.step_shift;
  Index reach = 0;
  tiling.out_step = step * pass.out_strides[tiling.step_axis];
  tiling.coordinate_step = step * pass.positions.rows[0].strides[tiling.step_axis];
  for (int axis = 0; axis < pass.rank; ++axis) {
    tiling.axes[axis] = {pass, axis};
    const InteriorAxis& along = tiling.axes[axis];
    tiling.only_fills &= along.boundary == Boundary::fill;
    tiling.only_clamps &= along.boundary == Boundary::clamp;
    // Zeros that pad a window are samples too, which the reader does not see.
    tiling.marks_voids &= along.boundary != Boundary::pad || !along.pads_with_zero;
    if (pass.rank > 3) continue;
    // Only up to 2^24 is a float sure to hold the limit.
    tiling.inside[axis][0] = static_cast<float>(-along.to_start);
    tiling.inside[axis][1] =
        static_cast<float>(std::min(along.last_start - along.to_start + 1, 1 << 24));
    tiling.element_strides[axis] = static_cast<int>(along.stride / size_of(pass.in_type));
    tiling.to_starts += along.to_start * tiling.element_strides[axis];
    reach += Index{along.length + 2} * std::abs(tiling.element_strides[axis]);
    tiling.fixed_step[axis] = step * pass.positions.fixed[axis][tiling.step_axis];
    tiling.fixed_span[axis] = tiling.fixed_step[axis] * (tiling.points - 1);
    for (int column = 0; column < 3; ++column) {
      const Index across = pass.positions.fixed[axis][column] * (tiling.sides[column] - 1);
      tiling.fixed_reach[axis][across < 0 ? 0 : 1] += across;
    }
  }
  const DType work = work_dtype(pass.in_type, pass.sums_in_double);
  tiling.is_packed_work = pass.in_type == work &&
                          tiling.axes[pass.rank - 1].stride == size_of(work) && !pass.moves_bits &&
                          !pass.hides_missing();
  tiling.has_first_try =
      reach <= std::numeric_limits<int>::max() && !pass.needs_checks() && group == 0;
  tiling.are_indices = pass.has_indices();
  tiling.has_chunks = has_chunks(pass, tiling);
  tiling.a = static_cast<float>(pass.lattice.values.a);
  tiling.marker = void_value(pass).value_or(0);
  tiling.marker_as_float = static_cast<float>(tiling.marker);
  tiling.fill = outside_value(pass);
  tiling.fill_as_float = static_cast<float>(tiling.fill);
  return tiling;
}

void launch_all(PointKernel kernel, const PointPass& pass, PointTiling tiling, Stream stream) {
  constexpr Index most_blocks = 65535;
  const Place most{most_blocks * tiling.sides[0], most_blocks * tiling.sides[1], Index{1} << 30};
  tiling.has_units = pass.channels.elements() > 1;
  tiling.units_a_plane = divide_up(tiling.channels.extent, tiling.channels_a_block);
  const Index units = tiling.units_a_plane * tiling.planes.extent;
  Place& origin = tiling.origin;
  for (int axis = 0; axis >= 0;) {
    std::array<unsigned, 3> blocks{};
    for (axis = 0; axis < 3; ++axis) {
      tiling.extents[axis] =
          static_cast<int>(std::min(most[axis], pass.points[axis] - origin[axis]));
      blocks[axis] = divide_up(tiling.extents[axis], tiling.sides[axis]);
      tiling.fixed_origin[axis] = pass.positions.fixed_sum(axis, origin);
    }
    tiling.layers = static_cast<int>(blocks[0]);
    for (axis = 0; axis < pass.rank; ++axis)
      tiling.coordinates[axis] = pass.positions.rows[axis].at(origin);
    tiling.out = pass.out + pass.out_offset(origin);
    for (Index unit = 0, step = most_blocks / tiling.layers; unit < units; unit += step) {
      tiling.first_unit = unit;
      launch(kernel, dim3(blocks[2], blocks[1], blocks[0] * std::min(step, units - unit)),
             tuned::threads, tiling.box_floats * sizeof(float), stream, pass, tiling);
    }
    for (axis = 2; axis >= 0 && (origin[axis] += most[axis]) >= pass.points[axis]; --axis)
      origin[axis] = 0;
  }
}

}  // namespace gridlerp::cuda
