// What a workload is, and the tools that it is measured with.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/cases.hpp"
#include "gridlerp/gridlerp.hpp"
#include "reference/line.hpp"

namespace gridlerp::bench {

struct Measurement {
  std::string contender;
  double seconds = 0;
  /// The time that the same bytes take at the ceiling's rate.
  double ceiling_seconds = 0;
  /// The largest seen, over the largest magnitude read.
  double error = 0;
};

struct Outcome {
  /// gridlerp's own comes first.
  std::vector<Measurement> measurements;
  /// Any further finding.
  std::string remark;
};

struct Workload {
  std::string id;
  std::string work;
  bool on_gpu;
  /// The share of the ceiling to reach; 0 where the target is set against a peer instead.
  double target;
  std::function<Outcome(Device)> run;
  /// Whether it runs when no workload is named.
  bool standard = true;
  double error_bound = 1e-6;
};

/// Those of `cases`, and then these.
std::vector<Workload> workloads();
std::vector<Workload> line_variations();
std::vector<Workload> own_lines();
std::vector<Workload> streamed_workloads();

// Each runs the cases of its kinds.
Outcome run_lines(const Case& job, Device device);
Outcome run_fused(const Case& job, Device device);
Outcome run_resize(const Case& job, Device device);
Outcome run_points(const Case& job, Device device);

/// The routes that a workload takes. It runs once, on memory that is left as it was found.
std::vector<std::string> routes_of(const Workload& workload, Device device);
/// Whether that is all that is wanted, so that nothing need be filled, timed or checked.
bool is_dry_run();

/// The main job's map.
inline std::vector<double> chirp(Index length) {
  const auto last = static_cast<double>(length - 1);
  return polynomial_positions({0, 0.85 * last, 0.15 * last}, length);
}

/// Seeded noise: over the whole range for integers up to 32 bits, and from 0 to 1 for floats.
Array random_array(DType dtype, const Shape& shape);

/// The median time of each piece of work, after warming up. They take turns, so that a drifting
/// machine treats them alike. On a GPU the time is between events on the default stream.
std::vector<double> median_seconds(Device device, const std::vector<std::function<void()>>& work);

/// The largest error of a few hundred outputs, spread over `result`, over the largest magnitude
/// read. A type narrower than float is allowed its rounding. `exact` takes an output's indices.
double sampled_error(const ConstView& result,
                     const std::function<reference::Value(const Shape&)>& exact);

/// 0 if a GPU's result has the bits of the CPU's, which the tests hold to the bound; else infinity.
double difference(const ConstView& on_gpu, const std::function<Array()>& on_cpu);

/// The time to move `bytes` at the rate of a copy on a GPU, or of a plain conversion on the CPU.
double ceiling_seconds(Device device, Index bytes);

/// Bytes a second of a 1 GiB copy within a GPU (less on a small card), counting both directions.
double copy_rate(Device gpu);

}  // namespace gridlerp::bench
