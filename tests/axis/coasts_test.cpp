// Resizes of data with whole regions missing.
#include "tests/axis/resizes.hpp"

namespace gridlerp::test {
namespace {

using enum DType;
using enum Method;

using Coasts = ResizesOnEachBackend;
INSTANTIATE_TEST_SUITE_P(, Coasts, testing::ValuesIn(backends()),
                         [](const auto& backend) { return backend.param; });

constexpr Real mark = 77;

/// Values from 1 to 120, with blobs of the mark.
Array islands(Random& random, DType dtype, const Shape& shape) {
  const Index parts = is_complex(dtype) ? 2 : 1;
  const double sea = uniform(random, -1, 0.5);
  const double size = pick(random, {1.0, 4.0, 15.0});
  // Above the mark, no mean can be one.
  const Index least = pick(random, {1, 80});
  Reals values;
  for (Index flat = 0; flat < shape.elements(); ++flat) {
    double height = 0;
    for (Index axis = shape.rank() - 1, rest = flat; axis >= 0; rest /= shape[axis--])
      height +=
          std::sin(static_cast<double>(rest % shape[axis]) / size + static_cast<double>(axis));
    values.push_back(height < sea + 1 ? mark : std::round(uniform(random, least, 120) * 8) / 8);
    if (parts == 2) values.push_back(height < sea + 1 ? 0 : pick(random, -1, 1));
    if (is_integer(dtype)) values.back() = std::round(values.back());
  }
  return make(dtype, shape, values);
}

TEST_P(Coasts, EveryLayoutGivesThePortableBits) {
  for (int seed = 0; seed < seeds(160) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = seed % 4 + 1;
    const Index side = std::array{1500, 70, 14, 5}.at(rank - 1);
    Shape sizes{pick(random, {1, 2, rank == 1 ? 150 : 3})};
    Shape shape;
    Resizing how{.antialias = seed % 3 == 0};
    for (int axis = 1; axis <= rank; ++axis) {
      sizes.push_back(pick(random, 1, sizes[0] > 3 ? 100 : side));
      shape.push_back(1 + sizes[axis] * pick(random, {3, 8, 10, 15, 20}) / 10);
      how.axes.push_back(axis);
    }
    sizes.push_back(pick(random, {1, 1, 3, sizes.elements() < 500 ? 40 : 2}));
    const Array data = islands(random, seed % 5 < 2 ? float32 : random_dtype(random), sizes);
    Options options = random_options(random, data.dtype(), rank);
    if (rank > 2) options.method = pick(random, {nearest, linear, cubic});
    options.nodata = mark;
    SCOPED_TRACE(concat("seed ", seed));
    expect_portable_bits(random, data, shape, options, how);
  }
}

TEST_P(Coasts, PlanesAndLinesOfManyTilesGiveThePortableBits) {
  for (int seed = 0; seed < seeds(150) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape sizes{pick(random, 1, 2), pick(random, 4, 90), pick(random, 30, 170),
                      pick(random, {1, 1, 3})};
    const DType dtype = pick(random, {float32, float32, float16, bfloat16, uint8, int16});
    Array data = islands(random, dtype, sizes);
    if (seed % 4 == 0 && !is_integer(dtype)) {
      Reals values = values_of(data);
      for (int count = 0; count < 60; ++count) {
        values[pick(random, 0, std::min<Index>(sizes.elements(), 900) - 1)] =
            pick(random, {HUGE_VAL, -HUGE_VAL, -0.0, not_a_number()});
      }
      data = make(dtype, sizes, values);
    }
    Resizing how{.axes = {1, 2}, .antialias = seed % 5 != 0};
    if (seed % 3 == 0) how.axes = {seed % 2 + 1};
    Shape shape;
    for (const int axis : how.axes)
      shape.push_back(1 + sizes[axis] * pick(random, {3, 5, 8, 15, 20}) / 10);
    Options options = random_options(random, dtype, shape.rank());
    options.method = pick(random, {nearest, linear, linear, cubic, lanczos, area});
    options.nodata = mark;
    options.min_valid = pick(random, {0.0, 0.0, 0.5, 1.0});
    SCOPED_TRACE(concat("seed ", seed));
    expect_portable_bits(random, data, shape, options, how);
  }
}

TEST_P(Coasts, StrongShrinksGiveThePortableBits) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = seed % 3 + 1;
    Shape sizes;
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) {
      sizes.push_back(pick(random, 20, std::array{9000, 200, 40}.at(rank - 1)));
      shape.push_back(1 + sizes[axis] / pick(random, 3, rank == 1 ? 300 : 12));
    }
    const Array data = islands(random, pick(random, {float32, float16, uint8, int32}), sizes);
    Options options = random_options(random, data.dtype(), rank);
    options.method = pick(random, {linear, cubic, area, spline});
    options.nodata = mark;
    options.min_valid = pick(random, {0.0, 0.0, 0.5, 1.0});
    SCOPED_TRACE(concat("seed ", seed));
    expect_portable_bits(random, data, shape, options, {});
  }
}

TEST_P(Coasts, AnOutputThatBypassesTheCacheHasTheBitsOfItsParts) {
  for (const DType dtype : {float32, uint8}) {
    Random random(3);
    const Index planes = 12 / size_of(dtype);
    const Array data = copy_to(device(), islands(random, dtype, {planes, 40, 130}));
    const auto enlarge = [&](const ConstView& from) {
      return resize(from, {301, 4703}, {.nodata = mark, .dtype = dtype}, {.axes = {1, 2}});
    };
    const Array whole = enlarge(data);
    EXPECT_TRUE(same_bits(whole.view().slice(0, 1, 3), enlarge(data.view().slice(0, 1, 3))));
  }
}

TEST_P(Coasts, NearestWritesEverySpellingAsTheMark) {
  for (const Index outputs : {40, 400}) {
    Reals values(200, 5);
    values[102] = NAN;
    values[107] = mark;
    const Array data = copy_to(device(), make(float32, {200}, values));
    values[102] = mark;
    EXPECT_TRUE(same_bits(resize(data, {outputs}, {.method = nearest, .nodata = mark}),
                          resize(make(float32, {200}, values), {outputs}, {.method = nearest})));
  }
}

TEST_P(Coasts, AnEnlargementAgreesWithThePointEngine) {
  for (int seed = 0; seed < seeds(45) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = seed % 3 + 1;
    Shape sizes;
    AffineMap quarter;
    for (int axis = 0; axis < rank; ++axis) {
      sizes.push_back(pick(random, 2, std::array{700, 45, 8}.at(rank - 1)));
      quarter.shape.push_back(4 * sizes[axis] - 3);
      quarter.matrix.emplace_back(rank).at(axis) = 0.25;
    }
    const Array data = copy_to(device(), islands(random, float32, sizes));
    const Options options{
        .method = pick(random, {nearest, linear, cubic, lanczos}),
        .boundary = pick(random, {Boundary::clamp, Boundary::periodic, Boundary::pad}),
        .nodata = mark};
    EXPECT_THAT(values_of(resize(data, quarter.shape, options, {.align = Align::corners})),
                AreNear(values_of(affine(data, quarter, options)), 1e-3))
        << "seed " << seed;
  }
}

TEST_P(Coasts, ACellIsTheMeanOfItsValidSamplesIfTheyAreEnough) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape cells{pick(random, 1, 30), pick(random, 1, 70)};
    const Index high = pick(random, 2, 6);
    const Index wide = pick(random, 2, 9);
    const Array data = islands(random, float32, {cells[0] * high, cells[1] * wide});
    Reals means(cells.elements());
    Reals counts(cells.elements());
    Index at = 0;
    for (const Real value : values_of(data)) {
      const Index cell = at / (cells[1] * wide * high) * cells[1] + at / wide % cells[1];
      ++at;
      if (value == mark) continue;
      means[cell] += value;
      ++counts[cell];
    }
    // Just enough is enough.
    const Index needed = seed % 3 == 0 ? 0 : pick(random, 1, high * wide);
    for (std::size_t cell = 0; cell < means.size(); ++cell)
      means[cell] = counts[cell] < std::max<Index>(needed, 1) ? mark : means[cell] / counts[cell];
    const Options options{
        .method = area,
        .nodata = mark,
        .min_valid = static_cast<double>(needed) / static_cast<double>(high * wide)};
    EXPECT_THAT(values_of(resize(copy_to(device(), data), cells, options)), AreNear(means, 1e-4))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace gridlerp::test
