// `nearest` in two axes at once, moving bits.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/launch.cuh"
#include "cuda/tuning.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::direct;

template <class Bits>
__global__ void __launch_bounds__(tuned::threads)
    pick_kernel(const PlanePass pass, const TableView<float> y, const TableView<float> x,
                Index total_bands) {
  const Index column = Index{blockIdx.x} * tuned::threads + threadIdx.x;
  const Index band = block_down();
  if (band >= total_bands || column >= x.outputs * pass.channels) return;
  const Index bands = divide_up(y.outputs, tuned::lines);
  const Index plane = band < bands ? 0 : band / bands;
  const Offsets corner = pass.lines.offsets(plane);
  const Index first_row = (band - plane * bands) * tuned::lines;
  const int rows = static_cast<int>(min(Index{tuned::lines}, y.outputs - first_row));
  const Index output = pass.channels == 1 ? column : column / pass.channels;
  const Index pick = x.picks[output];
  const char* const in =
      pass.in + corner.in + ((pick - output) * pass.channels + column) * pass.in_stride;
  char* const out =
      pass.out + corner.out + first_row * pass.out_row_stride + column * pass.out_stride;

  Bits bits[tuned::lines];
#pragma unroll
  for (int k = 0; k < tuned::lines; ++k) {
    Index row = first_row + min(k, rows - 1);
    if (y.picks != nullptr) row = y.picks[row];
    bits[k] = min(row, pick) == AxisTable::no_pick
                  ? static_cast<Bits>(pass.fill.bits)
                  : moved_bits(load<Bits>(in + row * pass.in_row_stride, pass.byte_swapped), pass);
  }
#pragma unroll
  for (int k = 0; k < tuned::lines; ++k) {
    if (k < rows) store(out + k * pass.out_row_stride, bits[k]);
  }
}

/// Bytes survive a sum, and so are never moved.
auto pick_kernel_for(DType dtype) {
  if (size_of(dtype) == 4) return listed<pick_kernel<std::uint32_t>>();
  return size_of(dtype) == 8 ? listed<pick_kernel<std::uint64_t>>()
                             : listed<pick_kernel<std::uint16_t>>();
}

}  // namespace

Launch::Run plan_nearest(const PlaneJob& job) {
  const PlanePass& pass = job.pass;
  const TableView<float>& y = job.y.in<float>().view;
  const TableView<float>& x = job.x.in<float>().view;
  const Index bands = divide_up(y.outputs, tuned::lines) * pass.lines.elements();
  return launcher(pick_kernel_for(pass.in_type),
                  folded_grid(divide_up(x.outputs * pass.channels, tuned::threads), bands),
                  tuned::threads, 0, pass, y, x, bands);
}

}  // namespace gridlerp::cuda
