// Chooses the loop of the adjoint engine.
#include "adjoint/reduce.hpp"
#include "base/route.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/thread_pool.hpp"

namespace gridlerp::cpu {
namespace {

struct Job {
  const Kernels& kernels;
  const AdjointPass& pass;
};

template <bool IsGeneral>
bool take(const Job& job) {
  job.kernels.run_adjoint(job.pass, IsGeneral);
  return true;
}

constexpr Route<Job, bool> routes[] = {
    {"cpu/adjoint/batches",
     [](const Job& job) { return job.pass.lean_taps != 0 && job.kernels.in_float.lanes > 1; },
     take<false>},
    {"cpu/adjoint/general", any_job, take<true>},
};

}  // namespace

void CpuBackend::run(const AdjointPass& pass, Stream /*stream*/) const {
  RouteLogs::note(route_for(routes, Job{kernels, pass}).first);
}

void CpuBackend::run(const ReducePass& pass, Stream /*stream*/) const {
  constexpr int width = 256;
  const int last = pass.rank - 1;
  const Index row = last == 0 || last == pass.summed ? 1 : pass.axes[last].extent;
  parallel_for(pass.elements(), std::min(pass.length, ReducePass::run), [&](Index next, Index end) {
    while (next < end) {
      const auto count = static_cast<int>(std::min<Index>({width, end - next, row - next % row}));
      count == 1 ? pass.write<1>(next, 1) : pass.write<width>(next, count);
      next += count;
    }
  });
}

}  // namespace gridlerp::cpu
