#include "cuda/points/sharing.cuh"

namespace gridlerp::cuda {

Sharing::Sharing(const PointPass& pass) : Sharing{} {
  for (int axis = 0; axis < pass.rank; ++axis) axes[axis] = {pass, axis};
  taps = pass.basis.taps;
  channels = pass.channels.innermost();
  planes = pass.channels.count == 2 ? pass.channels.dim[0] : Dim{};
  items = {pass.items.count, pass.items.summed_stride, pass.items.out_stride};
  channels_a_block = 1;
  a = static_cast<float>(pass.lattice.values.a);
  for (int channel = 0; channel < PointPass::most_fills; ++channel) {
    const char* const bits = reinterpret_cast<const char*>(&pass.fill_of(channel).bits);
    fills[channel] = load_widened<float>(pass.out_type, bits, false);
  }
}

void Sharing::shape(const PointPass& pass, int thread_shift, int wide_shift, int count,
                    bool goes_deep) {
  x_shift = std::min(
      {thread_shift, pass.rank == 1 ? thread_shift : wide_shift, ceil_log2(pass.points[2])});
  x_shift = std::max(x_shift, thread_shift - ceil_log2(pass.points[1]));
  const std::array shifts = {0, thread_shift - x_shift, x_shift};
  const bool goes_down =
      pass.points[1] > (1 << shifts[1]) && (pass.rank > 1 || pass.points[2] <= (1 << shifts[2]));
  points = count;
  step_axis = goes_deep ? 0 : (goes_down ? 1 : 2);
  step_shift = shifts[step_axis];
  for (int axis = 0; axis < 3; ++axis)
    sides[axis] = (axis == step_axis ? points : 1) << shifts[axis];
  out_step = (Index{1} << step_shift) * pass.out_strides[step_axis];
}

Index Sharing::blocks(const PointPass& pass) const {
  Index count = planes.extent * items.extent;
  for (int axis = 0; axis < 3; ++axis) count *= divide_up(pass.points[axis], sides[axis]);
  return count;
}

void Sharing::for_each_launch(const PointPass& pass, const std::function<void(dim3)>& launch) {
  constexpr Index most_blocks = 65535;
  const Place most{most_blocks * sides[0], most_blocks * sides[1], Index{1} << 30};
  has_units = channels.extent * planes.extent * items.extent > 1;
  units_a_plane = Divisor::of(divide_up(channels.extent, channels_a_block));
  planes_an_item = Divisor::of(planes.extent);
  const Index units = units_a_plane.value * planes.extent * items.extent;
  origin = {};
  for (int axis = 0; axis >= 0;) {
    std::array<unsigned, 3> grid{};
    for (axis = 0; axis < 3; ++axis) {
      extents[axis] = static_cast<int>(std::min(most[axis], pass.points[axis] - origin[axis]));
      grid[axis] = divide_up(extents[axis], sides[axis]);
    }
    layers = Divisor::of(grid[0]);
    out = pass.out + pass.out_offset(origin);
    for (Index unit = 0, step = most_blocks / grid[0]; unit < units; unit += step) {
      first_unit = unit;
      launch(dim3(grid[2], grid[1], grid[0] * std::min(step, units - unit)));
    }
    for (axis = 2; axis >= 0 && (origin[axis] += most[axis]) >= pass.points[axis]; --axis)
      origin[axis] = 0;
  }
}

}  // namespace gridlerp::cuda
