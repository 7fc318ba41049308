// The CPU's ways of summing shrinks, small planes and channels, each against the plain way.
#include <algorithm>
#include <set>

#include "base/integer.hpp"
#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

std::vector<std::string> instruction_sets_only() {
  std::vector<std::string> names = backends();
  std::erase(names, "cuda");
  return names;
}

class CpuRoutes : public OnEachBackend {
 protected:
  /// Resizes axes 1 and 2 of random data, and compares with an output at a time.
  void check(Random& random, DType dtype, const Shape& from, const Shape& to) {
    const Array data = noise(random, dtype, from, pick(random, 0, 1) == 0);
    Options options = random_options(random, dtype, 2);
    if (pick(random, 0, 1) == 0) options.boundary = {};
    options.method = pick(random, {Method::linear, Method::cubic, Method::area, Method::lanczos});
    SCOPED_TRACE(concat(name_of(dtype), " ", to_string(from), " to ", to_string(to), ", ",
                        describe(options)));
    const Resizer plan(from, to, options, {.axes = {1, 2}, .antialias = pick(random, 0, 7) != 0});
    const Work run = [&](const ConstView& in, const View& out) { plan(in, out); };
    const Array expected = directly(plan, data);
    const RouteLog log;
    EXPECT_TRUE(same_bits(plan(data), expected));
    taken.insert(log.taken().begin(), log.taken().end());
    expect_same_in_any_layout(random, device(), data, expected, run);
  }

  static Array directly(const Resizer& plan, const Array& data) {
    const RouteLog log({"cpu/planes/small", "cpu/planes/small_ints", "cpu/planes/transposed",
                        "cpu/planes/sums", "cpu/lines/across", "cpu/lines/transposed",
                        "cpu/lines/along"});
    return plan(data);
  }

  static DType any_small_type(Random& random) {
    using enum DType;
    return pick(random, {uint8, int8, uint16, int16, float16, bfloat16, float32, float32, float64});
  }

  std::set<std::string> taken;
};

INSTANTIATE_TEST_SUITE_P(, CpuRoutes, testing::ValuesIn(instruction_sets_only()),
                         [](const auto& backend) { return backend.param; });

TEST_P(CpuRoutes, ShrinksOfAnyRatio) {
  for (int seed = 0; seed < seeds(120) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index channels = pick<Index>(random, {1, 1, 1, 3, 4, 19});
    const Shape from{1, pick(random, 20, 90),
                     pick(random, 20, seed % 8 == 0 ? 6000 : 500) / channels + 2, channels};
    const auto shrunk = [&](Index size) {
      return divide_up(10 * size, pick(random, {Index{10}, Index{20}, pick(random, 11, 20),
                                                pick(random, 21, 200)}));
    };
    check(random, any_small_type(random), from, {shrunk(from[1]), shrunk(from[2])});
  }
  EXPECT_THAT(taken, testing::Contains("cpu/planes/transposed"));
}

TEST_P(CpuRoutes, SmallIntegersSummedAlongRowsFirst) {
  using enum DType;
  for (int seed = 0; seed < seeds(80) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape from{pick(random, 1, 2), pick(random, 1, 30), pick(random, 5, 400),
                     pick(random, 1, 4)};
    const Index tenths = pick(random, {Index{5}, pick(random, 5, 20)});
    check(random, pick(random, {uint8, int8, uint16, int16}), from,
          {divide_up(from[1] * tenths, 10), divide_up(from[2] * tenths, 10)});
  }
  EXPECT_EQ(taken.contains("cpu/planes/small_ints"), GetParam() != "portable");
}

TEST_P(CpuRoutes, ManySmallPlanes) {
  for (int seed = 0; seed < seeds(80) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index side = pick(random, {Index{8}, Index{20}});
    const Shape from{pick(random, 8, 40), pick(random, 1, side), pick(random, 1, side),
                     pick<Index>(random, {1, 1, 3})};
    check(random, any_small_type(random), from, {pick(random, 1, side), pick(random, 1, side)});
  }
  EXPECT_THAT(taken, testing::Contains("cpu/planes/small"));
}

TEST_P(CpuRoutes, LinesReadInAnyOrder) {
  for (int seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index length = pick(random, 30, 1500);
    const Array data = noise(random, any_small_type(random), {pick(random, 4, 40), length}, true);
    std::vector<double> positions(length / pick(random, 1, 4));
    for (double& position : positions)
      position = uniform(random, -3, static_cast<double>(length + 2));
    if (seed % 3 != 0) std::ranges::sort(positions);
    if (seed % 3 == 1) std::ranges::reverse(positions);
    const Resampler plan(positions, length, random_options(random, data.dtype()));
    const RouteLog log;
    const Array result = plan(data);
    taken.insert(log.taken().begin(), log.taken().end());
    const RouteLog plain({"cpu/lines/transposed", "cpu/lines/along"});
    EXPECT_TRUE(same_bits(result, plan(data))) << "seed " << seed;
  }
  EXPECT_THAT(taken, testing::Contains("cpu/lines/transposed"));
}

}  // namespace
}  // namespace gridlerp::test
