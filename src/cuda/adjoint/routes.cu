// Chooses the kernels of the adjoint engine.
#include <climits>

#include "adjoint/reduce.hpp"
#include "base/route.hpp"
#include "cuda/adjoint/tiles.cuh"
#include "cuda/cuda_backend.hpp"

namespace gridlerp::cuda {
namespace adjoints {
namespace {

/// The form and a pass are too large for one kernel's arguments, so it has just the items' steps.
struct ItemSteps {
  Step steps[max_rank + 1];
  int rank;
  Index count;
};

__global__ void map_kernel(const GRIDLERP_GRID_CONSTANT MatrixForm form,
                           const GRIDLERP_GRID_CONSTANT ItemSteps items, const char* matrices,
                           const char* offsets, PointMap* maps) {
  const Index item = Index{blockIdx.x} * warp + threadIdx.x;
  if (item < items.count)
    maps[item] = map_of(form, items.steps, items.rank, item, matrices, offsets);
}

__global__ void __launch_bounds__(tuned::threads)
    reduce_kernel(const GRIDLERP_GRID_CONSTANT ReducePass pass, Index count) {
  if (thread_number() < count) pass.write<1>(thread_number(), 1);
}

/// The lean kernels count their blocks in 32 bits.
bool is_lean(const Job& job) {
  const AdjointPass& pass = job.pass;
  return pass.lean_taps != 0 && pass.items * pass.channels < INT_MAX / 2 &&
         pass.items * pass.channels * divide_up(pass.count(), warp) < INT_MAX;
}

bool is_splat(const Job& job) {
  return job.pass.task == Task::splat;
}

bool suits_gathers(const Job& job) {
  const AdjointPass& pass = job.pass;
  return is_splat(job) && is_lean(job) && !pass.in_double && !pass.has_large_weights &&
         pass.channels > tuned::gathered_channels && pass.sharers == 1 &&
         !is_integer(pass.value_type) && size_of(pass.value_type) > 1;
}

constexpr Route<Job, bool> routes[] = {
    {"cuda/adjoint/gathers", suits_gathers, splat_by_gathers},
    {"cuda/adjoint/doubles",
     [](const Job& job) { return is_splat(job) && is_lean(job) && job.pass.in_double; },
     [](const Job& job) { return splat_by_adding(job, false); }},
    {"cuda/adjoint/boxes",
     [](const Job& job) { return is_splat(job) && is_lean(job) && !job.pass.in_double; },
     [](const Job& job) { return splat_by_adding(job, false); }},
    {"cuda/adjoint/interior", [](const Job& job) { return !is_splat(job) && is_lean(job); },
     take_interior_gradient},
    {"cuda/adjoint/gradient", [](const Job& job) { return !is_splat(job) && is_lean(job); },
     take_lean_gradient},
    {"cuda/adjoint/general", any_job,
     [](const Job& job) {
       return is_splat(job) ? splat_by_adding(job, true) : read_generally(job);
     }},
};

}  // namespace
}  // namespace adjoints

void CudaBackend::run(const AdjointPass& pass, Stream stream) const {
  using namespace adjoints;
  const DeviceScope scope(device_);
  AdjointPass mapped = pass;
  std::shared_ptr<void> maps;
  if (const Positions& from = pass.positions; from.kind == Positions::Kind::listed) {
    maps = scratch(pass.items * Index{sizeof(PointMap)}, stream);
    mapped.positions.maps = static_cast<PointMap*>(maps.get());
    ItemSteps items{{}, pass.item_rank, pass.items};
    std::ranges::copy(pass.steps, items.steps);
    launch(listed_kernel<map_kernel>(), divide_up(pass.items, warp), warp, 0, stream, *from.form,
           items, from.rows[0].first, from.rows[1].first, static_cast<PointMap*>(maps.get()));
  }
  RouteLogs::note(route_for(routes, Job{mapped, *this, gpu_, stream}).first);
}

void CudaBackend::run(const ReducePass& pass, Stream stream) const {
  using namespace adjoints;
  const DeviceScope scope(device_);
  launch(listed_kernel<reduce_kernel>(), grid_for(pass.elements()), tuned::threads, 0, stream, pass,
         pass.elements());
}

}  // namespace gridlerp::cuda
