// Coordinates on the GPU are used with no wait.
#include "tests/support/cuda_stream.hpp"

namespace gridlerp::test {
namespace {

using OwnLinesCuda = OnAStream;

TEST_F(OwnLinesCuda, NoCallWaitsAndEachCanBeCaptured) {
  Random random(1);
  const Array data = noise(random, DType::int16, {100, 300});
  Array coordinates(DType::float32, {100, 301});
  for (Index at = 0; at < coordinates.shape().elements(); ++at)
    coordinates.values<float>()[at] =
        static_cast<float>(0.99 * static_cast<double>(at % 301) + uniform(random, 0, 0.5));
  const Resampler plan(std::vector<double>(300), 300, {.method = Method::cubic},
                       {.subtract_mean = true});
  plan.prepare(gpu);
  using Run =
      std::function<void(const ConstView& in, const ConstView& own, const View& out, Stream)>;
  const auto first = [](const ConstView& own) { return own.slice(1, 0, 300); };
  const auto later = [](const ConstView& own) { return own.slice(1, 1, 301); };
  const Run runs[] = {
      [&](auto& in, auto& own, auto& out, Stream on) {
        resample(in, first(own), out, {}, {.stream = on});
      },
      [&](auto& in, auto& own, auto& out, Stream on) {
        resample(in, first(own).slice(0, 0, 1), out, {.boundary = Boundary::clamp}, {.stream = on});
      },
      [&](auto& in, auto& own, auto& out, Stream on) {
        plan(in, out, {.stream = on, .positions = first(own)});
      },
      [&](auto& in, auto& own, auto& out, Stream on) {
        interp(in, first(own), later(own), out, {}, {.stream = on});
      },
      [&](auto& in, auto& own, auto& out, Stream on) {
        rebin(in, own, own, out, {}, {.stream = on});
      },
  };
  const Array in = copy_to(gpu, data);
  const Array own = copy_to(gpu, coordinates);
  for (const Run& run : runs) {
    Array expected(DType::float32, data.shape());
    run(data, coordinates, expected, nullptr);
    Array out(DType::float32, data.shape(), gpu);
    run(in, own, out, stream);
    EXPECT_TRUE(returns_while_held([&] { run(in, own, out, stream); }));
    capture_and_replay([&] { run(in, own, out, stream); },
                       [&] { cudaMemset(out.data(), 0, out.bytes()); });
    EXPECT_TRUE(same_bits(out, expected));
  }
}

TEST_F(OwnLinesCuda, APlanCopiesManyMapsWithNoWaitAndServesAnyStream) {
  Random random(2);
  const Array data = noise(random, DType::float32, {100, 50});
  Array maps(DType::float32, {100, 70});
  for (float& position : maps.values<float>())
    position = static_cast<float>(uniform(random, 0, 49));
  const Array in = copy_to(gpu, data);
  const Array own = copy_to(gpu, maps);
  Array out(DType::float32, maps.shape(), gpu);
  std::optional<Resampler> plan;
  resample(in, own, out);
  cudaMemset(out.data(), 0, out.bytes());
  EXPECT_TRUE(returns_while_held([&] {
    plan.emplace(own, 50, Options(), Stages(), stream);
    (*plan)(in, out);
  }));
  EXPECT_TRUE(same_bits(out, resample(data, maps)));
  EXPECT_TRUE(same_bits(plan.value()(data), out));
  EXPECT_TRUE(same_bits(plan.value().positions(), maps));
}

}  // namespace
}  // namespace gridlerp::test
