// Cubic pieces: `pchip` and `makima` in every operation, and `cubic` and `spline` among any nodes.
#include "reference/curves.hpp"
#include "tests/lines/lines.hpp"

namespace gridlerp::test {
namespace {

using testing::HasSubstr;

GRIDLERP_ON_EACH_BACKEND(Curves);

/// What the CPU's general path writes, which stages nothing.
Array general_result(const ConstView& in, DType dtype, const Shape& shape, const Work& run) {
  const RouteLog log({"cpu/own/tiles"});
  Array result(dtype, shape);
  if (kernels_run) run(in, result);
  return result;
}

/// Whole numbers times `scale`, from 0 up to `16 * count` times that.
Reals random_nodes(Random& random, Index count, Real scale = 1) {
  Reals nodes(count);
  for (Index at = 0; at < count; ++at)
    nodes[at] = scale * static_cast<Real>(16 * at + pick(random, 0, 15));
  if (pick(random, 0, 2) == 0) std::ranges::reverse(nodes);
  return nodes;
}

/// From `low` to `high`: in order or not, some on whole numbers, and now and then with no value.
Reals random_points(Random& random, Index count, Real low, Real high, bool are_numbers) {
  Reals points(count);
  const bool are_whole = pick(random, 0, 3) == 0;
  for (Real& point : points) {
    point = low + (high - low) * uniform(random, 0, 1);
    if (are_whole && high - low > 1) point = std::round(point);
  }
  if (pick(random, 0, 2) != 0) std::ranges::sort(points);
  if (!are_numbers && pick(random, 0, 4) == 0)
    points[pick(random, 0, count - 1)] = pick<Real>(random, {NAN, INFINITY, -1e30, low, high});
  return points;
}

Options curve_options(Random& random, DType in, bool has_nodes) {
  const Options any = random_options(random, in);
  Options options{.boundary = any.boundary, .fill = any.fill, .dtype = any.dtype};
  options.method =
      has_nodes ? pick(random, {Method::pchip, Method::makima, Method::cubic, Method::spline})
                : pick(random, {Method::pchip, Method::makima});
  if (has_nodes) {
    options.boundary =
        pick(random, {Boundary::fill, Boundary::clamp, Boundary::pad, Boundary::extrapolate});
  }
  if (options.method == Method::spline)
    options.ends = pick(random, {Ends::natural, Ends::not_a_knot});
  return options;
}

Array holed_noise(Random& random, DType in, const Shape& shape, Options& options) {
  Array data = noise(random, in, shape, pick(random, 0, 3) == 0);
  if (pick(random, 0, 2) == 0) add_voids(random, data, options);
  return data;
}

struct NodeJob : RandomLines {
  Options options;
  Along along;
  Array data;
  Array nodes;
  Array points;

  NodeJob(Random& random, Index longest, bool for_reference) : RandomLines(random, 2, longest) {
    const DType in = for_reference ? pick(random, {DType::int16, DType::float32, DType::float64})
                                   : random_dtype(random);
    options = curve_options(random, in, true);
    data = for_reference ? noise(random, in, shape) : holed_noise(random, in, shape, options);
    const DType node_type =
        pick(random, {DType::float32, DType::float32, DType::float64, DType::int32, DType::int64});
    const DType point_type = pick(random, {node_type, node_type, DType::float32, DType::float64});
    const bool are_whole = is_integer(node_type) || is_integer(point_type);
    const Real scale = are_whole ? 3 : pick(random, {0.125, 1.0, 0x1p-110, 0x1p100});
    const Real span = 16 * scale * static_cast<Real>(length());
    along.axis = axis;
    if (pick(random, 0, 3) == 0) along.period = span;
    const bool repeats_end = along.period && !for_reference && pick(random, 0, 1) == 0;
    const auto shape_for = [&](Index size) {
      return pick(random, 0, 2) == 0 ? Shape{size} : broadcast(random, size);
    };
    const Shape node_shape = shape_for(length());
    nodes = filled(node_type, node_shape, [&] {
      Reals line = random_nodes(random, length(), scale);
      if (repeats_end) *std::ranges::max_element(line) = std::ranges::min(line) + span;
      if (!for_reference && node_shape.elements() > length() && pick(random, 0, 20) == 0)
        line[pick(random, 1, length() - 1)] = line[0];
      return line;
    });
    const Index outputs = some_outputs(random);
    const Real reach = pick(random, {0.0, 0.1, 1.5}) * span;
    points = filled(point_type, shape_for(outputs), [&] {
      return random_points(random, outputs, -reach, span + reach, is_integer(point_type));
    });
  }

  std::string text() const {
    return concat(to_string(shape), " ", name_of(data.dtype()), " axis ", axis, ", nodes ",
                  to_string(nodes.shape()), " ", name_of(nodes.dtype()), ", points ",
                  to_string(points.shape()), " ", name_of(points.dtype()), ", period ",
                  along.period.value_or(0), ", ", describe(options));
  }
};

TEST(CurvesReference, EveryResultAmongNodesIsWithinTheBound) {
  for (int seed = 0; seed < seeds(800) && !HasFailure(); ++seed) {
    Random random(seed);
    NodeJob job(random, 150, true);
    job.options.dtype.reset();
    // Two nodes are even, and the boundary then has a say.
    if (job.length() <= 3) job.options.boundary = Boundary::fill;
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const Array result = interp(job.data, job.nodes, job.points, job.options, job.along);
    const Options straight{.boundary = job.options.boundary, .fill = job.options.fill};
    const Array linear = interp(job.data, job.nodes, job.points, straight, job.along);
    const Index line = pick(random, 0, job.count() - 1);
    const auto of_line = [&](const Array& array) {
      return values_of(job.line_of(array.view(), line));
    };
    const Reals nodes = of_line(job.nodes);
    const Reals points = of_line(job.points);
    const Reals got = of_line(result);
    const Reals beyond = of_line(linear);
    const reference::Curve curve(nodes, of_line(job.data), job.options, job.along.period);
    const auto [low, high] = std::ranges::minmax(nodes);
    const Real largest =
        std::ranges::max(of_line(job.data), {}, [](Real v) { return std::fabs(v); });
    for (std::size_t j = 0; j < got.size(); ++j) {
      // Far from the first period, a point's phase is rounded.
      if (job.along.period && (!(std::fabs(points[j]) < 2 * *job.along.period))) continue;
      const bool is_inside = job.along.period || (points[j] >= low && points[j] <= high);
      const reference::Value exact =
          is_inside ? curve.at(points[j])
                    : reference::Value{beyond[j],
                                       100 + 4 * std::fabs(largest) + 4 * std::fabs(beyond[j])};
      const Real gain = job.along.period ? static_cast<Real>(job.length()) : 1;
      ASSERT_TRUE(within_bound(
          got[j], exact, result.dtype(),
          gain * error_bound(job.data.dtype(), result.dtype(), job.options.method), NAN))
          << "point " << points[j];
    }
  }
}

TEST(CurvesReference, GridsGiveValuesAndSlopesWithinTheBound) {
  for (int seed = 0; seed < seeds(300) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index length = pick(random, 2, 40);
    const Array data = noise(random, pick(random, {DType::float32, DType::float64}), {length});
    const Options options{pick(random, {Method::pchip, Method::makima})};
    const Reals nodes = random_nodes(random, length, 0.25);
    const auto [low, high] = std::ranges::minmax(nodes);
    const Array at = make(DType::float64, {1, 50}, random_points(random, 50, low, high, true));
    const Grid grid(data, {.nodes = {Nodes(make(DType::float64, nodes))}}, options);
    const Reals got = values_of(grid.value_and_gradient(at));
    const reference::Curve curve(nodes, values_of(data), options);
    // A position among the nodes is rounded to float64.
    const Real bound = error_bound(data.dtype(), data.dtype()) + 1e-15 * length;
    for (Index j = 0; j < 100; ++j) {
      const Real point = at.values<double>()[j % 50];
      if (point < low || point > high) continue;
      ASSERT_TRUE(within_bound(got[j], curve.at(point, j >= 50), data.dtype(), bound, NAN))
          << "seed " << seed << ", result " << j;
    }
  }
}

TEST_P(Curves, AmongNodesEveryLayoutGivesTheGeneralPathsBits) {
  for (int seed = 0; seed < seeds(500) && !HasFailure(); ++seed) {
    Random random(seed);
    const NodeJob job(random, seed % 15 == 0 ? 6000 : 300, false);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const Interpolation plain(job.nodes, job.points, job.options, job.along);
    const Array expected = general_result(job.data, plain.output_dtype(job.data.dtype()),
                                          plain.output_shape(job.shape), plain);
    const RouteLog log({seed % 10 == 3 ? "cuda/own/tiles" : ""});
    const ConstView nodes = placed_anywhere(random, device(), job.nodes);
    const ConstView points = placed_anywhere(random, device(), job.points);
    expect_same_in_any_layout(random, device(), job.data, expected,
                              Interpolation(nodes, points, job.options, job.along));
  }
}

TEST_P(Curves, AtMapsEveryLayoutGivesTheGeneralPathsBits) {
  for (int seed = 0; seed < seeds(300) && !HasFailure(); ++seed) {
    Random random(seed);
    const RandomLines lines(random, 2, seed % 15 == 0 ? 6000 : 300);
    const DType in = random_dtype(random);
    Options options = curve_options(random, in, false);
    if (seed % 4 == 0 && boundaries::period(options.boundary[0], 1) == 0) {
      options.method = Method::spline;
      options.ends = Ends::not_a_knot;
    }
    const Array data = holed_noise(random, in, lines.shape, options);
    const Index outputs = lines.some_outputs(random);
    const auto last = static_cast<Real>(lines.length() - 1);
    const Real reach = pick<Real>(random, {0, 0, 0.7, 3 * last});
    const Shape shape{pick(random, {Index{1}, lines.count()}), outputs};
    const Array maps = make(pick(random, {DType::float32, DType::float64}), shape,
                            random_points(random, shape.elements(), -reach, last + reach, false));
    SCOPED_TRACE(concat("seed ", seed, ": ", to_string(lines.shape), " ", name_of(in), " axis ",
                        lines.axis, " at ", to_string(shape), ", ", describe(options)));
    const Resampler plan(maps, lines.length(), options);
    const Resampling work(plan, {lines.axis});
    const Array expected =
        general_result(data, work.output_dtype(in), work.output_shape(lines.shape), work);
    expect_same_in_any_layout(random, device(), data, expected, work);
  }
}

TEST_P(Curves, LongLinesGiveTheGeneralPathsBits) {
  for (int seed = 0; seed < seeds(20) && !HasFailure(); ++seed) {
    Random random(seed);
    const bool is_across = seed % 5 == 4;
    const Index length = is_across ? 17'000 : 70'001;
    const Shape shape = is_across ? Shape{length, 9} : Shape{2, length};
    const DType in = seed % 2 == 0 ? DType::int16 : DType::float64;
    Options options = curve_options(random, in, true);
    if (seed < 6) options.method = Method::spline;
    const Array data = holed_noise(random, in, shape, options);
    const auto span = static_cast<double>(16 * length);
    const Along along{is_across ? 0 : 1, seed % 3 == 0 ? std::optional(span) : std::nullopt};
    const DType type = std::array{DType::float32, DType::float64, DType::int64}[seed / 2 % 3];
    const Array nodes = make(type, random_nodes(random, length));
    const auto count = pick<Index>(random, {40, 3000, 20'000});
    const Array at = make(type, random_points(random, count, -99, span + 99, true));
    const Array result = interp(copy_to(device(), data), nodes, at, options, along);
    EXPECT_TRUE(same_bits(result, general_result(data, result.dtype(), result.shape(),
                                                 Interpolation(nodes, at, options, along))))
        << "seed " << seed << ": " << describe(options);
  }
}

TEST_P(Curves, FusedStepsComeBeforeAndAfterTheCurve) {
  Random random(1);
  const Array counts = noise(random, DType::uint16, {5, 64});
  const Array background = noise(random, DType::float32, {64});
  const Array map = make(DType::float32, random_points(random, 40, 0, 63, true));
  Reals lessened = values_of(counts);
  for (std::size_t at = 0; at < lessened.size(); ++at)
    lessened[at] -= background.values<float>()[at % 64];
  for (const Method method : {Method::pchip, Method::makima}) {
    const Resampler plan(map, 64, {method},
                         {.subtract = background, .multiply = std::vector(40, 2.0F), .pad_to = 50});
    const Array got = plan(copy_to(device(), counts));
    Reals expected = values_of(resample(make(DType::float32, {5, 64}, lessened), map, {method}));
    for (Real& value : expected) value *= 2;
    EXPECT_TRUE(same_bits(got.view().slice(1, 0, 40), make(DType::float32, {5, 40}, expected)));
    EXPECT_TRUE(same_bits(got.view().slice(1, 40, 50), make(DType::float32, {5, 10}, Reals(50))));
  }
}

template <class T, Method How>
void expect_samplers_bits(Random& random, Device device) {
  const Index length = pick(random, 2, pick<Index>(random, {6, 200, 9000}));
  Options options = curve_options(random, dtype_of<T>(), false);
  options.method = How;
  options.dtype.reset();
  const Array data = holed_noise(random, dtype_of<T>(), {length}, options);
  const auto span = static_cast<double>(16 * length);
  Placement placement;
  const Index kind = pick(random, 0, 2);
  if (kind == 1) placement.extent = {{span, 3}};
  if (kind == 2) placement.nodes = {Nodes(make(DType::float64, random_nodes(random, length)))};
  if (kind == 2 && boundaries::period(options.boundary[0], 1) != 0) placement.period = {span};
  const Real end = kind == 0 ? static_cast<Real>(length) : span;
  const Array at =
      make(DType::float32, {1, 300}, random_points(random, 300, -end / 4, 1.25 * end, false));
  const Grid grid(data, placement, options);
  const auto sampler = grid.sampler<T, 1, How>();
  Reals expected;
  for (const float point : at.values<float>()) expected.push_back(sampler(point));
  for (const float point : at.values<float>()) expected.push_back(sampler.derivative(0, point));
  const Array got = grid.value_and_gradient(copy_to(device, at));
  EXPECT_TRUE(same_bits(got, make(got.dtype(), {2, 300}, expected)))
      << length << " samples, kind " << kind << ", " << describe(options);
}

TEST_P(Curves, AGridGivesItsSamplersBits) {
  for (int seed = 0; seed < seeds(100) && !HasFailure(); ++seed) {
    Random random(seed);
    SCOPED_TRACE(concat("seed ", seed));
    expect_samplers_bits<std::int16_t, Method::pchip>(random, device());
    expect_samplers_bits<float, Method::makima>(random, device());
    expect_samplers_bits<double, Method::pchip>(random, device());
  }
}

TEST_P(Curves, SampleReadsAnyPointsAsResampleDoes) {
  Random random(3);
  const Options options{Method::makima, Boundary::mirror};
  const Array data = copy_to(device(), noise(random, DType::float32, {4, 30, 3}));
  const Reals points = random_points(random, Index{4} * 5 * 70, -9, 40, false);
  const Array rows = copy_to(device(), make(DType::float64, {1, 4, 5, 70}, points));
  const Array got =
      sample(data, rows.view().slice(3, 0, 69), options, {.axes = {1}, .batch_axes = {0}});
  const Array all = resample(data, make(DType::float64, {4, 350, 1}, points), options, {.axis = 1});
  const ConstView expected(all.data(), all.dtype(), {4, 5, 70, 3}, all.device());
  EXPECT_TRUE(same_bits(got, expected.slice(2, 0, 69)));

  Reals moved = ramp(30);
  for (Real& position : moved) position += 0.25;
  const Array steps = copy_to(device(), make(DType::float32, {1, 30}, Reals(30, 0.25)));
  EXPECT_TRUE(same_bits(sample(data, steps, options, {.axes = {1}, .relative = true}),
                        resample(data, make(DType::float64, moved), options, {.axis = 1})));
}

TEST_P(Curves, AResizeAndItsPartsReadAtEvenSteps) {
  for (int seed = 0; seed < seeds(200) && !HasFailure(); ++seed) {
    Random random(seed);
    const RandomLines lines(random, 2, 100);
    const DType in = random_dtype(random);
    Options options = curve_options(random, in, false);
    const Array data = holed_noise(random, in, lines.shape, options);
    const Index outputs = lines.some_outputs(random);
    SCOPED_TRACE(concat("seed ", seed, ": ", to_string(lines.shape), ", ", describe(options)));
    std::vector<double> map;
    for (Index j = 0; j < outputs; ++j)
      map.push_back(static_cast<double>((2 * j + 1) * lines.length() - outputs) /
                    static_cast<double>(2 * outputs));
    const Array expected = lines.shape.rank() == 1 ? resample(data, map, options)
                                                   : resample(data, map, options, {lines.axis});
    const Resizer plan(lines.shape, {outputs}, options, {{lines.axis}, Align::centers, false});
    expect_same_in_any_layout(random, device(), data, expected, plan);
    const std::vector range{random_range(random, outputs)};
    expect_part_of(expected, plan.part(range, in), data, {lines.axis}, range, device());
  }
}

TEST_P(Curves, PchipNeverOvershoots) {
  for (int seed = 0; seed < seeds(100) && !HasFailure(); ++seed) {
    Random random(seed);
    Reals samples(60);
    for (Real& sample : samples)
      sample =
          static_cast<float>(pick(random, {0.0, 1.0, 1 + 1e-7, 1e-42, uniform(random, -1e9, 1e9)}));
    Reals nodes = random_nodes(random, 60);
    std::ranges::sort(nodes);
    const Reals points = random_points(random, 2000, nodes.front(), nodes.back(), true);
    const Reals got = values_of(interp(copy_to(device(), make(DType::float32, samples)),
                                       make(DType::float64, nodes), make(DType::float64, points),
                                       {Method::pchip}));
    for (std::size_t j = 0; j < points.size() && kernels_run; ++j) {
      const auto cell =
          std::upper_bound(nodes.begin(), nodes.end() - 1, points[j]) - nodes.begin() - 1;
      const auto [low, high] = std::minmax(samples[cell], samples[cell + 1]);
      ASSERT_TRUE(got[j] >= low && got[j] <= high) << "seed " << seed << ", point " << j;
    }
  }
}

TEST_P(Curves, AHoleInASplineSpreadsLessThan32Nodes) {
  for (const DType dtype : {DType::float32, DType::float64}) {
    Random random(5);
    Reals samples = values_of(noise(random, dtype, {200}));
    Reals nodes = random_nodes(random, 200);
    std::ranges::sort(nodes);
    Reals points(199);
    for (Index cell = 0; cell < 199; ++cell) points[cell] = (nodes[cell] + nodes[cell + 1]) / 2;
    const auto read = [&](const Options& options) {
      return interp(copy_to(device(), make(dtype, samples)), make(dtype, nodes),
                    make(dtype, points), options);
    };
    const Reals whole = values_of(read({Method::spline}));
    samples[100] = NAN;
    const Reals holed = values_of(read({Method::spline}));
    const Reals mended = values_of(read({.method = Method::spline, .nodata = NAN}));
    const Reals linear = values_of(read({.nodata = NAN}));
    const Real room = error_bound(dtype, dtype) * std::ranges::max(whole);
    for (Index cell = 0; cell < 199 && kernels_run; ++cell) {
      const bool is_near = cell >= 68 && cell < 132;
      EXPECT_TRUE(is_near ? std::isnan(holed[cell]) : std::fabs(holed[cell] - whole[cell]) < room)
          << cell;
      const Real expected = is_near ? linear[cell] : holed[cell];
      EXPECT_TRUE(std::isnan(expected) ? std::isnan(mended[cell])
                                       : std::fabs(mended[cell] - expected) < room)
          << cell;
    }
  }
}

TEST(CurvesArguments, WhatHasNoMeaningIsRefusedWithWhatToUse) {
  const Array image = make(DType::float32, {2, 4}, ramp(8));
  const Array one = make(DType::float32, {7});
  const Array uneven = make(DType::float32, {0, 1, 3, 7});
  const Array own = make(DType::float32, {2, 4}, {0, 1, 3, 7, 0, 1, 2, 4});
  const Options pchip{Method::pchip};
  EXPECT_THAT(error_of([&] { resize(image, {4, 8}, pchip); }), HasSubstr("a call for each axis"));
  EXPECT_THAT(error_of([&] { Grid(image, {}, pchip); }), HasSubstr("along one axis"));
  EXPECT_THAT(error_of([&] { resize(uneven, {2}, pchip); }), HasSubstr("antialias off"));
  EXPECT_THAT(error_of([&] { resize(one, {2}, pchip); }), HasSubstr("at least 2 samples"));
  EXPECT_THAT(error_of([&] { Grid(one, {}, pchip); }), HasSubstr("at least 2 samples"));
  EXPECT_THAT(error_of([&] { Resampler(std::vector{0.0}, 1, pchip); }), HasSubstr("at least 2"));
  EXPECT_THAT(error_of([&] { interp(one, one, one, pchip); }), HasSubstr("at least 2 samples"));
  EXPECT_THAT(error_of([&] { affine(uneven, {.matrix = {{2}}}, pchip); }),
              HasSubstr("use resample"));
  for (const Array* nodes : {&uneven, &own}) {
    const auto refusal = [&](const Options& options) {
      return error_of([&] { interp(image, *nodes, one, options); });
    };
    EXPECT_THAT(refusal({Method::pchip, Boundary::mirror}), HasSubstr("give a period"));
    EXPECT_THAT(refusal({.method = Method::spline, .order = 5}), HasSubstr("use order 3"));
    EXPECT_THAT(refusal({.method = Method::cubic, .a = -0.75}), HasSubstr("leave a out"));
    EXPECT_THAT(refusal({Method::lanczos}), HasSubstr("cubic or spline"));
  }
  EXPECT_THAT(error_of([&] { resample(uneven, std::vector{4.0}, pchip); }),
              HasSubstr("outside a line"));
}

}  // namespace
}  // namespace gridlerp::test
