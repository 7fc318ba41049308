// Worked values of `sample`, `Grid` and `affine`, and what they refuse.
#include <numbers>

#include "tests/support/backend.hpp"

namespace gridlerp::test {
namespace {

using enum DType;
using enum Method;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

GRIDLERP_ON_EACH_BACKEND(PointsValues);

Array there(const Array& array) {
  return copy_to(OnEachBackend::device(), array);
}

Array row(const Reals& values) {
  return there(make(float64, {1, std::ssize(values)}, values));
}

TEST_P(PointsValues, ADescendingAxisAndUnevenNodes) {
  EXPECT_THAT(values_of(Grid(make(float32, {3, 5, 9}), {.nodes = {{30, 20, 10}}})(row({25}))),
              ElementsAre(4));
  const Grid uneven(make(float32, {3, 5, 9}), {.nodes = {{30, 28, 20}}},
                    {.boundary = Boundary::extrapolate});
  EXPECT_THAT(values_of(uneven(row({31, 29, 28, 22, 16}))), ElementsAre(2, 4, 5, 8, 11));
  EXPECT_THAT(values_of(uneven.gradient(row({30, 28, 20}))), ElementsAre(-1, -0.5, -0.5));
}

TEST_P(PointsValues, TheEdgeDoesNotBendAStraightLine) {
  for (const Method method : {linear, cubic, spline}) {
    const Grid grid(make(float64, ramp(20)), {}, {.method = method});
    EXPECT_THAT(values_of(grid(row({0.5, 18.5}))), AreNear({0.5, 18.5}, 1e-12));
    EXPECT_THAT(values_of(grid.gradient(row({0, 19}))), AreNear({1, 1}, 1e-12));
  }
}

TEST_P(PointsValues, TheLinearGradientAtANodeIsThatOfTheCellAbove) {
  for (const Boundary boundary : {Boundary::fill, Boundary::clamp}) {
    const Grid grid(make(uint8, {0, 1, 4, 9}), {.extent = {{0, 0.3}}}, {.boundary = boundary});
    EXPECT_THAT(values_of(grid.gradient(row({0, 0.1, 0.2, 0.3}))), AreNear({10, 30, 50, 50}, 1e-5));
  }
}

TEST_P(PointsValues, GradientsAgreeWithCentralDifferences) {
  Random random(1);
  constexpr double step = 1e-6;
  for (const Method method : {linear, cubic, spline, lanczos}) {
    for (int kind = 0; kind <= static_cast<int>(Boundary::extrapolate); ++kind) {
      const auto boundary = static_cast<Boundary>(kind);
      Array data = noise(random, float64, {7, 9});
      Options options{.method = method, .boundary = boundary, .fill = 5};
      if (method != spline && kind % 2 == 0) options.nodata = data.values<double>()[30];
      const Grid grid(data, {.extent = {{2, -1}, {0, 4}}}, options);
      for (int point = 0; point < 20; ++point) {
        const double y = uniform(random, -2, 3);
        const double x = uniform(random, -1, 5);
        const Reals around = values_of(grid(
            there(make(float64, {2, 4}, {y + step, y - step, y, y, x, x, x + step, x - step}))));
        if (around[0] == 5 && boundary == Boundary::fill) continue;
        if (around[0] == options.nodata) continue;
        EXPECT_THAT(
            values_of(grid.gradient(there(make(float64, {2}, {y, x})))),
            AreNear({(around[0] - around[1]) / (2 * step), (around[2] - around[3]) / (2 * step)},
                    1e-3))
            << name_of(method) << " " << name_of(boundary) << " at " << y << ", " << x;
      }
    }
  }
}

TEST_P(PointsValues, AnEndThatWasRoundedIsStillInside) {
  const Grid grid(make(float32, {1, 2, 3, 4}), {.extent = {{-0.1, 0.2}}});
  EXPECT_THAT(values_of(grid(there(make(float32, {1, 2}, {-0.1F, 0.2F})))), ElementsAre(1, 4));
  EXPECT_THAT(values_of(grid(row({-0.1 + 3 * 0.1, 0.2001}))), ElementsAre(4, IsNaN()));
}

TEST_P(PointsValues, HalfATurnKeepsTheEdge) {
  for (const DType precision : {float32, float64}) {
    const double angle = precision == float32 ? std::numbers::pi_v<float> : std::numbers::pi;
    const double c = std::cos(angle);
    const double s = std::sin(angle);
    const AffineMap map{
        {{c, s}, {-s, c}}, {1.5 - 1.5 * (c + s), 1.5 - 1.5 * (c - s)}, {}, precision};
    for (const DType dtype : {float32, float64}) {
      EXPECT_THAT(values_of(affine(there(make(dtype, {4, 4}, Reals(16, 1))), map)),
                  AreNear(Reals(16, 1), 1e-7));
    }
  }
}

TEST_P(PointsValues, AQuarterTurnIsAnticlockwiseAndExact) {
  EXPECT_THAT(values_of(affine(there(make(float32, {2, 2}, {1, 2, NAN, 4})), rotation(90, 2, 2),
                               {.method = cubic})),
              ElementsAre(2, 4, 1, IsNaN()));
}

TEST_P(PointsValues, AnAffineMapIsPreciseAcrossAWideImage) {
  constexpr Index width = 8192;
  Reals stripes = ramp(2 * width);
  for (Real& value : stripes) value = std::fmod(value, 2);
  const double step = std::cos(0.001);
  const Reals got = values_of(affine(there(make(float32, {2, width}, stripes)),
                                     {{{0, 0}, {0, step}}, {0.5, 0.001}, {1, width}}));
  for (Index x = 0; x < width; ++x) {
    ASSERT_NEAR(got[x], 1 - std::fabs(std::fmod(0.001L + x * Real{step}, 2) - 1), 2e-7) << x;
  }
}

TEST_P(PointsValues, AMatrixSlicesAVolumeAndChannelsAreCarried) {
  const Array volume = there(make(float32, {2, 3, 4, 5}, ramp(120)));
  const Array slice =
      affine(volume, {{{0.5, 0}, {0, 1}, {0, 0.25}}, {0, 1, 0}, {2, 2}}, {}, {.axes = {1, 2, 3}});
  EXPECT_EQ(slice.shape(), Shape({2, 2, 2}));
  EXPECT_THAT(values_of(slice), ElementsAre(5, 10.25, 15, 20.25, 65, 70.25, 75, 80.25));
  EXPECT_EQ(sample_shape({2, 3, 4, 5}, {2, 7, 8}, {3, 1}), Shape({2, 7, 8, 4}));
}

TEST_P(PointsValues, EachAxisHasItsOwnBoundary) {
  const Array globe = there(make(float32, {2, 4}, ramp(8)));
  const Array points = there(make(float32, {2, 3}, {0, 1, 1.5, 3.5, -1, 0}));
  EXPECT_THAT(values_of(sample(globe, points, {.boundary = {Boundary::fill, Boundary::periodic}})),
              ElementsAre(1.5, 7, IsNaN()));
}

TEST_P(PointsValues, TheOutputMayOverlapEitherInput) {
  Array line = there(make(float32, {0, 10, 20, 30}));
  sample(line, row({-0.5, 0.5, 1.5, 2.5}), line, {.boundary = Boundary::clamp});
  EXPECT_THAT(values_of(line), ElementsAre(0, 5, 15, 25));
  Array points = there(make(float32, {2, 2}, {0.5, 1, 0, 0.5}));
  Grid(make(float32, {2, 2}, {0, 1, 10, 21})).gradient(points, points);
  EXPECT_THAT(values_of(points), ElementsAre(10, 15, 6, 11));
}

TEST_P(PointsValues, AGridOwnsItsData) {
  Array data = there(make(float32, {1, 3}));
  const Grid grid(data, {}, {.method = spline});
  copy(make(float32, {0, 0}), data);
  EXPECT_THAT(values_of(grid(row({0.5}))), AreNear({2}, 1e-5));
}

TEST(Sampler, NeedsOnlyAPointer) {
  const std::array<std::uint8_t, 4> samples = {0, 10, 20, 31};
  EXPECT_EQ((Sampler<std::uint8_t, 2>(samples.data(), {2, 2})(0.5F, 1)), 20.5);
  EXPECT_EQ((Sampler<std::uint8_t, 1>(samples.data(), {4}, {{0, 30}}, Boundary::clamp)(99.0)), 31);
  EXPECT_THAT((Sampler<std::uint8_t, 1, cubic>(samples.data(), {4})(-0.1)), IsNaN());
}

TEST(PointsArguments, AreRefusedByName) {
  const Array data = make(float32, {2, 3}, ramp(6));
  const auto refusal = [&](const Placement& placement, const Options& options = {}) {
    return error_of([&] { static_cast<void>(Grid(data, placement, options)); });
  };
  EXPECT_THAT(refusal({.nodes = {{0, 1}, {0, 1, 1}}}),
              HasSubstr("nodes (axis 1) is not monotonic"));
  EXPECT_THAT(refusal({.nodes = {{0, 1}, {0, 2, 1}}}),
              HasSubstr("nodes (axis 1) is not monotonic"));
  EXPECT_THAT(refusal({.nodes = {{0, 1, 2}}}),
              HasSubstr("nodes (axis 0) has 3 values, but that axis has 2"));
  EXPECT_THAT(refusal({.nodes = {{0, 1}, {0, 1, 3}}}, {.method = lanczos}),
              HasSubstr("(axis 1) is unevenly spaced, which method 'lanczos'"));
  EXPECT_THAT(refusal({.nodes = {{0, 1}, {0, 1, 3}}}, {.boundary = Boundary::periodic}),
              HasSubstr("boundary 'periodic'"));
  EXPECT_EQ(refusal({.nodes = {{0, 1}, {0.1F, 0.2F, 0.3F}}}, {.method = cubic}),
            "nothing was thrown");
  EXPECT_THAT(refusal({.extent = {{0, 1}, {2, 2}}}), HasSubstr("2 to 2 for axis 1"));
  EXPECT_THAT(refusal({.extent = {{0, 1}, {0, 1}, {0, 1}}}), HasSubstr("extent is for 3 axes"));
  EXPECT_THAT(error_of([&] { Grid{data}(make(float32, {3, 1}, {0, 0, 0})); }),
              HasSubstr("3 rows along its axis 0"));
  EXPECT_THAT(error_of([&] { sample(data, make(float32, {3, 1}, {0, 0, 0})); }),
              HasSubstr("is for 3 axes, but data has only 2"));
  EXPECT_THAT(error_of([&] { affine(data, {{{1, 0, 0, 0}, {0, 1, 0, 0}}}); }),
              HasSubstr("matrix has 4 columns"));
  EXPECT_THAT(error_of([&] { affine(data, {{{1, 0}, {0, NAN}}}); }), HasSubstr("row 1"));
  const Grid linear_grid(data);
  EXPECT_THAT(error_of<TypeError>([&] { linear_grid.sampler<float, 2, cubic>(); }),
              HasSubstr("but the grid has float32, 2 axes and linear"));
}

}  // namespace
}  // namespace gridlerp::test
