#include "gridlerp/adjoint.hpp"

#include "adjoint/reduce.hpp"
#include "api/adjoint.hpp"
#include "base/overlap.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

constexpr std::string_view differentiable =
    "; only sample, affine, perspective, resample and resize have them";

void check_values(const ConstView& values, const Shape& in, const Shape& expected) {
  if (values.shape == expected) return;
  fail("values has shape ", to_string(values.shape), ", but must have that of the result for data ",
       "of shape ", to_string(in), ", which is ", to_string(expected),
       "; the data's shape includes any batch and channels");
}

void check_device(std::string_view name, Device own, Device others) {
  if (own == others) return;
  fail(name, " is on ", name_of(own), " but the other arrays are on ", name_of(others),
       "; put all on one device");
}

}  // namespace

void Operation::adjoint(const ConstView& /*values*/, const View& /*out*/, Stream /*stream*/) const {
  fail("this operation has no adjoint", differentiable);
}

void Operation::coordinate_gradient(const ConstView& /*in*/, const ConstView& /*values*/,
                                    const View& /*out*/, Stream /*stream*/) const {
  fail("this operation has no gradient of coordinates; only sample, affine, perspective and ",
       "resample have one");
}

void check_adjoint(const Options& options, const ConstView& values, const View& out,
                   const Shape& expected, Stream stream) {
  adjoint::check_linear(options, "adjoint");
  check_values(values, out.shape, expected);
  check_device("out", out.device, values.device);
  check_input(values, stream, "values");
  check_output(out, stream, "out");
  adjoint::check_sum_dtype(values.dtype, out.dtype, "the adjoint's result");
}

void check_gradient(const Options& options, const ConstView& data, const ConstView& values,
                    const Shape& expected, Stream stream) {
  adjoint::check_linear(options, "gradient");
  check_values(values, data.shape, expected);
  check_device("values", values.device, data.device);
  check_input(data, stream, "data");
  check_input(values, stream, "values");
  if (is_complex(data.dtype) != is_complex(values.dtype)) {
    fail<TypeError>("data is ", name_of(data.dtype), " but values is ", name_of(values.dtype),
                    "; both must be real, or both complex");
  }
}

void check_gradient_of(std::string_view name, const Shape& shape, const View& out, Device device,
                       Stream stream) {
  const std::string title = concat("the gradient of ", name);
  if (out.shape != shape)
    fail(title, " has shape ", to_string(out.shape), ", but must have ", to_string(shape));
  check_device(title, out.device, device);
  check_output(out, stream, title);
  adjoint::check_sum_dtype(DType::float32, out.dtype, title);
}

bool check_derivative(const Options& options, std::span<const int> orders, DType data, DType out) {
  if (std::ranges::count(orders, 0) == std::ssize(orders)) return false;
  adjoint::check_linear(options, "derivative");
  check_output_dtype(data, out, options);
  adjoint::check_sum_dtype(data, out, "a derivative");
  return true;
}

void take_map_gradient(const Field& field, const adjoint::Reading& reading, const ConstView& values,
                       const std::optional<View>& matrix, const std::optional<View>& offset,
                       Stream stream) {
  const MatrixForm& form = reading.matrices.value().form;
  const int batch_rank = field.batch.rank();
  const int rows = form.rows + (form.is_projective ? 1 : 0);
  Shape shape{rows};
  for (const Index size : field.batch) shape.push_back(size);
  Shape sums_shape = with_new_axes(outline(shape), 1).shape;
  sums_shape[0] = form.columns + 1;
  const View sums = scratch(DType::float64, sums_shape, values.device, stream);
  for (const Index size : reading.shape) shape.push_back(size);
  const bool in_double = field.needs_double(values.dtype);
  const View slopes = scratch(work_dtype(DType::float32, in_double), shape, values.device, stream);
  adjoint::take_gradient(field, reading, values, slopes, stream);

  // Each column is the sum of the points' gradients times their index along its axis.
  View repeated = adjoint::with_axes_at(slopes, 0, 1);
  repeated.shape[0] = form.columns + 1;
  std::vector<Index> moments(2 + batch_rank, -1);
  moments.insert(moments.end(), form.order, form.order + form.columns);
  adjoint::reduce(repeated, adjoint::with_axes_at(sums, 2 + batch_rank, form.columns), stream,
                  moments);

  std::vector<int> order;
  for (int axis = 0; axis < batch_rank; ++axis) order.push_back(2 + axis);
  order.insert(order.end(), {1, 0});
  const View whole = reordered(sums, order);
  // With a column for a flat array, and an axis for each of the batch's.
  const auto as_matrices = [&](View given, bool is_flat) {
    if (is_flat) given = adjoint::with_axes_at(given, given.shape.rank(), 1);
    return adjoint::with_axes_at(given, 0, batch_rank + 2 - given.shape.rank());
  };
  if (offset) {
    adjoint::reduce(whole.slice(batch_rank + 1, form.columns, form.columns + 1),
                    as_matrices(*offset, true), stream);
  }
  if (!matrix) return;
  const View to = as_matrices(*matrix, form.is_diagonal);
  View from = whole.slice(batch_rank + 1, 0, to.shape[batch_rank + 1]);
  if (form.is_diagonal) from.strides[batch_rank] += from.strides[batch_rank + 1];
  adjoint::reduce(from, to.slice(batch_rank, 0, rows), stream);
  // The last row of a homogeneous matrix is a constant.
  adjoint::fill_with_zeros(to.slice(batch_rank, rows, to.shape[batch_rank]), stream);
}

Shape Adjoint::output_shape(const Shape& values) const {
  check_values(outline(values), shape_, forward_->output_shape(shape_));
  return shape_;
}

DType Adjoint::output_dtype(DType values) const {
  return dtype_.value_or(work_dtype(values, types_need_double(values, values)));
}

void Adjoint::operator()(const ConstView& values, const View& out, Stream stream) const {
  if (out.shape != shape_)
    fail("out has shape ", to_string(out.shape), ", but must have ", to_string(shape_));
  if (dtype_) check_output_dtype(*dtype_, out.dtype, {.dtype = dtype_});
  forward_->adjoint(values, out, stream);
}

void splat(const ConstView& values, const ConstView& coordinates, const View& out,
           const Options& options, const Addressing& call) {
  const Sampling sampling(coordinates, options, call);
  Adjoint(sampling, out.shape, options.dtype)(values, out, call.stream);
}

Array splat(const ConstView& values, const ConstView& coordinates, const Shape& shape,
            const Options& options, const Addressing& call) {
  const Sampling sampling(coordinates, options, call);
  return Adjoint(sampling, shape, options.dtype)(values, call.stream);
}

}  // namespace gridlerp
