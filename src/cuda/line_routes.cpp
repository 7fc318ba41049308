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

/// Calls `read` once the order of the nodes is known.
template <class Read>
bool read_checked(const Job& job, Read read) {
  LinePass checked = job.pass;
  std::shared_ptr<void> faults;
  if (checked.nodes != nullptr && !checked.are_checked) {
    faults = job.backend.scratch(checked.node_lines(), job.stream);
    checked.node_faults = static_cast<char*>(faults.get());
    own::check_order(job.pass.order_check(checked.node_faults), job.stream);
  }
  read(checked);
  return true;
}

/// A block that stages whole lines checks their nodes itself.
template <bool Stages>
bool read_lines(const Job& job) {
  const LinePass& pass = job.pass;
  if (pass.solves() && pass.curve.slopes == nullptr) {
    const std::shared_ptr<void> slopes = job.backend.scratch(pass.slope_bytes(), job.stream);
    const LinePass solved = pass.with_slopes(slopes.get());
    own::solve_splines(solved, job.stream);
    return read_lines<Stages>({job.backend, solved, job.gpu, job.stream});
  }
  const auto read = [&](const LinePass& own) {
    (pass.is_curved() ? own::read_curves
                      : (pass.nodes == nullptr ? own::read_maps : own::read_nodes))(
        own, job.gpu, Stages, job.stream);
  };
  if (!Stages || !own::stages_whole_lines(pass, job.gpu)) return read_checked(job, read);
  read(pass);
  return true;
}

bool suits_tiles(const Job& job) {
  return job.pass.suits_tiles() && job.pass.has_plain_marks;
}

bool rebins(const Job& job) {
  return job.pass.task == lines::Task::rebin;
}

constexpr Route<Job, bool> routes[] = {
    {"cuda/own/staged_cells",
     [](const Job& job) {
       return rebins(job) && suits_tiles(job) && job.pass.mass_levels == 0 &&
              job.pass.node_faults == nullptr && own::stages_whole_lines(job.pass, job.gpu);
     },
     [](const Job& job) {
       own::read_staged_cells(job.pass, job.gpu, job.stream);
       return true;
     }},
    {"cuda/own/cells", rebins,
     [](const Job& job) {
       return read_checked(job, [&](const LinePass& pass) { own::read_cells(pass, job.stream); });
     }},
    {"cuda/own/tiles", [](const Job& job) { return !rebins(job) && suits_tiles(job); },
     read_lines<true>},
    {"cuda/own/general", [](const Job& job) { return !rebins(job); }, read_lines<false>},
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
