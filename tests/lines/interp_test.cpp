// Reading at points among nodes, and taking means over cells.
#include "reference/nodes.hpp"
#include "tests/lines/lines.hpp"

namespace gridlerp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

GRIDLERP_ON_EACH_BACKEND(Interp);
GRIDLERP_ON_EACH_BACKEND(Rebin);

/// Whole numbers, so that every type holds them, between 0 and `4 * count`.
Reals random_nodes(Random& random, Index count, Real scale, bool falls) {
  Reals nodes(count);
  for (Index at = 0; at < count; ++at)
    nodes[at] = scale * static_cast<Real>(4 * at + pick(random, 0, 3));
  if (falls) std::ranges::reverse(nodes);
  return nodes;
}

/// What both operations take. For `rebin`, nodes and points are edges.
struct Job : RandomLines {
  bool rebins;
  Options options;
  Along along;
  Array data;
  Array nodes;
  Array points;

  Job(Random& random, Index longest, bool is_rebin, bool for_reference)
      : RandomLines(random, 2, longest), rebins(is_rebin) {
    const DType in = random_dtype(random);
    options = random_options(random, in);
    options.method =
        rebins ? Method::linear : pick(random, {Method::linear, Method::linear, Method::nearest});
    options.boundary =
        rebins
            ? Boundary::fill
            : pick(random, {Boundary::fill, Boundary::clamp, Boundary::pad, Boundary::extrapolate});
    data = noise(random, in, shape, !rebins && pick(random, 0, 2) == 0);
    if ((!for_reference || (rebins && !is_complex(in))) && pick(random, 0, 2) == 0)
      add_voids(random, data, options);
    if (rebins && options.nodata) options.min_valid = pick(random, {0.0, 0.0, 0.43, 1.0});
    const DType node_type =
        pick(random, {DType::float32, DType::float32, DType::float64, DType::int32, DType::int64});
    const DType point_type = pick(random, {node_type, node_type, DType::float32, DType::float64});
    const Real scale =
        is_integer(node_type) || is_integer(point_type) ? 3 : pick(random, {0.125, 1.0, 0x1p-110});
    const Real span = 4 * scale * static_cast<Real>(length() + 1);
    along.axis = axis;
    if (pick(random, 0, 4) == 0) along.period = span;
    const bool closes = rebins && along.period && pick(random, 0, 1) == 0;
    const Index count = length() + (rebins && !closes ? 1 : 0);
    const bool may_be_disordered =
        !for_reference && shape.rank() > 1 && count > 2 && pick(random, 0, 3) == 0;
    const auto shape_for = [&](Index size) {
      return pick(random, 0, 3) == 0 ? Shape{size} : broadcast(random, size);
    };
    const Shape node_shape = shape_for(count);
    nodes = filled(node_type, node_shape, [&] {
      Reals line = random_nodes(random, count, scale, pick(random, 0, 2) == 0);
      if (may_be_disordered && node_shape.elements() > count && pick(random, 0, 4) == 0)
        line[pick(random, 1, count - 1)] = line[0];
      return line;
    });
    const Index outputs = some_outputs(random) + (rebins ? 1 : 0);
    const Real reach = pick(random, {0.0, 0.1, 1.5}) * span;
    const bool are_whole = is_integer(point_type) || pick(random, 0, 2) == 0;
    const Index kind = pick(random, 0, 5);
    points = filled(point_type, shape_for(outputs), [&] {
      Reals line(outputs);
      const Real step = std::max((span + 2 * reach) / scale / static_cast<Real>(outputs), Real(2));
      for (Index at = 0; at < outputs; ++at) {
        const Real place = step * (static_cast<Real>(at) + uniform(random, 0, 0.4)) - reach / scale;
        line[at] = scale * (are_whole ? std::floor(place) : place);
      }
      if (kind == 0) std::ranges::reverse(line);
      if (kind == 1 && !rebins) std::ranges::shuffle(line, random);
      if (kind == 2 && !rebins && !is_integer(point_type))
        line[pick(random, 0, outputs - 1)] = pick<Real>(random, {NAN, INFINITY, -INFINITY});
      return line;
    });
  }

  std::unique_ptr<Operation> operation(const ConstView& given_nodes,
                                       const ConstView& given_points) const {
    if (rebins) return std::make_unique<Rebinning>(given_nodes, given_points, options, along);
    return std::make_unique<Interpolation>(given_nodes, given_points, options, along);
  }

  std::string text() const {
    return concat(to_string(shape), " ", name_of(data.dtype()), " axis ", axis, ", nodes ",
                  to_string(nodes.shape()), " ", name_of(nodes.dtype()), ", points ",
                  to_string(points.shape()), " ", name_of(points.dtype()), ", period ",
                  along.period.value_or(0), ", ", describe(options));
  }
};

template <class Portable>
void expect_portable_bits(Device device, bool rebins, Portable portable) {
  for (int seed = 0; seed < seeds(500) && !testing::Test::HasFailure(); ++seed) {
    Random random(seed);
    const Job job(random, seed % 15 == 0 ? 6000 : 300, rebins, false);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const auto plain = job.operation(job.nodes, job.points);
    const Array expected = portable(job.data, plain->output_dtype(job.data.dtype()),
                                    plain->output_shape(job.shape), std::cref(*plain));
    const ConstView nodes = placed_anywhere(random, device, job.nodes);
    const auto placed = job.operation(nodes, placed_anywhere(random, device, job.points));
    expect_same_in_any_layout(random, device, job.data, expected, std::cref(*placed));
  }
}

TEST_P(Interp, EveryLayoutGivesThePortableBits) {
  expect_portable_bits(device(), false, portable_result);
}

TEST_P(Rebin, EveryLayoutGivesThePortableBits) {
  expect_portable_bits(device(), true, portable_result);
}

TEST_P(Rebin, EdgesFarFromZeroKeepTheirDifferencesOnEachLine) {
  constexpr Index lines = 64;
  Reals cells(4 * lines);
  std::iota(cells.begin(), cells.end(), 0);
  for (const DType type : {DType::int64, DType::float64}) {
    const Real start = type == DType::int64 ? 0x1p60 : 0x1p50;
    const auto edges = [&](Index count, Index width) {
      Array all = make(type, {lines, count}, Reals(lines * count, start));
      for (Index at = 0; at < lines * count; ++at) {
        const Index offset = at / count + at % count * width;
        if (type == DType::int64) {
          all.values<std::int64_t>()[at] += offset;
        } else {
          all.values<double>()[at] += static_cast<double>(offset);
        }
      }
      return copy_to(device(), all);
    };
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Array data = copy_to(device(), make(dtype, {lines, 4}, cells));
      const Reals means = values_of(copy_to({}, rebin(data, edges(5, 2), edges(3, 4))));
      ASSERT_EQ(std::ssize(means), 2 * lines);
      for (Index at = 0; at < 2 * lines && kernels_run; ++at)
        EXPECT_EQ(means[at], 2 * static_cast<Real>(at) + 0.5);
    }
  }
}

TEST(InterpReference, EveryResultIsWithinTheBound) {
  for (int seed = 0; seed < seeds(1000) && !HasFailure(); ++seed) {
    Random random(seed);
    const Job job(random, 60, false, true);
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const Array result = interp(job.data, job.nodes, job.points, job.options, job.along);
    const Index line = pick(random, 0, job.count() - 1);
    const Reals nodes = values_of(job.line_of(job.nodes.view(), line));
    const Reals points = values_of(job.line_of(job.points.view(), line));
    Options options = job.options;
    if (job.along.period) options.boundary = Boundary::periodic;
    const Scalar fill = fill_of(options, result.dtype());
    const Exact exact = apply_along(
        exact_values(job.line_of(job.data.view(), line)), 0, std::ssize(points),
        options.boundary[0], fill, [&](const reference::Line& samples, Index j) {
          const Real position = reference::position_among(nodes, points[j], job.along.period);
          // Even `nearest` ends at the last node.
          return samples.at(position,
                            samples.is_fill(position, Method::linear) ? Options() : options);
        });
    expect_within_bound(job.line_of(result.view(), line), exact, job.data.dtype(), options);
  }
}

TEST(RebinReference, EveryResultIsWithinTheBound) {
  for (int seed = 0; seed < seeds(1000) && !HasFailure(); ++seed) {
    Random random(seed);
    const Job job(random, 60, true, true);
    if (is_complex(job.data.dtype())) continue;
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const Array result = rebin(job.data, job.nodes, job.points, job.options, job.along);
    const Index line = pick(random, 0, job.count() - 1);
    Reals edges = values_of(job.line_of(job.nodes.view(), line));
    if (std::ssize(edges) == job.length())
      edges.push_back(edges[0] + std::copysign(job.along.period.value(), edges[1] - edges[0]));
    const Reals wanted = values_of(job.line_of(job.points.view(), line));
    Reals means = values_of(job.line_of(job.data.view(), line));
    const Real mark = job.options.nodata.value_or(Scalar(NAN)).real();
    std::ranges::replace(means, mark, NAN);
    const Real fill = job.options.fill || !job.options.nodata
                          ? fill_of(job.options, result.dtype()).real()
                          : mark;
    const Reals got = values_of(job.line_of(result.view(), line));
    for (std::size_t j = 0; j < got.size(); ++j) {
      const reference::Coverage cell(edges, means, wanted[j], wanted[j + 1], job.along.period);
      const bool is_missing = cell.valid == 0 || cell.valid < job.options.min_valid - 1e-12;
      const reference::Value exact = cell.covered < 1 - 1e-12
                                         ? reference::Value{fill}
                                         : (is_missing ? reference::Value{mark} : cell.mean);
      // A valid result moves off the mark.
      if (is_integer(result.dtype()) && !is_missing && std::fabs(exact.value - mark) <= 0.5)
        continue;
      ASSERT_TRUE(within_bound(got[j], exact, result.dtype(),
                               error_bound(job.data.dtype(), result.dtype()), fill))
          << "cell " << j;
    }
  }
}

TEST_P(Interp, ATableOfSharedCoordinatesAndItsPartsGiveTheSameBits) {
  for (int seed = 0; seed < seeds(400) && !HasFailure(); ++seed) {
    Random random(seed);
    Job job(random, 100, seed % 2 == 0, false);
    job.nodes = copy_to({}, job.line_of(job.nodes.view(), 0));
    job.points = copy_to({}, job.line_of(job.points.view(), 0));
    SCOPED_TRACE(concat("seed ", seed, ": ", job.text()));
    const auto operation = job.operation(job.nodes, job.points);
    Array whole;
    if (error_of([&] { whole = (*operation)(job.data); }).find("monotonic") != std::string::npos)
      continue;
    if (job.rebins &&
        !Rebinning(job.nodes, job.points, job.options, job.along).has_parts(job.length()))
      continue;
    const std::vector outputs{random_range(random, whole.shape()[job.axis])};
    expect_part_of(whole, operation->part(outputs, job.data.dtype()), job.data, {job.axis}, outputs,
                   device());
  }
}

TEST_P(Interp, LongLinesTakePointsInAnyOrder) {
  constexpr Index length = 100'001;
  for (int seed = 0; seed < seeds(10) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType type = pick(random, {DType::float32, DType::float64, DType::int64});
    const Array data = noise(random, pick(random, {DType::int16, DType::float64}), {2, length});
    Reals nodes = random_nodes(random, length, 1, seed % 2 == 0);
    nodes.insert(nodes.end(), nodes.begin(), nodes.end());
    nodes[length + pick(random, 1, length - 1)] = nodes[0];
    const Index count = pick<Index>(random, {40, 9000, 70'000});
    Reals points = random_nodes(random, count, std::floor(Real(length + 3000) / count), false);
    if (seed % 3 == 0) std::ranges::shuffle(points, random);
    const Array own = make(type, {2, length}, nodes);
    const Array at = make(type, points);
    const Array result =
        interp(copy_to(device(), data), copy_to(device(), own), copy_to(device(), at));
    EXPECT_TRUE(same_bits(
        result, portable_result(data, result.dtype(), result.shape(), Interpolation(own, at))))
        << "seed " << seed;
    const Reals got = values_of(result);
    const Reals samples = values_of(data.view().slice(0, 0, 1));
    nodes.resize(length);
    for (Index j = 0; j < count; j += count / 13) {
      const auto exact = reference::Line(samples, Boundary::fill, NAN)
                             .at(reference::position_among(nodes, points[j]), {});
      EXPECT_TRUE(within_bound(got[j], exact, result.dtype(), 1e-6, NAN))
          << "seed " << seed << ", point " << j;
    }
    EXPECT_THAT(Reals(got.begin() + count, got.end()), testing::Each(IsNaN()));
  }
}

TEST_P(Interp, EvenNodesTakeEveryMethodAndBoundary) {
  for (int seed = 0; seed < seeds(100) && !HasFailure(); ++seed) {
    Random random(seed);
    const Options options = random_options(random, DType::float32);
    const Array data = copy_to(device(), noise(random, DType::float32, {3, 20}));
    Reals positions(3 * 50);
    for (Real& position : positions)
      position = static_cast<Real>(pick(random, 0, 19 * 16)) / 16 +
                 (options.method == Method::nearest ? 0 : pick(random, {-20, 0, 20}));
    Reals points = positions;
    Reals nodes = ramp(20);
    for (Reals* list : {&points, &nodes}) {
      for (Real& value : *list) value = 7 - 2 * value;
    }
    const Shape shape = seed % 2 == 0 ? Shape{3, 50} : Shape{150};
    EXPECT_TRUE(same_bits(interp(data, make(DType::float32, nodes),
                                 copy_to(device(), make(DType::float32, shape, points)), options),
                          resample(data, make(DType::float32, shape, positions), options)))
        << "seed " << seed << ": " << describe(options);
  }
}

TEST_P(Interp, TheContractsRulesHold) {
  const auto read = [&](const Reals& samples, const Array& nodes, const Array& at,
                        const Options& options = {}, const Along& along = {}) {
    return values_of(
        interp(copy_to(device(), make(DType::float64, samples)), nodes, at, options, along));
  };
  const auto list = [](const Reals& values, DType dtype = DType::float64) {
    return make(dtype, values);
  };
  EXPECT_THAT(read({1, 3}, list({0.1, 0.7}, DType::float32), list({0.1, 0.7, 0.7000001})),
              ElementsAre(1, 3, IsNaN()));
  EXPECT_THAT(read({1, 3}, list({0.1, 0.3}), list({0.1, 0.3}, DType::float32)),
              ElementsAre(testing::Lt(1.000001), 3));
  const Real now = 1'700'000'000'000'000'001.0L;
  EXPECT_THAT(read({0, 8, 0}, list({0, now, now + 4}, DType::int64),
                   list({now + 1, -0x1p63L}, DType::int64), {.boundary = Boundary::clamp}),
              ElementsAre(6, IsNaN()));
  EXPECT_THAT(read({0, 8}, list({0x1p63L - 1, 0x1p63L + 3}, DType::uint64),
                   list({0x1p63L, 0}, DType::uint64)),
              ElementsAre(2, IsNaN()));
  for (const Method method : {Method::linear, Method::cubic}) {
    const Array at = list({-45, 315, 720});
    const Reals open =
        read({10, 20, 30, 40}, list({0, 90, 180, 270}), at, {method}, {.period = 360});
    EXPECT_THAT(open, ElementsAre(25, 25, 10));
    EXPECT_EQ(
        read({10, 20, 30, 40, 10}, list({0, 90, 180, 270, 360}), at, {method}, {.period = 360}),
        open);
  }
  EXPECT_THAT(read({5}, list({2}), list({2, 3})), ElementsAre(5, IsNaN()));
  EXPECT_THAT(read({2, -9, 4}, list({0, 1, 2}), list({0.25, 0.75}), {.nodata = -9}),
              ElementsAre(2, -9));
  const Array columns = copy_to(device(), make(DType::float32, {2, 2}, {0, 10, 4, 30}));
  const Array level =
      interp(columns, list({0, 2}), make(DType::float64, {}, {0.5}), {}, {.axis = 0});
  EXPECT_EQ(level.shape(), Shape{2});
  EXPECT_THAT(values_of(level), ElementsAre(1, 15));
}

TEST_P(Interp, BadArgumentsAreRefusedByName) {
  const Array data = copy_to(device(), make(DType::float32, {2, 3}, ramp(6)));
  const auto list = [&](const Reals& values) {
    return copy_to(device(), make(DType::float32, values));
  };
  const Array at = list({1});
  const Array own = make(DType::float32, {2, 3}, ramp(6));
  EXPECT_THAT(error_of([&] { interp(data, list({0, 2, 1}), at); }),
              HasSubstr("nodes is not monotonic"));
  EXPECT_THAT(error_of([&] { interp(data, make(DType::int8, {1, 3}, {0, 0, 1}), at); }),
              HasSubstr("nodes is not monotonic"));
  EXPECT_THAT(error_of([&] { interp(data, list({0, 1, INFINITY}), at); }),
              HasSubstr("nodes[2] is inf"));
  EXPECT_THAT(error_of([&] { interp(data, list({0, 1}), at); }),
              HasSubstr("nodes has 2 values for a line, but data has 3"));
  EXPECT_THAT(error_of([&] { interp(data, own, make(DType::int8, {3, 1}, ramp(3))); }),
              HasSubstr("at has shape 3x1, which does not go with"));
  EXPECT_THAT(error_of([&] { interp(data, list({0, 1, 5}), at, {}, {.period = 4}); }),
              HasSubstr("more than the period of 4"));
  EXPECT_THAT(error_of([&] { interp(data, own, at, {}, {.period = -1}); }),
              HasSubstr("period is -1"));
  EXPECT_THAT(error_of([&] { interp(data, own, at, {Method::lanczos}); }),
              HasSubstr("needs even nodes"));
  EXPECT_THAT(error_of([&] { interp(data, list({0, 1, 5}), at, {.boundary = Boundary::mirror}); }),
              HasSubstr("unevenly spaced"));
  EXPECT_THAT(error_of([&] { rebin(data, list({0, 1, 2}), list({0, 1})); }),
              HasSubstr("edges has 3 values for a line, but needs 4"));
  EXPECT_THAT(error_of([&] { rebin(data, list({0, 1, 2, 3}), list({0, 2, 1})); }),
              HasSubstr("new_edges is not monotonic"));
  EXPECT_THAT(error_of([&] { rebin(data, list({0, 1, 2, 3}), list({0, 1}), {Method::cubic}); }),
              HasSubstr("no method 'cubic'"));
  EXPECT_THAT(error_of([&] { rebin(data, list({0, 1, 2, 3}), list({0, 1}), {.min_valid = 0.5}); }),
              HasSubstr("min_valid needs nodata"));
}

TEST_P(Interp, EachTypeOfCoordinatesGoesWithEachTypeOfSums) {
  constexpr Index length = 20'000;
  for (const DType in : {DType::float32, DType::float64}) {
    for (const DType type : {DType::float32, DType::float64, DType::int64}) {
      SCOPED_TRACE(concat(name_of(in), " among ", name_of(type)));
      const Array data = copy_to(device(), make(in, {2, length}, ramp(2 * length)));
      const Array nodes = copy_to(device(), make(type, {2, length}, ramp(2 * length)));
      const Array at = make(type, {2, 2}, {3, 6, length + 1, length + 4});
      EXPECT_EQ(values_of(interp(data, nodes, at)), values_of(at));
      EXPECT_EQ(values_of(rebin(data.view().slice(1, 0, length - 1), nodes, at)),
                (Reals{4, length + 2}));
    }
  }
}

TEST_P(Rebin, LongCellsKeepTheIntegral) {
  constexpr Index length = 70'001;
  for (int seed = 0; seed < seeds(10) && !HasFailure(); ++seed) {
    Random random(seed);
    Array data = noise(random, seed % 2 == 0 ? DType::float32 : DType::float64, {2, length});
    Options options;
    if (seed % 3 == 0) add_voids(random, data, options);
    const DType type = pick(random, {DType::float32, DType::int64});
    const Reals edges = random_nodes(random, length + 1, 1, seed % 4 == 0);
    const Index count = pick<Index>(random, {1, 7, 200});
    Reals wanted = random_nodes(random, count + 1, std::floor(Real(length) / (count + 1)), false);
    wanted.front() = std::min(edges.front(), edges.back());
    wanted.back() = std::max(edges.front(), edges.back());
    const Rebinning operation(make(type, edges), make(type, wanted), options);
    const Array result = operation(copy_to(device(), data));
    EXPECT_TRUE(same_bits(result, portable_result(data, result.dtype(), result.shape(), operation)))
        << "seed " << seed;
    Reals means = values_of(data.view().slice(0, 0, 1));
    std::ranges::replace(means, 77, NAN);
    const Reals got = values_of(result);
    for (Index j = 0; j < count; j += 1 + count / 5) {
      EXPECT_TRUE(within_bound(got[j],
                               reference::Coverage(edges, means, wanted[j], wanted[j + 1], {}).mean,
                               result.dtype(), error_bound(data.dtype(), result.dtype()), NAN))
          << "seed " << seed << ", cell " << j;
    }
  }
}

TEST_P(Rebin, JustEnoughValidCellsWillDo) {
  const Array data = copy_to(device(), make(DType::float32, {1, NAN, NAN, NAN, 3, 5}));
  const auto read = [&](double share) {
    return values_of(rebin(data, std::vector{0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6},
                           std::vector{0.0, 0.2, 0.4, 0.6, 0.7},
                           {.fill = -1, .nodata = NAN, .min_valid = share}));
  };
  EXPECT_THAT(read(0.5), ElementsAre(1, IsNaN(), 4, -1));
  EXPECT_THAT(read(0.51), ElementsAre(IsNaN(), IsNaN(), 4, -1));
  EXPECT_THAT(read(1), ElementsAre(IsNaN(), IsNaN(), 4, -1));
}

}  // namespace
}  // namespace gridlerp::test
