// Resizes of the shapes that have GPU kernels of their own.
#include "tests/axis/resizes.hpp"

namespace gridlerp::test {
namespace {

using enum DType;
using enum Method;

using ResizeShapes = ResizesOnEachBackend;
INSTANTIATE_TEST_SUITE_P(, ResizeShapes, testing::ValuesIn(backends(false)),
                         [](const auto& backend) { return backend.param; });

TEST_P(ResizeShapes, StrongShrinksOfLongAxes) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index outputs = pick(random, 1, 9);
    const Index channels = pick<Index>(random, {1, 1, 3, 20, 100});
    const Index length = outputs * pick(random, 64, channels > 3 ? 700 : 7000) + seed % 2;
    const Array data =
        noise(random, random_dtype(random), {pick(random, 1, 2), length, channels}, seed % 7 == 0);
    Options options = random_options(random, data.dtype());
    options.method = pick(random, {area, area, linear, cubic});
    expect_portable_bits(random, data, {outputs}, options, {.axes = {1}});
  }
}

TEST_P(ResizeShapes, ManySmallPlanes) {
  for (int seed = 0; seed < seeds(100) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index side = seed % 10 == 0 ? 4 : 14;
    const Array data =
        noise(random, random_dtype(random),
              {seed % 10 == 0 ? pick(random, 4500, 7000) : pick(random, 1, 70),
               pick(random, 1, side), pick(random, 1, side), pick(random, {1, 1, 3})},
              seed % 3 == 0);
    expect_portable_bits(random, data, {pick(random, 1, 2 * side), pick(random, 1, 2 * side)},
                         random_options(random, data.dtype(), 2),
                         {.axes = {1, 2}, .antialias = seed % 4 != 0});
  }
}

TEST_P(ResizeShapes, SmallTypesWithRowsOfWholeWords) {
  for (int seed = 0; seed < seeds(100) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType dtype = std::array{uint8, uint16, int16, float16, bfloat16}.at(seed % 5);
    const Array data = noise(
        random, dtype,
        {pick(random, 1, 3), pick(random, 20, 70), pick(random, 90, 200), pick(random, {1, 3})},
        seed % 3 == 0);
    Options options = random_options(random, dtype, 2);
    options.method = std::array{linear, cubic, lanczos}.at(seed / 5 % 3);
    options.radius = 3;
    options.dtype = dtype;
    expect_portable_bits(random, data, {pick(random, 40, 130), 4 * pick(random, 20, 90)}, options,
                         {.axes = {1, 2}, .antialias = false});
  }
}

TEST_P(ResizeShapes, EnlargedPlanesOfHalvesWithEachWidthOfWindow) {
  Random random(1);
  for (const DType dtype : {float16, bfloat16}) {
    const Array data = noise(random, dtype, {2, 50, 120}, true);
    for (const int taps : {2, 4, 6, 8, 12}) {
      Options options{.method = taps == 2 ? linear : lanczos, .radius = std::max(taps / 2, 2)};
      for (const DType out : {dtype, float32}) {
        options.dtype = out;
        expect_portable_bits(random, data, {90, 256}, options, {.axes = {1, 2}});
      }
    }
  }
}

TEST_P(ResizeShapes, HalvedFramesOfBytes) {
  for (int seed = 0; seed < seeds(24) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape half{pick(random, 1, 21), 8 * pick(random, 20, 50)};
    const Array data =
        noise(random, uint8, {pick(random, 1, 3), 2 * half[0], 2 * half[1], seed % 4 + 1});
    expect_portable_bits(random, data, half,
                         {.method = seed % 3 == 0 ? linear : area, .dtype = uint8},
                         {.axes = {1, 2}, .antialias = false});
  }
}

TEST_P(ResizeShapes, WideWindowsAcrossLines) {
  for (int seed = 0; seed < seeds(80) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index length = pick(random, 3, 150);
    const Array data = noise(
        random, pick(random, {uint8, int8, uint16, int16, float16, bfloat16, float32, float32}),
        {pick(random, 1, 9), length, pick(random, 16, 200)}, seed % 3 == 0);
    Options options = random_options(random, data.dtype());
    options.method = pick(random, {linear, cubic, lanczos, spline, spline});
    expect_portable_bits(random, data, {1 + length * pick(random, {2, 5, 8, 13}) / 10}, options,
                         {.axes = {1}});
  }
}

TEST_P(ResizeShapes, EnlargementsAcrossLinesWithUpToSixteenTaps) {
  Random random(1);
  for (const DType dtype : {uint8, uint16, int16, float16, bfloat16, float32}) {
    const Array data = noise(random, dtype, {pick(random, 20, 60), pick(random, 100, 300)}, true);
    expect_portable_bits(random, data, {pick(random, 61, 130)},
                         {.method = lanczos, .radius = static_cast<int>(pick(random, 5, 8))}, {});
  }
}

TEST_P(ResizeShapes, ManyLinesOfChannels) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType dtype = seed % 2 == 0 ? pick(random, {uint8, uint16, int16}) : random_dtype(random);
    const Array data = noise(
        random, dtype, {pick(random, 16, 70), pick(random, 30, 200), pick(random, {2, 3, 5, 40})},
        seed % 3 == 0);
    Options options = random_options(random, dtype);
    if (seed % 2 == 0) options.dtype = dtype;
    expect_portable_bits(random, data, {4 * pick(random, 12, 70)}, options, {.axes = {1}});
  }
}

TEST_P(ResizeShapes, ShrinksOfWideAlignedPlanes) {
  for (int seed = 0; seed < seeds(20) && !HasFailure(); ++seed) {
    Random random(seed);
    const Array data =
        noise(random, float32, {pick(random, 60, 120), 4 * pick(random, 45, 150)}, seed % 3 == 0);
    expect_portable_bits(random, data, {pick(random, 10, 28), pick(random, 40, 170)},
                         {.method = std::array{area, linear, cubic, lanczos}.at(seed % 4)}, {});
  }
}

TEST_P(ResizeShapes, StrongShrinksOfSmallVolumes) {
  for (int seed = 0; seed < seeds(24) && !HasFailure(); ++seed) {
    Random random(seed);
    const Array data =
        noise(random, seed % 4 == 0 ? float64 : float32,
              {3, pick(random, 9, 30), pick(random, 20, 30), pick(random, 20, 30)}, seed % 3 == 0);
    expect_portable_bits(random, data, {pick(random, 2, 7), pick(random, 2, 7), pick(random, 2, 7)},
                         {.method = lanczos}, {.axes = {1, 2, 3}});
  }
}

TEST_P(ResizeShapes, WideWindowsAlongAlignedLinesOfCounts) {
  for (int seed = 0; seed < seeds(30) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index length = 8 * pick(random, 5, 150);
    const Array data = noise(random, uint16, {pick(random, 1, 90), length});
    Options options = random_options(random, uint16);
    options.method = seed % 3 == 0 ? spline : lanczos;
    options.radius = seed % 3 == 1 ? 4 : 8;
    expect_portable_bits(random, data, {length + pick(random, 1, 300)}, options, {.axes = {1}});
  }
}

}  // namespace
}  // namespace gridlerp::test
