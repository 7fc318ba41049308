// O1 to O3 on a GPU, C7 and C8 on the CPU: lines with coordinates of their own.
#include "benchmarks/workload.hpp"
#include "reference/nodes.hpp"

namespace gridlerp::bench {
namespace {

using reference::Real;

/// Lines along `axis` of two that rise from 0 to `end`, each with another bend.
Array rising_lines(Index lines, Index count, double end, int axis) {
  Array all(DType::float32, axis == 1 ? Shape{lines, count} : Shape{count, lines});
  const std::span<float> values = all.values<float>();
  for (Index at = 0; at < std::ssize(values) && !is_dry_run(); ++at) {
    const double t =
        static_cast<double>(axis == 1 ? at % count : at / lines) / static_cast<double>(count - 1);
    const double bend =
        0.1 + 1e-4 * static_cast<double>((axis == 1 ? at / count : at % lines) * 617 % 1000);
    values[at] = static_cast<float>(end * (t + bend * (t * t - t)));
  }
  return all;
}

Outcome timed(Device device, Index bytes, const std::function<void()>& work,
              const std::function<double()>& error) {
  const double seconds = median_seconds(device, {work})[0];
  return {{{"gridlerp", seconds, ceiling_seconds(device, bytes), error()}}, ""};
}

Outcome own_maps(Device device, Index lines, bool is_fused) {
  constexpr Index length = 2048;
  const Options options{.method = is_fused ? Method::cubic : Method::linear,
                        .boundary = Boundary::clamp};
  const Array data = random_array(DType::int16, {lines, length});
  const Array maps = rising_lines(lines, length, length - 1, 1);
  const Array background = random_array(DType::float32, {length});
  const Array factors = random_array(DType::float32, {length});
  const Resampler plan(chirp(length), length, options,
                       is_fused ? Stages{{.shift = 2}, background, factors} : Stages());
  const Array in = copy_to(device, data);
  const Array positions = copy_to(device, maps);
  Array out(DType::float32, data.shape(), device);
  const auto exact = [&](const Shape& at) {
    const auto sample = [&](Index i) {
      const int word = data.values<std::int16_t>()[at[0] * length + i];
      const Real value = is_fused ? (word >> 2) - Real(background.values<float>()[i]) : word;
      return reference::Value{value, std::fabs(value)};
    };
    reference::Value sum = reference::Line(length, sample, Boundary::clamp, 0)
                               .at(maps.values<float>()[at[0] * length + at[1]], options);
    if (is_fused) sum.value *= factors.values<float>()[at[1]];
    return sum;
  };
  return timed(
      device, in.bytes() + positions.bytes() + out.bytes(),
      [&] { plan(in, out, {.positions = positions}); }, [&] { return sampled_error(out, exact); });
}

Outcome own_levels(Device device, Index columns, Index outputs) {
  constexpr Index levels = 137;
  const Array data = random_array(DType::float32, {levels, columns});
  const Array pressures = rising_lines(columns, levels, 1000, 0);
  const Array wanted = rising_lines(1, outputs, 1000, 1);
  const ConstView at(wanted.data(), DType::float32, {outputs});
  const Array in = copy_to(device, data);
  const Array nodes = copy_to(device, pressures);
  Array out(DType::float32, {outputs, columns}, device);
  const auto exact = [&](const Shape& place) {
    const auto column = [&](const Array& array) {
      std::vector<Real> values(levels);
      for (Index level = 0; level < levels; ++level)
        values[level] = array.values<float>()[level * columns + place[1]];
      return values;
    };
    const std::vector<Real> samples = column(data);
    return reference::Line(samples, Boundary::fill, NAN)
        .at(reference::position_among(column(pressures), wanted.values<float>()[place[0]]), {});
  };
  return timed(
      device, in.bytes() + nodes.bytes() + out.bytes(),
      [&] { interp(in, nodes, at, out, {}, {.axis = 0}); },
      [&] { return sampled_error(out, exact); });
}

}  // namespace

std::vector<Workload> own_lines() {
  constexpr Index globe = Index{721} * 1440;
  return {
      {"O1", "int16 65536x2048 by a float32 map each, linear", true, 0.9,
       [](Device gpu) { return own_maps(gpu, 65536, false); }},
      {"O2", "the same with stages, cubic", true, 0.75,
       [](Device gpu) { return own_maps(gpu, 65536, true); }},
      {"O3", "float32 137x721x1440 by nodes for each column, to 37 levels", true, 0.6,
       [](Device gpu) { return own_levels(gpu, globe, 37); }},
      {"O3", "the same to 137 levels", true, 0.6,
       [](Device gpu) { return own_levels(gpu, globe, 137); }},
      {"C7", "int16 16384x2048 by a float32 map each, linear", false, 0,
       [](Device cpu) { return own_maps(cpu, 16384, false); }},
      {"C8", "float32 137x181x1440 by nodes for each column, to 37 levels", false, 0,
       [](Device cpu) { return own_levels(cpu, Index{181} * 1440, 37); }},
  };
}

}  // namespace gridlerp::bench
