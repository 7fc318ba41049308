// `label` by tables. A thread makes the easy outputs of one run, and the block then shares out the
// rest afresh, so that a few of those do not hold up every warp.
#include "axis/vote_pass.hpp"
#include "cuda/common/launch.cuh"
#include "cuda/cuda_backend.hpp"

namespace gridlerp::cuda {
namespace {

using namespace votes;

constexpr int threads = 128;
/// A window with more labels than so many sweeps count takes a hash table.
constexpr Index most_sweeps = 65;
constexpr Index table_bytes = 48 << 20;

template <int Rank>
__device__ __forceinline__ Spot<Rank> spot_of(const VotePass& pass, const Runs& runs, Index run,
                                              int number) {
  Spot<Rank> spot;
  runs.start(pass, run, spot);
  spot.move(pass.sides[runs.side], number * runs.step);
  return spot;
}

/// Each run's word in `left` gets a bit for each output that needs a hash table.
template <int Rank>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, 8))
    vote_kernel(const GRIDLERP_GRID_CONSTANT VotePass pass, const GRIDLERP_GRID_CONSTANT Runs runs,
                unsigned* left) {
  __shared__ std::uint16_t hard[threads * Runs::longest];
  __shared__ int hard_count;
  if (threadIdx.x == 0) hard_count = 0;
  __syncthreads();
  const Index first = block_down() * threads;
  if (const Index run = first + threadIdx.x; run < runs.count) {
    if (left != nullptr) left[run] = 0;
    unsigned unmade = visit_bits(size_of(pass.in_type), [&](auto bits) {
      return make_run<decltype(bits), Rank>(pass, runs, run);
    });
    for (int at = unmade == 0 ? 0 : atomicAdd(&hard_count, __popc(unmade)); unmade != 0;
         unmade &= unmade - 1)
      hard[at++] = threadIdx.x * Runs::longest + __ffs(unmade) - 1;
  }
  __syncthreads();
#pragma unroll 1
  for (int at = threadIdx.x; at < hard_count; at += threads) {
    const Index run = first + hard[at] / Runs::longest;
    const int number = hard[at] % Runs::longest;
    FewLabels tally(most_sweeps);
    write_any<void>(pass, spot_of<Rank>(pass, runs, run, number), tally);
    if (tally.gave_up()) atomicOr(left + run, 1U << number);
  }
}

/// Each thread has a table of 2^`shift` slots.
__global__ void crowded_kernel(const GRIDLERP_GRID_CONSTANT VotePass pass,
                               const GRIDLERP_GRID_CONSTANT Runs runs, const unsigned* left,
                               ManyLabels::Slot* slots, int shift) {
  const Index thread = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  slots += thread << shift;
  bool is_clear = false;
  for (Index run = thread; run < runs.count; run += Index{gridDim.x} * blockDim.x) {
    for (unsigned unmade = left[run]; unmade != 0; unmade &= unmade - 1) {
      for (Index slot = 0; !is_clear && slot < Index{1} << shift; ++slot) slots[slot].before = 0;
      is_clear = true;
      ManyLabels tally(slots, shift);
      write_any<void>(pass, spot_of<max_rank>(pass, runs, run, __ffs(unmade) - 1), tally);
    }
  }
}

}  // namespace

Launch CudaBackend::plan(const VotePass& planned) const {
  const Runs runs(planned, Index{4} * threads * tuning::fewest_blocks * gpu_.multiprocessors);
  const auto kernel =
      with_rank(planned, [](auto rank) { return listed<vote_kernel<decltype(rank)::value>>(); });
  // The sweeps count four labels each, of which one may be the fill value.
  const bool may_crowd = planned.taps >= 4 * most_sweeps && size_of(planned.in_type) > 1;
  const int shift = ManyLabels::shift_for(planned.taps, planned.in_type);
  const Index own_bytes = Index{sizeof(ManyLabels::Slot)} << shift;
  const Index tables = std::clamp<Index>(table_bytes / own_bytes, 1, runs.count);
  // Each walks its own table, so the threads of a warp would only wait for each other.
  const int side_by_side = tables < 4096 ? 1 : 4;
  const auto run = [=, this](const char* in, char* out, Stream stream) {
    VotePass pass = planned;
    pass.in = in;
    pass.out = out;
    const std::shared_ptr<void> memory =
        may_crowd ? scratch(tables * own_bytes + runs.count * Index{sizeof(unsigned)}, stream)
                  : nullptr;
    auto* const slots = static_cast<ManyLabels::Slot*>(memory.get());
    auto* const left = may_crowd ? reinterpret_cast<unsigned*>(slots + (tables << shift)) : nullptr;
    launch(kernel, folded_grid(1, divide_up(runs.count, threads)), threads, 0, stream, pass, runs,
           left);
    if (may_crowd) {
      launch(listed<crowded_kernel>(), tables / side_by_side, side_by_side, 0, stream, pass, runs,
             left, slots, shift);
    }
  };
  return scoped({{"cuda/votes", run}});
}

}  // namespace gridlerp::cuda
