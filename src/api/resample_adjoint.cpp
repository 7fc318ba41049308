// The adjoints and the derivatives of `resample`. Its lines are fields of one axis, and its maps
// their coordinates; only a plan's single map has a table.
#include <numeric>

#include "adjoint/reduce.hpp"
#include "api/adjoint.hpp"
#include "api/resampler.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

using adjoint::with_axes_at;

/// An axis as two, of which the second has `inner` elements.
template <class AnyView>
AnyView split(const AnyView& view, int axis, Index inner) {
  AnyView both = with_axes_at(view, axis, 1);
  both.shape[axis] = view.shape[axis] / std::max<Index>(inner, 1);
  both.shape[axis + 1] = inner;
  both.strides[axis] = inner * view.strides[axis];
  return both;
}

/// The lines of a call, with their own axis last, and the maps that they take.
class MappedLines {
 public:
  /// The first line takes map `first`.
  MappedLines(const Shape& data, int axis, Index length, const Shape& maps, Index first)
      : is_flat_(data.rank() == 1),
        flat_lines_(is_flat_ ? data[0] / length : 0),
        order_(carried_first({normalize_axis(axis, data.rank())}, data.rank())),
        in_turn_(maps.rank() <= 2),
        maps_(maps.rank() == 2 ? maps[0] : 1),
        first_(boundaries::wrap(first, maps_)) {
    const Shape lines = as_lines(outline(data)).shape;
    // The maps pair with the last axes, if those hold them a whole number of times.
    Index left = maps_;
    int own = lines.rank() - 2;
    for (; own >= 0 && left > 1 && lines[own] != 0 && left % lines[own] == 0; --own)
      left /= lines[own];
    is_aligned_ = first_ == 0 && (left == 1 || (own >= 0 && lines[own] % left == 0));
    if (is_aligned_ && left > 1) split_ = {own, left};
    batch_ = as_lines(outline(data)).shape;
    for (int shared = 0; is_aligned_ && shared <= own; ++shared) batch_[shared] = 1;
  }

  /// The data, or an array with outputs in place of samples.
  template <class AnyView>
  AnyView as_lines(const AnyView& view) const {
    const AnyView lines = is_flat_ ? split(view, 0, view.shape[0] / std::max<Index>(flat_lines_, 1))
                                   : reordered(view, order_);
    return split_ ? split(lines, split_->first, split_->second) : lines;
  }

  /// The maps, or any array with a row for each, laid out as the lines are.
  ConstView by_line(const ConstView& rows, Stream stream) const {
    if (is_aligned_) return aligned(rows);
    const View turns = all_turns(rows.dtype, rows.shape[1], rows.device, stream);
    ConstView repeated = with_axes_at(rows, 0, 1);
    repeated.shape = turns.shape;
    copy(repeated, turns, stream);
    return used(turns);
  }

  /// Calls `take` with an array like `by_line(out)`, and adds that up for each map.
  template <class Take>
  void sum_by_map(const View& out, Stream stream, Take take) const {
    if (is_aligned_) return take(aligned(out));
    const View turns = all_turns(DType::float64, out.shape[1], out.device, stream);
    adjoint::fill_with_zeros(turns, stream);
    take(used(turns));
    adjoint::reduce(turns, with_axes_at(out, 0, 1), stream);
  }

  std::pair<Field, adjoint::Reading> field(const ConstView& data, const ConstView& maps,
                                           Options options, int derivative, Stream stream) const {
    const ConstView lines = as_lines(data);
    const int last = lines.shape.rank() - 1;
    if (options.boundary.empty()) options.boundary = Boundary::clamp;
    Field field(lines, std::move(options), {last}, 1, "positions");
    const ConstView row = by_line(maps, stream);
    std::vector<int> paired(last);
    std::iota(paired.begin(), paired.end(), 0);
    Shape batch;
    for (const int axis : paired) batch.push_back(row.shape[axis]);
    field.pair(paired, batch, "positions");
    return {field, {.shape = {row.shape[last]}, .rows = {row}, .orders = {derivative}}};
  }

 private:
  template <class AnyView>
  AnyView aligned(const AnyView& rows) const {
    if (!in_turn_) return reordered(rows, order_);
    return shaped(with_axes_at(rows, 0, 2 - rows.shape.rank()));
  }

  /// Rows, with the axes of the batch in place of their first.
  template <class AnyView>
  AnyView shaped(const AnyView& rows) const {
    AnyView own = rows;
    own.shape = own.strides = batch_;
    Index step = rows.strides[0];
    for (int axis = batch_.rank() - 2; axis >= 0; step *= batch_[axis--]) own.strides[axis] = step;
    own.shape[batch_.rank() - 1] = rows.shape[1];
    own.strides[batch_.rank() - 1] = rows.strides[1];
    return own;
  }

  Index line_count() const { return batch_.elements() / batch_[batch_.rank() - 1]; }

  View all_turns(DType dtype, Index columns, Device device, Stream stream) const {
    return scratch(dtype, {(first_ + line_count() + maps_ - 1) / maps_, maps_, columns}, device,
                   stream);
  }

  View used(const View& turns) const {
    View rows = turns;
    rows.shape = {turns.shape[0] * maps_, turns.shape[2]};
    rows.strides = {turns.strides[1], turns.strides[2]};
    return shaped(rows.slice(0, first_, first_ + line_count()));
  }

  bool is_flat_;
  Index flat_lines_;
  std::vector<int> order_;
  /// Whether the lines take rows in turn. Otherwise the maps are laid out as the data is.
  bool in_turn_;
  Index maps_;
  Index first_;
  bool is_aligned_ = true;
  std::optional<std::pair<int, Index>> split_;
  /// The shape of the lines, with 1 along the axes that share a map.
  Shape batch_;
};

/// A call's own maps, where a pass on `device` can read them.
ConstView readable_maps(const ConstView& positions, Index length, const Options& options,
                        const View& out, Stream stream) {
  check_positions(positions, stream);
  if (options.boundary.empty() && !positions.device.is_cuda())
    lines::check_reach(positions, length);
  return lines::readable(positions, out, stream, "positions");
}

void take_gradient(const MappedLines& lines, const std::pair<Field, adjoint::Reading>& read,
                   const ConstView& values, const View& out, Stream stream) {
  lines.sum_by_map(out, stream, [&](const View& rows) {
    adjoint::take_gradient(read.first, read.second, values, with_axes_at(rows, 0, 1), stream);
  });
}

void check_steps(const StepTables& stages, const Call& call, Device device, std::string_view what) {
  if (stages.decodes() || stages.raw.channels != 1)
    fail("raw takes samples out of words, so there is no ", what, "; decode the data first");
  if (call.through.value_or(device) != device)
    fail("only the plan itself streams through a GPU; for its ", what, ", put the arrays there");
}

/// The lines' values without their padding, and taken back through `multiply`.
ConstView before_factors(const StepTables& stages, const LazyMap<Array>& uploads,
                         const MappedLines& lines, const ConstView& values, bool in_double,
                         Stream stream) {
  const Rows& factors = stages.multiply;
  ConstView own = lines.as_lines(values);
  const int last = own.shape.rank() - 1;
  own = own.slice(last, 0, stages.outputs);
  if (factors.rows == 0) return own;
  if (is_complex(own.dtype) != (factors.parts == 2)) {
    fail<TypeError>("values is ", name_of(own.dtype), ", but with that multiply the plan's result ",
                    "is ", factors.parts == 2 ? "complex" : "real");
  }
  if (own.byte_swapped) own = scratch_copy(own, stream);
  const Array& there = uploads.get(number_of(own.device), [&] {
    Array sent;
    const ConstView table(factors.values.data(), {factors.rows, factors.columns * factors.parts});
    backend_of(own.device).on_own_stream([&](Stream other) {
      sent = copy_to(own.device, table, other);
    });
    return sent;
  });
  ConstView by_line = factors.rows == 1 ? with_axes_at(there.view(), 0, last - 1)
                                        : lines.by_line(there.view(), stream);
  by_line = split(by_line, last, factors.parts);
  for (int axis = 0; axis < last; ++axis) by_line.strides[axis] *= by_line.shape[axis] == 1 ? 0 : 1;
  const View product =
      scratch(work_dtype(DType::float32, in_double), own.shape, own.device, stream);
  // The real part of a value times a conjugate is the sum of its parts' products.
  own = with_axes_at(own, last + 1, 1);
  own.dtype = real_part(own.dtype);
  own.shape[last + 1] = factors.parts;
  own.strides[last + 1] = size_of(own.dtype);
  adjoint::reduce(own, with_axes_at(product, last + 1, 1), stream, {}, by_line);
  return product;
}

/// What the checks take `values` for: real, if only `multiply` makes them complex.
ConstView as_summed(ConstView values, const StepTables& stages) {
  if (stages.multiply.parts == 2) values.dtype = real_part(values.dtype);
  return values;
}

/// A plan's maps for one call, and how its lines take them.
std::pair<MappedLines, ConstView> maps_for(const LinePlan& plan, const Shape& data,
                                           const Call& call, const View& out) {
  const Index length = plan.stages.length;
  if (!call.positions) {
    const Shape maps{plan.stages.maps, plan.stages.outputs};
    return {MappedLines(data, call.axis, length, maps, call.first_line),
            plan.maps_on(out.device, call.stream)};
  }
  check_own_maps(*call.positions, data, normalize_axis(call.axis, data.rank()), plan, call.stream);
  return {MappedLines(data, call.axis, length, call.positions->shape, 0),
          readable_maps(*call.positions, length, plan.options, out, call.stream)};
}

std::vector<double> identity_map(Index length) {
  std::vector<double> positions(length);
  std::iota(positions.begin(), positions.end(), 0.0);
  return positions;
}

}  // namespace

void Resampler::adjoint(const ConstView& values, const View& out, const Call& call) const {
  const DefaultFloatMode float_mode;
  const State& plan = *state_;
  check_steps(plan.stages, call, values.device, "adjoint");
  check_adjoint(options(), as_summed(values, plan.stages), out, output_shape(out.shape, call.axis),
                call.stream);
  if (values.shape.elements() == 0 || plan.stages.outputs == 0)
    return adjoint::fill_with_zeros(out, call.stream);
  const auto [lines, maps] = maps_for(plan, out.shape, call, out);
  const bool in_double = types_need_double(values.dtype, out.dtype);
  const ConstView own =
      before_factors(plan.stages, plan.factors, lines, values, in_double, call.stream);
  const View to = lines.as_lines(out);
  const auto transpose = [&]() -> std::unique_ptr<const Transpose> {
    // Weights in double keep their precision however small they are.
    const bool is_spline = options().basis().is_prefiltered;
    const std::vector<Filter>& filters = plan.whole(in_double || !is_spline).filters();
    if (!has_compact_transpose(filters[0].table())) return nullptr;
    return std::make_unique<const Transpose>(filters, std::array{0}, is_spline);
  };
  const bool has_table = !call.positions && plan.stages.maps == 1;
  if (const auto* table =
          has_table ? plan.transposes.get(in_double ? 1 : 0, transpose).get() : nullptr) {
    table->apply(own, to, to.shape.rank() - 1, call.stream);
  } else {
    const auto [field, reading] = lines.field(out, maps, options(), 0, call.stream);
    adjoint::splat(field, reading, own, to, call.stream);
  }
  if (!plan.subtracts_mean) return;
  // Taking off the mean is its own transpose.
  plan.centring.get(0, [&] {
    return Resampler(identity_map(length()), length(), {}, {.subtract_mean = true});
  })(out, out, {call.axis, call.stream});
}

void Resampler::coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                                    const Call& call) const {
  const DefaultFloatMode float_mode;
  const State& plan = *state_;
  check_steps(plan.stages, call, data.device, "gradient");
  if (plan.stages.subtract.rows != 0 || plan.subtracts_mean)
    fail("a plan with subtract has no gradient of its positions; subtract from the data first");
  check_gradient(options(), data, as_summed(values, plan.stages),
                 output_shape(data.shape, call.axis), call.stream);
  check_gradient_of(
      "positions",
      call.positions ? call.positions->shape : Shape{plan.stages.maps, plan.stages.outputs}, out,
      data.device, call.stream);
  if (values.shape.elements() == 0 || plan.stages.outputs == 0)
    return adjoint::fill_with_zeros(out, call.stream);
  const auto [lines, maps] = maps_for(plan, data.shape, call, out);
  const bool in_double = types_need_double(data.dtype, values.dtype);
  take_gradient(lines, lines.field(data, maps, options(), 0, call.stream),
                before_factors(plan.stages, plan.factors, lines, values, in_double, call.stream),
                out, call.stream);
}

void Remapping::adjoint(const ConstView& values, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  check_options(options_, 1, "resample");
  check_steps({}, {.through = lines_.through}, values.device, "adjoint");
  check_adjoint(options_, values, out, output_shape(out.shape), stream);
  if (values.shape.elements() == 0) return adjoint::fill_with_zeros(out, stream);
  const Index length =
      lines_.length.value_or(out.shape[normalize_axis(lines_.axis, out.shape.rank())]);
  const MappedLines lines(out.shape, lines_.axis, length, positions_.shape, 0);
  const auto [field, reading] =
      lines.field(out, readable_maps(positions_, length, options_, out, stream), options_,
                  lines_.derivative, stream);
  adjoint::splat(field, reading, lines.as_lines(values), lines.as_lines(out), stream);
}

void Remapping::coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                                    Stream stream) const {
  const DefaultFloatMode float_mode;
  check_options(options_, 1, "resample");
  check_steps({}, {.through = lines_.through}, data.device, "gradient");
  check_gradient(options_, data, values, output_shape(data.shape), stream);
  check_gradient_of("positions", positions_.shape, out, data.device, stream);
  if (values.shape.elements() == 0) return adjoint::fill_with_zeros(out, stream);
  const Index length =
      lines_.length.value_or(data.shape[normalize_axis(lines_.axis, data.shape.rank())]);
  const MappedLines lines(data.shape, lines_.axis, length, positions_.shape, 0);
  take_gradient(lines,
                lines.field(data, readable_maps(positions_, length, options_, out, stream),
                            options_, lines_.derivative, stream),
                lines.as_lines(values), out, stream);
}

void read_line_derivative(const ConstView& data, const ConstView& positions, const View& out,
                          const Options& options, const Lines& lines, Stream stream) {
  check_steps({}, {.through = lines.through}, data.device, "derivative");
  if (out.shape.elements() == 0) return;
  const Index length =
      lines.length.value_or(data.shape[normalize_axis(lines.axis, data.shape.rank())]);
  const MappedLines mapped(data.shape, lines.axis, length, positions.shape, 0);
  const auto [field, reading] =
      mapped.field(data, readable_maps(positions, length, options, out, stream), options,
                   lines.derivative, stream);
  adjoint::read_derivative(field, reading, mapped.as_lines(out), stream);
}

}  // namespace gridlerp
