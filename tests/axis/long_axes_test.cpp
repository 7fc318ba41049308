// A long axis is resized a stretch at a time, with the bits that its whole table gives.
#include "axis/balance.hpp"
#include "axis/resize_table.hpp"
#include "gridlerp/routes.hpp"
#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

TEST(LongAxes, RepeatedWeightsAreThoseOfEachOutputAlone) {
  for (int seed = 0; seed < seeds(200) && !HasFailure(); ++seed) {
    Random random(seed);
    const Options options = random_options(random, DType::float32);
    const Index times = pick(random, 1, 40);
    const Steps steps(times * pick(random, 1, 12), times * pick(random, 1, 7),
                      pick(random, {Align::centers, Align::corners, Align::origin}),
                      pick(random, 0, 3) != 0, options.method);
    const auto table_of = [&](Range outputs) {
      const Boundary boundary = options.boundary.along(0, Boundary::clamp);
      return balanced(resize_table(steps, boundary, Kernel(options, false), outputs));
    };
    const AxisTable whole = table_of({0, steps.outputs});
    for (Index output = 0; output < steps.outputs; ++output) {
      const AxisTable alone = table_of({output, output + 1});
      const AxisTable cut = slice_table(whole, {output, output + 1}, {0, steps.length});
      ASSERT_EQ(alone.weights, cut.weights) << "seed " << seed << ", output " << output;
      ASSERT_EQ(alone.float_weights, cut.float_weights) << "seed " << seed;
      ASSERT_TRUE(alone.reads(0).size() == 0 || alone.first == cut.first) << "seed " << seed;
    }
  }
}

struct LongJob {
  Shape from;
  Shape to;
  Options options;
};

using enum DType;
using enum Method;

class LongResizes : public OnEachBackend {
 protected:
  /// A part has one table for all its outputs. Returns the routes of the whole call.
  static std::vector<std::string> expect_bits_of_table(Random& random, const Array& data,
                                                       const LongJob& job, const Resizing& how) {
    SCOPED_TRACE(concat(to_string(data.shape()), " ", name_of(data.dtype()), " to ",
                        to_string(job.to), ", ", describe(job.options)));
    const Resizer plan(data.shape(), job.to, job.options, how);
    const Array there = copy_to(device(), data);
    const RouteLog log;
    const Array result = plan(there);
    std::vector<std::string> routes = log.taken();
    // The ends, and a stretch that has room for several repeats.
    for (int place = 0; place < 3 && kernels_run; ++place) {
      std::vector<Range> outputs;
      for (const Index size : job.to) {
        const Index count = std::min<Index>(size, size < 500 ? 3 : 9000);
        const Index first = place == 1 ? pick(random, 0, size - count) : place / 2 * (size - count);
        outputs.push_back({first, first + count});
      }
      const Part part = plan.part(outputs, data.dtype());
      ConstView block = data;
      ConstView expected = result;
      bool wraps = false;
      for (int number = 0; number < job.to.rank(); ++number) {
        const int axis = plan.axes()[number];
        const Range reads = part.reads()[number];
        wraps |= reads.begin < 0 || reads.end > data.shape()[axis];
        block = block.slice(axis, reads.begin, reads.end);
        expected = expected.slice(axis, outputs[number].begin, outputs[number].end);
      }
      if (wraps) {
        expect_part_of(result, part, data, plan.axes(), outputs, Device::cpu());
      } else {
        EXPECT_TRUE(same_bits(part(block), expected)) << "from output " << outputs[0].begin;
      }
    }
    return routes;
  }
};
INSTANTIATE_TEST_SUITE_P(, LongResizes, testing::Values(backends().front(), "cuda"),
                         [](const auto& backend) { return backend.param; });

TEST_P(LongResizes, StretchesHaveTheBitsOfTheWholeTable) {
  const std::vector<LongJob> jobs = {
      {{700'000}, {1'400'000}, {.boundary = Boundary::extrapolate, .dtype = float32}},
      {{500'009}, {700'001}, {.method = cubic, .boundary = Boundary::periodic}},
      {{3'200'000}, {40}, {.method = area}},
      {{1'600'000}, {100}, {}},
      {{900'000}, {150'000}, {.method = cubic, .boundary = Boundary::fill}},
      {{441'000}, {480'000}, {.method = lanczos, .boundary = Boundary::periodic}},
      {{50'000}, {75'000}, {.method = spline, .nodata = 0}},
      {{200'003}, {290'000}, {.method = spline, .nodata = 0}},
      {{2, 100'000}, {3, 200'000}, {.method = lanczos, .boundary = Boundary::pad, .radius = 8}},
  };
  Random random(1);
  for (const LongJob& job : std::span(jobs).first(is_brief() ? 2 : jobs.size()))
    expect_bits_of_table(random, noise(random, uint16, job.from), job, {});
}

TEST_P(LongResizes, AGpuNeedsNoTableAtAnyRatio) {
  if (!device().is_cuda()) GTEST_SKIP() << "only a GPU works out its own weights";
  struct Kind {
    Method method;
    Index from;
    Index to;
  };
  constexpr std::array kinds = std::to_array<Kind>({
      {linear, 900'001, 1'500'000},
      {nearest, 1'500'000, 1'900'001},
      {cubic, 500'001, 700'000},
      {area, 1'000'003, 1'300'000},
      {area, 1'600'001, 700'000},
      {linear, 1'600'001, 900'000},
      {lanczos, 300'007, 480'000},
      {spline, 100'003, 130'000},
      {cubic, 900'001, 110'000},
      {area, 1'500'007, 20'000},
      {linear, 1'500'007, 3'000},
      {area, 1'500'007, 3'001},
      {area, 1'600'000, 200},
      {area, 1'500'007, 110},
      {area, 1'700'003, 17},
      {area, 1'600'001, 1},
  });
  for (int seed = 0; seed < seeds(3 * kinds.size()) && !HasFailure(); ++seed) {
    Random random(seed);
    const auto [method, from, to] = kinds.at(seed % kinds.size());
    const DType dtype = std::array{float32, random_dtype(random), float64}.at(seed / kinds.size());
    const Index channels = size_of(dtype) > 4 ? 1 : pick(random, 1, 2);
    LongJob job{{from, channels}, {to}, random_options(random, dtype)};
    job.options.method = method;
    job.options.radius = 3;
    if (seed < std::ssize(kinds)) job.options.dtype = dtype;
    const std::vector<std::string> routes = expect_bits_of_table(
        random, noise(random, dtype, job.from, seed % 5 == 4), job, {.axes = {0}});
    EXPECT_THAT(routes, testing::Contains(
                            testing::AnyOf("cuda/lines/own_weights", "cuda/lines/flat_windows")));
  }
}

TEST_P(LongResizes, ASumThatCancelsIsJoinedInOrder) {
  Random random(2);
  Reals values;
  for (Index half = 0; half < 800'000; ++half)
    values.push_back(std::ldexp(uniform(random, -1, 1), static_cast<int>(pick(random, -40, 40))));
  for (Index half = 0; half < 800'000; ++half) values.push_back(-values[half]);
  const LongJob job{{std::ssize(values)}, {1}, {.method = area}};
  expect_bits_of_table(random, make(float64, job.from, values), job, {});
}

TEST_P(LongResizes, RepeatingWeightsTakeLittleMemory) {
  clear_plan_cache();
  const Array data(uint8, {3'000'000}, device());
  resize(data, {4'500'000}, {.method = cubic, .dtype = uint8});
  EXPECT_LT(plan_cache_info().bytes, 2 << 20);
}

TEST_P(LongResizes, TheOutputMayOverlapTheInput) {
  Random random(3);
  Array data = copy_to(device(), noise(random, float32, {1'400'000}));
  const View first_half = data.view().slice(0, 0, 700'000);
  const Resizer plan(first_half.shape, data.shape());
  const Array expected = plan(first_half);
  plan.prepare(device());
  plan(first_half, data);
  EXPECT_TRUE(same_bits(data, expected));
}

TEST(LongAxes, APartOfAnAxisThatFitsNoMemoryIsQuicklyMade) {
  constexpr Index length = Index{1} << 45;
  const Part part = Resizer({length}, {2 * length}).part({{length, length + 4}}, DType::float32);
  ASSERT_EQ(part.reads()[0], (Range{length / 2 - 1, length / 2 + 3}));
  EXPECT_THAT(values_of(part(make(DType::float32, {0, 4, 8, 12}))),
              testing::ElementsAre(3, 5, 7, 9));
}

}  // namespace
}  // namespace gridlerp::test
