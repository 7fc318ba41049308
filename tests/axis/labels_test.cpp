// The method `label`, in every operation.
#include "gridlerp/routes.hpp"
#include "gridlerp/sampler.hpp"
#include "gridlerp/types/message.hpp"
#include "reference/vote.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

using enum DType;
using reference::Votes;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Method label = Method::label;
constexpr Real mark = 77;

class Labels : public OnEachBackend {
 protected:
  static Array there(const ConstView& array) { return copy_to(device(), array); }

  /// With none of the CPU's vector loops, whichever instruction sets were built.
  static Array plain_result(const Array& data, const Array& like, const Work& run) {
    const RouteLog log({"cpu/votes/rows", "cpu/points/votes"});
    return portable_result(data, like.dtype(), like.shape(), run);
  }

  /// Which must be the portable code's, in any layout.
  static Array result_of(Random& random, const Array& data, const Operation& operation) {
    const Array got = copy_to({}, operation(there(data)));
    EXPECT_TRUE(same_bits(got, plain_result(data, got, std::cref(operation))));
    expect_same_in_any_layout(random, device(), data, got, std::cref(operation));
    return copy_to({}, got);
  }
};
INSTANTIATE_TEST_SUITE_P(, Labels, testing::ValuesIn(backends()),
                         [](const auto& backend) { return backend.param; });

/// Patches or noise, of values from all over the type's range. Some are the mark if it `has_voids`.
Array label_map(Random& random, DType dtype, const Shape& shape, bool has_voids = false) {
  Reals palette = values_of(noise(random, dtype, {pick<Index>(random, {2, 3, 7, 300})}));
  // A double cannot tell such neighbours apart.
  if (is_integer(dtype) && size_of(dtype) == 8) palette[1] = palette[0] + 1;
  if (has_voids) palette.back() = mark;
  const auto patch = pick<Index>(random, {1, 3, 20});
  Reals values(shape.elements());
  const Index salt = pick(random, 0, 1000);
  for (Index at = 0; at < shape.elements(); ++at) {
    std::uint64_t hash = salt;
    for (Index axis = shape.rank() - 1, rest = at; axis >= 0; rest /= shape[axis--])
      hash = (hash + rest % shape[axis] / patch + 1) * 0x9E3779B97F4A7C15 >> 7U;
    values[at] = palette[hash % palette.size()];
  }
  return make(dtype, shape, values);
}

DType real_dtype(Random& random) {
  return real_dtypes.at(pick(random, 0, real_dtypes.size() - 1));
}

Options label_options(Random& random, DType dtype, int axes, bool has_voids) {
  Options options{.method = label, .boundary = random_options(random, dtype, axes).boundary};
  if (has_voids) options.nodata = mark;
  if (!has_voids || pick(random, 0, 1) == 0) options.fill = pick(random, {0, 100});
  if (size_of(dtype) < 8 && pick(random, 0, 4) == 0) {
    options.dtype = float64;
    if (options.fill) options.fill = pick(random, {100.0, 100.5});
  }
  return options;
}

/// With NaN for the missing ones.
Reals valid_values(const Array& data, const Options& options) {
  Reals values = values_of(data);
  if (options.nodata) std::ranges::replace(values, mark, NAN);
  return values;
}

/// The winner has the most weight but for rounding, and none that has as much is smaller.
testing::AssertionResult wins(Real got, const Reals& values, const Shape& shape,
                              const std::vector<const Votes*>& axes, const Options& options) {
  if (!kernels_run) return testing::AssertionSuccess();
  const Real fill = options.fill.value_or(NAN).real();
  const auto is = [&](Real expected) {
    return testing::AssertionResult(got == expected) << got << " should be " << expected;
  };
  if (std::ranges::any_of(axes, &Votes::is_fill)) return is(options.fill ? fill : mark);
  reference::Totals totals;
  reference::count(values, {shape.begin(), shape.end()}, axes, fill, totals);
  const bool shrinks =
      !std::ranges::all_of(axes, [](const Votes* axis) { return axis->nearest.has_value(); });
  if (!totals.is_whole && (!totals.has_value || (shrinks && totals.valid < options.min_valid)))
    return is(mark);
  Real most = -1e9;
  Real size = 0;
  for (const auto& [value, total] : totals.of_label) most = std::max(most, total);
  for (const auto& [value, total] : totals.of_label) size += std::fabs(total);
  for (const auto& [value, total] : totals.of_label) {
    if (value == got && total > most - 2e-6 * std::max<Real>(size, 1)) return is(value);
    if (total > most - 1e-12) return is(value);
  }
  return testing::AssertionFailure();
}

TEST_P(Labels, ResizesTakeTheValueWithTheMostWeight) {
  for (int seed = 0; seed < seeds(250) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = pick(random, {1, 2, 2, 2, 3, 3, 4});
    const bool enlarges = seed % 2 == 0;
    Shape from;
    Shape to;
    for (int axis = 0; axis < rank; ++axis) {
      const Index side = std::array{90, 40, 11, 4}.at(rank - 1) * (axis + 1 == rank ? 2 : 1);
      from.push_back(pick(random, 1, side));
      const Index size = from[axis];
      to.push_back(enlarges
                       ? pick(random, {size * 2, size + pick(random, 0, side)})
                       : pick(random, {(size + 1) / 2, (size + 2) / 3, pick(random, 1, side)}));
    }
    const bool has_voids = seed % 3 == 0;
    const Array data = label_map(random, real_dtype(random), from, has_voids);
    Options options = label_options(random, data.dtype(), rank, has_voids);
    if (seed % 5 < 2) options.boundary.clear();
    if (has_voids) options.min_valid = pick(random, {0.0, 0.0, 0.4321});
    const Resizing how{
        .align = pick(random, {Align::centers, Align::centers, Align::corners, Align::origin}),
        .antialias = seed % 7 != 0};
    SCOPED_TRACE(concat("seed ", seed, ": ", to_string(from), " ", name_of(data.dtype()), " to ",
                        to_string(to), ", ", describe(options)));
    const Resizer plan(from, to, options, how);
    const Array result = result_of(random, data, plan);

    std::vector<std::vector<Votes>> rows(rank);
    std::vector<Range> outputs;
    for (int axis = 0; axis < rank; ++axis) {
      outputs.push_back(random_range(random, to[axis]));
      for (Index output = 0; output < to[axis]; ++output) {
        const auto reading = reference::resized(output, from[axis], to[axis], label, how);
        rows[axis].emplace_back(
            from[axis], options.boundary.along(axis, reading.usual.value_or(Boundary::clamp)),
            reading);
      }
    }
    const Reals values = valid_values(data, options);
    const Reals got = values_of(result);
    for (Index at = 0; at < std::ssize(got); at += 1 + std::ssize(got) / 1500) {
      std::vector<const Votes*> axes(rank);
      for (Index axis = rank - 1, rest = at; axis >= 0; rest /= to[axis--])
        axes[axis] = &rows[axis][rest % to[axis]];
      ASSERT_TRUE(wins(got[at], values, from, axes, options)) << "element " << at;
    }
    expect_part_of(result, plan.part(outputs, data.dtype()), data, plan.axes(), outputs, device());
  }
}

TEST_P(Labels, BatchesAndChannelsAreResizedAlike) {
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape shape{pick(random, 1, 3), pick(random, 2, 40), pick(random, 2, 70),
                      pick<Index>(random, {1, 2, 3, 20})};
    const Array data = label_map(random, real_dtype(random), shape, seed % 3 == 0);
    const bool is_plane = seed % 2 == 0;
    const Options options = label_options(random, data.dtype(), is_plane ? 2 : 1, seed % 3 == 0);
    const Shape to =
        is_plane ? Shape{pick(random, 1, 80), pick(random, 1, 130)} : Shape{pick(random, 1, 80)};
    const Resizing how{.axes = is_plane ? std::vector{1, 2} : std::vector{1}};
    const Array whole = result_of(random, data, Resizer(shape, to, options, how));
    const auto last = [&](const Array& array) {
      return array.view().slice(0, shape[0] - 1, shape[0]).slice(3, shape[3] - 1, shape[3]);
    };
    EXPECT_TRUE(same_bits(last(whole), resize(there(last(data)), to, options, how)));
  }
}

TEST_P(Labels, WideWindowsCountAnyNumberOfLabels) {
  Random random(1);
  for (const DType dtype : {uint8, int16, float32, int64}) {
    for (const Index side : {2, 9}) {
      const Array data = noise(random, dtype, {100, 120});
      const Options options{.method = label, .fill = 0};
      const Reals got =
          values_of(result_of(random, data, Resizer(data.shape(), {side, side}, options)));
      const Reals values = values_of(data);
      for (Index at = 0; at < side; ++at) {
        const Votes y(100, Boundary::symmetric, reference::resized(at, 100, side, label, {}));
        const Votes x(120, Boundary::symmetric, reference::resized(at, 120, side, label, {}));
        EXPECT_TRUE(wins(got[at * side + at], values, data.shape(), {&y, &x}, options));
      }
    }
  }
}

TEST_P(Labels, TheHighestKeyIsALabelLikeAnother) {
  constexpr Real top = std::numeric_limits<std::uint64_t>::max();
  const Array line = there(make(uint64, {top, 3, top, top, 3, 3, 3, top}));
  EXPECT_THAT(values_of(resize(line, {2}, {.method = label})), ElementsAre(top, 3));
}

TEST_P(Labels, PointsTakeTheValueWithTheMostWeight) {
  constexpr Index count = 300;
  for (int seed = 0; seed < seeds(150) && !HasFailure(); ++seed) {
    Random random(seed);
    const int rank = pick(random, {1, 2, 2, 3, 3, 4});
    Shape shape;
    Reals positions;
    for (int axis = 0; axis < rank; ++axis) {
      shape.push_back(pick(random, seed % 9 == 0 ? 1 : 2, rank > 2 ? 7 : 25));
      // Quarters make many ties.
      const double grain = pick(random, {4, 4096});
      const double beyond = pick(random, {0.0, 1.5, 9.0});
      for (Index point = 0; point < count; ++point) {
        const double position =
            uniform(random, -beyond, static_cast<double>(shape[axis] - 1) + beyond);
        positions.push_back(std::round(position * grain) / grain);
      }
    }
    const bool has_voids = seed % 3 == 0;
    const Array data = label_map(random, real_dtype(random), shape, has_voids);
    const Options options = label_options(random, data.dtype(), rank, has_voids);
    SCOPED_TRACE(concat("seed ", seed, ": ", to_string(shape), " ", name_of(data.dtype()), ", ",
                        describe(options)));
    const Array points = make(pick(random, {float32, float64}), {rank, count}, positions);
    const Work run = [&](const ConstView& in, const View& out) {
      sample(in, copy_to(in.device, points), out, options);
    };
    const Array result = copy_to({}, sample(there(data), there(points), options));
    expect_same_in_any_layout(random, device(), data, plain_result(data, result, run), run);
    EXPECT_TRUE(same_bits(Grid(data, {}, options)(there(points)), result));
    const Reals values = valid_values(data, options);
    const Reals got = values_of(result);
    for (Index point = 0; point < count; ++point) {
      std::vector<Votes> rows;
      std::vector<const Votes*> axes;
      rows.reserve(rank);
      for (int axis = 0; axis < rank; ++axis) {
        axes.push_back(&rows.emplace_back(shape[axis], options.boundary.along(axis, Boundary::fill),
                                          reference::Reading{positions[axis * count + point]}));
      }
      ASSERT_TRUE(wins(got[point], values, shape, axes, options)) << "point " << point;
    }
  }
}

TEST_P(Labels, MapsHaveThePortableBitsAndInventNoLabel) {
  for (int seed = 0; seed < seeds(80) && !HasFailure(); ++seed) {
    Random random(seed);
    const bool is_volume = seed % 4 == 3;
    const Shape shape{pick(random, 2, 30), pick(random, 2, 60), pick<Index>(random, {1, 3, 9})};
    const Array data = label_map(random, real_dtype(random), shape, seed % 3 == 0);
    Options options = label_options(random, data.dtype(), is_volume ? 3 : 2, seed % 3 == 0);
    Addressing call{.axes = is_volume ? std::vector{0, 1, 2} : std::vector{0, 1}};
    if (seed % 5 == 1 && !is_volume && shape[2] == 3) {
      options.fill.reset();
      call.fills = {0, 100, 0};
    }
    const auto step = [&] { return uniform(random, -0.6, 0.6) * (seed % 4 == 1 ? 5 : 1); };
    AffineMap map{{{1 + step(), step()}, {step(), 1 + step()}}, {step(), 0.5}};
    if (is_volume)
      map = {{{1, step(), 0}, {step(), 1, step()}, {0, step(), 0.5}}, {0.5, 0, step()}};
    map.antialias = seed % 4 == 1;
    const ProjectiveMap tilt{{{1, step(), 2}, {step(), 1, -3}, {0.01, -0.03, 1}}};
    SCOPED_TRACE(concat("seed ", seed, ": ", describe(options)));
    const Array result = result_of(
        random, data,
        seed % 4 == 2 ? Warping::perspective(tilt, options, call) : Warping(map, options, call));
    Reals known = values_of(data);
    known.insert(known.end(), {0, 100, 100.5, mark});
    std::ranges::sort(known);
    for (const Real value : kernels_run ? values_of(result) : Reals())
      ASSERT_TRUE(std::ranges::binary_search(known, value)) << value;
  }
}

TEST_P(Labels, AnAntialiasedDiagonalIsAResize) {
  for (int seed = 0; seed < seeds(20); ++seed) {
    Random random(seed);
    const Array data = there(label_map(random, real_dtype(random), {24, 36}, seed % 2 == 0));
    Options options = label_options(random, data.dtype(), 2, seed % 2 == 0);
    AffineMap map{{{2, 0}, {0, 3}}, {0.5, 1}, {12, 12}};
    map.antialias = true;
    EXPECT_TRUE(same_bits(affine(data, map, options), resize(data, {12, 12}, options))) << seed;
  }
}

TEST_P(Labels, LinesAreReadAsPoints) {
  constexpr Index lines = 6;
  constexpr Index count = 70;
  for (int seed = 0; seed < seeds(60) && !HasFailure(); ++seed) {
    Random random(seed);
    const Index length = pick(random, 2, 30);
    const Array data = there(label_map(random, real_dtype(random), {lines, length}, seed % 3 == 0));
    const Options options = label_options(random, data.dtype(), 1, seed % 3 == 0);
    SCOPED_TRACE(concat("seed ", seed, ": ", describe(options)));
    const auto maps = pick<Index>(random, {1, 2, lines});
    Reals positions(maps * count);
    for (Real& position : positions) position = pick(random, -12, 4 * length + 8) / 4.0L;
    const Array rows = make(float32, {maps, count}, positions);
    for (Index at = 0; at < (lines - maps) * count; ++at) positions.push_back(positions[at]);
    const Array each = there(make(float64, {1, lines, count}, positions));
    const Array expected = sample(data, each, options, {.axes = {1}, .batch_axes = {0}});
    EXPECT_TRUE(same_bits(resample(data, rows, options), expected));
    EXPECT_TRUE(same_bits(resample(data, there(rows), options), expected));
    EXPECT_TRUE(same_bits(Resampler(rows, length, options)(data), expected));
    if (boundaries::period(options.boundary[0], length) != 0) continue;
    const Array at = make(float64, {lines, count}, positions);
    Reals nodes;
    for (Index line = 0; line < lines; ++line)
      std::ranges::copy(ramp(length), std::back_inserter(nodes));
    EXPECT_TRUE(same_bits(interp(data, make(int32, ramp(length)), at, options), expected));
    EXPECT_TRUE(
        same_bits(interp(data, make(float32, {lines, length}, nodes), at, options), expected));
  }
}

TEST_P(Labels, WorkedValues) {
  const auto read = [&](DType dtype, const Reals& line, const Reals& at, const Options& options) {
    return values_of(resample(there(make(dtype, line)), make(float64, at), options));
  };
  const Options plain{.method = label};
  EXPECT_THAT(read(int8, {5, -3, 9}, {0.49, 0.5, 1.5, 1.51}, plain), ElementsAre(5, -3, -3, 9));
  EXPECT_THAT(read(float32, {-1, -2, NAN}, {0.5, 1.5, 1.6}, plain), ElementsAre(-2, -2, IsNaN()));
  EXPECT_THAT(read(boolean, {1, 0}, {0.4, 0.5}, plain), ElementsAre(1, 0));
  EXPECT_THAT(read(uint8, {4, 9}, {-0.5, -0.4, 1.5},
                   {.method = label, .boundary = Boundary::pad, .fill = 6}),
              ElementsAre(4, 4, 6));
  // The two zeros are one label.
  const Array zeros = there(make(float32, {2, 2}, {0, -0.0, -1, -2}));
  EXPECT_THAT(values_of(sample(zeros, there(make(float32, {2, 1}, {0.6, 0.5})), plain)),
              ElementsAre(0));
}

template <class T>
void expect_sampler_agrees(Random& random, bool has_voids) {
  const Array data = label_map(random, dtype_of<T>(), {9, 11}, has_voids);
  Options options = label_options(random, data.dtype(), 2, has_voids);
  options.dtype.reset();
  options.fill = 100;
  const Grid grid(data, {}, options);
  const auto sampler = grid.sampler<T, 2, label>(Device::cpu());
  for (int point = 0; point < 100; ++point) {
    const Real y = pick(random, -8, 40) / 4.0L;
    const Real x = static_cast<float>(uniform(random, -2, 12));
    EXPECT_EQ(sampler(static_cast<double>(y), static_cast<float>(x)),
              values_of(grid(make(float64, {2, 1}, {y, x})))[0]);
  }
}

TEST(LabelSampler, GivesTheGridsLabels) {
  Random random(1);
  for (int round = 0; round < 12; ++round) {
    expect_sampler_agrees<std::int16_t>(random, round % 2 == 0);
    expect_sampler_agrees<BFloat16>(random, round % 2 == 0);
    expect_sampler_agrees<std::uint64_t>(random, round % 2 == 0);
  }
}

TEST(LabelRefusals, SayWhatToUseInstead) {
  const Options options{.method = label};
  const Array line = make(uint8, {1, 2});
  EXPECT_THAT(error_of([&] { Grid(line, {}, options).gradient(make(float32, {1, 1}, {0.5})); }),
              HasSubstr("use method 'linear'"));
  EXPECT_THAT(error_of<TypeError>([&] { resize(make(complex64, {1}, {1, 2}), {2}, options); }),
              HasSubstr("use method 'nearest'"));
  EXPECT_THAT(error_of([&] { Resampler(std::vector{0.5}, 2, options, {.pad_to = 4}); }),
              HasSubstr("use method 'nearest'"));
}

}  // namespace
}  // namespace gridlerp::test
