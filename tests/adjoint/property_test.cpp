// Adjoints against the operations that they transpose, and gradients against differences.
#include "tests/adjoint/jobs.hpp"

namespace gridlerp::test {
namespace {

GRIDLERP_ON_EACH_BACKEND(Adjoints);

using enum DType;

Real largest(const ConstView& view) {
  Real most = 0;
  for (const Real value : values_of(view)) most = std::max(most, std::fabs(value));
  return most;
}

Array to_host(const Array& array) {
  return copy_to(Device::cpu(), array);
}

/// In the CPU's general loop.
Work generally(const Work& run) {
  return [run](const ConstView& from, const View& to) {
    const RouteLog log({"cpu/adjoint/batches"});
    run(from, to);
  };
}

Job any_job(Random& random, int seed) {
  if (seed % 5 == 0) return resize_job(random);
  if (seed % 5 == 1) return lines_job(random);
  return seed % 5 == 2 ? warp_job(random, true) : sample_job(random);
}

Job job_with_coordinates(Random& random, int seed) {
  if (seed % 4 == 0) return lines_job(random);
  return seed % 4 == 1 ? warp_job(random, false) : sample_job(random);
}

/// `array` plus `step` times `direction`, in float64.
Array moved(const ConstView& array, const ConstView& direction, double step) {
  Reals numbers = values_of(array);
  const Reals along = values_of(direction);
  for (std::size_t at = 0; at < numbers.size(); ++at) numbers[at] += step * along[at];
  return make(float64, array.shape, numbers);
}

void expect_dot_product(Random& random, const Job& job, Device device) {
  const DType dtype = pick(random, {float64, float64, float64, complex128});
  const Array data = random_array(random, dtype, job.shape);
  const Array values = random_array(random, dtype, job.output_shape());
  const Array there = copy_to(device, job.coordinates);
  const auto operation = job.with(there);
  const Array back = to_host(Adjoint(*operation, job.shape)(copy_to(device, values)));
  const Array result = to_host((*operation)(copy_to(device, data)));
  EXPECT_NEAR(dot(result, values), dot(data, back), 1e-11 * (1 + largest(result))) << job.title;
}

void expect_slope(Random& random, const Job& job, Device device) {
  constexpr double step = 0x1p-30;
  const DType dtype = pick(random, {float64, float64, float64, complex128});
  const Array data = random_array(random, dtype, job.shape);
  const Array values = random_array(random, dtype, job.output_shape());
  const Array direction = random_array(random, float64, job.coordinates.shape());
  const auto loss = [&](double by) {
    const Array own = moved(job.coordinates, direction, by);
    return dot((*job.with(own))(data), values);
  };
  const Array there = copy_to(device, job.coordinates);
  Array gradient(float64, job.coordinates.shape(), device);
  job.with(there)->coordinate_gradient(copy_to(device, data), copy_to(device, values), gradient);
  const Real slope = dot(to_host(gradient), direction);
  const Real noise = 2e-4 * (1 + largest((*job.with(job.coordinates))(data)));
  EXPECT_NEAR(slope, (loss(step) - loss(-step)) / (2 * step), noise + 1e-4 * std::fabs(slope))
      << job.title;
}

TEST_P(Adjoints, PassTheDotProductTest) {
  for (int seed = 0; seed < seeds(500); ++seed) {
    Random random(seed);
    expect_dot_product(random, any_job(random, seed), device());
  }
}

TEST_P(Adjoints, HaveThePortableBitsInAnyLayoutAndStayNearFloat64) {
  for (int seed = 0; seed < seeds(600); ++seed) {
    Random random(seed);
    const Job job = any_job(random, seed);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.title));
    const DType in = pick(random, {float32, float32, float32, float16, float64, int16, complex64});
    const DType out = is_complex(in) ? in : pick(random, {float32, float32, float32, float16});
    const bool has_holes = pick(random, 0, 3) == 0;
    const Array values = has_holes ? noise(random, in, job.output_shape(), true)
                                   : random_array(random, in, job.output_shape(), -9, 9);
    const Work run = [&](const ConstView& from, const View& to) {
      const Array there = copy_to(from.device, job.coordinates);
      job.with(there)->adjoint(from, to);
      synchronize(from.device);
    };
    const Array expected = portable_result(values, out, job.shape, generally(run));
    expect_same_in_any_layout(random, device(), values, expected, run);
    Array dense(out, job.shape);
    run_on(device(), values, dense, run);
    EXPECT_TRUE(same_bits(dense, expected));
    if (has_holes || out != float32 || !kernels_run) continue;
    Array exact(float64, job.shape);
    run(as_type(float64, values), exact);
    EXPECT_THAT(values_of(expected), AreNear(values_of(exact), 2e-5 * (9 + largest(exact))));
  }
}

TEST_P(Adjoints, GiveGradientsThatMatchDifferences) {
  for (int seed = 0; seed < seeds(300); ++seed) {
    Random random(seed);
    Job job = job_with_coordinates(random, seed);
    job.options.fill = pick(random, {0.0, 1.5});
    expect_slope(random, job, device());
  }
}

TEST_P(Adjoints, GiveGradientsWithThePortableBitsThatStayNearFloat64) {
  for (int seed = 0; seed < seeds(500); ++seed) {
    Random random(seed);
    const Job job = job_with_coordinates(random, seed);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.title));
    const DType in = pick(random, {float32, float32, float32, float16, float64, uint8});
    const bool has_holes = pick(random, 0, 3) == 0;
    const auto draw = [&](DType dtype, const Shape& shape) {
      return has_holes ? noise(random, dtype, shape, true)
                       : random_array(random, dtype, shape, 0, 9);
    };
    const Array data = draw(in, job.shape);
    const Array values = draw(pick(random, {in, float32}), job.output_shape());
    const Work run = [&](const ConstView& from, const View& to) {
      const Array there = copy_to(from.device, job.coordinates);
      job.with(there)->coordinate_gradient(from, copy_to(from.device, values), to);
      synchronize(from.device);
    };
    const Shape& shape = job.coordinates.shape();
    const Array expected = portable_result(data, job.coordinates.dtype(), shape, generally(run));
    expect_same_in_any_layout(random, device(), data, expected, run);
    Array dense(expected.dtype(), shape);
    run_on(device(), data, dense, run);
    EXPECT_TRUE(same_bits(dense, expected));
    if (has_holes || !kernels_run) continue;
    Array exact(float64, shape);
    run(as_type(float64, data), exact);
    EXPECT_THAT(values_of(expected), AreNear(values_of(exact), 2e-4 * (500 + largest(exact))));
  }
}

TEST_P(Adjoints, AreClosedUnderDifferentiation) {
  const std::vector<std::vector<int>> orders = {{1}, {2}, {1, 0}, {1, 1}, {0, 2}, {0, 1, 1}};
  for (int seed = 0; seed < seeds(240); ++seed) {
    const std::vector<int>& order = orders[seed % orders.size()];
    Random random(seed);
    Job job = sample_job(random, order);
    expect_dot_product(random, job, device());
    job.options.fill = pick(random, {0.0, 1.5});
    if (std::ranges::max(order) < 2) expect_slope(random, job, device());

    // It is the slope of the derivative that has one order less.
    const auto axis = std::ranges::max_element(order) - order.begin();
    std::vector<int> lower = order;
    --lower[axis];
    Random again(seed);
    Job below = sample_job(again, lower);
    below.options = job.options;
    const Index points = job.coordinates.shape().elements() / std::ssize(order);
    Reals unit(points * order.size());
    std::fill_n(unit.begin() + axis * points, points, 1);
    const Array data = random_array(random, float64, job.shape);
    const auto read_at = [&](double step) {
      const Array own = moved(job.coordinates, make(float64, job.coordinates.shape(), unit), step);
      return (*below.with(own))(data);
    };
    constexpr double step = 0x1p-26;
    Reals slopes = values_of(moved(read_at(step), read_at(-step), -1));
    for (Real& slope : slopes) slope /= 2 * step;
    const Array there = copy_to(device(), job.coordinates);
    const Array got = to_host((*job.with(there))(copy_to(device(), data)));
    EXPECT_THAT(values_of(got), AreNear(slopes, 1e-5 * (1 + largest(read_at(0))))) << job.title;
  }
}

}  // namespace
}  // namespace gridlerp::test
