// The kernel with no staging. A thread makes one output of several lines; a warp runs across lines
// or along them, whichever lie closer together.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/store.cuh"
#include "cuda/common/taps.cuh"
#include "cuda/tuning.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::direct;

/// A block's patch is 2^output_shift outputs of `tuned::lines` lines for each of its other threads.
struct Patches {
  bool across;
  int output_shift;
  /// Patches along the innermost axis of lines, and in all but the outputs.
  Index strips;
  Index total;
};

template <class Work, class In>
__global__ void __launch_bounds__(tuned::threads)
    direct_kernel(const AxisPass pass, const TableView<Work> table, const Patches patches) {
  const Index patch = block_down();
  if (patch >= patches.total) return;
  const int patch_outputs = 1 << patches.output_shift;
  const int side_by_side = tuned::threads >> patches.output_shift;
  const int thread = threadIdx.x;
  const int line_lane =
      patches.across ? thread & (side_by_side - 1) : thread >> patches.output_shift;
  const int output_lane = patches.across ? thread / side_by_side : thread & (patch_outputs - 1);

  const Dim run = pass.lines.innermost();
  const Index plane = pass.lines.count == 1 ? 0 : patch / patches.strips;
  const Index line = (patch - plane * patches.strips) * side_by_side * tuned::lines + line_lane;
  const Index output = Index{blockIdx.x} * patch_outputs + output_lane;
  if (line >= run.extent || output >= table.outputs) return;
  const int count =
      (static_cast<int>(min(run.extent - line, Index{side_by_side} * tuned::lines)) - 1) /
          side_by_side +
      1;

  const Offsets corner = pass.lines.offsets(plane, pass.lines.count - 1);
  const char* const in = pass.in + corner.in + line * run.in_stride;
  char* const out = pass.out + corner.out + line * run.out_stride + output * pass.out_stride;
  const Index in_step = side_by_side * run.in_stride;
  const Index out_step = side_by_side * run.out_stride;

  BitsOf<In> bits[tuned::lines] = {};
  const auto read = [&](Index sample) {
#pragma unroll
    for (int k = 0; k < tuned::lines; ++k) {
      if (k < count) bits[k] = load<BitsOf<In>>(in + sample * pass.in_stride + k * in_step);
    }
    if (!pass.byte_swapped) return;
#pragma unroll
    for (auto& element : bits) element = reverse_bytes(element);
  };

  if (pass.moves_bits && table.picks[output] != AxisTable::no_pick) {
    read(table.picks[output]);
#pragma unroll
    for (int k = 0; k < tuned::lines; ++k) {
      if (k < count) store(out + k * out_step, moved_bits(bits[k], pass));
    }
    return;
  }

  Cursor cursor(table.first[output], table.length);
  Work sums[tuned::lines];
  sum_taps<true>(table, output, pass.fill, sums, [&](Work(&samples)[tuned::lines]) {
    read(cursor.next());
    visit_shared<In>(pass.in_type, [&]<class Own>(Own /*in*/) {
#pragma unroll
      for (int k = 0; k < tuned::lines; ++k) samples[k] = widen<Work>(same_bits<Own>(bits[k]));
    });
  });
  store_sums(pass.out_type, pass.fill, sums, count, out, out_step);
}

template <class Work>
auto direct_kernel_for(DType dtype) {
  decltype(&direct_kernel<Work, float>) kernel = nullptr;
  visit_served_by<Work>(
      dtype, [&](auto in) { kernel = listed<direct_kernel<Work, SharedAs<decltype(in)>>>(); });
  return kernel;
}

template <class Work>
Launch::Run plan_in(const AxisPass& pass, const DeviceTable<Work>& table) {
  const Index run = pass.lines.innermost().extent;
  const int thread_shift = ceil_log2(tuned::threads);
  Patches patches{.across = pass.runs_across_lines()};
  // Across, a warp takes neighbouring lines and the block's warps take neighbouring outputs.
  const int most_outputs = thread_shift - (patches.across ? std::min(ceil_log2(run), 5) : 0);
  patches.output_shift = std::min(most_outputs, ceil_log2(table.view.outputs));
  patches.strips = divide_up(run, Index{tuned::threads >> patches.output_shift} * tuned::lines);
  patches.total = pass.lines.elements() / run * patches.strips;
  return launcher(
      direct_kernel_for<Work>(pass.in_type),
      folded_grid(divide_up(table.view.outputs, Index{1} << patches.output_shift), patches.total),
      tuned::threads, 0, pass, table.view, patches);
}

}  // namespace

Launch::Run plan_direct(const LineJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) {
    return plan_in<Work>(job.pass, job.along.in<Work>());
  });
}

}  // namespace gridlerp::cuda
