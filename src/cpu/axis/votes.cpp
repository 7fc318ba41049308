// `label` by tables, with the vector loop compiled once for each instruction set.
#include <algorithm>
#include <string_view>

#include "axis/vote_pass.hpp"
#include "base/integer.hpp"
#include "base/interrupt.hpp"
#include "base/route.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/simd/targets.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/axis/votes.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

namespace gridlerp::cpu {
/// The general path.
void write_vote(const VotePass& pass, const votes::Spot<max_rank>& spot);
}  // namespace gridlerp::cpu

HWY_BEFORE_NAMESPACE();
namespace gridlerp::cpu::HWY_NAMESPACE::voting {

#include "cpu/simd/simd.inl"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/simd/votes.inl"

#include "cpu/axis/vote_rows.inl"

Launch::Run plan(const VotePass& pass) {
  return votes::visit_bits(size_of(pass.in_type), [&]<class Bits>(Bits /*bits*/) {
    return launcher(pass, [rows = std::make_shared<const RowVotes<Bits>>(pass)](
                              const VotePass& moved) { rows->run(moved); });
  });
}
#else
Launch::Run plan(const VotePass& /*pass*/) {
  return {};
}
#endif

constexpr std::pair<std::string_view, decltype(&plan)> named{instruction_set_name, plan};

}  // namespace gridlerp::cpu::HWY_NAMESPACE::voting
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlerp::cpu {
namespace {

struct Job {
  const Kernels& kernels;
  const VotePass& pass;
};

bool suits_rows(const Job& job) {
  const VotePass& pass = job.pass;
  Index strides = 0;
  for (const VotePass::Side& side : std::span(pass.sides, pass.side_count))
    strides |= side.in_stride;
  for (const VoteAxis& axis : std::span(pass.axes, pass.rank)) {
    if (axis.taps > axis.length) return false;
    strides |= axis.stride;
  }
  return pass.rank <= 3 && pass.taps <= votes::most_few_taps && !pass.byte_swapped &&
         strides % size_of(pass.in_type) == 0;
}

Launch::Run plan_rows(const Job& job) {
  const auto* chosen = &HWY_STATIC_DISPATCH(voting::named);
  for (const auto* other : std::array<decltype(chosen), 3>{HWY_CHOOSE_AVX3(voting::named),
                                                           HWY_CHOOSE_AVX2(voting::named),
                                                           HWY_CHOOSE_NEON(voting::named)}) {
    if (other != nullptr && other->first == job.kernels.instruction_set) chosen = other;
  }
  return chosen->second(job.pass);
}

/// As a GPU's threads do.
void make_runs(const VotePass& pass) {
  const votes::Runs runs(pass, 256);
  const auto make =
      votes::with_rank(pass, [&]<int Rank>(std::integral_constant<int, Rank> /*rank*/) {
        return votes::visit_bits(size_of(pass.in_type), []<class Bits>(Bits /*bits*/) {
          return &votes::make_run<Bits, Rank>;
        });
      });
  const auto cost = static_cast<Index>(std::min(pass.taps, 0x1p40)) + 8;
  parallel_for(runs.count, runs.length * cost, [&](Index run, Index end) {
    for (; run < end; ++run) {
      check_interrupt(runs.length * cost);
      unsigned unmade = make(pass, runs, run);
      votes::Spot<max_rank> spot;
      if (unmade != 0) runs.start(pass, run, spot);
      for (; unmade != 0; unmade >>= 1U, spot.move(pass.sides[runs.side], runs.step)) {
        if ((unmade & 1U) != 0) write_vote(pass, spot);
      }
    }
  });
}

constexpr Route<Job> routes[] = {
    {"cpu/votes/rows", suits_rows, plan_rows},
    {"cpu/votes/runs", any_job, [](const Job& job) { return launcher(job.pass, make_runs); }},
};

}  // namespace

void write_vote(const VotePass& pass, const votes::Spot<max_rank>& spot) {
  votes::visit_bits(size_of(pass.in_type), [&]<class Bits>(Bits /*bits*/) {
    votes::with_any_tally(pass.taps, pass.in_type,
                          [&](auto& tally) { votes::write_any<Bits>(pass, spot, tally); });
  });
}

Launch CpuBackend::plan(const VotePass& pass) const {
  return route_for(routes, Job{kernels, pass});
}

}  // namespace gridlerp::cpu
#endif
