// Splines of every order, pieces on uneven nodes and a method for each axis. Python's tests hold
// their values to SciPy's.
#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

GRIDLERP_ON_EACH_FAST_BACKEND(SmoothMethods);

using enum DType;

Nodes nodes_from(Random& random, Index count, double spread) {
  std::vector<double> nodes{0};
  while (std::ssize(nodes) < count) nodes.push_back(nodes.back() + uniform(random, 1, spread));
  return nodes;
}

/// Some lie on nodes, and some outside.
Array points_among(Random& random, const NodesByAxis& nodes, double margin) {
  constexpr Index count = 300;
  Reals places;
  for (const Nodes& along : nodes) {
    const std::vector<double>& own = along.values();
    for (Index point = 0; point < count; ++point) {
      const double place = own.back() * uniform(random, -margin, 1 + margin);
      places.push_back(
          pick(random, {place, place, place, own[pick(random, 0, std::ssize(own) - 1)]}));
    }
  }
  return make(float64, {std::ssize(nodes), count}, places);
}

TEST_P(SmoothMethods, GridsGiveThePortableValuesAndSlopes) {
  for (int seed = 0; seed < seeds(240) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = 1 + seed % 6;
    const DType in = seed / 6 % 2 == 0 ? pick(random, {float32, float32, uint8}) : float64;
    const bool is_uneven = seed / 12 % 2 != 0;
    Options options{.method = Method::spline};
    std::vector<Method> methods;
    Placement placement;
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) {
      shape.push_back(pick(random, rank > 3 ? 4 : 6, rank > 3 ? 5 : 13));
      placement.nodes.push_back(nodes_from(random, shape[axis], is_uneven ? 3 : 1));
      methods.push_back(
          pick(random, {Method::nearest, Method::linear, Method::cubic, Method::spline}));
      options.boundary.push_back(is_uneven || rank > 3
                                     ? pick(random, {Boundary::fill, Boundary::clamp, Boundary::pad,
                                                     Boundary::extrapolate})
                                     : static_cast<Boundary>(pick(random, 0, 6)));
    }
    // Six taps over three axes are summed in float only if an axis has no prefilter.
    if (seed / 24 % 2 != 0) methods[0] = Method::spline;
    if (seed / 24 % 3 != 0) options.method = Methods(methods);
    if (options.basis().is_prefiltered && is_uneven && seed % 5 < 2)
      options.ends = Ends::not_a_knot;
    if (options.basis().is_prefiltered && !is_uneven && rank <= 3)
      options.order = pick(random, {2, 4, 5});
    if (pick(random, 0, 2) == 0) options.fill = 3;
    if (rank <= 3 && pick(random, 0, 4) == 0) shape.push_back(pick(random, {2, 3, 8}));
    Array data = noise(random, in, shape, seed % 11 == 0);
    if (seed % 7 == 0) add_voids(random, data, options);
    SCOPED_TRACE(concat("seed ", seed, ": ", name_of(in), " ", to_string(shape)));
    const Grid grid(data, placement, options);
    const Array all = points_among(random, placement.nodes, pick(random, {0.0, 0.1, 1.0}));
    const ConstView points = all.view().slice(1, 0, rank > 4 ? 20 : 300);
    const Gradient slopes(grid);
    for (const Operation& run :
         std::array<std::reference_wrapper<const Operation>, 2>{grid, slopes}) {
      const Array got = run(copy_to(device(), points));
      EXPECT_TRUE(
          same_bits(got, portable_result(points, got.dtype(), got.shape(), std::cref(run))));
    }
  }
}

TEST_P(SmoothMethods, ResizesAndWarpsGiveThePortableBits) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape to{pick(random, 20, 150), pick(random, 20, 150)};
    const Array data = noise(random, pick(random, {float32, float64, uint16}),
                             {pick(random, 2, 120), pick(random, 2, 120)});
    Options options{.method = {Method::spline, static_cast<Method>(seed % 5)},
                    .boundary = static_cast<Boundary>(seed % 7),
                    .order = 2 + seed % 4};
    if (options.order == 3 && boundaries::period(options.boundary[0], 2) == 0)
      options.ends = Ends::not_a_knot;
    SCOPED_TRACE(concat("seed ", seed));
    const bool antialias = options.ends == Ends::natural && seed % 3 == 0;
    for (const Work& run :
         {Work([&](const ConstView& from, const View& out) {
            resize(from, to, out, options, {.antialias = antialias});
          }),
          Work([&](const ConstView& from, const View& out) {
            affine(from, {{{0.7, 0.3}, {-0.4, 1.1}}, {-3, 9}, to, float64, {}, {}, antialias}, out,
                   options);
          })}) {
      Array got(result_dtype(data.dtype(), options), to);
      run_on(device(), data, got, run);
      EXPECT_TRUE(same_bits(got, portable_result(data, got.dtype(), to, run)));
    }
  }
}

/// With float32 samples, and on the host.
template <int Rank, Method How, int Order = 3>
void expect_sampler_agrees(const Options& options, double spread) {
  Random random(Rank);
  Placement placement;
  Shape shape;
  for (int axis = 0; axis < Rank; ++axis) {
    shape.push_back(9);
    placement.nodes.push_back(nodes_from(random, 9, spread));
  }
  const Grid grid(noise(random, float32, shape), placement, options);
  const Sampler sampler = grid.sampler<float, Rank, How, Order>();
  const Array points = points_among(random, placement.nodes, 0.1);
  const Reals at = values_of(points);
  const Index count = points.shape()[1];
  Reals values;
  for (Index point = 0; point < count; ++point) {
    [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      values.push_back(sampler(static_cast<double>(at[Axis * count + point])...));
    }(std::make_integer_sequence<int, Rank>());
  }
  EXPECT_TRUE(same_bits(make(float32, values), grid(points)));
}

TEST(SmoothSamplers, GiveTheBitsOfTheBulkCalls) {
  using enum Method;
  expect_sampler_agrees<1, spline, 2>({.method = spline, .order = 2}, 1);
  expect_sampler_agrees<2, spline, 5>({.method = spline, .boundary = Boundary::clamp, .order = 5},
                                      1);
  expect_sampler_agrees<3, spline, 4>({.method = spline, .order = 4}, 1);
  expect_sampler_agrees<2, spline>({.method = spline, .ends = Ends::not_a_knot}, 3);
  expect_sampler_agrees<2, cubic>({.method = cubic, .boundary = Boundary::extrapolate}, 3);
  expect_sampler_agrees<2, linear>({.method = {nearest, linear}}, 3);
  expect_sampler_agrees<3, spline>({.method = {nearest, spline, cubic}}, 3);
  expect_sampler_agrees<2, lanczos>({.method = {lanczos, linear}}, 1);
}

TEST(SmoothSamplers, MustHaveTheGridsOrder) {
  const Grid grid(make(float32, ramp(9)), {}, {.method = Method::spline, .order = 5});
  EXPECT_THAT(error_of<TypeError>([&] { grid.sampler<float, 1, Method::spline>(); }),
              testing::HasSubstr("the grid's is 5"));
}

}  // namespace
}  // namespace gridlerp::test
