// Flat fields stay flat, rims get their share and no more, and the error bound holds over its
// range.
#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

using enum DType;
using enum Method;
using testing::Each;
using testing::ElementsAre;

GRIDLERP_ON_EACH_BACKEND(FlatFields);

Array there(DType dtype, const Shape& shape, const Reals& values) {
  return copy_to(OnEachBackend::device(), make(dtype, shape, values));
}

Array flat(DType dtype, const Shape& shape, Real value) {
  return there(dtype, shape, Reals(shape.elements(), value));
}

Reals places(Random& random, Index count, double least, double most) {
  Reals values(count);
  for (Real& value : values) value = uniform(random, least, most);
  return values;
}

Boundary any_without_fill(Random& random) {
  using enum Boundary;
  return pick(random, {clamp, mirror, symmetric, periodic, extrapolate});
}

TEST_P(FlatFields, TheEndSampleOfAShrinkGetsItsShare) {
  Reals spike(1000);
  spike[0] = 100;
  const Array line = there(float32, {1000}, spike);
  EXPECT_NEAR(values_of(resize(line, {10}))[0], 1, 1e-6);
  EXPECT_NEAR(values_of(resize(line, {10}, {.boundary = Boundary::clamp}))[0], 13.005, 1e-5);
}

TEST_P(FlatFields, CornersCoincideInAShrinkAndARampStaysStraight) {
  const Array line = there(float32, {101}, ramp(101));
  for (const Method method : {linear, cubic, spline, lanczos}) {
    const Reals got = values_of(resize(line, {3}, {.method = method}, {.align = Align::corners}));
    EXPECT_THAT(got, ElementsAre(0, testing::_, 100)) << name_of(method);
    EXPECT_NEAR(got[1], 50, 1e-4) << name_of(method);
  }
}

TEST_P(FlatFields, EachAxisMayHaveItsOwnAntialias) {
  const Array image = there(float32, {2, 4}, {0, 0, 0, 8, 0, 0, 0, 8});
  EXPECT_THAT(values_of(resize(image, {1, 1}, {}, {.antialias = {true, false}})), ElementsAre(0));
  EXPECT_THAT(values_of(resize(image, {1, 1}, {}, {.antialias = {false, true}})), ElementsAre(2));
  EXPECT_THAT(error_of([&] { resize(image, {1, 1}, {}, {.antialias = {true, true, true}}); }),
              testing::HasSubstr("antialias has 3 values"));
}

TEST_P(FlatFields, OnesComeBackAsOnes) {
  EXPECT_THAT(values_of(resize(flat(uint8, {480, 640}, 1), {224, 224})), Each(1));
  for (int seed = 0; seed < seeds(300) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape shape{pick(random, 1, 40), pick(random, 1, seed % 10 == 0 ? 3000 : 200)};
    const Array ones = flat(pick(random, {uint8, int16, float16, float32, float64}), shape, 1);
    Options options{.method = pick(random, {linear, cubic, lanczos, area}),
                    .fill = 1,
                    .a = pick(random, {-0.5, -0.75, -2.0}),
                    .radius = static_cast<int>(pick(random, 2, 8))};
    if (seed % 2 == 0) options.boundary = static_cast<Boundary>(pick(random, 0, 6));
    SCOPED_TRACE(concat("seed ", seed, ": ", to_string(shape), " ", describe(options)));
    const Align align = options.method == area
                            ? Align::centers
                            : pick(random, {Align::centers, Align::corners, Align::origin});
    EXPECT_THAT(values_of(resize(ones, {pick(random, 1, 50), pick(random, 1, 300)}, options,
                                 {.align = align})),
                Each(1));
    if (options.method == area) continue;
    const Reals map = places(random, 200, -0.9, static_cast<double>(shape[1]) - 0.1);
    EXPECT_THAT(values_of(resample(ones, make(float64, map), options)), Each(1));
  }
}

TEST_P(FlatFields, TwoTapsReturnAnyFieldOfUpToSixteenBits) {
  EXPECT_THAT(values_of(resize(flat(uint8, {37, 41}, 255), {100, 130})), Each(255));
  for (int seed = 0; seed < seeds(100) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType dtype = pick(random, {int8, uint8, int16, uint16, float16, bfloat16});
    const Real level = values_of(noise(random, dtype, {1}))[0];
    const Array data = flat(dtype, {pick(random, 2, 40), pick(random, 2, 40), 3}, level);
    const Options options{.boundary = any_without_fill(random)};
    SCOPED_TRACE(
        concat("seed ", seed, ": ", level, " as ", name_of(dtype), ", ", describe(options)));
    const Reals at = places(random, 600, -2, pick(random, {1.0, 42.0}));
    const Array points = there(pick(random, {float32, float64}), {2, 300}, at);
    const AffineMap turn{{{0.21, 0.07}, {-0.07, 0.21}}, {-1.3, 2.1}, {70, 90}};
    EXPECT_THAT(values_of(resize(data, {97, 61}, options)), Each(level));
    EXPECT_THAT(values_of(resample(data, make(float64, at), options, {.axis = 1})), Each(level));
    EXPECT_THAT(values_of(sample(data, points, options)), Each(level));
    EXPECT_THAT(values_of(affine(data, turn, options)), Each(level));
    EXPECT_THAT(values_of(Grid(data, {.extent = {{0, 30}, {33, 1}}}, options)(points)),
                Each(level));
  }
}

TEST_P(FlatFields, AFieldWithVoidsStaysFlatAroundThem) {
  Random random(1);
  Reals values(30 * 30, 255);
  for (Real& value : values) value = pick<Real>(random, {0, 255, 255});
  const Array data = there(uint8, {30, 30}, values);
  const Array points = there(float32, {2, 500}, places(random, 1000, 0, 29));
  for (const DType dtype : {float32, float64}) {
    const Options options{.nodata = 0, .dtype = dtype};
    const auto is_level_or_void = Each(testing::AnyOf(0, 255));
    EXPECT_THAT(values_of(resize(data, {71, 83}, options)), is_level_or_void);
    EXPECT_THAT(values_of(sample(data, points, options)), is_level_or_void);
  }
}

TEST_P(FlatFields, AFlatLineDoesNotDriftAsItIsExtrapolated) {
  const Reals far = {-1e5, -77.7, 1e5, 123456.789};
  for (const Method method : {linear, cubic, spline, lanczos}) {
    for (const Index length : {1, 2, 8, 100}) {
      SCOPED_TRACE(concat(name_of(method), " on ", length, " samples"));
      const Array line = flat(float32, {length}, 5.3F);
      const Options options{.method = method, .boundary = Boundary::extrapolate};
      const Array points = there(float64, {1, 4}, far);
      EXPECT_THAT(values_of(resample(line, make(float64, far), options)), Each(5.3F));
      EXPECT_THAT(values_of(sample(line, points, options)), Each(5.3F));
      EXPECT_THAT(values_of(Grid(line, {}, options).gradient(points)), Each(0));
    }
  }
}

TEST_P(FlatFields, TheErrorBoundHoldsAtBothEndsOfItsRange) {
  Random random(1);
  const Reals signs = places(random, 12 * 14 * 200, -1, 1);
  const AffineMap turn{{{0.9, 0.1, 0}, {-0.1, 0.9, 0}, {0, 0, 0.7}}, {0.3, 1.4, 0.2}, {8, 9, 9}};
  for (const auto& [dtype, magnitude] : {std::pair<DType, Real>{float32, 1e-34L},
                                         {float32, 1e35L},
                                         {float64, 1e-300L},
                                         {float64, 1e300L}}) {
    Reals scaled = signs;
    for (Real& value : scaled) value = std::copysign(magnitude, value);
    const Array data = there(dtype, {12, 14, 200}, scaled);
    // Scaling by a power of two is exact, so the middle of float64's range gives the exact result.
    const int exponent = std::ilogb(magnitude);
    scaled = values_of(data);
    for (Real& value : scaled) value = std::ldexp(value, -exponent);
    const Array moderate = there(float64, data.shape(), scaled);
    for (const Method method : {linear, cubic, spline, lanczos}) {
      const Options options{.method = method, .boundary = Boundary::mirror};
      const auto expect_in_bound = [&](const auto& run) {
        Reals exact = values_of(run(moderate));
        for (Real& value : exact) value = std::ldexp(value, exponent);
        EXPECT_THAT(values_of(run(data)),
                    AreNear(exact, error_bound(dtype, dtype, method) * magnitude))
            << name_of(method) << " at " << magnitude;
      };
      expect_in_bound([&](const Array& in) { return resize(in, {17, 9, 3}, options); });
      expect_in_bound([&](const Array& in) { return affine(in, turn, options); });
    }
  }
}

}  // namespace
}  // namespace gridlerp::test
