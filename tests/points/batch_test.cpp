// Items with positions of their own, displacements, homographies and a fill for each channel.
#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

GRIDLERP_ON_EACH_BACKEND(OwnCoordinates);

using enum DType;

/// Data of shape (items, addressed axes..., channels).
struct Batch {
  int rank;
  Shape sizes;
  Addressing call{.batch_axes = {0}};
  Options options;
  Array data;

  Batch(Random& random, int count) : rank(count) {
    Shape shape{pick(random, 2, 4)};
    for (int axis = 0; axis < rank; ++axis) {
      sizes.push_back(pick(random, 4, rank == 3 ? 9 : 40));
      shape.push_back(sizes[axis]);
      call.axes.push_back(1 + axis);
    }
    shape.push_back(pick(random, {1, 1, 2, 3, 4}));
    const DType in = pick(random, {float32, float32, uint8, int16, float64});
    options = random_options(random, in, rank);
    options.dtype = pick(random, {in, float32});
    options.radius = static_cast<int>(pick(random, 2, 3));
    data = noise(random, in, shape);
    if (pick(random, 0, 4) == 0) add_voids(random, data, options);
  }

  Index items() const { return data.shape()[0]; }

  /// A homography for each item, which with no `tilt` is affine.
  Array matrices(Random& random, double tilt) const {
    Reals numbers;
    for (Index at = 0; at < items() * (rank + 1) * (rank + 1); ++at) {
      const Index row = at / (rank + 1) % (rank + 1);
      const Index column = at % (rank + 1);
      const double size = row == rank ? (column == rank ? 0 : tilt) : (column == rank ? 5 : 0.3);
      numbers.push_back((row == column ? 1 : 0) + size * uniform(random, -1, 1));
    }
    return make(pick(random, {float32, float64}), {items(), rank + 1, rank + 1}, numbers);
  }

  /// `run(data, item)` makes one item, on the CPU, from a batch of one.
  template <class Run>
  void expect_items(const Array& got, Run run) const {
    const Array whole = copy_to(Device::cpu(), got);
    for (Index item = 0; item < items(); ++item) {
      EXPECT_TRUE(same_bits(whole.view().slice(0, item, item + 1),
                            run(data.view().slice(0, item, item + 1), item)))
          << "item " << item << " of " << to_string(data.shape()) << ", " << describe(options);
    }
  }
};

TEST_P(OwnCoordinates, ABatchOfPointsIsALoopOverItsItems) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const Batch batch(random, 1 + seed % 3);
    const Shape shape{batch.rank, batch.items(), pick(random, 1, 20), pick(random, 1, 20)};
    Reals places(shape.elements());
    for (Real& place : places) place = uniform(random, -2, 10);
    const Array points = make(pick(random, {float32, float32, float64}), shape, places);
    batch.expect_items(
        sample(copy_to(device(), batch.data), copy_to(device(), points), batch.options, batch.call),
        [&](const ConstView& one, Index item) {
          return sample(one, points.view().slice(1, item, item + 1), batch.options, batch.call);
        });
  }
}

TEST_P(OwnCoordinates, ABatchOfMatricesIsALoopOverItsItems) {
  for (int seed = 0; seed < seeds(90) && !HasFailure(); ++seed) {
    Random random(seed);
    const Batch batch(random, 1 + seed % 3);
    const bool is_affine = seed % 2 == 0;
    const bool widens = seed % 10 == 0 && batch.options.method != Method::spline;
    const Array matrices = batch.matrices(random, is_affine ? 0 : 0.05);
    const auto warp = [&](const ConstView& data, const ConstView& numbers) {
      return is_affine ? affine(data, {.matrices = numbers, .antialias = widens}, batch.options,
                                batch.call)
                       : perspective(data, {.matrices = numbers}, batch.options, batch.call);
    };
    batch.expect_items(warp(copy_to(device(), batch.data),
                            copy_to(seed % 5 < 2 ? Device::cpu() : device(), matrices)),
                       [&](const ConstView& one, Index item) {
                         return warp(one, matrices.view().slice(0, item, item + 1));
                       });
  }
}

TEST_P(OwnCoordinates, LargeItemsAndHomographiesGiveThePortableBits) {
  for (int seed = 0; seed < 54 && !HasFailure(); seed += is_brief() ? 5 : 1) {
    Random random(seed);
    const int rank = seed % 3 == 2 ? 3 : 2;
    const Shape shape =
        rank == 3 ? Shape{2, 17, 20, 21} : Shape{2, pick(random, 65, 99), pick(random, 65, 99)};
    const DType in = seed / 3 % 2 == 0 ? float32 : uint8;
    Batch batch(random, rank);
    batch.data = noise(random, in, shape);
    batch.options = {
        .method = std::array{Method::nearest, Method::linear, Method::cubic}[seed / 6 % 3],
        .boundary =
            pick(random, {Boundary::fill, Boundary::clamp, Boundary::mirror, Boundary::pad}),
        .dtype = in};
    const Array matrices = batch.matrices(random, seed % 3 == 0 ? pick(random, {0.002, 0.02}) : 0);
    const Warping warp =
        seed % 3 == 0 ? Warping::perspective({.matrices = matrices}, batch.options, batch.call)
                      : Warping({.matrices = matrices}, batch.options, batch.call);
    const Array got = warp(copy_to(device(), batch.data));
    EXPECT_TRUE(same_bits(got, portable_result(batch.data, in, got.shape(), warp)))
        << "seed " << seed;
  }
}

TEST_P(OwnCoordinates, ADisplacementIsAddedToItsIndex) {
  for (int seed = 0; seed < seeds(30) && !HasFailure(); ++seed) {
    Random random(seed);
    const Batch batch(random, 2);
    const Shape shape{2, 1, batch.sizes[0], batch.sizes[1]};
    Reals moves;
    Reals sums;
    for (Index at = 0; at < shape.elements(); ++at) {
      const Index index = at < shape.elements() / 2 ? at / shape[3] : at % shape[3];
      moves.push_back(static_cast<float>(uniform(random, -3, 3)));
      sums.push_back(static_cast<double>(moves.back()) + static_cast<double>(index));
    }
    Addressing relative = batch.call;
    relative.relative = true;
    EXPECT_TRUE(
        same_bits(sample(copy_to(device(), batch.data),
                         copy_to(device(), make(float32, shape, moves)), batch.options, relative),
                  sample(batch.data, make(float64, shape, sums), batch.options, batch.call)));
  }
}

TEST_P(OwnCoordinates, EachChannelHasItsOwnFill) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    Batch batch(random, 2);
    batch.options.boundary = seed % 2 == 0 ? Boundary::fill : Boundary::pad;
    batch.options.fill.reset();
    const Array matrices = batch.matrices(random, seed % 3 == 0 ? 0.05 : 0);
    const ProjectiveMap map{.matrices =
                                matrices.view().slice(0, 0, seed % 4 == 0 ? batch.items() : 1)};
    Addressing call = batch.call;
    for (Index channel = 0; channel < batch.data.shape()[3]; ++channel)
      call.fills.emplace_back(10 * channel);
    const Array got = copy_to(Device::cpu(),
                              perspective(copy_to(device(), batch.data), map, batch.options, call));
    for (Index channel = 0; channel < std::ssize(call.fills); ++channel) {
      batch.options.fill = call.fills[channel];
      EXPECT_TRUE(same_bits(got.view().slice(3, channel, channel + 1),
                            perspective(batch.data.view().slice(3, channel, channel + 1), map,
                                        batch.options, batch.call)))
          << "seed " << seed;
    }
  }
}

TEST_P(OwnCoordinates, RowsBroadcast) {
  const Array data = copy_to(device(), make(float32, {2, 3}, {0, 1, 2, 10, 11, 12}));
  const CoordinateRows rows({copy_to(device(), make(float64, {2, 1}, {0, 0.5})),
                             copy_to(device(), make(int16, {3}, {2, 0, 3}))});
  EXPECT_TRUE(
      same_bits(sample(data, rows, {.fill = -1}), make(float32, {2, 3}, {2, 0, -1, 7, 5, -1})));
}

TEST_P(OwnCoordinates, APointWhoseDivisorIsNotPositiveIsTheFillValue) {
  const Array data = copy_to(device(), make(float32, {0, 10, 20, 30}));
  EXPECT_TRUE(
      same_bits(perspective(data, {{{0, 1}, {-0.5, 1}}}, {.boundary = Boundary::clamp, .fill = 7}),
                make(float32, {10, 20, 7, 7})));
}

TEST(MatricesOnTheGpu, CudaGivesNanWhereTheHostWouldRefuse) {
  GRIDLERP_NEED(need_gpu());
  const Array data = copy_to(Device::cuda(), make(float32, {3, 2}, {1, 2, 3, 4, 5, 6}));
  const Array matrices = make(float64, {3, 2, 2}, {1, 0, 0, 1, NAN, 0, 0, 1, 1, 0, 0.5, 1});
  const Array got = affine(data, {.matrices = copy_to(Device::cuda(), matrices)}, {},
                           {.axes = {1}, .batch_axes = {0}});
  EXPECT_TRUE(same_bits(got, make(float32, {3, 2}, {1, 2, NAN, NAN, NAN, NAN})));
}

}  // namespace
}  // namespace gridlerp::test
