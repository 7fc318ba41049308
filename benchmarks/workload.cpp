#include "benchmarks/workload.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>

#include "backend.hpp"
#include "base/element.hpp"
#include "benchmarks/gpu.hpp"
#include "cpu/kernels.hpp"
#include "cpu/thread_pool.hpp"

namespace gridlerp::bench {
namespace {

constexpr int warm_ups = 3;
constexpr int repeats = 21;
bool is_dry = false;

std::uint64_t scramble(std::uint64_t bits) {
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29U) * 0x9E3779B97F4A7C15U + 1;
  return bits >> 24U;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double convert_seconds(Index bytes) {
  const Index count = bytes / 6;
  const Array in = random_array(DType::uint16, {count});
  Array out(DType::float32, {count});
  return median_seconds(Device::cpu(), {[&] {
                          cpu::kernels().convert(in.values<std::uint16_t>().data(),
                                                 out.values<float>().data(), count);
                        }})[0];
}

}  // namespace

std::vector<Workload> workloads() {
  std::vector<Workload> all;
  for (const Case& job : cases()) {
    const auto run = [job](Device device) {
      if (job.kind == Kind::lines) return run_lines(job, device);
      if (job.kind == Kind::fused) return run_fused(job, device);
      return job.kind == Kind::resize ? run_resize(job, device) : run_points(job, device);
    };
    const bool is_share = std::string_view(job.target).ends_with('%');
    all.push_back({job.id, job.work(), job.on_gpu(), is_share ? std::stod(job.target) / 100 : 0,
                   run, job.is_standard(), job.method == Method::spline ? 1e-5 : 1e-6});
  }
  for (const auto more : {own_lines, streamed_workloads, line_variations})
    std::ranges::copy(more(), std::back_inserter(all));
  return all;
}

std::vector<std::string> routes_of(const Workload& workload, Device device) {
  const RouteLog log;
  is_dry = true;
  workload.run(device);
  is_dry = false;
  return log.taken();
}

bool is_dry_run() {
  return is_dry;
}

Array random_array(DType dtype, const Shape& shape) {
  Array array(dtype, shape);
  if (is_dry && array.bytes() > (1 << 20)) return array;
  visit_real(real_part(dtype), [&](auto element) {
    using T = decltype(element);
    T* const values = static_cast<T*>(array.data());
    cpu::parallel_for(array.bytes() / size_of(real_part(dtype)), 1, [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) {
        if constexpr (std::is_integral_v<T>) {
          values[at] = static_cast<T>(scramble(at));
        } else {
          values[at] = narrow<T>(static_cast<double>(scramble(at)) * 0x1p-40, {});
        }
      }
    });
  });
  return array;
}

std::vector<double> median_seconds(Device device, const std::vector<std::function<void()>>& work) {
  std::vector<std::vector<double>> times(work.size());
  if (is_dry) {
    work.back()();
    return std::vector<double>(work.size(), 1);
  }
  if (device.is_cuda()) {
    for (std::size_t piece = 0; piece < work.size(); ++piece) {
      times[piece] = time_on_gpu(device, work[piece], warm_ups, repeats);
    }
  } else {
    for (int repeat = -warm_ups; repeat < repeats; ++repeat) {
      for (std::size_t piece = 0; piece < work.size(); ++piece) {
        const auto start = std::chrono::steady_clock::now();
        work[piece]();
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        if (repeat >= 0) times[piece].push_back(taken.count());
      }
    }
  }
  std::vector<double> medians(work.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

double sampled_error(const ConstView& result,
                     const std::function<reference::Value(const Shape&)>& exact) {
  constexpr int checked = 300;
  reference::Real worst = 0;
  for (int number = 0; number < checked && !is_dry; ++number) {
    Shape place;
    ConstView element = result;
    for (int axis = 0; axis < result.shape.rank(); ++axis) {
      const Index size = result.shape[axis];
      place.push_back(number < 2 ? number * (size - 1)
                                 : static_cast<Index>(scramble(number * max_rank + axis) % size));
      element = element.slice(axis, place[axis], place[axis] + 1);
    }
    const auto got = load_widened<double>(
        result.dtype, static_cast<const char*>(copy_to({}, element).data()), false);
    auto [value, scale] = exact(place);
    if (is_integer(result.dtype)) {
      const auto rounded = [&](reference::Real exactly) {
        std::array<char, sizeof(double)> stored{};
        store_narrowed(result.dtype, static_cast<double>(exactly), {}, stored.data());
        return load_widened<double>(result.dtype, stored.data(), false);
      };
      value = std::clamp(got, rounded(value - 1e-6L * scale), rounded(value + 1e-6L * scale));
    }
    if (got == value || (std::isnan(got) && std::isnan(value))) continue;
    const reference::Real error = std::fabs(got - value) / scale;
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return static_cast<double>(worst);
}

double difference(const ConstView& on_gpu, const std::function<Array()>& on_cpu) {
  if (is_dry) return 0;
  const Array got = copy_to(Device::cpu(), on_gpu);
  return std::memcmp(got.data(), on_cpu().data(), got.bytes()) == 0 ? 0 : INFINITY;
}

double ceiling_seconds(Device device, Index bytes) {
  if (is_dry) return 1;
  return device.is_cuda() ? static_cast<double>(bytes) / copy_rate(device) : convert_seconds(bytes);
}

double copy_rate(Device gpu) {
  static std::map<int, double> rates;
  if (rates.contains(gpu.index())) return rates[gpu.index()];
  const Index words = std::min<Index>(1 << 30, gpu_backend(gpu.index()).free_bytes() / 3) / 4;
  const Array from = copy_to(gpu, random_array(DType::uint32, {words}));
  Array to(DType::uint32, {words}, gpu);
  const double seconds = median_seconds(gpu, {[&] { copy(from, to); }})[0];
  return rates[gpu.index()] = 2 * static_cast<double>(to.bytes()) / seconds;
}

}  // namespace gridlerp::bench
