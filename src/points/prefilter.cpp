// A spline's coefficients, by a short filter along each axis. Unlike the usual recursion it runs in
// parallel along a line, and a NaN reaches no further than its taps.
#include "axis/separable.hpp"
#include "axis/table_builder.hpp"
#include "base/plan_cache.hpp"
#include "points/field.hpp"

namespace gridlerp {
namespace {

AxisTable even_table(const LatticeAxis& axis, bool is_long) {
  const int order = axis.basis.order;
  const int reach =
      kernels::spline_radius(is_long || extension_grows(axis.boundary, axis.length), order) - 1;
  std::vector<double> weights;
  // Giving the tails to the end taps has under half the error of scaling all the weights.
  for (int offset = -reach; offset <= reach; ++offset)
    weights.push_back(
        kernels::spline_prefilter(order, std::abs(offset), std::abs(offset) == reach));
  normalize(weights);
  const Index margin = axis.margin();
  TableBuilder builder(axis.length, std::ssize(weights), axis.length + 2 * margin, axis.boundary);
  for (Index sample = -margin; sample < axis.length + margin; ++sample)
    builder.add_window(sample - reach, weights);
  return builder.finish(false);
}

Filter filter_of(const LatticeAxis& axis, const Knots* knots, bool is_long) {
  const auto make = [&] {
    AxisTable table =
        knots != nullptr ? knots->prefilter(axis.margin(), is_long) : even_table(axis, is_long);
    // Extrapolation would magnify any rounding by which a flat line's coefficients differed.
    table.is_delicate = axis.boundary == Boundary::extrapolate;
    return Filter{std::make_shared<const Weights>(balanced(std::move(table)))};
  };
  if (axis.nodes != nullptr) return make();
  PlanKey key("prefilter", {.boundary = axis.boundary, .order = axis.basis.order});
  key.add(axis.length);
  key.add(is_long);
  key.add(axis.basis.has_pieces);
  return cached_plan(key, make);
}

}  // namespace

Shape Field::coefficient_shape() const {
  Shape shape = samples.shape;
  for (int number = 0; number < rank(); ++number)
    shape[axes[number]] = points::Run(along[number], true).length;
  return shape;
}

DType Field::coefficient_dtype(DType output) const {
  return work_dtype(samples.dtype, needs_double(output));
}

std::pair<std::vector<Filter>, std::vector<int>> Field::prefilters(DType output) const {
  const bool is_long = needs_double(output) || rank() > kernels::most_short_spline_axes;
  std::vector<Filter> filters;
  std::vector<int> filtered;
  for (int number = 0; number < rank(); ++number) {
    if (!along[number].basis.is_prefiltered) continue;
    filters.push_back(filter_of(along[number], knots[number].get(), is_long));
    filtered.push_back(axes[number]);
  }
  return {std::move(filters), std::move(filtered)};
}

void Field::prefilter(const View& to, DType output, Stream stream) const {
  auto [filters, filtered] = prefilters(output);
  const ComplexFill fill = resolve_fill(options, output);
  Options filtering{.method = Method::spline, .nodata = options.nodata};
  if (options.fill || !options.nodata)
    filtering.fill = options.fill.value_or(Scalar(fill.real.value, fill.imaginary.value));
  Separable(std::move(filters), filtering).apply(samples, to, filtered, stream);
  // The device's copies of tables that no cache keeps end here.
  if (std::ranges::any_of(along, [](const LatticeAxis& axis) { return axis.nodes != nullptr; }))
    synchronize(to.device, stream);
}

}  // namespace gridlerp
