// Which kernel a pass with no table takes.
#include "base/route.hpp"
#include "cuda/cuda_backend.hpp"
#include "cuda/lines/own_tiles.hpp"

namespace gridlerp::cuda {
namespace {

struct Job {
  const Backend& backend;
  const LinePass& pass;
  const Hardware& gpu;
  Stream stream;
};

/// A block that stages whole lines checks their nodes itself.
template <bool Stages>
bool read_lines(const Job& job) {
  const auto& [backend, pass, gpu, stream] = job;
  if (pass.solves() && pass.curve.slopes == nullptr) {
    const std::shared_ptr<void> slopes = backend.scratch(pass.slope_bytes(), stream);
    const LinePass solved = pass.with_slopes(slopes.get());
    own::solve_splines(solved, stream);
    return read_lines<Stages>({backend, solved, gpu, stream});
  }
  const auto read = pass.is_curved() ? own::read_curves
                                     : (pass.nodes == nullptr ? own::read_maps : own::read_nodes);
  if (pass.nodes == nullptr || pass.are_checked || (Stages && own::stages_whole_lines(pass, gpu))) {
    read(pass, gpu, Stages, stream);
  } else {
    const std::shared_ptr<void> faults = backend.scratch(pass.node_lines(), stream);
    LinePass checked = pass;
    checked.node_faults = static_cast<char*>(faults.get());
    own::check_order(pass.order_check(checked.node_faults), stream);
    read(checked, gpu, Stages, stream);
  }
  return true;
}

bool read_cells(const Job& job) {
  own::read_cells(job.pass, job.stream);
  return true;
}

constexpr Route<Job, bool> routes[] = {
    {"cuda/own/cells", [](const Job& job) { return job.pass.task == lines::Task::rebin; },
     read_cells},
    {"cuda/own/tiles",
     [](const Job& job) { return job.pass.suits_tiles() && job.pass.has_plain_marks; },
     read_lines<true>},
    {"cuda/own/general", [](const Job& job) { return job.pass.task != lines::Task::rebin; },
     read_lines<false>},
};

}  // namespace

void CudaBackend::prepare_lines() const {
  load_kernels(Engine::lines, device_);
}

void CudaBackend::run(const LinePass& pass, Stream stream) const {
  const DeviceScope scope(device_);
  if (pass.task == lines::Task::check_order) return own::check_order(pass, stream);
  if (pass.task == lines::Task::gather_masses) return own::read_cells(pass, stream);
  RouteLogs::note(route_for(routes, Job{*this, pass, gpu_, stream}).first);
}

void CudaBackend::run(const SumPass& pass, Stream stream) const {
  const DeviceScope scope(device_);
  own::add_up_lines(pass, stream);
}

}  // namespace gridlerp::cuda
