#include "lines/votes.hpp"

#include "axis/balance.hpp"
#include "base/integer.hpp"
#include "base/interrupt.hpp"
#include "base/overlap.hpp"
#include "lines/run.hpp"
#include "points/field.hpp"

namespace gridlerp::lines {
namespace {

/// The maps with the output's shape, and strides of zero where lines share them.
ConstView spread_maps(const LineArrays& arrays, Stream stream) {
  const Shape& shape = arrays.out.shape;
  const int axis = arrays.axis;
  ConstView maps = arrays.at;
  if (maps.shape.rank() == shape.rank() && !arrays.first_map) {
    for (int other = 0; other < shape.rank(); ++other)
      maps.strides[other] = maps.shape[other] == 1 ? 0 : maps.strides[other];
    maps.shape = shape;
    return maps;
  }
  const Index count = arrays.first_map ? maps.shape[0] : 1;
  const Index first = boundaries::wrap(arrays.first_map.value_or(0), count);
  Index cycle = 1;
  for (int other = shape.rank() - 1; other >= 0 && cycle < count; --other)
    cycle *= other == axis ? 1 : shape[other];
  if (cycle != count || first != 0) {
    // Their turns do not go with the axes, so each line gets a copy.
    cycle = shape.elements() / shape[axis];
    ConstView turns = maps;
    turns.shape = {divide_up(first + cycle, count), count, shape[axis]};
    turns.strides = {0, maps.strides[0], maps.strides[1]};
    maps = scratch_copy(turns, stream).slice(1, first, first + 1);
    maps.strides = {maps.strides[1], maps.strides[2]};
  }
  ConstView all = maps;
  all.shape = all.strides = shape;
  Index lines = 1;
  for (int other = shape.rank() - 1; other >= 0; --other) {
    all.strides[other] = lines < cycle ? lines * maps.strides[0] : 0;
    lines *= other == axis ? 1 : shape[other];
  }
  all.strides[axis] = maps.strides[maps.strides.rank() - 1];
  return all;
}

}  // namespace

AxisTable votes_at(std::span<const double> positions, Index length, Boundary boundary) {
  AxisTable table;
  table.length = length;
  table.taps = 2;
  InterruptMeter meter;
  for (const double position : positions) {
    meter.add(16);
    const auto window =
        points::window_at<float, 2>({}, {.length = length, .boundary = boundary}, boundary,
                                    basis_of(Method::linear), position, false);
    const bool reads = window.weights[0] != 0 || window.weights[1] != 0;
    table.first.push_back(reads || table.first.empty() ? window.first : table.first.back());
    table.weights.insert(table.weights.end(), window.weights, window.weights + 2);
    table.fill_weights.push_back(window.fill_weight);
  }
  if (std::ranges::count(table.fill_weights, 0) == table.outputs()) table.fill_weights.clear();
  table.summarize(false);
  return rounded(std::move(table));
}

void vote_on_maps(const LineArrays& arrays, const Options& options, Stream stream) {
  const ConstView maps = spread_maps(arrays, stream);
  Field field(arrays.in, options, {arrays.axis}, 1, "positions");
  // With no boundary named, a line is clamped for less than a sample beyond its ends.
  if (options.boundary.empty()) field.along[0].slack = 1 - 0x1p-53;
  std::vector<int> paired;
  ConstView row = maps;
  row.shape = row.strides = {};
  for (int axis = 0; axis < maps.shape.rank(); ++axis) {
    if (axis == arrays.axis || maps.strides[axis] == 0) continue;
    paired.push_back(axis);
    row.shape.push_back(maps.shape[axis]);
    row.strides.push_back(maps.strides[axis]);
  }
  field.pair(std::move(paired), row.shape, "positions");
  row.shape.push_back(maps.shape[arrays.axis]);
  row.strides.push_back(maps.strides[arrays.axis]);
  field.read({row}, arrays.out, stream);
}

View map_among(const ConstView& nodes, const ConstView& points, int axis, Placing placing,
               bool are_checked, Device device, Stream stream) {
  const bool has_own_nodes = nodes.shape.rank() > 1;
  const bool has_own_points = points.shape.rank() > 1;
  if (!has_own_nodes && !has_own_points) axis = 0;
  Shape shape = has_own_nodes ? nodes.shape : points.shape;
  for (int other = 0; other < shape.rank() && has_own_points; ++other)
    shape[other] = std::max(shape[other], points.shape[other]);
  shape[axis] = points.shape[has_own_points ? axis : 0];
  View map = scratch(DType::float64, shape, device, stream);
  ConstView unread = map;
  unread.shape[axis] = nodes.shape[has_own_nodes ? axis : 0];
  const LineArrays arrays{unread, map, axis, readable(points, map, stream, "at"),
                          readable(nodes, map, stream, "nodes")};
  LinePass pass(Task::locate, arrays,
                {.boundary = placing.period != 0 ? Boundary::periodic : Boundary::extrapolate});
  placing.locates_infinity = true;
  pass.placing = placing;
  pass.are_checked = are_checked;
  backend_of(device).run(pass, stream);
  return map;
}

}  // namespace gridlerp::lines
