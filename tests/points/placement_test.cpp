// Where samples lie and where a line ends: nodes, periods, rims, maps and matrices.
#include <numbers>

#include "gridlerp/types/message.hpp"
#include "tests/support/backend.hpp"

namespace gridlerp::test {
namespace {

using enum DType;
using enum Method;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

GRIDLERP_ON_EACH_BACKEND(Placing);

Array there(const Array& array) {
  return copy_to(OnEachBackend::device(), array);
}

Array row(const Reals& values, DType dtype = float64) {
  return there(make(dtype, {1, std::ssize(values)}, values));
}

Grid grid_on(const Array& nodes, const Reals& values, const Options& options = {},
             std::optional<double> period = {}) {
  return Grid(make(float64, values), {.nodes = {Nodes(nodes)}, .period = {period}}, options);
}

TEST_P(Placing, NearestUnderFillReachesAsFarAsItsSamples) {
  const Array labels = there(make(uint8, {7, 7, 7}));
  const Options options{.method = nearest, .boundary = Boundary::fill};
  const Reals at = {-0.51, -0.5, 2.49, 2.5};
  EXPECT_THAT(values_of(affine(labels, {{{0.5}}, {-0.25}, {6}}, options)), Each(7));
  EXPECT_THAT(values_of(resize(labels, {6}, options)), Each(7));
  EXPECT_THAT(values_of(sample(labels, row(at), options)), ElementsAre(0, 7, 7, 0));
  EXPECT_THAT(values_of(resample(labels, make(float64, at), options)), ElementsAre(0, 7, 7, 0));
  EXPECT_THAT(values_of(Grid(labels, {}, options)(row({-0.1, 0, 2, 2.1}))),
              ElementsAre(0, 7, 7, 0));

  const Array image = there(make(uint8, {50, 70}, Reals(3500, 7)));
  EXPECT_THAT(values_of(affine(image, {{{0.25, 0}, {0, 0.25}}, {-0.375}, {200, 280}}, options)),
              Each(7));
}

TEST_P(Placing, AMapAWholeSampleOutsideIsRefused) {
  const Array line = there(make(float32, {0, 10, 20, 30}));
  EXPECT_THAT(error_of([&] { resample(line, std::vector{1.0, 2.5, 4.0}); }),
              HasSubstr("count from 0"));
  EXPECT_THAT(error_of([&] { resample(line, std::vector{-1, 2}); }), HasSubstr("another length"));
  EXPECT_THAT(values_of(resample(line, std::vector{-0.99, 3.99})), ElementsAre(0, 30));
}

TEST_P(Placing, AnEndIsNotLostToTheRoundingOfItsNodes) {
  for (const Method method : {nearest, linear, cubic, spline}) {
    const Grid grid =
        grid_on(make(float32, {40.2, 40.3, 40.4, 40.5, 40.6}), ramp(5), {.method = method});
    EXPECT_THAT(values_of(grid(row({40.2, 40.6}))), AreNear({0, 4}, 1e-13));
    EXPECT_THAT(values_of(grid(row({40.19999, 40.60001}))), Each(IsNaN()));
  }
  const Grid ends(make(float64, ramp(5)),
                  {.nodes = {Nodes::between(Nodes(make(float32, {40.2, 40.6})))}});
  EXPECT_THAT(values_of(ends(row({40.2, 40.6}))), ElementsAre(0, 4));
  EXPECT_THAT(locate(make(float32, {40.2, 40.4, 40.6}), std::vector{40.2, 40.6}),
              ElementsAre(0, 2));
  EXPECT_THAT(values_of(grid_on(make(float64, {0, 1, 2}), ramp(3))(row({2 + 1e-8}))),
              Each(IsNaN()));
}

TEST_P(Placing, IntegersAreSubtractedBeforeAnythingIsRounded) {
  for (const auto& [dtype, start] : {std::pair<DType, Real>{int64, 1.7e18L + 1},
                                     {int64, -9e18L},
                                     {uint64, 1.8e19L},
                                     {int64, 1.7e15L}}) {
    const auto after = [origin = start](Reals steps) {
      for (Real& step : steps) step += origin;
      return steps;
    };
    SCOPED_TRACE(start);
    const Array points = row(after({100, 1000, 2999, 3000, 3001, -1}), dtype);
    for (const Reals& steps : {Reals{0, 1000, 3000}, Reals{0, 1500, 3000}}) {
      const Grid grid = grid_on(make(dtype, after(steps)), steps, {.fill = -1});
      EXPECT_THAT(values_of(grid(points)), AreNear({100, 1000, 2999, 3000, -1, -1}, 1e-9));
      EXPECT_THAT(values_of(grid.gradient(points)), AreNear({1, 1, 1, 1, 0, 0}, 1e-12));
    }
    // These are closer than two doubles, and far from the first.
    const Reals tight = after({0, 1e17L, 1e17L + 1, 1e17L + 3});
    EXPECT_THAT(values_of(grid_on(make(dtype, tight),
                                  ramp(4))(row(after({1e17L, 1e17L + 1, 1e17L + 2}), dtype))),
                ElementsAre(1, 2, 2.5));
    const Array table = make(dtype, after({0, 10, 30}));
    EXPECT_THAT(locate(table, make(dtype, after({1, 20}))), ElementsAre(0.1, 1.5));
    EXPECT_THAT(locate(table, 3), ElementsAre(0, 1.25, 2));
  }
}

TEST_P(Placing, EveryNodeReadsItsOwnSample) {
  const Array close = make(float64, {1.7e9, 1.7e9 + 1e-6, 1.7e9 + 3e-6});
  for (const Method method : {linear, cubic}) {
    EXPECT_THAT(values_of(grid_on(close, ramp(3), {.method = method})(row(values_of(close)))),
                ElementsAre(0, 1, 2));
  }
  for (int seed = 0; seed < seeds(300) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType dtype = pick(random, {float32, float64});
    const double first = pick(random, {0.0, -180.0, 40.2, dtype == float64 ? 1.7e9 : 1e3});
    const double step = pick(random, {0.1, -0.1, 1.0 / 3, dtype == float64 ? 1e-5 : 7});
    Reals steps = ramp(pick(random, 2, 200));
    for (Real& node : steps) node = first + static_cast<double>(node) * step;
    const Array nodes = make(dtype, steps);
    const Reals values = values_of(noise(random, float64, nodes.shape()));
    const Options options{.method = pick(random, {nearest, linear, cubic, lanczos}),
                          .boundary = static_cast<Boundary>(pick(random, 0, 6))};
    EXPECT_EQ(values_of(grid_on(nodes, values, options)(row(values_of(nodes), dtype))), values)
        << seed;
  }
}

TEST_P(Placing, APeriodWrapsWithOrWithoutARepeatedEnd) {
  const Array closed = make(float64, {0, 90, 180, 270, 360});
  const Array open = make(float64, {0, 90, 180, 270});
  const Reals at = {-45, 0, 100, 315, 360, 405, -765.5, 36000 + 100};
  EXPECT_THAT(values_of(grid_on(closed, {10, 20, 30, 40, 10}, {}, 360)(row({-45}))),
              ElementsAre(25));
  for (const Method method : {nearest, linear, cubic, spline, lanczos}) {
    SCOPED_TRACE(name_of(method));
    const Grid plain =
        grid_on(open, {10, 20, 30, 40}, {.method = method, .boundary = Boundary::periodic});
    const Array data = make(float64, {10, 20, 30, 40, 10});
    for (const Grid& grid :
         {grid_on(open, {10, 20, 30, 40}, {.method = method}, 360),
          grid_on(closed, values_of(data), {.method = method}, 360),
          Grid(data, {.extent = {{0, 360}}, .period = {360}}, {.method = method})}) {
      EXPECT_THAT(values_of(grid(row(at))), AreNear(values_of(plain(row(at))), 1e-11));
      const Array between = row({-45, 100, 405});
      EXPECT_THAT(values_of(grid.gradient(between)),
                  AreNear(values_of(plain.gradient(between)), 1e-12));
    }
  }
}

TEST_P(Placing, APeriodClosesUnevenAndFallingNodes) {
  const Grid uneven = grid_on(make(float64, {10, 20, 100, 350}), {1, 2, 3, 5}, {}, 360);
  EXPECT_THAT(values_of(uneven(row({0, 360, 355, 15, 375, -260, 350, NAN}))),
              ElementsAre(3, 3, 4, 1.5, 1.5, 3, 5, IsNaN()));
  EXPECT_THAT(values_of(uneven.gradient(row({0, 375}))), AreNear({-0.2, 0.1}, 1e-15));
  const Grid falling = grid_on(make(float64, {350, 100, 20, 10}), {5, 3, 2, 1}, {}, 360);
  EXPECT_THAT(values_of(falling(row({0, 355, 375, -260}))), ElementsAre(3, 4, 1.5, 3));

  const Grid globe(make(float64, {2, 3}, {0, 1, 2, 10, 11, 12}),
                   {.extent = {{-90, 90}, {0, 240}}, .period = {std::nullopt, 360}});
  EXPECT_THAT(values_of(globe(there(make(float64, {2, 2}, {90, 91, -60, 0})))),
              ElementsAre(11, IsNaN()));
}

TEST(Period, IsAskedForWhereATurnHasBothEnds) {
  const Options periodic{.boundary = Boundary::periodic};
  const Reals values = {10, 20, 30, 40, 10};
  const Array degrees = make(float64, {0, 90, 180, 270, 360});
  constexpr double pi = std::numbers::pi;
  EXPECT_THAT(error_of([&] { grid_on(degrees, values, periodic); }), HasSubstr("period=360"));
  EXPECT_THAT(
      error_of([&] { grid_on(make(float32, {-pi, -pi / 2, 0, pi / 2, pi}), values, periodic); }),
      HasSubstr("period=2*pi"));
  EXPECT_THAT(error_of([&] { Grid(make(float64, values), {.extent = {{180, -180}}}, periodic); }),
              HasSubstr("period=360"));
  EXPECT_THAT(error_of([&] { grid_on(degrees, values, {}, 359); }),
              HasSubstr("more than the period"));
  EXPECT_THAT(error_of([&] { grid_on(degrees, values, {}, -1); }), HasSubstr("more than 0"));
  EXPECT_THAT(error_of([&] { grid_on(degrees, values, {.method = Method::lanczos}, 400); }),
              HasSubstr("over its period"));
}

TEST_P(Placing, AMatrixMayHoldItsOffset) {
  const std::vector<std::vector<double>> shift = {{1, 0, 1}, {0, 1, 2}, {0, 0, 1}};
  const Array grey = there(make(float32, {4, 5}, ramp(20)));
  const Array colour = there(make(float32, {4, 5, 3}, ramp(60)));
  const AffineMap apart{{{1, 0}, {0, 1}}, {1, 2}};
  EXPECT_TRUE(same_bits(affine(grey, {shift}), affine(grey, apart)));
  EXPECT_TRUE(same_bits(affine(grey, {{shift[0], shift[1]}}), affine(grey, apart)));
  EXPECT_TRUE(same_bits(affine(colour, {shift}, {}, {{0, 1}}), affine(colour, apart)));
  EXPECT_TRUE(same_bits(affine(colour, {shift, {}, {4, 5}}), affine(colour, apart)));
  EXPECT_THAT(error_of([&] { affine(colour, {shift}); }),
              testing::AllOf(HasSubstr("homogeneous"), HasSubstr("plain")));
  EXPECT_EQ(values_of(affine(colour, {shift}, {}, {{0, 1, 2}}))[1], 15 + 6 + 1);
  EXPECT_TRUE(same_bits(affine(colour, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}), colour));
  EXPECT_THAT(error_of([&] { affine(grey, {shift, {1}}); }), HasSubstr("cannot be given too"));
  EXPECT_THAT(error_of([&] { affine(grey, {{shift[0], shift[1], {0.1, 0, 1}}}); }),
              HasSubstr("0, ..., 0, 1"));
}

TEST_P(Placing, TheRoundingOfAMatrixSpreadsNoNan) {
  const auto nans_in = [](const Array& result) {
    return std::ranges::count_if(values_of(result), [](Real value) { return std::isnan(value); });
  };
  for (const Index side : {3, 101}) {
    Reals ones(side * side, 1);
    ones[ones.size() / 2] = NAN;
    const auto middle = static_cast<double>(side - 1) / 2;
    for (const DType dtype : {float32, float64}) {
      for (const DType rounded_to : {float32, float64}) {
        for (const int quarters : {1, 2, 3, 4}) {
          const double angle = quarters * std::numbers::pi / 2;
          const auto rough = static_cast<float>(angle);
          const double c = rounded_to == float32 ? std::cos(rough) : std::cos(angle);
          const double s = rounded_to == float32 ? std::sin(rough) : std::sin(angle);
          const AffineMap turn{
              {{c, s}, {-s, c}}, {middle * (1 - c - s), middle * (1 + s - c)}, {}, rounded_to};
          for (const Method method : {linear, cubic, lanczos})
            EXPECT_EQ(
                nans_in(affine(there(make(dtype, {side, side}, ones)), turn, {.method = method})),
                1);
        }
      }
    }
  }
  // 30 times 0.1 is a little more than 3.
  const Array line = there(make(float64, {1, 1, 1, 1, NAN}));
  EXPECT_EQ(nans_in(affine(line, {{{0.1}}, {}, {31}})), 0);
}

}  // namespace
}  // namespace gridlerp::test
