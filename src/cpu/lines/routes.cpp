#include "base/route.hpp"
#include "cpu/cpu_backend.hpp"
#include "lines/pass.hpp"

namespace gridlerp::cpu {
namespace {

struct Job {
  const Kernels& kernels;
  const LinePass& pass;
};

template <bool IsGeneral>
bool take(const Job& job) {
  job.kernels.run_lines(job.pass, IsGeneral);
  return true;
}

constexpr Route<Job, bool> routes[] = {
    {"cpu/own/cells", [](const Job& job) { return job.pass.task == lines::Task::rebin; },
     take<false>},
    {"cpu/own/tiles", [](const Job& job) { return job.pass.suits_tiles(); }, take<false>},
    {"cpu/own/general", any_job, take<true>},
};

}  // namespace

void CpuBackend::run(const LinePass& pass, Stream /*stream*/) const {
  if (pass.task == lines::Task::check_order || pass.task == lines::Task::gather_masses)
    return kernels.run_lines(pass, false);
  RouteLogs::note(route_for(routes, Job{kernels, pass}).first);
}

void CpuBackend::run(const SumPass& pass, Stream /*stream*/) const {
  kernels.sum_lines(pass);
}

}  // namespace gridlerp::cpu
