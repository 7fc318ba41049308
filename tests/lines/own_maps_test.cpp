// A map for each line: the bits of that map's table, on every back end and in any layout.
#include "base/layout.hpp"
#include "tests/lines/lines.hpp"

namespace gridlerp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

GRIDLERP_ON_EACH_BACKEND(OwnMaps);

Reals random_map(Random& random, Index length, Index count, int kind, bool may_stray) {
  const auto last = static_cast<double>(length - 1);
  const double overshoot = may_stray ? pick(random, {0.0, 0.0, 0.7, 9.0, 3 * last}) : 0;
  const double bend = uniform(random, -0.1, 0.1) * last;
  const std::vector<double> even =
      polynomial_positions({-overshoot, last + 2 * overshoot - bend, bend}, count);
  Reals map(even.begin(), even.end());
  if (kind == 0) std::ranges::shuffle(map, random);
  if (kind == 1) std::ranges::reverse(map);
  if (kind == 2) std::ranges::rotate(map, map.begin() + count / 3);
  for (Real& position : map) {
    if (kind == 3) position = std::round(2 * position) / 2;
    if (kind == 4) position = std::round(position) + pick(random, {1e-5, -1e-5, 1e-12, -1e-12});
  }
  if (kind == 5 && may_stray)
    map[pick(random, 0, count - 1)] = pick<Real>(random, {NAN, INFINITY, -1e9, -1e30, 0, last});
  return map;
}

struct Job : RandomLines {
  Options options;
  Array data;
  Array maps;

  Job(Random& random, Index longest, bool for_reference = false) : RandomLines(random, 1, longest) {
    const DType in = random_dtype(random);
    options = random_options(random, in);
    if (options.method == Method::spline && !for_reference)
      options.order = static_cast<int>(pick(random, 2, 5));
    const bool may_have_holes = !for_reference || options.method != Method::spline;
    data = noise(random, in, shape, may_have_holes && pick(random, 0, 2) == 0);
    if (!for_reference && pick(random, 0, 2) == 0) add_voids(random, data, options);
    const Index outputs = some_outputs(random);
    const auto kind = static_cast<int>(pick(random, 0, 9));
    const DType type =
        kind == 5 ? DType::float64
                  : pick(random, {DType::float32, DType::float32, DType::float64, DType::int32});
    maps = filled(type, broadcast(random, outputs),
                  [&] { return random_map(random, length(), outputs, kind, true); });
  }

  /// Two axes are a row for each map, whichever way the lines run.
  ConstView as_given(const ConstView& view) const {
    return shape.rank() == 2 ? reordered(view, {1 - axis, axis}) : view;
  }

  Work work(const ConstView& positions) const {
    return [=, this](const ConstView& in, const View& out) {
      const Resampler plan(std::vector<double>(maps.shape()[axis]), length(), options);
      plan(in, out, {.axis = axis, .positions = as_given(positions)});
    };
  }

  Shape result_shape() const {
    return Remapping(as_given(maps), options, {axis}).output_shape(shape);
  }

  std::string text() const {
    return concat(to_string(shape), " ", name_of(data.dtype()), " axis ", axis, " at ",
                  to_string(maps.shape()), " ", name_of(maps.dtype()), ", ", describe(options));
  }
};

TEST(OwnMapsReference, EveryResultIsWithinTheBound) {
  for (int seed = 0; seed < seeds(500) && !HasFailure(); ++seed) {
    Random random(seed);
    const Job job(random, 60, true);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const Array result = resample(job.data, job.as_given(job.maps), job.options, {job.axis});
    const Index line = pick(random, 0, job.count() - 1);
    const Reals map = values_of(job.line_of(job.maps.view(), line));
    const Exact exact = apply_along(
        exact_values(job.line_of(job.data.view(), line)), 0, std::ssize(map),
        job.options.boundary[0], fill_of(job.options, result.dtype()),
        [&](const reference::Line& samples, Index j) { return samples.at(map[j], job.options); });
    expect_within_bound(job.line_of(result.view(), line), exact, job.data.dtype(), job.options);
  }
}

TEST(OwnMapsReference, EachLineHasTheBitsOfItsMapsTable) {
  for (int seed = 0; seed < seeds(1500) && !HasFailure(); ++seed) {
    Random random(seed);
    const Job job(random, 100);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    Array result(result_dtype(job.data.dtype(), job.options), job.result_shape());
    job.work(job.maps)(job.data, result);
    const Index line = pick(random, 0, job.count() - 1);
    const RouteLog log;
    const Resampler table(job.line_of(job.maps.view(), line), job.length(), job.options);
    EXPECT_TRUE(
        same_bits(job.line_of(result.view(), line), table(job.line_of(job.data.view(), line))));
    EXPECT_THAT(log.taken(), testing::Each(testing::Not(HasSubstr("own"))));
  }
}

TEST_P(OwnMaps, EveryLayoutGivesThePortableBits) {
  for (int seed = 0; seed < seeds(600) && !HasFailure(); ++seed) {
    Random random(seed);
    const Job job(random, seed % 15 == 0 ? 6000 : 300);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const Array expected = portable_result(job.data, result_dtype(job.data.dtype(), job.options),
                                           job.result_shape(), job.work(job.maps));
    expect_same_in_any_layout(random, device(), job.data, expected,
                              job.work(placed_anywhere(random, device(), job.maps)));
  }
}

TEST_P(OwnMaps, LongLinesTakeAnyMap) {
  for (int seed = 0; seed < seeds(15) && !HasFailure(); ++seed) {
    Random random(seed);
    const bool is_across = seed % 5 == 4;
    const Index length = is_across ? 17'000 : 90'001;
    const Index lines = is_across ? 18 : 2;
    Array data = noise(random, pick(random, {DType::uint16, DType::float32, DType::float64}),
                       is_across ? Shape{length, lines} : Shape{lines, length});
    Options options = random_options(random, data.dtype());
    if (seed % 2 == 0) add_voids(random, data, options);
    const auto count = pick<Index>(random, {50, length / 10, length / 2});
    Array maps(DType::float32, {lines, count});
    for (Index line = 0; line < lines; ++line)
      copy(make(DType::float32, {1, count},
                random_map(random, length, count, seed % 4, seed % 3 == 0)),
           maps.view().slice(0, line, line + 1));
    const Lines along{is_across ? 0 : 1};
    const Array result = resample(copy_to(device(), data), copy_to(device(), maps), options, along);
    EXPECT_TRUE(same_bits(result, portable_result(data, result.dtype(), result.shape(),
                                                  Remapping(maps, options, along))))
        << "seed " << seed << ": " << describe(options);
  }
}

TEST_P(OwnMaps, TheFusedStepsGiveTheBitsOfEachLinesOwnPlan) {
  for (int seed = 0; seed < seeds(150) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index lines = pick(random, 65, 90);
    const Index length = 2 * pick(random, 1, 200);
    const Index outputs = pick(random, 1, 600);
    RawFormat raw{.channels = static_cast<int>(pick(random, 1, 2))};
    raw.channel = static_cast<int>(pick(random, 0, raw.channels - 1));
    const DType in =
        pick(random, {DType::int16, DType::uint16, DType::uint8, DType::int32, DType::float32});
    if (in == DType::uint8) raw.packing = pick(random, {Packing::mono12p, Packing::mono12packed});
    if (in != DType::float32) raw.shift = static_cast<int>(pick(random, 0, 3));
    Options options = random_options(random, in);
    options.dtype.reset();
    const Array background =
        noise(random, DType::float32, {pick<Index>(random, {1, lines}), length});
    const Array factors = noise(random, pick(random, {DType::float32, DType::complex64}),
                                {pick<Index>(random, {1, lines}), outputs});
    const Index padded = outputs + pick<Index>(random, {0, 1, 3000});
    Array maps(DType::float32, {lines, outputs});
    for (Index line = 0; line < lines; ++line)
      copy(make(DType::float32, {1, outputs}, random_map(random, length, outputs, 9, true)),
           maps.view().slice(0, line, line + 1));
    const Resampler plan(placed_anywhere(random, device(), maps), length, options,
                         {raw, background, factors, padded});
    EXPECT_EQ(plan.table_bytes(), 0);
    const Array data = noise(random, in, {lines, plan.line_elements()});
    const Index first = pick(random, -200, 200);
    const Work run = [&](const ConstView& from, const View& to) {
      plan(from, to, {.first_line = first});
    };
    const Array result = portable_result(data, plan.output_dtype(in), {lines, padded}, run);
    SCOPED_TRACE(concat("seed ", seed, ": ", describe(options)));
    expect_same_in_any_layout(random, device(), data, result, run);

    const Index line = pick(random, 0, lines - 1);
    const auto row = [&](const ConstView& table) {
      const Index number = boundaries::wrap(first + line, table.shape[0]);
      return table.slice(0, number, number + 1);
    };
    const Resampler own(row(maps), length, options, {raw, row(background), row(factors), padded});
    EXPECT_TRUE(same_bits(result.view().slice(0, line, line + 1),
                          own(data.view().slice(0, line, line + 1))));
  }
}

TEST_P(OwnMaps, TheMeanLineIsTakenOff) {
  for (int seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index lines = pick<Index>(random, {1, 7, 64, 130, 4200});
    const Index length = pick(random, 2, lines > 1000 ? 20 : 600);
    const DType in = pick(random, {DType::uint16, DType::float32, DType::float64});
    const RawFormat raw{.shift = in == DType::uint16 ? 4 : 0};
    const Array data = noise(random, in, {lines, length});
    const Resampler plan(make(DType::float64, ramp(length)), length, {.method = Method::cubic},
                         {.raw = raw, .subtract_mean = true});
    const Array result =
        portable_result(data, plan.output_dtype(in), data.shape(), Resampling(plan));
    expect_same_in_any_layout(random, device(), data, result, Resampling(plan));
    Reals samples = values_of(data);
    Reals sums(length);
    for (Index at = 0; at < lines * length; ++at)
      sums[at % length] += samples[at] =
          raw.shift == 0 ? samples[at] : std::floor(samples[at] / 16);
    for (Index at = 0; at < lines * length; ++at) samples[at] -= sums[at % length] / lines;
    EXPECT_THAT(values_of(result), AreNear(samples, in == DType::float64 ? 1e-11 : 1e-3))
        << "seed " << seed;
    EXPECT_THAT(values_of(plan.sum_of_lines(copy_to(device(), data))), AreNear(sums, 1e-8));
  }
}

TEST_P(OwnMaps, AFlatLineStaysFlat) {
  for (int seed = 0; seed < seeds(100) && !HasFailure(); ++seed) {
    Random random(seed);
    Options options = random_options(random, DType::float32);
    options.fill = 1;
    options.dtype.reset();
    const Index length = pick(random, 1, 50);
    const DType in = pick(random, {DType::float32, DType::float64});
    Reals maps(3000);
    for (Real& position : maps) position = uniform(random, -3, static_cast<double>(length) + 2);
    const Array ones = copy_to(device(), make(in, {3, length}, Reals(3 * length, 1)));
    EXPECT_THAT(values_of(resample(ones, make(in, {3, 1000}, maps), options)), testing::Each(1))
        << describe(options);
  }
}

TEST_P(OwnMaps, TheOutputMayBeTheDataOrTheMaps) {
  Random random(1);
  const Array data = noise(random, DType::float32, {40, 300});
  const Array maps = RandomLines(random, 1, 1).filled(DType::float32, {300}, [&] {
    return random_map(random, 300, 300, 0, false);
  });
  Array own(DType::float32, {40, 300});
  for (Index line = 0; line < 40; ++line)
    copy(ConstView(maps.data(), maps.dtype(), {1, 300}), own.view().slice(0, line, line + 1));
  const Array expected = resample(data, maps);
  for (const bool onto_maps : {false, true}) {
    Array in = copy_to(device(), data);
    Array positions = copy_to(device(), own);
    resample(in, positions, onto_maps ? positions : in);
    EXPECT_TRUE(same_bits(onto_maps ? positions : in, expected));
  }
}

TEST_P(OwnMaps, MapsThatKeepChangingGetNoTableUntilOneComesBack) {
  Random random(2);
  const Array data = copy_to(device(), noise(random, DType::int16, {50, 211}));
  const Options options{.method = Method::lanczos, .radius = 8};
  const auto read = [&](const Array& map, Array& result) {
    const RouteLog log;
    result = resample(data, map, options);
    return log.taken().at(0);
  };
  clear_plan_cache();
  Array once;
  Array again;
  read(make(DType::float64, random_map(random, 211, 190, 9, false)), once);
  const Array map = make(DType::float64, random_map(random, 211, 190, 9, false));
  EXPECT_THAT(read(map, once), HasSubstr("own"));
  EXPECT_THAT(read(map, again), testing::Not(HasSubstr("own")));
  EXPECT_TRUE(same_bits(once, again));
}

TEST_P(OwnMaps, AStrayMapIsRefusedOnTheHostAndGivesNanOnAGpu) {
  for (const Index count : {Index{2}, Index{200'000}}) {
    Reals positions(2 * count, -0.5);
    positions.back() = 3;
    const Array data = copy_to(device(), make(DType::float32, {2, 3}, {1, 2, 3, 4, 5, 6}));
    const Array maps = make(DType::float32, {2, count}, positions);
    EXPECT_THAT(error_of([&] { resample(data, maps); }),
                HasSubstr(concat("positions[1, ", count - 1, "] is 3, outside")));
    EXPECT_EQ(values_of(resample(data, maps, {.boundary = Boundary::clamp})).back(), 6);
    if (!device().is_cuda()) continue;
    const Reals result = values_of(resample(data, copy_to(device(), maps)));
    EXPECT_EQ(result.front(), 1);
    EXPECT_THAT(result.back(), IsNaN());
  }
}

TEST_P(OwnMaps, HostDataGoesThroughTheDeviceWithItsMaps) {
  Random random(3);
  const Array data = noise(random, DType::uint16, {3, 1100, 700});
  Array maps(DType::float32, {1, 1100, 600});
  for (float& position : maps.values<float>())
    position = static_cast<float>(uniform(random, 0, 699));
  EXPECT_TRUE(same_bits(resample(data, maps, {}, {.through = device()}), resample(data, maps)));
  const Resampler plan(maps, 700, {}, {.subtract_mean = true});
  EXPECT_TRUE(same_bits(plan(data, {.through = device()}), plan(data)));
}

TEST_P(OwnMaps, EachFrameOfAPipelineMayBringItsOwn) {
  Random random(4);
  const Resampler plan(std::vector<double>(90), 100, {.method = Method::cubic},
                       {.subtract_mean = true});
  std::vector<Array> results;
  std::vector<Array> expected;
  Pipeline pipeline(plan, {.lines = 30, .device = device(), .to_host = true, .depth = 2},
                    [&](const Frame& frame) { results.push_back(copy_to({}, frame.result)); });
  for (int frame = 0; frame < 9; ++frame) {
    const Array words = noise(random, DType::uint16, {pick(random, 2, 30), 100});
    Array maps(DType::float32, {words.shape()[0], 90});
    for (float& position : maps.values<float>())
      position = static_cast<float>(uniform(random, 0, 99));
    const auto given =
        frame == 4 ? std::nullopt : std::optional(placed_anywhere(random, device(), maps));
    expected.push_back(plan(words, {.positions = given}));
    pipeline.push(words, given);
    maps.values<float>()[1] = 100;
    EXPECT_THAT(error_of([&] { pipeline.push(words, maps); }), HasSubstr("positions[0, 1] is 100"));
    EXPECT_THAT(error_of([&] { pipeline.push(words.view().slice(0, 0, 1), maps); }),
                HasSubstr("a row for each of the frame's 1 lines"));
  }
  pipeline.drain();
  ASSERT_EQ(results.size(), expected.size());
  for (std::size_t frame = 0; frame < results.size(); ++frame)
    EXPECT_TRUE(same_bits(results[frame], expected[frame]));
}

TEST(OwnMapsArguments, MismatchesAreRefusedByName) {
  const Array data = make(DType::float32, {2, 3, 4}, ramp(24));
  const auto zeros = [](const Shape& shape) {
    return make(DType::float32, shape, Reals(shape.elements()));
  };
  EXPECT_THAT(
      error_of([&] { resample(data, zeros({2, 2, 5})); }),
      HasSubstr(
          "positions has shape 2x2x5, which does not go with data of shape 2x3x4 along axis 1"));
  EXPECT_THAT(error_of([&] { resample(data, zeros({1, 2, 3, 5})); }),
              HasSubstr("or have the 3 axes of data"));
  EXPECT_THAT(error_of([&] { Resampler(zeros({2, 1, 5}), 4); }), HasSubstr("does not broadcast"));
  const Resampler plan(zeros({5}), 4);
  EXPECT_THAT(error_of([&] { plan(data, {.positions = zeros({4, 5})}); }),
              HasSubstr("positions has 4 maps, but data has 6 lines"));
  EXPECT_THAT(error_of([&] { plan(data, {.positions = zeros({6, 4})}); }),
              HasSubstr("the plan's maps have 5"));
  EXPECT_THAT(error_of([&] { Resampler(zeros({5}), 4, {.nodata = 0}, {.subtract_mean = true}); }),
              HasSubstr("nodata cannot be used with subtract"));
  EXPECT_THAT(values_of(resample(data.view().slice(1, 0, 1), make(DType::int8, {2, 1, 1}, {3, 1}))),
              ElementsAre(3, 13));
}

}  // namespace
}  // namespace gridlerp::test
