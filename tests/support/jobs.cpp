#include "tests/support/jobs.hpp"

#include <algorithm>
#include <cstring>

#include "gridlerp/types/message.hpp"

namespace gridlerp::test {

DType random_dtype(Random& random) {
  auto any = static_cast<DType>(pick(random, 0, static_cast<int>(DType::complex128)));
  if (any == DType::boolean) any = DType::uint8;  // It holds no fill or mark of these tests.
  return pick(random, {any, any, any, DType::uint16, DType::float32});
}

Options random_options(Random& random, DType in, int axes) {
  Options options;
  options.method = pick(
      random, {Method::nearest, Method::linear, Method::cubic, Method::spline, Method::lanczos});
  for (int axis = pick(random, {1, axes}); axis > 0; --axis) {
    options.boundary.push_back(
        static_cast<Boundary>(pick(random, 0, static_cast<int>(Boundary::extrapolate))));
  }
  options.a = pick(random, {-0.5, -0.75, 0.0});
  options.radius = static_cast<int>(pick(random, 2, 8));
  if (pick(random, 0, 1) == 0) options.fill = Scalar(100, is_complex(in) ? -3 : 0);
  if (pick(random, 0, 2) != 0) return options;
  do {
    options.dtype = random_dtype(random);
  } while (is_complex(*options.dtype) != is_complex(in));
  return options;
}

std::string describe(const Options& options) {
  std::string methods;
  for (int axis = 0; axis < options.method.size(); ++axis)
    methods += concat(name_of(options.method.along(axis)), " ");
  std::string boundaries;
  for (const Boundary boundary : options.boundary) boundaries += concat(name_of(boundary), ", ");
  return concat(methods, "(a ", options.a, ", radius ", options.radius, "), ", boundaries,
                options.nodata ? "with nodata, to " : "to ",
                options.dtype ? name_of(*options.dtype) : "the default");
}

void add_voids(Random& random, Array& data, Options& options) {
  const bool is_float =
      !is_integer(data.dtype()) && !is_integer(options.dtype.value_or(data.dtype()));
  const Real mark = is_float && pick(random, 0, 1) == 0 ? NAN : 77;
  options.nodata = mark;
  Reals values = values_of(data);
  const std::size_t parts = is_complex(data.dtype()) ? 2 : 1;
  const auto rarity = pick<Index>(random, {2, 10, 300});
  for (std::size_t at = 0; at < values.size(); at += parts) {
    if (pick(random, 1, rarity) != 1) continue;
    values[at + parts - 1] = 0;
    values[at] = mark;
  }
  data = make(data.dtype(), data.shape(), values);
}

Scalar fill_of(const Options& options, DType out) {
  const Real none =
      std::ranges::count(options.boundary, Boundary::pad) != 0 || is_integer(out) ? 0 : NAN;
  return options.fill.value_or(Scalar(none, none));
}

Exact exact_values(const ConstView& array) {
  Exact exact{array.shape, is_complex(array.dtype), {}};
  if (exact.complex) exact.shape.push_back(2);
  for (const Real value : values_of(array)) exact.values.push_back({value, std::fabs(value)});
  return exact;
}

Exact apply_along(const Exact& in, int axis, Index count, Boundary boundary, Scalar fill,
                  const std::function<reference::Value(const reference::Line&, Index)>& output) {
  Exact result{in.shape, in.complex, {}};
  result.shape[axis] = count;
  result.values.resize(result.shape.elements());
  const Index length = in.shape[axis];
  const Index inner = dense_strides(in.shape, 1)[axis];
  for (Index number = 0; number < in.shape.elements() / length; ++number) {
    const Index outer = number / inner;
    const auto sample = [&](Index i) {
      return in.values[(outer * length + i) * inner + number % inner];
    };
    const bool imaginary = in.complex && number % 2 == 1;
    const reference::Line line(length, sample, boundary, imaginary ? fill.imag() : fill.real());
    for (Index j = 0; j < count; ++j) {
      result.values[(outer * count + j) * inner + number % inner] = output(line, j);
    }
  }
  return result;
}

void expect_within_bound(const ConstView& result, const Exact& exact, DType in,
                         const Options& options) {
  const Reals got = values_of(result);
  const Real bound = error_bound(in, result.dtype, options.method);
  ASSERT_EQ(got.size(), exact.values.size());
  for (std::size_t at = 0; at < got.size(); ++at) {
    ASSERT_TRUE(within_bound(got[at], exact.values[at], result.dtype, bound,
                             fill_of(options, result.dtype).real()))
        << "element " << at;
  }
}

void expect_same_in_any_layout(Random& random, Device device, const Array& data,
                               const Array& expected, const Work& run) {
  const Scattered in = scatter(random, data);
  Scattered out = scatter(random, expected.dtype(), expected.shape());
  run_on(device, in.view, out.view, run);
  EXPECT_TRUE(same_bits(out.view, expected))
      << "strides " << to_string(in.view.strides) << " to " << to_string(out.view.strides);

  Array poison(expected.dtype(), expected.shape());
  std::memset(poison.data(), 0xFF, poison.bytes());
  copy(poison, out.view);
  EXPECT_EQ(std::ranges::count(out.memory.values<std::uint8_t>(), 0xFF), out.memory.bytes())
      << "a gap between outputs was written";
}

Range random_range(Random& random, Index size) {
  const Index begin = pick(random, {Index{0}, pick(random, 0, size - 1)});
  return {begin, pick(random, {size, pick(random, begin + 1, size)})};
}

Array block_for(const Part& part, const Array& data, const std::vector<int>& axes) {
  Array block = copy_to({}, data);
  for (std::size_t number = 0; number < axes.size(); ++number) {
    const int axis = axes[number];
    const Range reads = part.reads()[number];
    Shape shape = block.shape();
    shape[axis] = reads.size();
    Array gathered(block.dtype(), shape);
    for (Index at = 0; at < reads.size(); ++at) {
      const Index sample = boundaries::wrap(reads.begin + at, data.shape()[axis]);
      copy(block.view().slice(axis, sample, sample + 1), gathered.view().slice(axis, at, at + 1));
    }
    block = std::move(gathered);
  }
  return block;
}

void expect_part_of(const Array& whole, const Part& part, const Array& data,
                    const std::vector<int>& axes, const std::vector<Range>& outputs,
                    Device device) {
  const Array block = block_for(part, data, axes);
  ConstView expected = whole;
  for (std::size_t number = 0; number < axes.size(); ++number)
    expected = expected.slice(axes[number], outputs[number].begin, outputs[number].end);
  Array result(part.output_dtype(), part.output_shape(block.shape()), device);
  part(copy_to(device, block), result);
  EXPECT_TRUE(same_bits(result, expected));
}

}  // namespace gridlerp::test
