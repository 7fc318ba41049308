// What the kernels that apply weight tables are planned from. axis_routes.cpp says when each is
// used.
#pragma once

#include "axis/fused_steps.hpp"
#include "axis/repair_pass.hpp"
#include "axis/weights.hpp"
#include "backend.hpp"
#include "cuda/common/device_table.hpp"
#include "cuda/runtime/context.hpp"

namespace gridlerp::cuda {

/// Weights as the kernels of one GPU read them, uploaded on first use.
struct Tables {
  /// Null for the table that leaves a line of `length` samples as it is.
  const Weights* weights;
  int device;
  Index length = 0;

  template <class Work>
  const DeviceTable<Work>& in() const {
    if (weights == nullptr) {
      auto& table = std::get<DeviceTable<Work>>(identities);
      table.view = {length, length, 1};
      return table;
    }
    return weights->laid_out(2 * device + (sizeof(Work) == 8 ? 1 : 0),
                             [&] { return upload<Work>(weights->table, device); });
  }

  mutable std::tuple<DeviceTable<float>, DeviceTable<double>> identities{};
};

struct LineJob {
  const AxisPass& pass;
  const Tables& along;
  const Hardware& gpu;
};

struct FusedJob {
  const FusedPass& pass;
  const Tables& along;
  const Hardware& gpu;
  const Backend& backend;
};

struct PlaneJob {
  const PlanePass& pass;
  const Tables& y;
  const Tables& x;
  const Hardware& gpu;
};

/// Returns `use(Work{})` for the type that the sums of `pass` are made in.
template <class Use>
auto with_work(const Operands& pass, Use use) {
  return pass.sums_in_double ? use(double{}) : use(float{});
}

// A `plan_` gives nothing if its tiles do not fit.
Launch::Run plan_few_taps(const LineJob& job);
Launch::Run plan_many_taps(const LineJob& job);
Launch::Run plan_channels(const LineJob& job);
Launch::Run plan_any_taps(const LineJob& job);
Launch::Run plan_long_windows(const LineJob& job);
Launch::Run plan_flat_windows(const LineJob& job);
Launch::Run plan_own_weights(const LineJob& job);
Launch::Run plan_across(const LineJob& job);
Launch::Run plan_direct(const LineJob& job);
Launch::Run plan_fused_steps(const FusedJob& job);
Launch::Run plan_each_output(const FusedJob& job);
Launch::Run plan_nearest(const PlaneJob& job);
Launch::Run plan_halves(const PlaneJob& job);
Launch::Run plan_small_planes(const PlaneJob& job);
Launch::Run plan_constant_filter(const PlaneJob& job);
Launch::Run plan_wide_windows(const PlaneJob& job);
Launch::Run plan_x_first(const PlaneJob& job);
Launch::Run plan_small_ints(const PlaneJob& job);
Launch::Run plan_y_first(const PlaneJob& job);
Launch::Run plan_voids(const RepairPass& repair, const Hardware& gpu);
Launch::Run plan_repair(const RepairPass& pass);

}  // namespace gridlerp::cuda
