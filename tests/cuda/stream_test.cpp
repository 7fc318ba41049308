// What a prepared call promises on a GPU: the caller's stream, no allocation, no waiting, graphs.
#include <gmock/gmock.h>

#include "tests/support/cuda_stream.hpp"

namespace gridlerp::test {
namespace {

using testing::HasSubstr;

class ResampleCuda : public OnAStream {
 protected:
  Random random{5};
  Array data = noise(random, DType::float32, {100, 700});
  std::vector<double> map = polynomial_positions({0, 600, 99}, 700);
};

TEST_F(ResampleCuda, APreparedCallIsOrderedOnTheStreamAndNeverWaits) {
  for (const Method method : {Method::nearest, Method::linear, Method::lanczos}) {
    const Resampler plan(map, 700, {.method = method});
    plan.prepare(gpu);
    const Array source = copy_to(gpu, data);
    Array late = copy_to(gpu, noise(random, DType::float32, data.shape()));
    Array out(DType::float32, data.shape(), gpu);
    EXPECT_TRUE(returns_while_held([&] {
      cudaMemcpyAsync(late.data(), source.data(), late.bytes(), cudaMemcpyDefault, stream);
      plan(late, out, {.stream = stream});
    }));
    EXPECT_TRUE(same_bits(out, plan(data)));
  }
}

TEST_F(ResampleCuda, ACallIsOneNodeOfAGraphEvenIfItIsThePlansFirst) {
  const Resampler plan(map, 700, {.method = Method::cubic});
  Array in(DType::float32, data.shape(), gpu);
  Array out(DType::float32, data.shape(), gpu);
  EXPECT_EQ(capture_and_replay([&] { plan(in, out, {.stream = stream}); }, [&] { copy(data, in); }),
            1);
  EXPECT_TRUE(same_bits(out, plan(data)));
}

TEST_F(ResampleCuda, WorkInPlaceCanBeCapturedAndNeverWaits) {
  const Resampler plan(map, 700);
  Array image(DType::float32, data.shape(), gpu);
  const auto in_place = [&] { plan(image, image, {.stream = stream}); };
  capture_and_replay(in_place, [&] { copy(data, image); });
  EXPECT_TRUE(same_bits(image, plan(data)));
  EXPECT_TRUE(returns_while_held(in_place));
  EXPECT_TRUE(same_bits(image, plan(plan(data))));
}

TEST_F(ResampleCuda, RefusalsAndFreedPlansLeaveACaptureWhole) {
  const Resampler plan(map, 700);
  std::optional<Resampler> other(std::in_place, map, 700);
  other->prepare(gpu);
  const Array in = copy_to(gpu, data);
  Array out(DType::float32, data.shape(), gpu);
  const auto queue = [&] {
    EXPECT_THAT(error_of<DeviceError>([&] { resample(in, map, out, {}, {.stream = stream}); }),
                HasSubstr("make a plan before the capture"));
    other.reset();
    plan(in, out, {.stream = stream});
  };
  EXPECT_EQ(capture_and_replay(queue, [] {}), 1);
  EXPECT_TRUE(same_bits(out, plan(data)));
}

TEST_F(ResampleCuda, PitchedMemoryIsReadAndWrittenWhereItLies) {
  void* memory = nullptr;
  std::size_t pitch = 0;
  ASSERT_EQ(cudaMallocPitch(&memory, &pitch, 700 * sizeof(float), 200), cudaSuccess);
  const View both =
      View::pitched(static_cast<float*>(memory), 200, 700, static_cast<Index>(pitch), gpu);
  copy(data, both.slice(0, 0, 100));
  resample(both.slice(0, 0, 100), map, both.slice(0, 100, 200));
  EXPECT_TRUE(same_bits(both.slice(0, 100, 200), resample(data, map)));
  cudaFree(memory);
}

TEST_F(ResampleCuda, MistakesAreErrorsThatLeaveTheGpuUsable) {
  ConstView mislabelled = data;
  mislabelled.device = gpu;
  EXPECT_THAT(error_of([&] { resample(mislabelled, map); }), HasSubstr("ordinary host memory"));
  const Array in = copy_to(gpu, data);
  const ConstView odd(static_cast<const char*>(in.data()) + 1, DType::float32, {700}, gpu);
  EXPECT_THAT(error_of([&] { resample(odd, map); }), HasSubstr("multiples of 4 bytes"));
  EXPECT_THAT(error_of<MemoryError>([] { Array(DType::uint8, {Index{1} << 42}, gpu); }),
              HasSubstr("4 TiB"));
  EXPECT_TRUE(same_bits(resample(in, map), resample(data, map)));
}

using ResizeCuda = OnAStream;

TEST_F(ResizeCuda, EvenAResizeToTheSameShapeIsOrderedOnTheStream) {
  const Array sevens = copy_to(gpu, make(DType::float32, {30, 40}, Reals(1200, 7)));
  Array data = copy_to(gpu, make(DType::float32, {30, 40}, Reals(1200, 0)));
  Array out(DType::float32, data.shape(), gpu);
  cached_resizer(data, data.shape()).prepare(gpu);
  EXPECT_TRUE(returns_while_held([&] {
    copy(sevens, data, stream);
    resize(data, data.shape(), out, {}, {}, stream);
  }));
  EXPECT_THAT(values_of(out), testing::Each(7));
}

TEST_F(ResizeCuda, APlaneIsOneKernelWithNoScratchMemory) {
  Random random(1);
  for (const Method method :
       {Method::nearest, Method::cubic, Method::spline, Method::lanczos, Method::area}) {
    for (const DType dtype : {DType::uint8, DType::float32, DType::float64}) {
      const Array data = noise(random, dtype, {200, 301, 3});
      const Array in = copy_to(gpu, data);
      for (const Shape& shape : {Shape{333, 777}, Shape{90, 101}, Shape{150, 400}}) {
        const Resizer plan(data.shape(), shape, {.method = method});
        Array out(plan.output_dtype(dtype), plan.output_shape(data.shape()), gpu);
        plan.prepare(gpu);
        const auto nodes = capture_and_replay([&] { plan(in, out, stream); }, [] {});
        // Sums in double have no kernel that goes along x first with more than four taps.
        const bool may_take_two_passes = dtype == DType::float64 && method != Method::nearest &&
                                         (method != Method::cubic || shape[0] < 200);
        // A spline's wide windows over channels are faster in two.
        EXPECT_TRUE(nodes == 1 || may_take_two_passes || method == Method::spline)
            << name_of(method) << " " << name_of(dtype) << " " << to_string(shape);
        EXPECT_TRUE(same_bits(out, plan(data)));
      }
    }
  }
}

}  // namespace
}  // namespace gridlerp::test
