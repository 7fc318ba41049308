// Shares points out among blocks.
#include "cuda/points/box.cuh"
#include "cuda/points/tiling.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::points;

/// Tiles are patches of the points, and of a volume that a map turns, boxes.
void shape_tiles(const PointPass& pass, bool is_mapped, int boxed_points, PointTiling& tiling) {
  const bool has_box = boxed_points != 0;
  const bool is_volume = is_mapped && pass.points[0] > 1;
  const Index in_image = tiling.taps == 2 ? tuned::stored_shift : tuned::stored_cubic_shift;
  // A box for stored points has to be nearly square.
  const Index stored = pass.rank == 3 || has_box ? tuned::stored_volume_shift : in_image;
  // Without a box, a squarer warp touches fewer lines of the cache.
  const Index mapped =
      has_interleaved_channels(pass) && !has_box ? tuned::interleaved_shift : tuned::plane_shift;
  tiling.shape(pass, ceil_log2(tuned::threads),
               is_volume ? tuned::volume_shift : (is_mapped ? mapped : stored),
               has_box ? boxed_points : usual_points(pass, is_mapped),
               is_volume || (pass.rank == 3 && pass.points[0] > 1 && tiling.taps == 4));
}

bool has_chunks(const PointPass& pass, const PointTiling& tiling) {
  auto address_bits = reinterpret_cast<std::uintptr_t>(pass.in);
  for (int axis = 0; axis < pass.rank - 1; ++axis) address_bits |= tiling.axes[axis].stride;
  for (int axis = 0; axis < pass.channels.count; ++axis)
    address_bits |= pass.channels.dim[axis].in_stride;
  address_bits |= pass.items.summed_stride;
  address_bits |= (tiling.axes[pass.rank - 1].last_start + tiling.taps) * sizeof(float);
  return tiling.is_packed_work && address_bits % chunk_bytes == 0;
}

}  // namespace

int usual_points(const PointPass& pass, bool is_mapped) {
  if (!is_mapped) return tuned::stored;
  if (is_small(pass)) return tuned::stored;
  if (pass.points[0] == 1) return tuned::plane_points;
  if (pass.positions.kind == Positions::Kind::listed) return tuned::volume_points;
  return pass.basis.taps == 2 ? tuned::linear_volume_points : tuned::volume_points;
}

PointTiling tile_points(const PointPass& pass, bool is_mapped, int boxed_points) {
  PointTiling tiling(pass);
  tiling.only_fills = tiling.only_clamps = true;
  shape_tiles(pass, is_mapped, boxed_points, tiling);
  const Index step = Index{1} << tiling.step_shift;
  Index reach = 0;
  tiling.coordinate_step = step * pass.positions.rows[0].strides[tiling.step_axis];
  for (int axis = 0; axis < pass.rank; ++axis) {
    const InteriorAxis& along = tiling.axes[axis];
    tiling.only_fills &= along.boundary == Boundary::fill;
    tiling.only_clamps &= along.boundary == Boundary::clamp;
    // Only up to 2^24 is a float sure to hold the limit.
    tiling.inside[axis][0] = static_cast<float>(-along.to_start);
    tiling.inside[axis][1] =
        static_cast<float>(std::min(along.last_start - along.to_start + 1, 1 << 24));
    tiling.element_strides[axis] = static_cast<int>(along.stride / size_of(pass.in_type));
    tiling.to_starts += along.to_start * tiling.element_strides[axis];
    reach += Index{along.length + 2} * std::abs(tiling.element_strides[axis]);
    tiling.fixed_step[axis] = step * pass.positions.fixed[axis][tiling.step_axis];
    tiling.fixed_span[axis] = tiling.fixed_step[axis] * (tiling.points - 1);
    for (const int end : {0, 1})
      tiling.fixed_reach[axis][end] = reach_of(pass.positions.fixed[axis], tiling.sides, end);
  }
  tiling.is_packed_work = pass.in_type == DType::float32 &&
                          tiling.axes[pass.rank - 1].stride == sizeof(float) && !pass.moves_bits;
  tiling.has_first_try = reach <= std::numeric_limits<int>::max();
  tiling.has_chunks = has_chunks(pass, tiling);
  return tiling;
}

void launch_all(PointKernel kernel, const PointPass& pass, PointTiling tiling, Stream stream) {
  tiling.for_each_launch(pass, [&](dim3 grid) {
    for (int axis = 0; axis < pass.rank; ++axis) {
      tiling.fixed_origin[axis] = pass.positions.fixed_sum(axis, tiling.origin);
      tiling.coordinates[axis] = pass.positions.rows[axis].at(tiling.origin);
    }
    launch(kernel, grid, tuned::threads, tiling.box_floats * sizeof(float), stream, pass, tiling);
  });
}

}  // namespace gridlerp::cuda
