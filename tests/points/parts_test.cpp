// Parts of warps and of samplings have the bits of the whole call.
#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

GRIDLERP_ON_EACH_BACKEND(PointParts);

struct Job {
  Array data;
  Options options;
  Addressing call;

  int rank() const { return static_cast<int>(call.axes.size()); }
  double length(int number) const { return static_cast<double>(data.shape()[call.axes[number]]); }
};

/// Its axes are long enough for a block to be a small share of them, even a spline's.
Job random_job(Random& random) {
  Job job;
  const int rank = pick(random, {1, 1, 2, 2, 2, 3, 4});
  const Index longest = std::array{0, 400, 150, 40, 9}.at(rank);
  const Index carried = pick(random, -1, rank);
  Shape shape;
  for (int axis = 0; axis <= rank; ++axis) {
    if (axis == carried) shape.push_back(pick(random, 1, 4));
    if (axis == rank) break;
    job.call.axes.push_back(shape.rank());
    shape.push_back(pick(random, pick(random, 0, 5) == 0 ? 1 : longest / 2, longest));
  }
  std::ranges::shuffle(job.call.axes, random);
  job.data = noise(random, pick(random, {DType::float32, DType::uint16, random_dtype(random)}),
                   shape, pick(random, 0, 3) == 0);
  job.options = random_options(random, job.data.dtype(), rank);
  if (rank > 2) job.options.radius = 2;
  if (pick(random, 0, 3) == 0) add_voids(random, job.data, job.options);
  if (carried == rank && !job.options.nodata && pick(random, 0, 1) == 0) {
    job.options.fill.reset();
    for (Index channel = 0; channel < shape[rank]; ++channel)
      job.call.fills.emplace_back(channel + 5);
  }
  return job;
}

/// Often whole, a half, or a hair from a whole number, where a moved position would round.
double random_position(Random& random, double least, double most) {
  const double any = uniform(random, least, most);
  return pick(random, {any, any, any, std::round(any), std::round(2 * any) / 2, any * 1e-13});
}

std::vector<std::vector<double>> random_matrix(Random& random, const Job& job, int columns) {
  std::vector<std::vector<double>> matrix(job.rank());
  for (int row = 0; row < job.rank(); ++row) {
    const bool is_whole = pick(random, 0, 3) == 0;
    for (int column = 0; column < columns; ++column)
      matrix[row].push_back(random_position(random, -1.5, 1.5));
    const double reach = pick(random, {0.1, 0.1, 0.1, 3.0, 1e4}) * job.length(row);
    matrix[row].push_back(random_position(random, -reach, job.length(row) + reach));
    for (double& value : matrix[row]) value = is_whole ? std::round(value) : value;
  }
  return matrix;
}

void expect_parts_of(Random& random, const Operation& operation, const Job& job, Device device) {
  SCOPED_TRACE(concat(to_string(job.data.shape()), " ", name_of(job.data.dtype()), ", ",
                      describe(job.options)));
  const Array whole = operation(job.data);
  for (int trial = 0; trial < 4; ++trial) {
    std::vector<Range> outputs;
    ConstView expected = whole;
    for (int axis = 0; axis < whole.shape().rank(); ++axis) {
      const Range range = outputs.emplace_back(random_range(random, whole.shape()[axis]));
      expected = expected.slice(axis, range.begin, range.end);
    }
    const Part part = operation.part(outputs, job.data.dtype(), job.data.shape());
    std::vector<int> axes(job.data.shape().rank());
    std::iota(axes.begin(), axes.end(), 0);
    const Array block = block_for(part, job.data, axes);
    ASSERT_TRUE(same_bits(copy_to({}, part(copy_to(device, block))), expected));
  }
}

TEST_P(PointParts, OfWarpsHaveTheBitsOfTheWhole) {
  for (int seed = 0; seed < seeds(500) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Job job = random_job(random);
    const int columns =
        pick(random, {job.rank(), job.rank(), static_cast<int>(pick(random, 1, 4))});
    Shape shape;
    while (shape.rank() < columns)
      shape.push_back(pick(random, 1, std::array{0, 200, 40, 10, 5}.at(columns)));
    auto matrix = random_matrix(random, job, columns);
    if (seed % 3 != 0) {
      const DType rounded_to = pick(random, {DType::float64, DType::float32});
      expect_parts_of(random, Warping({matrix, {}, shape, rounded_to}, job.options, job.call), job,
                      device());
      continue;
    }
    const double tilt = pick(random, {0.002, 0.1});
    matrix.emplace_back(columns + 1, 1.0);
    for (int column = 0; column < columns; ++column)
      matrix.back()[column] = uniform(random, -tilt, tilt);
    for (int row = 0; row < job.rank(); ++row) {
      for (double& value : matrix[row]) value += uniform(random, 0, 0.01);  // It is not singular.
    }
    expect_parts_of(random, Warping::perspective({matrix, shape}, job.options, job.call), job,
                    device());
  }
}

TEST_P(PointParts, OfSamplingsHaveTheBitsOfTheWhole) {
  for (int seed = 0; seed < seeds(400) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Job job = random_job(random);
    job.call.relative = seed % 4 == 0;
    Shape shape{job.rank()};
    while (shape.rank() <= (job.call.relative ? job.rank() : 1))
      shape.push_back(pick(random, 1, job.call.relative ? 4 : 30));
    Reals positions;
    for (int row = 0; row < job.rank(); ++row) {
      const double length = job.length(row);
      const double middle = pick(random, {0.0, length, uniform(random, 0, length),
                                          uniform(random, -3 * length, 3 * length)});
      for (Index point = 0; point < shape.elements() / job.rank(); ++point) {
        const double odd = pick<double>(random, {NAN, INFINITY, -INFINITY, 1e15, -1e30, -1e-17});
        positions.push_back(pick(random, 0, 40) == 0 ? odd
                                                     : middle + random_position(random, -4, 4));
      }
    }
    const Array coordinates =
        make(pick(random, {DType::float32, DType::float64}), shape, positions);
    expect_parts_of(random, Sampling(coordinates, job.options, job.call), job, device());
  }
}

TEST_P(PointParts, OfABatchHaveTheBitsOfTheWhole) {
  for (int seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Job job{noise(random, DType::float32, {70, pick<Index>(random, {1, 3}), 80}),
                  random_options(random, DType::float32, 2),
                  {.axes = {0, 2}, .batch_axes = {1}}};
    Reals numbers;
    for (int item = 0; item < 3; ++item) {
      for (const auto& row : random_matrix(random, job, 2))
        numbers.insert(numbers.end(), row.begin(), row.end());
    }
    const Array matrices = make(DType::float64, {3, 2, 3}, numbers);
    expect_parts_of(random,
                    Warping({.shape = {20, 30}, .matrices = matrices}, job.options, job.call), job,
                    device());
    const Array coordinates = make(DType::float64, {2, 3, 3}, numbers);
    expect_parts_of(random, Sampling(coordinates, job.options, job.call), job, device());
  }
}

TEST(PointPart, ReadsOnlyWhatHasWeight) {
  const auto reads = [](double offset, const Options& options) {
    const Warping shift({{{1}}, {offset}}, options);
    const Range range = shift.part({{100, 110}}, DType::float32, {1000}).reads()[0];
    return std::pair(range.begin, range.end);
  };
  EXPECT_EQ(reads(0.5, {}), std::pair(Index{100}, Index{111}));
  EXPECT_EQ(reads(0.5, {.method = Method::cubic}), std::pair(Index{99}, Index{112}));
  EXPECT_EQ(reads(7, {.method = Method::lanczos}), std::pair(Index{107}, Index{117}));
  EXPECT_EQ(reads(-105, {.boundary = Boundary::periodic}), std::pair(Index{995}, Index{1005}));
  EXPECT_EQ(reads(-200, {.boundary = Boundary::mirror}), std::pair(Index{91}, Index{101}));
  EXPECT_EQ(reads(2000, {.boundary = Boundary::clamp}), std::pair(Index{998}, Index{1000}));
  EXPECT_EQ(reads(2000, {}), std::pair(Index{0}, Index{0}));
}

TEST(PointPart, AcrossAHorizonReadsOnlyWhatIsInFront) {
  const Warping tilt = Warping::perspective({{{1, 0, 0}, {0, 1, 0}, {-0.01, 0, 1}}});
  const auto reads = tilt.part({{80, 120}, {0, 10}}, DType::float32, {1000, 1000}).reads();
  EXPECT_GT(reads[0].begin, 390);
  EXPECT_LT(reads[1].end, 300);
}

TEST(PointPart, GroupsPointsByCell) {
  const Array points = make(DType::float32, {1, 5}, {95, 3, 195, 99, 7});
  const auto groups = [&](Boundary boundary) {
    return Sampling(points, {.boundary = boundary}).groups({100}, {10});
  };
  EXPECT_THAT(groups(Boundary::periodic), ElementsAre(ElementsAre(1, 4), ElementsAre(0, 2, 3)));
  EXPECT_THAT(groups(Boundary::mirror),
              ElementsAre(ElementsAre(1, 4), ElementsAre(0, 3), ElementsAre(2)));
}

TEST(PointPart, RefusesWhatIsNoPart) {
  const Warping turn(rotation(30, 9, 9));
  EXPECT_THAT(error_of([&] { turn.part({{0, 9}}, DType::uint8, {9, 9}); }), HasSubstr("each of 2"));
  EXPECT_THAT(error_of([&] { turn.part({{0, 9}, {4, 10}}, DType::uint8, {9, 9}); }),
              HasSubstr("up to 10"));
  const Part part = turn.part({{0, 9}, {0, 9}}, DType::uint8, {9, 9});
  EXPECT_THAT(error_of([&] { part(Array(DType::uint8, {9, 8})); }), HasSubstr("reads 9"));
  EXPECT_THAT(error_of([&] { part(Array(DType::uint8, {9, 9, 2})); }), HasSubstr("3 axes"));
}

}  // namespace
}  // namespace gridlerp::test
