// What fixed point has to get right, and the routes that only large jobs take.
#include "tests/adjoint/jobs.hpp"

namespace gridlerp::test {
namespace {

GRIDLERP_ON_EACH_BACKEND(Splats);

using enum DType;
using testing::ElementsAre;
using testing::HasSubstr;

Array splat_on(Device device, const Array& values, const Array& coordinates, const Shape& shape,
               const Options& options = {}, const Addressing& call = {}) {
  return copy_to(
      {}, splat(copy_to(device, values), copy_to(device, coordinates), shape, options, call));
}

/// A smooth field over an array of `sizes`, with noise that is `rough` samples wide.
Array flow(Random& random, const Shape& sizes, Index items, double scale, double rough) {
  Shape shape{sizes.rank(), items};
  for (const Index size : sizes) shape.push_back(size);
  Reals numbers;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    const Index run = dense_strides(sizes, 1)[axis];
    for (Index point = 0; point < items * sizes.elements(); ++point) {
      numbers.push_back(scale * static_cast<double>(point / run % sizes[axis]) +
                        2 * std::sin(static_cast<double>(point % sizes.end()[-1]) / 9 + axis) +
                        rough * uniform(random, -1, 1));
    }
  }
  return make(float32, shape, numbers);
}

TEST_P(Splats, HaveTheGeneralBitsOnEveryRoute) {
  for (int seed = 0; seed < (is_brief() ? 24 : 90); ++seed) {
    Random random(seed);
    const int rank = 1 + seed % 3;
    const Shape sizes = rank == 1 ? Shape{9000} : (rank == 2 ? Shape{70, 135} : Shape{19, 18, 21});
    const Index channels = seed / 3 % 2 == 0 ? pick(random, 1, 3) : pick(random, {9, 12});
    const Index items = pick(random, 1, 2);
    Options options{.method = seed / 6 % 4 == 3 ? Method::cubic : Method::linear};
    options.boundary = seed / 6 % 4 == 2
                           ? pick(random, {Boundary::periodic, Boundary::mirror})
                           : pick(random, {Boundary::fill, Boundary::pad, Boundary::clamp});
    if (seed % 11 < 2) options.boundary = Boundary::extrapolate;
    if (seed % 7 == 1 && rank == 2)
      options.method = {Method::cubic, pick(random, {Method::nearest, Method::linear})};
    // A scale near 0 crowds the points into a few cells, where sums of ones carry.
    const Array coordinates = flow(random, sizes, items, pick(random, {1.0, 1.0, 1.0, 0.001}),
                                   pick(random, {0, 0, 1, 9000 / rank / rank / 20}));
    const bool are_last = pick(random, 0, 1) == 0;
    Shape shape{items};
    Addressing call{.batch_axes = {0}};
    if (!are_last) shape.push_back(channels);
    for (const Index size : sizes) {
      call.axes.push_back(shape.rank());
      shape.push_back(size);
    }
    if (are_last) shape.push_back(channels);
    const DType half = seed % 2 == 0 ? float16 : bfloat16;
    const DType dtype = seed % 5 == 4 ? half : (seed % 5 == 3 ? float64 : float32);
    const double least = pick(random, {-1.0, 0.99});
    const Array values = seed % 7 == 6 ? noise(random, dtype, shape, true)
                                       : random_array(random, dtype, shape, least);
    const Array data =
        seed % 7 == 5 ? noise(random, dtype, shape, true) : random_array(random, dtype, shape);
    const auto results_on = [&](Device on) {
      const Array there = copy_to(on, coordinates);
      const Sampling sampling(there, options, call);
      Array gradient(float32, coordinates.shape(), on);
      sampling.coordinate_gradient(copy_to(on, data), copy_to(on, values), gradient);
      return std::pair(copy_to({}, Adjoint(sampling, shape, dtype)(copy_to(on, values))),
                       copy_to({}, gradient));
    };
    const auto [sums, gradient] = results_on(device());
    if (!kernels_run) continue;
    const RouteLog log({"cpu/adjoint/batches"});
    const auto [general_sums, general_gradient] = results_on(Device::cpu());
    SCOPED_TRACE(concat("seed ", seed, ": ", to_string(shape), ", ", describe(options)));
    EXPECT_TRUE(same_bits(sums, general_sums));
    EXPECT_TRUE(same_bits(gradient, general_gradient));
  }
}

// A GPU reads these from a copy of the data with its channels last.
TEST_P(Splats, ALongListOfPointsInManyPlanesHasTheBitsOfItsPlanes) {
  Random random(1);
  const Array data = random_array(random, float32, {32, 30, 40});
  const Array values = random_array(random, float32, {32, 1 << 17});
  const Array coordinates = flow(random, {1 << 8, 1 << 9}, 1, 0.09, 9);
  const ConstView points(coordinates.data(), float32, {2, 1 << 17});
  const Addressing call{.axes = {1, 2}};
  const auto results_on = [&](Device on) {
    const Array there = copy_to(on, points);
    const Sampling sampling(there, {}, call);
    Array gradient(float32, points.shape, on);
    sampling.coordinate_gradient(copy_to(on, data), copy_to(on, values), gradient);
    return std::pair(copy_to({}, sampling(copy_to(on, data))), copy_to({}, gradient));
  };
  const auto [read, gradient] = results_on(device());
  if (!kernels_run) return;
  const RouteLog log({"cpu/adjoint/batches", "cpu/points/vectors"});
  const auto [plain_read, plain_gradient] = results_on(Device::cpu());
  EXPECT_TRUE(same_bits(read, plain_read));
  EXPECT_TRUE(same_bits(gradient, plain_gradient));
}

TEST_P(Splats, KeepTheBoundWhenAllPointsFallInOneCell) {
  constexpr Index count = 1 << 17;
  for (const DType dtype : {float32, float64}) {
    // Half are so small that fewer bits would lose every one.
    const Real small = dtype == float32 ? 0x1.4p-47 : 0x1.4p-76;
    Reals values(count, -1.5);
    Reals positions(count, 0.25);
    std::fill_n(values.begin(), count / 2, small);
    std::fill_n(positions.begin(), count / 2, 2);
    EXPECT_THAT(values_of(splat_on(device(), make(dtype, values),
                                   make(float32, {1, count}, positions), {4})),
                ElementsAre(-1.125 * count / 2, -0.375 * count / 2, small * count / 2, 0));
  }
}

TEST_P(Splats, ScaleEachPlaneByItself) {
  const Array at = make(float32, {1, 2}, {0.5, 1});
  const Array values = make(float32, {2, 3}, {0x1p126, 0x1p-140, 0, 0x1p126, 0x1p-140, 0});
  EXPECT_THAT(values_of(splat_on(device(), values, at, {2, 3})),
              ElementsAre(0x1p125, 0x1p-141, 0, 0x1.8p126, 0x1.8p-140, 0));
}

TEST_P(Splats, TakeWhatIsNotFiniteToJustTheCellsThatItTouches) {
  constexpr Real infinity = INFINITY;
  const Array at = make(float32, {1, 8}, {0.5, 2, 3, 3, 4, 5.5, NAN, 20});
  for (const DType dtype : {float16, float32, float64}) {
    const Array values = make(dtype, {infinity, -infinity, infinity, -infinity, NAN, 3, 7, NAN});
    EXPECT_THAT(values_of(splat_on(device(), values, at, {8}, {.dtype = dtype})),
                ElementsAre(infinity, infinity, -infinity, IsNaN(), IsNaN(), 1.5, 1.5, 0));
  }
}

TEST_P(Splats, ExtrapolateFarWithoutLosingTheRest) {
  const Array at = make(float64, {1, 2}, {-1e9, 3.25});
  for (const DType dtype : {float32, float64}) {
    const Reals sums = values_of(
        splat_on(device(), make(dtype, {1, 1}), at, {6}, {.boundary = Boundary::extrapolate}));
    EXPECT_THAT(sums, testing::ElementsAre(testing::Ge(1e9), -1e9, 0, 0.75, 0.25, 0));
  }
}

TEST_P(Splats, SumTheGradientOfManyChannelsInBlocks) {
  constexpr Index channels = 700;
  Reals samples(2 * channels, 1);
  std::fill_n(samples.begin(), channels, -2);
  const Array at = copy_to(device(), make(float32, {1, 4}, {0.25, 5, NAN, NAN}));
  Reals values(4 * channels, 0.5);
  std::fill_n(values.begin(), channels, 2);
  std::fill_n(values.rbegin(), channels, 0);
  Array gradient(float32, {1, 4}, device());
  Sampling(at).coordinate_gradient(copy_to(device(), make(float32, {2, channels}, samples)),
                                   copy_to(device(), make(float32, {4, channels}, values)),
                                   gradient);
  EXPECT_THAT(values_of(copy_to({}, gradient)), ElementsAre(6 * channels, 0, IsNaN(), 0));
}

TEST_P(Splats, GiveAMatrixAndAnOffsetTheirGradientsInTheirOwnShapes) {
  // Data that is 10 y + x, read well inside.
  Reals plane;
  for (Index at = 0; at < 100; ++at) plane.push_back(at);
  const Array data = copy_to(device(), make(float32, {10, 10}, plane));
  const Array ones = copy_to(device(), make(float32, {2, 3}, Reals(6, 1)));
  const auto gradients = [&](const Array& matrix, const Array& offset) {
    Array of_matrix(float32, matrix.shape(), device());
    Array of_offset(float64, offset.shape(), device());
    Warping({.shape = {2, 3}, .matrices = matrix.view(), .offsets = offset.view()})
        .map_gradient(data, ones, of_matrix.view(), of_offset.view());
    return std::pair(values_of(copy_to({}, of_matrix)), values_of(copy_to({}, of_offset)));
  };
  using Both = std::pair<Reals, Reals>;
  EXPECT_EQ(gradients(make(float64, {2, 2}, {1, 0.5, 0, 1}), make(float64, {2, 2})),
            Both({30, 60, 3, 6}, {60, 6}));
  EXPECT_EQ(gradients(make(float64, {1.5, 1}), make(float64, {}, {2})), Both({30, 6}, {66}));
  EXPECT_EQ(gradients(make(float64, {3, 3}, {1, 0, 2, 0, 1, 2, 0, 0, 1}), make(float64, {0, 0})),
            Both({30, 60, 60, 3, 6, 6, 0, 0, 0}, {60, 6}));
}

TEST(AdjointErrors, NameTheirCause) {
  const Array at = make(float32, {1, 2}, {0.5, 1});
  const Array values = make(float32, {1, 2});
  Array out(float32, {3});
  const auto of = [&](const Options& options, const Addressing& call = {}) {
    return error_of([&] { splat(values, at, out, options, call); });
  };
  EXPECT_THAT(of({.nodata = 0}), HasSubstr("nodata"));
  EXPECT_THAT(of({.method = Method::texture}), HasSubstr("'texture' is not linear"));
  EXPECT_THAT(of({.method = Method::cubic}, {.derivative = {3}}), HasSubstr("up to the second"));
  EXPECT_THAT(of({}, {.derivative = {1, 1}}), HasSubstr("one for each of 1"));
  EXPECT_THAT(error_of([&] { splat(out, at, Shape{3}); }), HasSubstr("values has shape 3"));
  EXPECT_THAT(error_of<TypeError>([&] { splat(values, at, Shape{3}, {.dtype = int32}); }),
              HasSubstr("floating-point"));
  EXPECT_THAT(error_of([&] { Resampler(at, 3, {}, {.raw = {.shift = 2}}).adjoint(values, out); }),
              HasSubstr("raw"));
  EXPECT_THAT(error_of([&] { Grid(out).adjoint(values, out); }), HasSubstr("no adjoint"));
}

}  // namespace
}  // namespace gridlerp::test
