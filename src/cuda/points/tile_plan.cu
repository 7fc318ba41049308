#include "cuda/points/tile_plan.cuh"

#include "base/precision.hpp"
#include "points/cell_layout.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::points;

int spot_bytes(const PointPass& pass) {
  return pass.rank * (pass.sums_in_double ? 16 : 8);
}

/// Whether the last channels lie side by side in the input, but not in the output.
bool has_spread_quads(const PointPass& pass) {
  const Dim channel = pass.channels.innermost();
  return channel.extent > 1 && pass.channels.count <= 2 &&
         channel.in_stride == size_of(pass.in_type) &&
         channel.out_stride > std::abs(pass.out_strides[2]) && pass.fill_count == 0;
}

void share_channels(const PointPass& pass, bool in_quads, TilePlan& plan) {
  const bool spreads = in_quads && has_spread_quads(pass);
  int lanes = spreads ? -1 : interleaved_axis(pass);
  // The few bytes of a lone pixel are quicker to read in turn than to place a window for each,
  // and more of them in an image, whose points lie close together.
  if (lanes >= 0 && !in_quads && pass.channels.count == 1 &&
      pass.channels.dim[0].extent * size_of(pass.in_type) <=
          tuned::lone_pixel_bytes * (pass.points[1] > 1 ? 3 : 1))
    lanes = -1;
  Dim* const roles[] = {&plan.planes, &plan.channels, &plan.lanes};
  plan.planes = plan.channels = {};
  for (int axis = pass.channels.count - 1, number = 1, next = 1; axis >= 0; --axis) {
    const int role = axis == lanes ? 2 : next--;
    *roles[role] = pass.channels.dim[axis];
    plan.numbers[role] = number;
    plan.sample_strides[role] = pass.sample_strides[axis];
    number *= static_cast<int>(pass.channels.dim[axis].extent);
  }
  plan.group = in_quads ? 4 : 1;
  Dim& grouped = spreads ? plan.channels : plan.lanes;
  plan.part_stride = spreads ? grouped.out_stride : 0;
  grouped = {grouped.extent / plan.group, grouped.in_stride * plan.group,
             grouped.out_stride * plan.group};
  if (spreads) plan.numbers[1] *= plan.group;
}

void shape_tiles(const PointPass& pass, const Hardware& gpu, TilePlan& plan) {
  const int lanes = static_cast<int>(std::min<Index>(plan.lanes.extent, tuned::most_lanes));
  // Shared memory is taken from the cache, which scattered cells and the nodes of several axes
  // need.
  const auto searched =
      std::count_if(pass.lattice.axes, pass.lattice.axes + pass.rank,
                    [](const LatticeAxis& along) { return along.nodes != nullptr; });
  const int points = searched == 2
                         ? tuned::turned_points / 2
                         : (pass.rank > 4 || plan.channels.extent > 1 || pass.cell_layout != nullptr
                                ? tuned::turned_points
                                : TilePlan::most_points);
  const int most = std::min({tuned::most_elements / lanes, points * tuned::threads,
                             tuned::spot_bytes / spot_bytes(pass)});
  int tile_shift = std::max<int>(std::bit_width(static_cast<unsigned>(most)) - 1, 0);
  const Index enough = tuning::fewest_blocks * gpu.multiprocessors;
  const bool is_deep = pass.rank == 3 && pass.points[0] > 1;
  const int wide_shift = tuned::tile_shift(pass.positions.has_rows(), plan.taps);
  for (;; --tile_shift) {
    plan.slot_shift = std::min(tile_shift, ceil_log2(tuned::threads));
    plan.shape(pass, plan.slot_shift, std::min(wide_shift, std::max(plan.slot_shift - 2, 2)),
               1 << (tile_shift - plan.slot_shift), is_deep);
    const bool is_filled =
        plan.sides[plan.step_axis] < 2 * pass.points[plan.step_axis] || plan.points == 1;
    Index reach = lanes * std::abs(plan.lanes.out_stride);
    for (int axis = 0; axis < 3; ++axis)
      reach += (plan.sides[axis] - 1) * std::abs(pass.out_strides[axis]);
    // A tile counts its outputs' places in ints.
    if (reach > std::numeric_limits<int>::max() && tile_shift > 0) continue;
    if (lanes << tile_shift < 2 * tuned::threads || tile_shift == 0 ||
        (is_filled && plan.blocks(pass) * plan.channels.extent >= enough))
      break;
  }
  plan.tile_points = 1 << tile_shift;
  const Index spread = plan.blocks(pass) * plan.channels.extent / enough;
  const bool stay_together =
      (interleaved_axis(pass) >= 0 && plan.lanes.extent == 1 && plan.group == 1) ||
      (pass.fill_count != 0 && plan.numbers[1] == 1) || plan.part_stride != 0;
  const Index turns =
      std::clamp<Index>(stay_together ? plan.channels.extent : spread, 1, TilePlan::most_turns);
  plan.channels_a_block =
      static_cast<int>(divide_up(plan.channels.extent, divide_up(plan.channels.extent, turns)));
}

void plan_voids(const PointPass& pass, TilePlan& plan) {
  const auto is_wide = [](DType dtype) { return is_integer(dtype) && size_of(dtype) == 8; };
  plan.has_voids = pass.nodata.occurs;
  plan.has_coasts = plan.has_voids && !is_wide(pass.sample_type) && !is_wide(pass.out_type) &&
                    !pass.nodata.in_samples.is_complex && !pass.samples_swapped &&
                    (pass.rank <= 3 || pass.basis.taps == 2);
  plan.marker =
      load_widened<double>(pass.out_type, reinterpret_cast<const char*>(&pass.marker.bits), false);
  const auto limits_of = [](const Interval& values) {
    return Limits{values.lowest, values.highest};
  };
  plan.missing_taps = limits_of(pass.missing_samples);
  plan.missing_samples = limits_of(pass.lattice.values.missing_samples);
  plan.colliding_sums = limits_of(pass.colliding_sums);
  plan.has_one_mark = pass.missing_samples.lowest == pass.missing_samples.highest;
  if (!plan.has_coasts || pass.rank > 3) return;
  PointPass linear = pass;
  linear.basis = pass.basis.taps == 2 ? pass.basis : basis_of(Method::linear);
  for (int axis = 0; axis < pass.rank; ++axis) {
    plan.linear_axes[axis] = {linear, axis};
    plan.has_coasts &= plan.linear_axes[axis].stride == pass.lattice.axes[axis].stride &&
                       pass.lattice.axes[axis].length >= 2;
  }
}

}  // namespace

int interleaved_axis(const PointPass& pass) {
  Index least = std::numeric_limits<Index>::max();
  for (int axis = 0; axis < pass.rank; ++axis)
    least = std::min(
        least, std::abs(points::Run(pass.lattice.axes[axis], pass.basis.is_prefiltered).stride));
  int found = -1;
  for (int axis = 0; axis < pass.channels.count; ++axis) {
    const Dim& channel = pass.channels.dim[axis];
    if (channel.extent == 1 || channel.in_stride == 0 || std::abs(channel.in_stride) >= least ||
        std::abs(channel.out_stride) > 1 << 20)
      continue;
    least = std::abs(channel.in_stride);
    found = axis;
  }
  return found;
}

bool has_quads(const PointPass& pass) {
  const bool spreads = has_spread_quads(pass);
  const int lanes = spreads ? pass.channels.count - 1 : interleaved_axis(pass);
  if (lanes < 0 || pass.rank > 3 || pass.sums_in_double || pass.moves_bits || pass.has_slopes() ||
      pass.nodata.is_given)
    return false;
  const Dim channel = pass.channels.dim[lanes];
  auto in_bits = reinterpret_cast<std::uintptr_t>(pass.in) | channel.extent * channel.in_stride |
                 pass.items.summed_stride;
  auto out_bits = reinterpret_cast<std::uintptr_t>(pass.out) | pass.items.out_stride;
  for (int axis = 0; axis < pass.rank; ++axis) in_bits |= InteriorAxis(pass, axis).stride;
  for (const Index stride : pass.out_strides) out_bits |= stride;
  for (int axis = 0; axis < pass.channels.count; ++axis) {
    in_bits |= axis == lanes ? 0 : pass.channels.dim[axis].in_stride;
    out_bits |= axis == lanes ? 0 : pass.channels.dim[axis].out_stride;
  }
  return channel.in_stride == size_of(pass.in_type) && in_bits % (4 * channel.in_stride) == 0 &&
         (spreads || (channel.out_stride == size_of(pass.out_type) &&
                      out_bits % (4 * channel.out_stride) == 0));
}

TilePlan::TilePlan(const PointPass& pass, bool in_quads, const Hardware& gpu) : Sharing(pass) {
  share_channels(pass, in_quads, *this);
  shape_tiles(pass, gpu, *this);
  plan_voids(pass, *this);
  has_float_rows = true;
  for (int axis = 0; axis < pass.rank; ++axis) {
    const CoordinateRow& row = pass.positions.rows[axis];
    has_float_rows &=
        (row.dtype == DType::float32 || row.dtype == DType::float64) && !row.byte_swapped;
    const LatticeAxis& along = pass.lattice.axes[axis];
    scales[axis] = static_cast<float>(along.scale == 0 ? 1 : along.scale);
    has_nodes |= along.nodes != nullptr;
    if (pass.cell_layout != nullptr)
      cell_strides[axis] = static_cast<int>(cell_stride(pass.lattice.axes, pass.rank, axis));
  }
  has_plain_rows = has_float_rows && pass.rank <= 3 && pass.has_indices() &&
                   pass.positions.kind == Positions::Kind::stored;
  for (int axis = 1; axis < pass.rank; ++axis) {
    const CoordinateRow* const all = pass.positions.rows;
    has_plain_rows &= all[axis].dtype == all[0].dtype && all[axis].strides == all[0].strides &&
                      pass.items.row_strides[axis] == pass.items.row_strides[0];
  }
  const DType work = work_dtype(pass.in_type, pass.sums_in_double);
  const bool is_lone = lanes.extent * group * channels_a_block == 1 &&
                       (pass.out_type == work || narrows_packed(size_of(work), taps));
  is_packed = is_lone && pass.in_type == work && axes[pass.rank - 1].stride == size_of(work);
  has_plain_turns = channels_a_block > 1 && pass.in_type == work && pass.out_type == work &&
                    !pass.nodata.is_given;
  has_cells = is_lone && pass.cell_layout != nullptr;
  picks =
      pass.moves_bits || (pass.basis.picks && pass.in_type == pass.out_type && !pass.has_slopes());
  slope_fill = static_cast<float>(outside_value(pass));
}

void TilePlan::launch_all(TileKernel kernel, const PointPass& pass, Stream stream) {
  for (first_lane = 0; first_lane < lanes.extent; first_lane += lane_count) {
    lane_count = static_cast<int>(std::min<Index>(lanes.extent - first_lane, tuned::most_lanes));
    per_lane = static_cast<unsigned>(divide_up(Index{1} << lane_bits, lane_count));
    const Index shared_bytes =
        tile_points * (spot_bytes(pass) + lane_count * Index{sizeof(unsigned)});
    for_each_launch(pass, [&](dim3 grid) {
      for (int axis = 0; axis < pass.rank; ++axis)
        rows[axis] = pass.positions.rows[axis].at(origin);
      launch(kernel, grid, tuned::threads, shared_bytes, stream, pass, *this);
    });
  }
}

}  // namespace gridlerp::cuda
