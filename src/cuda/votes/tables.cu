// `label` by tables. A thread makes the easy outputs of one run. The block shares out the rest
// among its threads, and what they leave among teams of lanes, so that a few do not hold up all.
#include <cmath>

#include "axis/vote_pass.hpp"
#include "cuda/cuda_backend.hpp"
#include "cuda/votes/quick.cuh"
#include "cuda/votes/tally.cuh"

namespace gridlerp::cuda {
namespace {

using namespace votes;

constexpr int threads = 128;
constexpr int taps_a_lane = 8;
/// Up to so many taps, a thread first looks whether they all have one label.
constexpr int most_glanced = 256;

struct Teams {
  /// 2^`shift` lanes have a window, and 2^`row_shift` of them take different rows.
  int shift;
  int row_shift;
  int count;
  int runs_a_block;
  bool glances;
  /// Of a window, along all its axes but the last.
  Index rows = 1;

  explicit Teams(const VotePass& pass) : glances(pass.taps <= most_glanced) {
    for (int axis = 0; axis + 1 < pass.rank; ++axis) rows *= pass.axes[axis].taps;
    shift =
        ceil_log2(static_cast<Index>(std::min<double>(std::ceil(pass.taps / taps_a_lane), warp)));
    row_shift = std::min(shift, ceil_log2(rows));
    // Cells leave little to the teams, and are quicker with the memory as a cache.
    count = (pass.has_cells && pass.rank <= 3 && !pass.byte_swapped ? warp : threads) >> shift;
    runs_a_block = glances ? threads : count;
  }
};

/// One lane's share of the taps of a `Box`, with the same votes.
template <int Rank>
struct Share {
  const Box<Rank>& box;
  const Teams& teams;
  int lane;

  template <class Voter>
  __device__ __forceinline__ void operator()(Voter& ballot) const {
    const Line& last = box.along[box.rank - 1];
    const int apart = 1 << (teams.shift - teams.row_shift);
#pragma unroll 1
    for (Index row = lane & ((1 << teams.row_shift) - 1); row < teams.rows;
         row += 1 << teams.row_shift) {
      int taps[Rank];
      Index rest = row;
      for (int axis = box.rank - 2; axis > 0; rest /= box.along[axis--].taps)
        taps[axis] = static_cast<int>(rest % box.along[axis].taps);
      taps[0] = static_cast<int>(rest);
      Index offset = 0;
      float share = box.whole;
      bool vouches = true;
      for (int axis = 0; axis + 1 < box.rank; ++axis)
        box.along[axis].enter(taps[axis], offset, share, vouches);
#pragma unroll 1
      for (int tap = lane >> teams.row_shift; tap < last.taps && share != 0; tap += apart)
        last.add_to(ballot, tap, offset, share, vouches);
    }
    if (lane == 0) box.add_fill(ballot);
  }
};

/// A team with no output of its own goes through the motions.
template <int Rank>
__device__ __forceinline__ void vote_in_team(const VotePass& pass, const Spot<Rank>& spot,
                                             bool exists, const Teams& teams, const Team& team,
                                             TeamTally& tally) {
  const Box<Rank> box = box_of(pass, spot);
  const Samples<> samples{pass, pass.nodata, pass.keys, pass.fill, pass.in + spot.at.in};
  const Outcome outcome = box.outcome();
  const bool counts = exists && outcome == Outcome::label;
  Ballot ballot(samples, tally);
  const Leader leader = ballot.count([&](auto& voter) {
    if (counts) Share<Rank>{box, teams, team.lane}(voter);
  });
  if (pass.keys.has_voids || pass.nodata.fill_is_missing) {
    ballot.join(
        [&](Index own) { return team.reduced(own, [](Index a, Index b) { return a + b; }); });
  }
  if (exists && team.lane == 0) {
    samples.write(counts ? ballot.verdict(leader, pass.least) : Verdict{outcome},
                  pass.out + spot.at.out);
  }
}

/// Whether the runs are for `MajorityRun`.
bool have_majorities(const VotePass& pass, const Runs& runs) {
  return pass.has_cells && pass.rank <= 3 && !pass.byte_swapped && pass.in_type == pass.out_type &&
         pass.sides[runs.side].axis >= 0 && runs.side_by_side >= warp &&
         std::all_of(pass.axes, pass.axes + pass.rank,
                     [](const VoteAxis& along) { return along.length >= 2; });
}

/// Those of the block's runs from `first` on. Returns where the thread's own start.
__device__ __forceinline__ const RunStep* stage_steps(const VotePass& pass, const Runs& runs,
                                                      Index first) {
  __shared__ RunStep steps[(threads / warp + 1) * Runs::longest];
  const VotePass::Side& side = pass.sides[runs.side];
  const Index row = first / runs.side_by_side;
  const Index past = first - row * runs.side_by_side;
  const int period = static_cast<int>(min(runs.side_by_side, Index{threads}));
  // So many threads have the first of those rows.
  const int ahead = static_cast<int>(min(runs.side_by_side - past, Index{threads}));
  const auto row_of = [&](int thread) {
    return thread < ahead ? 0 : 1 + (thread - ahead) / period;
  };
  for (int at = threadIdx.x; at < (row_of(threads - 1) + 1) * Runs::longest; at += threads) {
    const Index output = (row + at / Runs::longest) % runs.along * runs.lead + at % Runs::longest;
    steps[at] = RunStep::at(pass.axes[side.axis], min(output, side.extent - 1));
  }
  return steps + row_of(threadIdx.x) * Runs::longest;
}

template <int Rank>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, 6))
    vote_kernel(const GRIDLERP_GRID_CONSTANT VotePass pass, const GRIDLERP_GRID_CONSTANT Runs runs,
                const GRIDLERP_GRID_CONSTANT Teams teams, bool has_majorities) {
  extern __shared__ uint4 memory[];
  __shared__ std::uint16_t hard[threads * Runs::longest];
  __shared__ int counts[2];
  const Index first = block_down() * teams.runs_a_block;
  if (first >= runs.count) return;
  if (threadIdx.x < 2) counts[threadIdx.x] = 0;
  const RunStep* const steps = has_majorities ? stage_steps(pass, runs, first) : nullptr;
  __syncthreads();
  const auto spot_of = [&](int entry) {
    Spot<Rank> spot;
    runs.start(pass, first + entry / Runs::longest, spot);
    spot.move(pass.sides[runs.side], entry % Runs::longest * runs.step);
    return spot;
  };
  const auto make_easy = [&]<class Bits>(Bits /*bits*/) {
    if constexpr (Rank <= 3) {
      if (has_majorities) {
        Spot<Rank> spot;
        const int count = runs.start(pass, first + threadIdx.x, spot);
        return MajorityRun<Bits, Rank>(pass, pass.sides[runs.side].axis, spot)
            .make(steps, count, pass.out + spot.at.out, runs.apart.out_stride);
      }
    }
    return make_run<Bits, Rank>(pass, runs, first + threadIdx.x);
  };
  if (threadIdx.x < teams.runs_a_block && first + threadIdx.x < runs.count) {
    unsigned unmade = teams.glances ? visit_bits(size_of(pass.in_type), make_easy) : 1;
    for (int at = unmade == 0 ? 0 : atomicAdd(counts, __popc(unmade)); unmade != 0;
         unmade &= unmade - 1)
      hard[at++] = threadIdx.x * Runs::longest + __ffs(unmade) - 1;
  }
  __syncthreads();
  int hard_count = counts[0];
  if constexpr (Rank <= 3) {
    if (teams.glances && !pass.byte_swapped && (has_majorities || !pass.has_cells)) {
      // What is left again goes to the front of the list, behind what has been read.
#pragma unroll 1
      for (int at = threadIdx.x; at - static_cast<int>(threadIdx.x) < hard_count; at += threads) {
        const int entry = at < hard_count ? hard[at] : -1;
        __syncthreads();
        const auto make = [&]<class Bits>(Bits /*bits*/) {
          return vote_alone<Bits>(pass, spot_of(entry));
        };
        if (entry >= 0 && !visit_bits(size_of(pass.in_type), make))
          hard[atomicAdd(counts + 1, 1)] = entry;
      }
      __syncthreads();
      hard_count = counts[1];
    }
  }
  const auto number = static_cast<int>(threadIdx.x >> teams.shift);
  const int before = static_cast<int>(threadIdx.x % warp) >> teams.shift;
  if (number - before >= min(teams.count, hard_count)) return;
  const Team team(teams.shift);
  TeamTally tally(team, reinterpret_cast<TeamTally::Slot*>(memory) +
                            (number << teams.shift) * TeamTally::slots_a_lane);
#pragma unroll 1
  for (int at = number; at - before < hard_count; at += teams.count) {
    vote_in_team(pass, spot_of(hard[min(at, hard_count - 1)]), at < hard_count, teams, team, tally);
  }
}

}  // namespace

Launch CudaBackend::plan(const VotePass& planned) const {
  const Teams teams(planned);
  const Index enough = Index{4} * threads * tuning::fewest_blocks * gpu_.multiprocessors;
  const Runs runs(planned, teams.glances ? enough : std::max<Index>(planned.outputs(), 1));
  const auto kernel =
      with_rank(planned, [](auto rank) { return listed<vote_kernel<decltype(rank)::value>>(); });
  const Index shared_bytes =
      (teams.count << teams.shift) * TeamTally::slots_a_lane * Index{sizeof(TeamTally::Slot)};
  const dim3 grid = folded_grid(1, divide_up(runs.count, teams.runs_a_block));
  return scoped({{"cuda/votes", launcher(kernel, grid, threads, shared_bytes, planned, runs, teams,
                                         have_majorities(planned, runs))}});
}

}  // namespace gridlerp::cuda
