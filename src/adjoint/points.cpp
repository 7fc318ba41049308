#include "adjoint/points.hpp"

#include <algorithm>

#include "adjoint/reduce.hpp"
#include "axis/transpose.hpp"
#include "base/integer.hpp"
#include "base/overlap.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/memory_order.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::adjoint {
namespace {

/// Apart from `out`, and in this machine's byte order.
void set_apart(ConstView& view, const View& out, Stream stream) {
  if (view.byte_swapped || overlap(view, out)) view = scratch_copy(view, stream);
}

void set_apart(Reading& reading, bool in_double, const View& out, Stream stream) {
  for (ConstView& row : reading.rows) {
    if (overlap(row, out)) row = scratch_copy(row, stream);
  }
  if (!reading.matrices) return;
  Matrices& matrices = *reading.matrices;
  matrices.form.in_double = in_double;
  if (!matrices.is_one_on_host() || matrices.form.columns > 3) matrices.move_to(out.device, stream);
  if (overlap(matrices.steps, out) ||
      (matrices.offsets.data != nullptr && overlap(matrices.offsets, out)))
    matrices = matrices.copied(stream);
}

/// `more` is what a gradient adds to each.
void check_orders(const Field& field, const std::vector<int>& orders, int more) {
  if (!orders.empty() && std::ssize(orders) != field.rank()) {
    fail("derivative has ", orders.size(), " orders, but needs one for each of ", field.rank(),
         " addressed axes");
  }
  for (int number = 0; number < std::ssize(orders); ++number) {
    const Basis& basis = field.along[number].basis;
    if (orders[number] < 0)
      fail("derivative has the order ", orders[number], ", which is negative");
    if (orders[number] <= 2 - more || basis.taps == 2) continue;
    fail("method '", name_of(basis.method), "' has derivatives up to the second along each axis, ",
         "but this takes one of order ", Index{orders[number]} + more);
  }
}

void check_fills(const Field& field, const std::vector<Scalar>& fills) {
  const int last = field.samples.shape.rank() - 1;
  if (fills.empty()) return;
  if (field.options.fill) fail("give one fill, or one for each channel, but not both");
  if (std::ranges::count(field.axes, last) + std::ranges::count(field.batch_axes, last) != 0 ||
      std::ssize(fills) != field.samples.shape[last])
    fail("fill has ", fills.size(), " values; give one, or one for each channel of the last axis");
}

/// Gives a spline its pieces, which last as long as the result.
std::vector<ConstView> prepare_spline(Field& field, Device device, Stream stream) {
  refuse_capture(device, stream, "a one-call spline, unlike a Grid,");
  std::vector<ConstView> pieces;
  field.place_pieces([&](const ConstView& numbers) {
    const View placed = scratch(numbers.dtype, numbers.shape, device, stream);
    copy(numbers, placed, stream);
    return pieces.emplace_back(placed);
  });
  return pieces;
}

/// Gets a field ready to be read for `other`, which is the type of the values or the result.
std::vector<ConstView> prepare_to_read(Field& field, Reading& reading, DType other, const View& out,
                                       Stream stream) {
  check_fills(field, reading.fills);
  set_apart(field.samples, out, stream);
  const DType sums = work_dtype(other, types_need_double(field.samples.dtype, other));
  set_apart(reading, field.needs_double(sums), out, stream);
  if (!field.options.basis().is_prefiltered) return {};
  std::vector<ConstView> pieces = prepare_spline(field, out.device, stream);
  const View coefficients = laid_out_like(
      scratch(field.coefficient_dtype(sums), field.coefficient_shape(), out.device, stream),
      field.samples, field.axes);
  field.coefficients = coefficients;
  if (reading.fills.empty()) field.prefilter(coefficients, sums, stream);
  const int last = coefficients.shape.rank() - 1;
  for (Index channel = 0; channel < std::ssize(reading.fills); ++channel) {
    Field one = field;
    one.samples = field.samples.slice(last, channel, channel + 1);
    one.options.fill = reading.fills[channel];
    one.prefilter(coefficients.slice(last, channel, channel + 1), sums, stream);
  }
  return pieces;
}

/// The order in memory that a splat into `out` has: the addressed axes, with the carried ones on
/// either side of them as in `out`.
std::vector<int> order_for(const View& out, const std::vector<int>& axes) {
  std::vector<int> order = carried_first(axes, out.shape.rank());
  const auto carried = order.end() - std::ssize(axes);
  const auto step = [&](int axis) { return std::abs(out.strides[axis]); };
  std::ranges::stable_sort(order.begin(), carried, std::ranges::greater(), step);
  Index widest = 0;
  for (const int axis : axes) widest = std::max(widest, out.shape[axis] > 1 ? step(axis) : 0);
  const auto is_inner = [&](int axis) { return step(axis) < widest; };
  std::rotate(std::find_if(order.begin(), carried, is_inner), carried, order.end());
  return order;
}

}  // namespace

void check_linear(const Options& options, std::string_view what) {
  if (options.nodata)
    fail("nodata makes a result depend on which samples are missing, so there is no ", what,
         "; leave nodata out, and weigh the samples by a mask");
  const Basis basis = options.basis();
  if (!basis.is_hermite && !basis.votes && basis.method != Method::texture) return;
  fail("method '", name_of(basis.method), "' is not linear in the data, so there is no ", what,
       "; use method '", basis.is_hermite ? "cubic" : "linear", "'");
}

void check_sum_dtype(DType values, DType out, std::string_view name) {
  if (is_integer(out) || size_of(out) == 1)
    fail<TypeError>(name, " is ", name_of(out), ", but must have a floating-point type");
  if (is_complex(values) != is_complex(out)) {
    fail<TypeError>(name, " is ", name_of(out), ", but must be ",
                    is_complex(values) ? "complex" : "real");
  }
}

void splat(Field field, Reading reading, ConstView values, const View& out, Stream stream) {
  check_orders(field, reading.orders, 0);
  if (values.shape.elements() == 0) return fill_with_zeros(out, stream);
  set_apart(values, out, stream);
  set_apart(reading, field.is_widened || field.needs_double(values.dtype), out, stream);
  const bool is_spline = field.options.basis().is_prefiltered && !field.is_widened;
  const std::vector<int> order = order_for(out, field.axes);
  const bool is_direct = !is_spline && is_dense(reordered(out, order));
  const DType sums = work_dtype(values.dtype, types_need_double(values.dtype, out.dtype));
  const std::vector<ConstView> pieces =
      is_spline ? prepare_spline(field, out.device, stream) : std::vector<ConstView>();
  const View cells = in_order(
      is_direct ? out
                : scratch(is_spline ? sums : out.dtype,
                          is_spline ? field.coefficient_shape() : out.shape, out.device, stream),
      order);
  backend_of(out.device).run(describe(Task::splat, field, reading, cells, values, cells), stream);
  if (is_spline) {
    const auto [filters, axes] = field.prefilters(sums);
    Transpose(filters, axes, true).apply(cells, out, stream);
  } else if (!is_direct) {
    copy(cells, out, stream);
  }
}

void read_derivative(Field field, Reading reading, const View& out, Stream stream) {
  check_orders(field, reading.orders, 0);
  if (out.shape.elements() == 0) return;
  const std::vector<ConstView> pieces = prepare_to_read(field, reading, out.dtype, out, stream);
  backend_of(out.device)
      .run(describe(Task::read, field, reading, field.summed(), out, out), stream);
}

void take_gradient(Field field, Reading reading, ConstView values, const View& out, Stream stream) {
  check_orders(field, reading.orders, 1);
  if (values.shape.elements() == 0) return fill_with_zeros(out, stream);
  set_apart(values, out, stream);
  const std::vector<ConstView> pieces = prepare_to_read(field, reading, values.dtype, out, stream);
  field.interleave(reading.shape, stream);
  const ConstView& data = field.summed();
  const Index channels = values.shape.elements() * (is_complex(values.dtype) ? 2 : 1) /
                         (out.shape.elements() / out.shape[0]);
  const Index blocks = divide_up(channels, AdjointPass::channel_block);
  const Backend& backend = backend_of(out.device);
  if (blocks == 1)
    return backend.run(describe(Task::gradient, field, reading, data, values, out), stream);
  const View total = with_axes_at(out, 0, 1);
  Shape shape = total.shape;
  shape[0] = blocks;
  const bool in_double = types_need_double(data.dtype, values.dtype);
  const View parts = scratch(work_dtype(DType::float32, in_double), shape, out.device, stream);
  AdjointPass pass = describe(Task::gradient, field, reading, data, values,
                              {parts.data, parts.dtype, out.shape, out.device});
  pass.block_stride = parts.strides[0];
  backend.run(pass, stream);
  reduce(parts, total, stream);
}

}  // namespace gridlerp::adjoint
