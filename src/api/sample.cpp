#include "gridlerp/sample.hpp"

#include <map>

#include "api/adjoint.hpp"
#include "api/curves.hpp"
#include "api/point_part.hpp"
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

adjoint::Reading reading_of(std::vector<ConstView> rows, const Shape& points,
                            const Addressing& call, Device device, Stream stream) {
  for (const ConstView& row : rows) check_coordinates(row, device, stream);
  return {points, std::move(rows), call.relative, std::nullopt, call.derivative, call.fills};
}

/// The positions of the points in `rows`, with a row for each axis. If they are `relative`,
/// that has the range of each of the last axes within the whole.
Array positions_in(const std::vector<ConstView>& rows, std::span<const Range> relative,
                   Stream stream) {
  const Index count = rows[0].shape.elements();
  const Index rank = std::ssize(rows);
  Shape shape{rank};
  for (const Index size : rows[0].shape) shape.push_back(size);
  Array positions(DType::float64, shape);
  const std::span<double> values = positions.values<double>();
  for (Index row = 0; row < rank; ++row) {
    check_coordinates(rows[row], rows[row].device, stream);
    const Array dense = copy_to(Device::cpu(), rows[row], stream);
    visit_real(dense.dtype(), [&]<class T>(T /*element*/) {
      for (Index point = 0; point < count; ++point)
        values[row * count + point] = widen<double>(static_cast<const T*>(dense.data())[point]);
    });
    if (relative.empty()) continue;
    const Index run = dense_strides(dense.shape(), 1).end()[row - rank];
    for (Index point = 0; point < count; ++point)
      values[row * count + point] +=
          static_cast<double>(relative[row].begin + point / run % relative[row].size());
  }
  return positions;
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
  if (check_derivative(options_, call_.derivative, data.dtype, out.dtype)) {
    return adjoint::read_derivative(field, reading_of(own, points, call_, data.device, stream), out,
                                    stream);
  }
  // One channel after another would write over coordinates that the next has yet to read.
  for (ConstView& row : own) {
    if (!call_.fills.empty() && overlap(row, out)) row = scratch_copy(row, stream);
  }
  if (call_.fills.empty()) field.interleave(points, stream);
  read_with_fills(field, call_.fills, out, stream, [&](const Field& ready, const View& part) {
    options_.basis().is_hermite ? read_curves(ready, own[0], part, stream, false, call_.relative)
                                : ready.read(own, part, stream, false, call_.relative);
  });
}

void Sampling::adjoint(const ConstView& values, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  const std::vector<ConstView> own = rows(out.shape.rank());
  const auto [field, points] = field_for(out, own, options_, call_);
  check_adjoint(options_, values, out, field.output_shape(points), stream);
  adjoint::splat(field, reading_of(own, points, call_, values.device, stream), values, out, stream);
}

void Sampling::coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                                   Stream stream) const {
  const DefaultFloatMode float_mode;
  const std::vector<ConstView> own = rows(data.shape.rank());
  const auto [field, points] = field_for(data, own, options_, call_);
  check_gradient(options_, data, values, field.output_shape(points), stream);
  Shape shape = with_new_axes(own[0], 1).shape;
  shape[0] = std::ssize(own);
  check_gradient_of("coordinates", shape, out, data.device, stream);
  adjoint::take_gradient(field, reading_of(own, points, call_, data.device, stream), values, out,
                         stream);
}

Part Sampling::part_of_points(const std::vector<Range>& outputs, DType data,
                              const Shape& shape) const {
  const DefaultFloatMode float_mode;
  std::vector<ConstView> own = rows(shape.rank());
  const auto [field, points] = field_for(outline(shape, data), own, options_, call_);
  if (std::ranges::count(call_.derivative, 0) != std::ssize(call_.derivative))
    fail("a derivative cannot be cut into parts; read it in one call");
  check_part(options_, outputs, field.output_shape(points));
  PointPart part(field, call_.fills, outputs, points.rank());
  for (ConstView& row : own) {
    row = part.batch_of(row);
    for (int axis = 0; axis < points.rank(); ++axis)
      row = row.slice(field.batch.rank() + axis, part.points[axis].begin, part.points[axis].end);
  }
  const auto positions = std::make_shared<Array>(positions_in(
      own, std::span(part.points).first(call_.relative ? points.rank() : 0), call_.stream));
  part.excerpt.take_points(positions->values<double>());
  return part.finish(
      outputs, [positions, options = options_, axes = field.axes, paired = field.batch_axes](
                   const ConstView& block, const std::vector<Scalar>& fills, const View& out,
                   Stream stream) {
        const ConstView there = block.device.is_cuda() ? copy_to(block.device, *positions, stream)
                                                       : ConstView(*positions);
        Sampling(there, options, {axes, nullptr, paired, false, fills})(block, out, stream);
      });
}

std::vector<std::vector<Index>> Sampling::groups(const Shape& data, const Shape& cell) const {
  const DefaultFloatMode float_mode;
  check_block_shape(cell, data, "cell");
  const std::vector<ConstView> own = rows(data.rank());
  const auto [field, points] = field_for(outline(data, DType::float32), own, options_, call_);
  std::vector<Range> whole;
  for (const Index size : call_.relative ? points : Shape()) whole.push_back({0, size});
  Array positions = positions_in(own, whole, call_.stream);
  const std::span<double> values = positions.values<double>();
  const Index count = own[0].shape.elements();
  // In the order of the data's axes.
  using Key = std::array<Index, max_point_rank>;
  Key places{};
  for (int row = 0; row < field.rank(); ++row)
    places[row] =
        std::ranges::count_if(field.axes, [&](int axis) { return axis < field.axes[row]; });
  std::map<Key, std::vector<Index>> cells;
  auto latest = cells.end();
  for (Index point = 0; point < count; ++point) {
    Key key{};
    for (int row = 0; row < field.rank(); ++row)
      key[places[row]] =
          cell_of(values[row * count + point], field.along[row], cell[field.axes[row]]);
    if (latest == cells.end() || latest->first != key) latest = cells.try_emplace(key).first;
    latest->second.push_back(point);
  }
  std::vector<std::vector<Index>> found;
  found.reserve(cells.size());
  for (auto& [key, numbers] : cells) found.push_back(std::move(numbers));
  return found;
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
