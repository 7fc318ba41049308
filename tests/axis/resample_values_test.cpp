// Worked values: the definitions' own examples, and the faults that users have met elsewhere.
#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "tests/support/backend.hpp"

namespace gridlerp::test {
namespace {

using enum DType;
using enum Method;
using testing::ElementsAre;

GRIDLERP_ON_EACH_BACKEND(ResampleValues);

Reals at(DType dtype, const Reals& line, const std::vector<double>& positions,
         const Options& options = {}) {
  const Index length = std::ssize(line) / (is_complex(dtype) ? 2 : 1);
  return values_of(
      resample(copy_to(OnEachBackend::device(), make(dtype, {length}, line)), positions, options));
}

TEST_P(ResampleValues, EachBoundaryExtendsAsDocumented) {
  const auto outside = [](Boundary boundary) {
    return at(float32, {10, 20, 30, 40}, {-1, -0.5, 3.5, 4, 5}, {.boundary = boundary});
  };
  EXPECT_THAT(outside(Boundary::clamp), ElementsAre(10, 10, 40, 40, 40));
  EXPECT_THAT(outside(Boundary::mirror), ElementsAre(20, 15, 35, 30, 20));
  EXPECT_THAT(outside(Boundary::symmetric), ElementsAre(10, 10, 40, 40, 30));
  EXPECT_THAT(outside(Boundary::periodic), ElementsAre(40, 25, 25, 10, 20));
  EXPECT_THAT(outside(Boundary::pad), ElementsAre(0, 5, 20, 0, 0));
  EXPECT_THAT(outside(Boundary::fill), testing::Each(IsNaN()));
  EXPECT_THAT(outside(Boundary::extrapolate), ElementsAre(0, 5, 45, 50, 60));
}

TEST_P(ResampleValues, PositionsAndIntegersKeepTheirFractions) {
  EXPECT_THAT(at(float32, {0, 1000}, {0.01, 0.3}), ElementsAre(10, 300));
  EXPECT_THAT(at(uint16, {11, 12}, {0.5}), ElementsAre(11.5));
  Reals alternating = ramp(4096);
  for (Real& value : alternating) value = std::fmod(value, 2);
  EXPECT_THAT(at(float16, alternating, {2500.5}), ElementsAre(0.5));
  EXPECT_THAT(at(uint16, ramp(40000), {30000.5}), ElementsAre(30000.5));
}

TEST_P(ResampleValues, CubicKeepsAStraightLineStraight) {
  EXPECT_THAT(at(float32, ramp(8), {3.25}, {.method = cubic}), ElementsAre(3.25));
  EXPECT_THAT(at(float32, ramp(20), {0.5, 18.5}, {.method = cubic, .boundary = Boundary::fill}),
              ElementsAre(0.5, 18.5));
}

TEST_P(ResampleValues, SplinePassesThroughItsSamplesAndExtendsThemFirst) {
  Reals level(8, 1e6);
  level[4] += 1;
  EXPECT_THAT(at(float64, level, {4}, {.method = spline}), ElementsAre(1000001));
  EXPECT_THAT(at(float64, {0, 6, 0}, {0.5}, {.method = spline}), AreNear({3.602885683}, 1e-9));
  EXPECT_THAT(at(float64, ramp(20), {0.5, 18.5}, {.method = spline, .boundary = Boundary::fill}),
              AreNear({0.5, 18.5}, 1e-12));
}

TEST_P(ResampleValues, SplineKeepsANaNLocal) {
  Reals ones(1000, 1);
  ones[500] = NAN;
  for (const DType dtype : {float32, float64}) {
    EXPECT_THAT(at(dtype, ones, {100.5, 467.5, 499, 532.5}, {.method = spline}),
                AreNear({1, 1, 1, 1}, 1e-5));
    EXPECT_THAT(at(dtype, ones, {499.5}, {.method = spline}), ElementsAre(IsNaN()));
  }
}

TEST_P(ResampleValues, MissingSamplesAreNotAveragedIn) {
  EXPECT_THAT(at(int16, {2, -9999}, {0.25, 0.75}, {.nodata = -9999}), ElementsAre(2, -9999));
  EXPECT_THAT(at(float32, {2, NAN}, {0.25, 0.5}, {.nodata = NAN}), ElementsAre(2, IsNaN()));
  for (const Method method : {cubic, spline, lanczos}) {
    EXPECT_THAT(at(float32, {-1, 10, 30, 0}, {1.25, 0.75, 0.25}, {.method = method, .nodata = -1}),
                ElementsAre(15, 10, -1));
  }
  // The fill is missing too, unless it was given.
  EXPECT_THAT(at(float32, {4, 8}, {-0.25, -0.75}, {.boundary = Boundary::pad, .nodata = -1}),
              ElementsAre(4, -1));
  EXPECT_THAT(
      at(float32, {4, 8}, {-0.25, -0.75}, {.boundary = Boundary::pad, .fill = 0, .nodata = -1}),
      ElementsAre(3, 1));
  EXPECT_THAT(at(uint8, {4, 241}, {0.5, 9, NAN}, {.boundary = Boundary::fill, .nodata = -9999}),
              ElementsAre(122.5, -9999, IsNaN()));
}

TEST_P(ResampleValues, NearestBreaksTiesUpwardsAndKeepsLabels) {
  EXPECT_THAT(
      at(float32, ramp(5), {0.5, 1.5, 2.5, 3.5, std::nextafter(0.5, 0)}, {.method = nearest}),
      ElementsAre(1, 2, 3, 4, 0));
  constexpr Real huge = std::numeric_limits<std::uint64_t>::max() - 2;
  EXPECT_THAT(at(uint64, {huge, 2}, {0.2, 0.7}, {.method = nearest}), ElementsAre(huge, 2));
  constexpr Real odd = (Index{1} << 60) + 1;
  EXPECT_THAT(at(int64, {odd, -5}, {0, 1}, {.method = nearest, .dtype = uint64}),
              ElementsAre(odd, 0));
  EXPECT_THAT(
      at(int64, {1, 2}, {-3, 1}, {.method = nearest, .boundary = Boundary::fill, .fill = odd}),
      ElementsAre(odd, 2));
}

TEST_P(ResampleValues, NearestCopiesBits) {
  const std::vector<std::uint32_t> bits = {0x7FA00123, 0x80000000};  // A signalling NaN, and -0.
  const Array data = copy_to(device(), ConstView(bits.data(), float32, {2}));
  const Array result = copy_to({}, resample(data, std::vector{0.1, 0.9}, {.method = nearest}));
  EXPECT_EQ(std::memcmp(result.data(), bits.data(), 8), 0);
}

TEST_P(ResampleValues, AZeroWeightHidesANaNOrAnInfinity) {
  for (const Method method : {nearest, linear, cubic, lanczos}) {
    for (const Real hole : {NAN, INFINITY}) {
      EXPECT_THAT(at(float32, {4, 7, hole, 2}, {0, 1, 3}, {.method = method}),
                  ElementsAre(4, 7, 2));
    }
  }
}

TEST_P(ResampleValues, ANaNPositionGivesNaNOrTheIntegerFill) {
  EXPECT_THAT(at(float32, {4, 7, 9}, {NAN, 1}), ElementsAre(IsNaN(), 7));
  EXPECT_THAT(at(uint8, {4, 7, 9}, {NAN, 1}, {.method = nearest, .fill = 255}),
              ElementsAre(255, 7));
}

TEST_P(ResampleValues, HugePositionsFollowTheBoundary) {
  const Reals line = {10, 20, 30};
  EXPECT_THAT(at(float32, line, {-1e300, INFINITY}, {.boundary = Boundary::clamp}),
              ElementsAre(10, 30));
  EXPECT_THAT(at(float32, line, {0x1p100, 3e15 + 0.5, INFINITY}, {.boundary = Boundary::periodic}),
              ElementsAre(20, 15, IsNaN()));
  EXPECT_THAT(at(float32, {0, 1}, {0x1p100, -1e300}, {.boundary = Boundary::extrapolate}),
              ElementsAre(0x1p100, -INFINITY));
}

TEST_P(ResampleValues, IntegerOutputRoundsHalfToEvenAndSaturates) {
  EXPECT_THAT(at(uint8, {0, 0, 250, 250, 250}, {2.5, 0.5}, {.method = cubic, .dtype = uint8}),
              ElementsAre(255, 0));
  EXPECT_THAT(at(int16, {-3, -2, -1, 0, 1, 2, 3}, {0.5, 1.5, 3.5, 4.5, 5.5}, {.dtype = int16}),
              ElementsAre(-2, -2, 0, 2, 2));
}

TEST_P(ResampleValues, EveryHalfIsReadAndRoundedExactly) {
  for (const DType dtype : {float16, bfloat16}) {
    std::vector<std::uint16_t> bits(dtype == float16 ? 0x7C00 : 0x7F80);
    std::iota(bits.begin(), bits.end(), 0);
    const Reals halves = values_of(ConstView(bits.data(), dtype, {std::ssize(bits)}));
    std::vector<double> positions;
    Reals rounded;
    const auto add = [&](std::initializer_list<double> steps) {
      for (std::size_t index = 0; index + 1 < halves.size(); ++index) {
        for (const double step : steps) {
          positions.push_back(static_cast<double>(index) + step);
          rounded.push_back(
              halves[index + (step > 0.5 || (step == 0.5 && index % 2 == 1) ? 1 : 0)]);
        }
      }
    };
    add({0.0, 0.25, 0.5, 0.75});
    EXPECT_EQ(at(dtype, halves, positions, {.dtype = dtype}), rounded);
    // Rounded to a float first, these would be ties.
    add({0.5 - 0x1p-30, 0.5 + 0x1p-30});
    EXPECT_EQ(at(float64, halves, positions, {.dtype = dtype}), rounded);
  }
}

TEST_P(ResampleValues, ComplexDataTakesAComplexFill) {
  EXPECT_THAT(at(complex64, {1, 2, 3, 6}, {0.5, 1.5, 9},
                 {.boundary = Boundary::pad, .fill = Scalar(5, -2)}),
              ElementsAre(2, 4, 4, 2, 5, -2));
}

TEST_P(ResampleValues, OutputsOutsideAreWritten) {
  Array out = copy_to(device(), make(float32, {99}));
  resample(copy_to(device(), make(float32, {4, 7})), std::vector{-3.0}, out,
           {.boundary = Boundary::fill, .fill = 0});
  EXPECT_THAT(values_of(out), ElementsAre(0));
}

TEST_P(ResampleValues, WorkInPlaceReadsTheOldSamples) {
  Array line = copy_to(device(), make(float32, {0, 10, 20, 30}));
  resample(line, std::vector{-0.5, 0.5, 1.5, 2.5}, line);
  EXPECT_THAT(values_of(line), ElementsAre(0, 5, 15, 25));
}

TEST_P(ResampleValues, ALineNeverReadsItsNeighbour) {
  const auto first_row = [](Real a, Real b) {
    const Array data = copy_to(device(), make(float32, {2, 2}, {0, 2, a, b}));
    return values_of(
        resample(data, std::vector{1.0, 1.5}, {.method = lanczos}).view().slice(0, 0, 1));
  };
  EXPECT_EQ(first_row(400, 600), first_row(NAN, INFINITY));
}

TEST_P(ResampleValues, FlatLinesComeBackFlat) {
  const Array flat = copy_to(device(), make(uint16, {0, 2, 4, 10, 20, 30}));
  const Array result = resample(flat, std::vector{0.5, 1.5}, {}, {.length = 3});
  EXPECT_EQ(result.shape(), Shape{4});
  EXPECT_THAT(values_of(result), ElementsAre(1, 3, 15, 25));
}

TEST_P(ResampleValues, EmptyMapsAndBatchesGiveEmptyResults) {
  EXPECT_EQ(resample(Array(uint8, {3, 4}, device()), std::vector<double>()).shape(), Shape({3, 0}));
  EXPECT_EQ(resample(Array(uint8, {0, 4}, device()), std::vector{1.0}).shape(), Shape({0, 1}));
}

TEST_P(ResampleValues, PositionsMayBeOnTheDataDevice) {
  const Array positions = copy_to(device(), make(float32, {0.25, 1}));
  EXPECT_THAT(values_of(resample(copy_to(device(), make(int8, {-4, 4})), positions)),
              ElementsAre(-2, 4));
}

}  // namespace
}  // namespace gridlerp::test
