// Jobs that reach each of the point loop's readers, held to the bits of the general path.
#include <numeric>

#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

GRIDLERP_ON_EACH_FAST_BACKEND(Readers);

using enum DType;

/// From `margin` lengths before each axis to as many after it. Some lie on samples or halfway.
Array points_around(Random& random, const Shape& shape, int rank, double margin, DType dtype) {
  constexpr Index count = 700;
  Reals places;
  for (Index at = 0; at < rank * count; ++at) {
    const auto length = static_cast<double>(shape[static_cast<int>(at / count)]);
    const double place = length * uniform(random, -margin, 1 + margin);
    places.push_back(pick(random, {place, place, place, std::round(2 * place) / 2}));
  }
  return make(dtype, {rank, count}, places);
}

/// Blots out a corner of `data`, which makes a void with a coast.
void add_sea(Array& data, Options& options) {
  options.nodata = 77;
  View sea = data.view();
  for (int axis = 0; axis < std::min(sea.shape.rank(), 2); ++axis)
    sea = sea.slice(axis, 0, sea.shape[axis] / 2 + 1);
  Reals marks(sea.shape.elements(), 77);
  copy(make(data.dtype(), sea.shape, marks), sea);
}

TEST_P(Readers, EveryRankGivesThePortableValuesAndSlopes) {
  for (int seed = 0; seed < seeds(480) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = 1 + seed % 6;
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(pick(random, 4, rank > 3 ? 5 : 13));
    const DType in = seed / 6 % 2 == 0
                         ? pick(random, {float32, float32, uint8, int8, int16, float16, bfloat16})
                         : pick(random, {float64, float64, int32, uint32});
    Options options = random_options(random, in, rank);
    options.dtype.reset();
    if (rank > 3 || (rank == 3 && options.method == Method::lanczos))
      options.method = Method::linear;
    if (pick(random, 0, 2) == 0) options.fill = 0;
    if (rank <= 3 && pick(random, 0, 4) == 0) shape.push_back(pick(random, 2, 9));
    Array data = noise(random, in, shape, seed % 5 == 0);
    if (pick(random, 0, 3) == 0) add_sea(data, options);
    Placement placement;
    for (int axis = 0; axis < rank; ++axis) placement.axes.push_back(axis);
    for (int axis = 0; axis < rank && seed % 7 < 2; ++axis)
      placement.extent.push_back({static_cast<double>(shape[axis]), 0.3});
    SCOPED_TRACE(
        concat("seed ", seed, ": ", name_of(in), " ", to_string(shape), " ", describe(options)));
    const Grid grid(data, placement, options);
    const Array points =
        points_around(random, shape, rank, pick(random, {0.0, 0.1, rank > 3 ? 0.2 : 2.5}),
                      pick(random, {float32, float64}));
    const Gradient slopes(grid);
    for (const Operation& run :
         std::array<std::reference_wrapper<const Operation>, 2>{grid, slopes}) {
      const Array got = run(copy_to(device(), points));
      EXPECT_TRUE(
          same_bits(got, portable_result(points, got.dtype(), got.shape(), std::cref(run))));
    }
  }
}

TEST_P(Readers, AnyChannelsAndBatchGiveThePortableBits) {
  for (int seed = 0; seed < seeds(300) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = 1 + seed % 3;
    Shape sizes;
    for (int axis = 0; axis < rank; ++axis) sizes.push_back(pick(random, 4, rank == 3 ? 6 : 12));
    Shape shape{pick(random, {1, 1, 3})};
    std::vector<int> axes;
    for (const Index size : sizes) {
      axes.push_back(shape.rank());
      shape.push_back(size);
    }
    shape.push_back(pick(random, {3, 4, 5, 8, 12, 17, 28, 36, rank == 3 ? 16 : 132}));
    const DType in =
        pick(random, {float32, float32, float32, float16, bfloat16, uint8, int8, uint16, float64});
    Options options = random_options(random, in, rank);
    options.dtype = pick(random, {in, in, float32});
    if (options.method == Method::lanczos && rank > 1) options.method = Method::linear;
    Array data = noise(random, in, shape, seed % 7 == 0);
    if (seed % 11 == 0) add_voids(random, data, options);
    SCOPED_TRACE(
        concat("seed ", seed, ": ", name_of(in), " ", to_string(shape), " ", describe(options)));
    const Array all = points_around(random, sizes, rank, 0.2, pick(random, {float32, float64}));
    const ConstView points = all.view().slice(1, 0, pick(random, 1, 150));
    const Work run = [&](const ConstView& from, const View& to) {
      sample(from, copy_to(from.device, points), to, options, {axes});
    };
    Array got(*options.dtype, sample_shape(shape, points.shape, axes));
    run_on(device(), data, got, run);
    EXPECT_TRUE(same_bits(got, portable_result(data, got.dtype(), got.shape(), run)));
  }
}

TEST_P(Readers, MapsFarOutsideGiveThePortableBits) {
  for (int seed = 0; seed < seeds(140) && !HasFailure(); ++seed) {
    Random random(seed);
    const bool is_volume = seed % 4 == 0;
    const Shape shape = is_volume ? Shape{21, 24, pick(random, 20, 24)}
                                  : Shape{pick(random, 30, 90), pick(random, 30, 92)};
    const DType in = pick(random, {float32, float32, uint8, int16});
    Options options = random_options(random, in, shape.rank());
    options.dtype = pick(random, {in, float32});
    options.radius = static_cast<int>(pick(random, 2, 4));
    if (is_volume && options.method == Method::lanczos) options.method = Method::linear;
    if (seed % 2 == 0) options.fill = 0;
    AffineMap map{{}, {}, is_volume ? Shape{34, 40, 50} : Shape{200, 260}};
    // Only in a large job does a thread take many points.
    if (seed % 17 == 0 && !is_brief()) map.shape[0] = map.shape[0] * 11;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      std::vector<double>& row = map.matrix.emplace_back();
      for (int column = 0; column < shape.rank(); ++column)
        row.push_back((axis == column ? 0.8 : 0) + uniform(random, -0.3, 0.3));
      map.offset.push_back(static_cast<double>(shape[axis]) * uniform(random, -3, 1));
    }
    SCOPED_TRACE(
        concat("seed ", seed, ": ", name_of(in), " ", to_string(shape), " ", describe(options)));
    Array data = noise(random, in, shape);
    if (seed % 3 == 0) add_sea(data, options);
    const Warping warp(map, options);
    const Array got = warp(copy_to(device(), data));
    EXPECT_TRUE(same_bits(got, portable_result(data, got.dtype(), got.shape(), warp)));
  }
}

TEST_P(Readers, CoastsInEveryReflectionGiveThePortableBits) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape shape = std::array{Shape{9}, Shape{9, 8}, Shape{7, 6, 8}}[seed % 3];
    Options options{
        .method = pick(random, {Method::linear, Method::cubic, Method::lanczos}),
        .boundary = pick(random, {Boundary::mirror, Boundary::symmetric, Boundary::periodic})};
    Array data = noise(random, float32, shape);
    add_sea(data, options);
    SCOPED_TRACE(concat("seed ", seed, ": ", describe(options)));
    const Array points =
        points_around(random, shape, shape.rank(), 1, seed % 2 == 0 ? float32 : float64);
    const Grid grid(data, {}, options);
    const Array got = grid(copy_to(device(), points));
    EXPECT_TRUE(same_bits(got, portable_result(points, got.dtype(), got.shape(), std::cref(grid))));
  }
}

/// `data` with its axes in any order in memory.
View shuffled(Random& random, const Array& data, Array& memory) {
  std::vector<int> order(data.shape().rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  memory = Array(data.dtype(), data.shape());
  View view = memory.view();
  Index stride = size_of(data.dtype());
  for (const int axis : order)
    view.strides[axis] = std::exchange(stride, stride * view.shape[axis]);
  copy(data, view);
  return view;
}

TEST_P(Readers, RimsAndCoastsInAnyLayoutGiveThePortableBits) {
  for (int seed = 0; seed < seeds(900) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = 1 + seed % 3;
    Shape sizes;
    for (int axis = 0; axis < rank; ++axis) sizes.push_back(pick(random, 8, 40 / rank));
    Shape shape = sizes;
    if (pick(random, 0, 2) == 0) shape.push_back(pick(random, {2, 3, 4, 7, 19}));
    const DType in =
        pick(random, {float32, float32, float64, uint8, int16, float16, bfloat16, int32});
    Options options = random_options(random, in, rank);
    options.dtype = pick(random, {in, in, float32});
    if (options.method == Method::lanczos) options.radius = rank == 3 ? 2 : pick(random, {3, 4});
    if (seed % 2 == 0) options.boundary = pick(random, {Boundary::pad, Boundary::extrapolate});
    Array data = noise(random, in, shape, seed % 5 == 0);
    if (seed % 4 != 3)
      pick(random, 0, 1) == 0 ? add_sea(data, options) : add_voids(random, data, options);
    if (pick(random, 0, 1) == 0) options.fill.reset();
    Array memory;
    const ConstView laid_out = device().is_cuda() ? data.view() : shuffled(random, data, memory);
    Placement placement;
    for (int axis = 0; axis < rank; ++axis) placement.axes.push_back(axis);
    SCOPED_TRACE(
        concat("seed ", seed, ": ", name_of(in), " ", to_string(shape), " ", describe(options)));
    const Array all = points_around(random, sizes, rank, pick(random, {0.1, 0.3, 3.0}),
                                    pick(random, {float32, float64}));
    const ConstView points = all.view().slice(1, 0, pick(random, 1, 300));
    const Work run = [&](const ConstView& from, const View& to) {
      sample(from, copy_to(from.device, points), to, options, {placement.axes});
    };
    Array got(*options.dtype, sample_shape(shape, points.shape, placement.axes));
    run_on(device(), laid_out, got, run);
    EXPECT_TRUE(same_bits(got, portable_result(data, got.dtype(), got.shape(), run)));
    options.dtype.reset();
    const Grid grid(laid_out, placement, options);
    const Gradient slopes(grid);
    const Array sloped = slopes(copy_to(device(), points));
    EXPECT_TRUE(same_bits(
        sloped, portable_result(points, sloped.dtype(), sloped.shape(), std::cref(slopes))));
  }
}

TEST_P(Readers, APickThatFallsBackOnOneSampleKeepsItsSign) {
  const Array data = copy_to(device(), make(float32, {3}, {-0.0, 77, 5}));
  const Array points = copy_to(device(), make(float32, {1, 2}, {-2.3, 2}));
  const Options options{.method = Method::nearest, .boundary = Boundary::extrapolate, .nodata = 77};
  EXPECT_TRUE(same_bits(sample(data, points, options), make(float32, {2}, {-0.0, 5})));
}

TEST_P(Readers, ALevelSlopeInMissingPaddingIsNan) {
  const Grid grid(make(float32, {5}, {1, 2, 3, 4, 5}), {},
                  {.method = Method::cubic, .boundary = Boundary::pad, .nodata = 77, .a = 0});
  const Array points = copy_to(device(), make(float32, {1, 3}, {-1, 2, 5}));
  EXPECT_TRUE(same_bits(Gradient(grid)(points), make(float32, {1, 3}, {NAN, 0, NAN})));
}

TEST_P(Readers, CrowdedNodesAreFoundAsLocateFindsThem) {
  for (int seed = 0; seed < 30; ++seed) {
    Random random(seed);
    std::vector<double> nodes{uniform(random, -5, 5)};
    for (Index count = pick(random, 2, 300); count > 0; --count)
      nodes.push_back(nodes.back() + (seed % 2 == 0 ? 1 : -1) * std::exp(uniform(random, -9, 1)));
    std::vector<double> at = nodes;
    for (const double node : nodes) at.push_back(node + uniform(random, -0.01, 0.01));
    const Array data = noise(random, float64, {std::ssize(nodes)});
    const Options options{.boundary = Boundary::clamp};
    const Shape row{1, std::ssize(at)};
    const std::vector<double> positions = locate(nodes, at);
    EXPECT_TRUE(same_bits(Grid(data, {.nodes = {Nodes(nodes)}},
                               options)(copy_to(device(), ConstView(at.data(), row))),
                          sample(data, ConstView(positions.data(), row), options)))
        << seed;
  }
}

}  // namespace
}  // namespace gridlerp::test
