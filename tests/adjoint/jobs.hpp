// Random operations that have an adjoint.
#pragma once

#include <numeric>

#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {

inline Array random_array(Random& random, DType dtype, const Shape& shape, double least = -1,
                          double most = 1) {
  Reals values(shape.elements() * (is_complex(dtype) ? 2 : 1));
  for (Real& value : values) value = uniform(random, least, most);
  return make(dtype, shape, values);
}

inline Array as_type(DType dtype, const ConstView& view) {
  return make(dtype, view.shape, values_of(view));
}

inline Real dot(const ConstView& a, const ConstView& b) {
  const Reals first = values_of(a);
  const Reals second = values_of(b);
  return std::inner_product(first.begin(), first.end(), second.begin(), Real(0));
}

/// Every method that is linear in the data, and every boundary. The fill is 0.
inline Options linear_options(Random& random, int axes) {
  Options options = random_options(random, DType::float32, axes);
  options.dtype.reset();
  options.fill = 0;
  options.radius = static_cast<int>(pick(random, 2, axes > 2 ? 2 : 4));
  options.a = pick(random, {-0.5, -0.75, 0.0, -0.5, -3.0});
  if (pick(random, 0, 2) == 0) options.method = pick(random, {Method::linear, Method::cubic});
  if (axes == 2 && pick(random, 0, 5) == 0)
    options.method = {options.method,
                      pick(random, {Method::nearest, Method::linear, Method::cubic})};
  if (options.basis().is_prefiltered) options.order = pick(random, {2, 3, 3, 4, 5});
  const auto repeats = [](Boundary own) { return boundaries::period(own, 2) != 0; };
  if (options.basis().is_prefiltered && options.order == 3 &&
      std::ranges::none_of(options.boundary, repeats) && pick(random, 0, 1) == 0)
    options.ends = Ends::not_a_knot;
  return options;
}

/// An operation, and the array that says where it reads.
struct Job {
  std::string title;
  Shape shape;
  Options options;
  Array coordinates;
  std::function<std::unique_ptr<Operation>(const ConstView& coordinates, const Options&)> make;

  std::unique_ptr<Operation> with(const ConstView& own) const { return make(own, options); }
  Shape output_shape() const { return with(coordinates)->output_shape(shape); }
};

inline std::string title_of(std::string_view name, const Shape& data, const Shape& coordinates,
                            Options options) {
  options.method = options.method.along(0);
  return concat(name, " of ", to_string(data), " at ", to_string(coordinates), ", order ",
                options.order, ", ", describe(options));
}

/// Data with `rank` addressed axes in any order, perhaps a batch, and perhaps channels.
struct Layout {
  Shape shape;
  Addressing call;
  Shape batch;

  Layout(Random& random, int rank) {
    if (pick(random, 0, 1) == 0) {
      const Index items = pick(random, 2, 3);
      call.batch_axes = {0};
      shape.push_back(pick(random, {items, items, Index{1}}));
      batch.push_back(pick(random, {items, items, Index{1}}));
    }
    const Index channels = pick<Index>(random, {0, 0, 2, 3, 8, 12});
    const bool are_last = pick(random, 0, 1) == 0;
    if (channels != 0 && !are_last) shape.push_back(channels);
    for (int axis = 0; axis < rank; ++axis) {
      call.axes.push_back(shape.rank());
      shape.push_back(pick(random, 0, 15) == 0 ? pick(random, 1, 3)
                                               : pick(random, 4, rank > 2 ? 7 : 30));
    }
    if (channels != 0 && are_last) shape.push_back(channels);
    if (pick(random, 0, 5) == 0) std::ranges::shuffle(call.axes, random);
  }
};

inline Job sample_job(Random& random, const std::vector<int>& derivative = {}) {
  const int rank =
      derivative.empty() ? pick(random, {1, 2, 2, 3, 3, 4}) : static_cast<int>(derivative.size());
  Layout layout(random, rank);
  layout.call.relative = pick(random, 0, 2) == 0;
  layout.call.derivative = derivative;
  Shape shape{rank};
  for (const Index size : layout.batch) shape.push_back(size);
  const int point_rank = layout.call.relative ? rank : static_cast<int>(pick(random, 0, 4));
  for (int axis = 0; axis < point_rank; ++axis)
    shape.push_back(pick(random, 1, point_rank > 2 ? 4 : (point_rank == 2 ? 20 : 300)));
  Reals numbers;
  for (const int axis : layout.call.axes) {
    const auto end = static_cast<double>(layout.call.relative ? 0 : layout.shape[axis]);
    for (Index point = 0; point < shape.elements() / rank; ++point)
      numbers.push_back(uniform(random, pick(random, {0.0, 0.0, -3.0}), end + 2));
  }
  const Options options = linear_options(random, rank);
  return {title_of(layout.call.relative ? "relative" : "sample", layout.shape, shape, options),
          layout.shape, options,
          make(pick(random, {DType::float32, DType::float32, DType::float64}), shape, numbers),
          [call = layout.call](const ConstView& own, const Options& chosen) {
            return std::make_unique<Sampling>(own, chosen, call);
          }};
}

inline Job warp_job(Random& random, bool may_antialias) {
  const int rank = pick(random, {1, 2, 2, 3});
  const int columns = pick(random, {rank, rank, rank, 1, 4});
  const bool divides = pick(random, 0, 2) == 0;
  const bool antialias = may_antialias && !divides && pick(random, 0, 2) == 0;
  const Layout layout(random, rank);
  Shape sizes;
  for (int axis = 0; axis < columns; ++axis) sizes.push_back(pick(random, 1, columns > 2 ? 4 : 14));
  Shape shape = layout.batch;
  const int rows = rank + (divides ? 1 : 0);
  for (const Index size : {rows, columns + 1}) shape.push_back(size);
  Reals numbers;
  for (Index at = 0; at < shape.elements(); ++at) {
    const Index row = at / (columns + 1) % rows;
    const Index column = at % (columns + 1);
    const bool is_unit = row == rank ? column == columns : row == column && column < columns;
    const double spread = row == rank ? 0.02 : (column == columns ? 2 : 0.5);
    numbers.push_back((is_unit ? 1 : 0) + spread * uniform(random, -1, 1));
  }
  Options options = linear_options(random, rank);
  if (antialias) options.ends = Ends::natural;
  return {title_of(divides ? "perspective" : (antialias ? "antialiased" : "affine"), layout.shape,
                   shape, options),
          layout.shape, options, make(DType::float64, shape, numbers),
          [=](const ConstView& own, const Options& chosen) {
            return std::make_unique<Warping>(
                divides
                    ? Warping::perspective({.shape = sizes, .matrices = own}, chosen, layout.call)
                    : Warping({.shape = sizes, .matrices = own, .antialias = antialias}, chosen,
                              layout.call));
          }};
}

/// In one call or by a plan, with one map, a few in turn, or one for each line.
inline Job lines_job(Random& random) {
  Shape shape{pick(random, 1, 4), pick(random, {2, 3, 6}), pick(random, {2, 6})};
  const int axis = static_cast<int>(pick(random, 0, 2));
  const Index length = shape[axis] = pick(random, 1, 40);
  const Index outputs = pick(random, 1, 150);
  const Index lines = shape.elements() / length;
  const bool is_plan = pick(random, 0, 1) == 0;
  Shape maps = shape;
  maps[axis] = outputs;
  if (pick(random, 0, 1) == 0) maps[(axis + 1) % 3] = 1;
  if (is_plan || pick(random, 0, 2) != 0) {
    Index count = pick<Index>(random, {1, 1, 2, 3, 4, lines});
    if (!is_plan && lines % count != 0) count = lines;
    maps = {count, outputs};
  }
  Reals numbers = values_of(
      random_array(random, DType::float32, maps, -3, static_cast<double>(length) + 2).view());
  if (pick(random, 0, 1) == 0) std::ranges::sort(numbers);
  const Index first_line = pick(random, {0, 0, 5});
  Options options = linear_options(random, 1);
  return {title_of(concat(is_plan ? "plan" : "resample", " along ", axis), shape, maps, options),
          shape, options, make(DType::float32, maps, numbers),
          [=](const ConstView& own, const Options& chosen) -> std::unique_ptr<Operation> {
            if (!is_plan) return std::make_unique<Remapping>(own, chosen, Lines{axis});
            return std::make_unique<Resampling>(Resampler(own, length, chosen),
                                                Call{axis, nullptr, first_line});
          }};
}

inline Job resize_job(Random& random) {
  const int rank = static_cast<int>(pick(random, 1, 3));
  const Layout layout(random, rank);
  Shape sizes;
  for (const int axis : layout.call.axes) {
    const Index length = layout.shape[axis];
    sizes.push_back(pick(random, {length, 2 * length, pick(random, 1, 2 * length),
                                  pick(random, 1, (rank == 3 ? 3 : 10) * length)}));
  }
  Options options = linear_options(random, rank);
  Resizing how{layout.call.axes, pick(random, {Align::centers, Align::corners, Align::origin})};
  how.antialias = pick(random, 0, 3) != 0;
  if (how.antialias.along(0, true)) options.ends = Ends::natural;
  if (pick(random, 0, 3) == 0) options.boundary.clear();
  if (how.align == Align::centers && options.method == Method::lanczos && pick(random, 0, 1) == 0)
    options.method = Method::area;
  return {title_of("resize", layout.shape, sizes, options),
          layout.shape,
          options,
          {},
          [=](const ConstView& /*coordinates*/, const Options& chosen) {
            return std::make_unique<Resizer>(layout.shape, sizes, chosen, how);
          }};
}

}  // namespace gridlerp::test
