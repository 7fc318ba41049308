// Every source of positions, held to the bits of the general path.
#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

GRIDLERP_ON_EACH_FAST_BACKEND(Sources);

using enum DType;

/// A few small images, and how they are read.
struct Images {
  explicit Images(Random& random)
      : shape{pick(random, 1, 4), pick(random, 8, 40), pick(random, 8, 60), pick(random, {1, 3})},
        points{pick(random, 1, 9), pick(random, {1, 7, 32, 45, 170, 530})} {
    const DType in = pick(random, {float32, float32, uint8, float64});
    options = random_options(random, in, 2);
    options.radius = 3;
    options.dtype = pick(random, {in, float32});
    data = noise(random, in, shape);
    if (pick(random, 0, 2) == 0) {
      add_voids(random, data, options);
    } else if (shape[3] == 3 && pick(random, 0, 1) == 0) {
      options.fill.reset();
      call.fills = {10, 0, 120};
    }
  }

  std::string text() const {
    return concat(name_of(data.dtype()), " ", to_string(shape), " at ", to_string(points), " ",
                  describe(options));
  }

  Shape shape;
  Shape points;
  Options options;
  Array data;
  Addressing call{.axes = {1, 2}, .batch_axes = {0}};
};

TEST_P(Sources, DisplacementsOfAnySizeGiveThePortableBits) {
  for (int seed = 0; seed < seeds(150) && !HasFailure(); ++seed) {
    Random random(seed);
    Images images(random);
    images.call.relative = true;
    SCOPED_TRACE(concat("seed ", seed, ": ", images.text()));
    const Shape rows{2, images.shape[0], images.points[0], images.points[1]};
    Reals moves;
    for (Index at = 0; at < rows.elements(); ++at) {
      const double usual = uniform(random, -3, 3);
      const double odd = pick(random, {0.0, 0.5, -1e-20, 3e-8, -3e-8, -1e-5, 1e12, HUGE_VAL});
      moves.push_back(pick(random, 0, 30) == 0 ? odd : usual);
    }
    const Array field = make(seed % 4 == 0 ? float64 : float32, rows, moves);
    const Work run = [&](const ConstView& from, const View& to) {
      sample(from, copy_to(from.device, field), to, images.options, images.call);
    };
    Array got(*images.options.dtype, {rows[1], rows[2], rows[3], images.shape[3]});
    run_on(device(), images.data, got, run);
    EXPECT_TRUE(same_bits(got, portable_result(images.data, got.dtype(), got.shape(), run)));
  }
}

TEST_P(Sources, AMatrixForEachItemGivesThePortableBits) {
  for (int seed = 0; seed < seeds(240) && !HasFailure(); ++seed) {
    Random random(seed);
    const Images images(random);
    SCOPED_TRACE(concat("seed ", seed, ": ", images.text()));
    const double width = static_cast<double>(images.points[1]);
    Reals numbers;
    for (Index item = 0; item < images.shape[0]; ++item) {
      // Some put points on samples and halfway, and some have a horizon in view.
      const bool is_round = pick(random, 0, 3) == 0;
      const auto any = [&](double most) {
        const double number = uniform(random, -most, most);
        return is_round ? std::round(4 * number) / 4 : number;
      };
      const double tilt = seed % 2 == 0 ? 0 : pick(random, {0.0, 0.3, 2.0}) / width;
      for (const double number :
           {2.5 + any(1), any(0.2), 10.125 + any(15), any(1), 0.0625 + any(90 / width + 0.2),
            20 + any(30), any(seed % 2 * 0.1), any(tilt), 1.0})
        numbers.push_back(number);
    }
    const Array matrices =
        make(seed % 3 == 0 ? float32 : float64, {images.shape[0], 3, 3}, numbers);
    const Warping warp = Warping::perspective({.shape = images.points, .matrices = matrices.view()},
                                              images.options, images.call);
    const Array got = warp(copy_to(device(), images.data));
    EXPECT_TRUE(same_bits(got, portable_result(images.data, got.dtype(), got.shape(), warp)));
  }
}

TEST_P(Sources, CoordinatesInFortransOrderAreReadAsAnyOthers) {
  for (int seed = 0; seed < seeds(20) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape rows{2, pick(random, 1, 23), pick(random, 1, 700)};
    const Array data = copy_to(device(), noise(random, float32, {30, 40}));
    Reals places;
    for (Index at = 0; at < rows.elements(); ++at) places.push_back(uniform(random, -2, 35));
    const Array plain = copy_to(device(), make(float32, rows, places));
    Array memory(float32, rows, device());
    View turned = memory.view();
    turned.strides = {4 * rows[1] * rows[2], 4, 4 * rows[1]};
    copy(plain, turned);
    EXPECT_TRUE(same_bits(sample(data, turned), sample(data, plain))) << seed;
  }
}

TEST_P(Sources, UnevenNodesGiveThePortableValuesAndSlopes) {
  for (int seed = 0; seed < seeds(90) && !HasFailure(); ++seed) {
    Random random(seed);
    std::vector<double> nodes{uniform(random, -5, 5) * pick(random, {0.0, 1.0, 1e5})};
    const double crowding = pick(random, {0.5, 8.0});
    for (Index count = pick(random, 1, 60); count > 0; --count)
      nodes.push_back(nodes.back() +
                      (seed % 2 == 0 ? 1 : -1) * std::exp(uniform(random, -crowding, 0)));
    const double span = nodes.back() - nodes[0];
    Reals at(nodes.begin(), nodes.end());
    for (int more = 0; more < 300; ++more)
      at.push_back(nodes[0] + span * uniform(random, -0.2, 1.2));
    at.insert(at.end(), {NAN, HUGE_VAL, -HUGE_VAL});
    const Array points = make(seed % 3 == 0 ? float64 : float32, {1, std::ssize(at)}, at);
    const Array data = noise(random, pick(random, {float32, float64}), {std::ssize(nodes)});
    Placement placement{.nodes = {Nodes(nodes)}};
    Options options;
    if (seed % 5 == 0) {
      placement.period = {1.1 * std::fabs(span)};
    } else {
      options.boundary = pick(random, {Boundary::fill, Boundary::clamp, Boundary::extrapolate});
    }
    const Grid grid(data, placement, options);
    const Gradient slopes(grid);
    for (const Operation& run :
         std::array<std::reference_wrapper<const Operation>, 2>{grid, slopes}) {
      const Array got = run(copy_to(device(), points));
      EXPECT_TRUE(same_bits(got, portable_result(points, got.dtype(), got.shape(), std::cref(run))))
          << seed;
    }
  }
}

TEST_P(Sources, EvenStepsGiveThePortableBitsOnSamplesAndEnds) {
  for (int seed = 0; seed < seeds(90) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index length = pick(random, 9, 40);
    const double first = uniform(random, -5, 5) * pick(random, {0.0, 1.0, 1e4});
    const double step = uniform(random, 0.1, 2) * pick(random, {-1, 1});
    Reals at;
    for (Index count = pick(random, 1, 600); count > 0; --count) {
      const double place = static_cast<double>(length) * uniform(random, -0.1, 1.1);
      at.push_back(first + step * (pick(random, 0, 20) == 0 ? std::round(2 * place) / 2 : place));
    }
    const Array points = make(seed % 2 == 0 ? float64 : float32, {1, std::ssize(at)}, at);
    Options options = random_options(random, float32, 1);
    options.radius = 3;
    options.dtype.reset();
    const Extent extent{first, first + step * static_cast<double>(length - 1)};
    const Grid grid(noise(random, float32, {length}), {.extent = {extent}}, options);
    const Array got = grid(copy_to(device(), points));
    EXPECT_TRUE(same_bits(got, portable_result(points, got.dtype(), got.shape(), std::cref(grid))))
        << seed;
  }
}

TEST_P(Sources, AnOutputThatBypassesTheCacheHasTheBitsOfItsParts) {
  Random random(1);
  Array data = noise(random, float32, {3, 90, 100});
  Options options{.boundary = Boundary::pad};
  add_voids(random, data, options);
  const Array given = copy_to(device(), data);
  const Warping warp({{{0.07, 0.02}, {-0.02, 0.07}}, {-10, 9}, {1201, 1203}}, options, {{1, 2}});
  const Array whole = warp(given);
  for (Index plane = 0; plane < 3; ++plane) {
    EXPECT_TRUE(same_bits(whole.view().slice(0, plane, plane + 1),
                          warp(given.view().slice(0, plane, plane + 1))));
  }
}

}  // namespace
}  // namespace gridlerp::test
