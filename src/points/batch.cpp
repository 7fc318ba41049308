#include "points/batch.hpp"

#include <algorithm>

#include "gridlerp/math/lattice.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {

std::vector<int> batch_axes_of(std::vector<int> named, int rank) {
  for (int& axis : named) {
    if (axis < -rank || axis >= rank)
      fail("batch_axes names axis ", axis, ", but data has ", rank, " axes");
    axis = normalize_axis(axis, rank);
  }
  for (const int axis : named) {
    if (std::ranges::count(named, axis) > 1)
      fail("batch_axes names axis ", axis, " more than once");
  }
  return named;
}

std::vector<int> addressed_axes(std::vector<int> named, Index count, int rank,
                                const std::vector<int>& batch_axes, std::string_view what) {
  const auto is_batch = [&](int axis) { return std::ranges::count(batch_axes, axis) != 0; };
  if (count > max_point_rank && count <= rank)
    fail(what, " is for ", count, " axes, but points can address at most ", max_point_rank);
  if (named.empty() && !batch_axes.empty()) {
    for (int axis = 0; axis < rank && std::ssize(named) < count; ++axis) {
      if (!is_batch(axis)) named.push_back(axis);
    }
    if (std::ssize(named) < count)
      fail(what, " is for ", count, " axes, but data has only ", named.size(),
           " besides batch_axes");
  }
  named = choose_axes(std::move(named), count, rank, what);
  if (const auto both = std::ranges::find_if(named, is_batch); both != named.end())
    fail("axis ", *both, " is in both axes and batch_axes");
  return named;
}

ConstView with_new_axes(const ConstView& view, int count) {
  ConstView longer = view;
  longer.shape = longer.strides = {};
  for (int axis = -count; axis < view.shape.rank(); ++axis) {
    longer.shape.push_back(axis < 0 ? 1 : view.shape[axis]);
    longer.strides.push_back(axis < 0 ? 0 : view.strides[axis]);
  }
  return longer;
}

Shape points_of(const Shape& coordinates) {
  if (coordinates.rank() == 0)
    fail("coordinates is a single number, but needs a row for each axis");
  Shape points;
  for (int axis = 1; axis < coordinates.rank(); ++axis) points.push_back(coordinates[axis]);
  return points;
}

void refuse_rows_last(const Shape& coordinates, Range wanted) {
  const auto fits = [&](Index rows) { return rows >= wanted.begin && rows < wanted.end; };
  const Index last = coordinates.rank() < 2 ? 0 : coordinates[coordinates.rank() - 1];
  // A single column may just as well be one point.
  if (last < (wanted.size() == 1 ? 1 : 2) || fits(coordinates[0]) || !fits(last)) return;
  fail("coordinates has shape ", to_string(coordinates),
       ", but needs a row for each axis along its ", "first axis, not its last; pass ",
       coordinates.rank() == 2 ? "coordinates.T" : "moveaxis(coordinates, -1, 0)",
       ", with the rows in the order of the data's axes, as (y, x) for an image");
}

std::vector<ConstView> rows_of(const ConstView& coordinates) {
  ConstView row = coordinates;
  row.shape = points_of(coordinates.shape);
  row.strides = points_of(coordinates.strides);
  std::vector<ConstView> rows(coordinates.shape[0], row);
  for (Index number = 0; number < std::ssize(rows); ++number)
    rows[number].data = static_cast<const char*>(row.data) + number * coordinates.strides[0];
  return rows;
}

std::vector<ConstView> broadcast(std::vector<ConstView> rows) {
  int rank = 0;
  for (const ConstView& row : rows) rank = std::max(rank, row.shape.rank());
  const std::vector<ConstView> given = rows;
  for (ConstView& row : rows) row = with_new_axes(row, rank - row.shape.rank());
  for (int axis = 0; axis < rank; ++axis) {
    std::size_t longest = 0;
    for (std::size_t number = 0; number < rows.size(); ++number)
      longest = rows[longest].shape[axis] == 1 ? number : longest;
    const Index size = rows[longest].shape[axis];
    for (std::size_t number = 0; number < rows.size(); ++number) {
      ConstView& row = rows[number];
      if (row.shape[axis] == size) continue;
      if (row.shape[axis] != 1) {
        fail("the rows of coordinates do not broadcast: one has shape ",
             to_string(given[longest].shape), " and another ", to_string(given[number].shape));
      }
      row.shape[axis] = size;
      row.strides[axis] = 0;
    }
  }
  return rows;
}

}  // namespace gridlerp
