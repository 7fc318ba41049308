// Chooses the kernel that applies a weight table.
#include "axis/steps.hpp"
#include "base/route.hpp"
#include "cuda/common/axis_job.hpp"
#include "cuda/cuda_backend.hpp"
#include "cuda/tuning.hpp"

namespace gridlerp::cuda {
namespace {

bool keeps_x(const PlaneJob& job) {
  return job.x.weights == nullptr;
}

/// Wide windows or shrinks over channels, of which x_first.cu would stage few pixels and
/// wide_windows.cu would take one at a time.
bool is_better_in_two_passes(const PlaneJob& job) {
  constexpr Index most_pixel_bytes = 512;
  if (keeps_x(job) || job.pass.channels == 1 || job.pass.sums_in_double) return false;
  const AxisTable& x = job.x.weights->table;
  return job.y.weights->table.taps > tuning::few_taps::most_taps ||
         (job.pass.channels * size_of(job.pass.in_type) > most_pixel_bytes &&
          x.outputs() < x.length);
}

/// If x is left as it is, either order gives the same bits.
bool may_sum_x_first(const PlaneJob& job) {
  if (job.pass.moves_bits || is_better_in_two_passes(job)) return false;
  const AxisTable& y = job.y.weights->table;
  if (!keeps_x(job)) return job.pass.along_rows_first;
  const bool is_better_across = !job.pass.sums_in_double && !job.pass.byte_swapped &&
                                y.taps > tuning::few_taps::most_taps &&
                                job.y.in<float>().banded.slots != 0;
  return 2 * y.outputs() > y.length && !is_better_across;
}

/// The sums down the columns are too few to fill the card, and long enough to be split.
bool has_few_long_sums(const PlaneJob& job) {
  namespace tuned = tuning::long_windows;
  const AxisTable& y = job.y.weights->table;
  const Index samples = keeps_x(job) ? job.x.length : job.x.weights->table.length;
  return y.blocked && y.taps >= tuned::fewest_rows &&
         job.pass.lines.elements() * job.pass.channels * samples * y.outputs() <
             tuned::enough_sums * job.gpu.multiprocessors;
}

/// A strip of y_first.cu would be mostly idle, or would load a sample for each of many taps.
bool is_better_across(const PlaneJob& job) {
  constexpr Index fewest_columns = 160;
  constexpr Index most_channels = 48;
  const PlanePass& pass = job.pass;
  if (pass.channels > most_channels) return true;
  if (pass.byte_swapped) return false;
  const Index columns = (keeps_x(job) ? job.x.length : job.x.weights->table.length) * pass.channels;
  return with_work(pass, [&]<class Work>(Work /*work*/) {
    const DeviceTable<Work>& y = job.y.in<Work>();
    return y.banded.slots != 0 && columns >= warp / 2 &&
           (columns < fewest_columns ||
            (y.rolling.slots == 0 && y.view.taps >= tuning::wide_windows::fewest_taps));
  });
}

bool may_sum_y_first(const PlaneJob& job) {
  return !job.pass.moves_bits && (keeps_x(job) || !job.pass.along_rows_first) &&
         !has_few_long_sums(job) && !is_better_across(job);
}

bool has_small_planes(const PlaneJob& job) {
  return !job.pass.moves_bits && !keeps_x(job) &&
         job.x.weights->table.outputs() * job.pass.channels <= tuning::small_planes::most_columns;
}

constexpr auto in_float = [](const auto& job) { return !job.pass.sums_in_double; };

constexpr Route<PlaneJob> plane_routes[] = {
    {"cuda/planes/nearest", [](const PlaneJob& job) { return job.pass.moves_bits; }, plan_nearest},
    {"cuda/planes/halves", [](const PlaneJob& job) { return in_float(job) && !keeps_x(job); },
     plan_halves},
    {"cuda/planes/small_planes", has_small_planes, plan_small_planes},
    {"cuda/planes/constant_filter",
     [](const PlaneJob& job) { return in_float(job) && keeps_x(job); }, plan_constant_filter},
    {"cuda/planes/wide_windows",
     [](const PlaneJob& job) { return in_float(job) && may_sum_x_first(job); }, plan_wide_windows},
    {"cuda/planes/x_first", may_sum_x_first, plan_x_first},
    {"cuda/planes/small_ints",
     [](const PlaneJob& job) { return in_float(job) && may_sum_y_first(job); }, plan_small_ints},
    {"cuda/planes/y_first", may_sum_y_first, plan_y_first},
};

bool has_long_rows(const PlaneJob& job) {
  return job.x.weights->table.outputs() * job.pass.channels >= tuning::fewest_columns;
}

/// Lines of interleaved channels, as the rows of a plane.
constexpr Route<PlaneJob> row_routes[] = {
    {"cuda/planes/nearest",
     [](const PlaneJob& job) {
       return job.pass.moves_bits && job.x.weights->table.only_picks && job.pass.channels > 1 &&
              job.y.length >= tuning::direct::lines && has_long_rows(job);
     },
     plan_nearest},
    {"cuda/planes/x_first",
     [](const PlaneJob& job) {
       const AxisTable& x = job.x.weights->table;
       return !job.pass.moves_bits && size_of(job.pass.in_type) <= 2 && job.pass.channels > 1 &&
              job.pass.channels < warp && job.y.length >= warp / 2 &&
              x.taps < tuning::wide_windows::fewest_taps && has_long_rows(job);
     },
     plan_x_first},
};

/// So many lines lie side by side that they are best taken as the columns of a plane. Fewer will do
/// for x_first.cu, whose warps are each on their own.
bool has_columns(const AxisPass& pass, const AxisTable& table) {
  const bool is_light =
      2 * table.outputs() > table.length && table.taps < tuning::wide_windows::fewest_taps;
  return !pass.moves_bits && pass.runs_across_lines() &&
         pass.lines.innermost().extent >= (is_light ? warp : tuning::fewest_columns);
}

bool runs_along(const LineJob& job) {
  return !job.pass.moves_bits && !job.pass.runs_across_lines();
}

constexpr Route<LineJob> line_routes[] = {
    {"cuda/lines/across",
     [](const LineJob& job) {
       return !job.pass.moves_bits && job.pass.runs_across_lines() &&
              job.pass.lines.elements() >= 2 * warp;
     },
     plan_across},
    {"cuda/lines/long_windows", any_job, plan_long_windows},
    {"cuda/lines/channels",
     [](const LineJob& job) {
       return !job.pass.moves_bits && !has_columns(job.pass, job.along.weights->table);
     },
     plan_channels},
    {"cuda/lines/many_taps", [](const LineJob& job) { return in_float(job) && runs_along(job); },
     plan_many_taps},
    {"cuda/lines/few_taps", runs_along, plan_few_taps},
    {"cuda/lines/any_taps", runs_along, plan_any_taps},
    {"cuda/lines/direct", any_job, plan_direct},
};

constexpr Route<LineJob> formula_routes[] = {
    {"cuda/lines/flat_windows",
     [](const LineJob& job) { return job.along.weights->table.formula->is_flat(); },
     plan_flat_windows},
    {"cuda/lines/own_weights",
     [](const LineJob& job) { return !job.along.weights->table.formula->is_flat(); },
     plan_own_weights},
};

constexpr Route<FusedJob> fused_routes[] = {
    {"cuda/lines/fused_steps", any_job, plan_fused_steps},
    {"cuda/lines/each_output", any_job, plan_each_output},
};

}  // namespace

Launch CudaBackend::scoped(Launch launch) const {
  launch.run = [device = device_, run = std::move(launch.run)](const char* in, char* out,
                                                               Stream stream) {
    const DeviceScope scope(device);
    run(in, out, stream);
  };
  return launch;
}

Launch CudaBackend::plan(const AxisPass& pass, const Weights& weights) const {
  const DeviceScope scope(device_);
  const Tables along{&weights, device_};
  if (weights.table.formula) return scoped(route_for(formula_routes, LineJob{pass, along, gpu_}));
  const AxisTable& table = weights.table;
  PlanePass plane{pass};
  std::optional<std::pair<const char*, Launch::Run>> launch;
  if (has_columns(pass, table)) {
    const Tables columns{nullptr, device_, plane.take_lines_as_columns()};
    launch = first_route(plane_routes, PlaneJob{plane, along, columns, gpu_});
  } else {
    const Tables rows{nullptr, device_, plane.take_lines_as_rows()};
    launch = first_route(row_routes, PlaneJob{plane, rows, along, gpu_});
  }
  if (launch) return scoped(std::move(*launch));
  return scoped(route_for(line_routes, LineJob{pass, along, gpu_}));
}

std::optional<Launch> CudaBackend::plan(const PlanePass& pass, const Weights& y,
                                        const Weights& x) const {
  const DeviceScope scope(device_);
  auto launch = first_route(plane_routes, PlaneJob{pass, {&y, device_}, {&x, device_}, gpu_});
  return launch ? std::optional(scoped(std::move(*launch))) : std::nullopt;
}

Launch CudaBackend::plan(const FusedPass& pass) const {
  const DeviceScope scope(device_);
  return scoped(route_for(fused_routes, FusedJob{pass, {&pass.whole, device_}, gpu_, *this}));
}

Launch CudaBackend::plan(const RepairPass& pass) const {
  if (!pass.sums) return scoped({{"cuda/repair", plan_repair(pass)}});
  const DeviceScope scope(device_);
  const char* const route = "cuda/planes/voids";
  Launch launch({route, RouteLogs::avoid(route) ? Launch::Run() : plan_voids(pass, gpu_)});
  return launch.run ? scoped(std::move(launch)) : launch;
}

void CudaBackend::prepare(const Weights& weights) const {
  const DeviceScope scope(device_);
  const OutsideCapture outside_capture;
  const Tables along{&weights, device_};
  if (!weights.table.formula) {
    along.in<float>();
    along.in<double>();
  }
  load_kernels(Engine::axis, device_);
}

Footprint CudaBackend::footprint(const Weights& weights) const {
  const Tables tables{&weights, device_};
  const TableView<float>& floats = tables.in<float>().view;
  const TableView<double>& view = tables.in<double>().view;
  return {view.first,   view.weights, view.fill_weights,   view.picks,     1,
          view.outputs, view.taps,    weights.table.rises, floats.weights, floats.fill_weights};
}

}  // namespace gridlerp::cuda
