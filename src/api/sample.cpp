#include "gridlerp/sample.hpp"

#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "gridlerp/types/message.hpp"
#include "points/field.hpp"

namespace gridlerp {
namespace {

constexpr std::string_view what = "coordinates, with a row for each axis,";

/// The field that `rows` read, and the shape of their points.
std::pair<Field, Shape> field_for(const ConstView& data, const std::vector<ConstView>& rows,
                                  const Options& options, const Addressing& call) {
  const int rank = data.shape.rank();
  const Index count = std::ssize(rows);
  std::vector<int> batch_axes = batch_axes_of(call.batch_axes, rank);
  Field field(data, options, addressed_axes(call.axes, count, rank, batch_axes, what), count, what);
  const Shape& shape = rows[0].shape;
  if (shape.rank() < std::ssize(batch_axes)) {
    fail("each row of coordinates has shape ", to_string(shape), ", but needs an axis for each of ",
         batch_axes.size(), " batch_axes");
  }
  Shape batch;
  Shape points;
  for (int axis = 0; axis < shape.rank(); ++axis)
    (axis < std::ssize(batch_axes) ? batch : points).push_back(shape[axis]);
  field.pair(std::move(batch_axes), batch, "coordinates");
  if (call.relative && points.rank() != count) {
    fail("relative adds each point's index to its ", count,
         " coordinates, but the points have shape ", to_string(points),
         "; give them an axis for each row");
  }
  return {std::move(field), points};
}

}  // namespace

std::vector<ConstView> Sampling::rows(int data_rank) const {
  Shape shape = stacked_ ? stacked_->shape : Shape{std::ssize(rows_)};
  if (!rows_.empty() && rows_[0].shape.rank() == 1) shape.push_back(rows_[0].shape[0]);
  const Index named = std::ssize(call_.axes);
  const Index most = named != 0 ? named : data_rank - std::ssize(call_.batch_axes);
  refuse_rows_last(shape, {named != 0 ? named : 1, most + 1});
  // Too many rows are refused before each gets a view.
  if (shape.rank() != 0 && shape[0] > max_point_rank)
    addressed_axes(call_.axes, shape[0], data_rank, {}, what);
  return stacked_ ? rows_of(*stacked_) : broadcast(rows_);
}

Shape Sampling::output_shape(const Shape& data) const {
  const auto [field, points] = field_for(outline(data), rows(data.rank()), {}, call_);
  return field.output_shape(points);
}

void Sampling::operator()(const ConstView& data, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  std::vector<ConstView> own = rows(data.shape.rank());
  auto [field, points] = field_for(data, own, options_, call_);
  for (const ConstView& row : own) check_coordinates(row, data.device, stream);
  check_arrays(data, out, field.output_shape(points), stream);
  // One channel after another would write over coordinates that the next has yet to read.
  for (ConstView& row : own) {
    if (!call_.fills.empty() && overlap(row, out)) row = scratch_copy(row, stream);
  }
  read_with_fills(field, call_.fills, out, stream, [&](const Field& ready, const View& part) {
    ready.read(own, part, stream, false, call_.relative);
  });
}

Shape sample_shape(const Shape& data, const Shape& coordinates, const std::vector<int>& axes) {
  return Sampling(outline(coordinates), {}, {axes}).output_shape(data);
}

void sample(const ConstView& data, const ConstView& coordinates, const View& out,
            const Options& options, const Addressing& call) {
  Sampling(coordinates, options, call)(data, out, call.stream);
}

Array sample(const ConstView& data, const ConstView& coordinates, const Options& options,
             const Addressing& call) {
  return Sampling(coordinates, options, call)(data, call.stream);
}

void sample(const ConstView& data, const CoordinateRows& coordinates, const View& out,
            const Options& options, const Addressing& call) {
  Sampling(coordinates, options, call)(data, out, call.stream);
}

Array sample(const ConstView& data, const CoordinateRows& coordinates, const Options& options,
             const Addressing& call) {
  return Sampling(coordinates, options, call)(data, call.stream);
}

}  // namespace gridlerp
