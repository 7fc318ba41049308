// Which of the data's axes points address, and how their coordinates pair with a batch.
#pragma once

#include <string_view>
#include <vector>

#include "gridlerp/types/view.hpp"

namespace gridlerp {

/// Counted from the start.
std::vector<int> batch_axes_of(std::vector<int> named, int rank);

/// The `count` axes that `what` addresses: those `named`, or else the first outside the batch.
std::vector<int> addressed_axes(std::vector<int> named, Index count, int rank,
                                const std::vector<int>& batch_axes, std::string_view what);

/// An array of which only the shape matters.
inline ConstView outline(const Shape& shape) {
  static const char byte = 0;
  ConstView view(&byte, DType::uint8, shape);
  for (int axis = 0; axis < shape.rank(); ++axis) view.strides[axis] = 0;
  return view;
}

/// With `count` axes of one element in front.
ConstView with_new_axes(const ConstView& view, int count);

/// The shape of `coordinates` less its first axis.
Shape points_of(const Shape& coordinates);
/// Refuses coordinates whose last axis has what their first should: one of `wanted` rows.
void refuse_rows_last(const Shape& coordinates, Range wanted);
/// The rows along the first axis.
std::vector<ConstView> rows_of(const ConstView& coordinates);
/// All with one shape, as NumPy would have it.
std::vector<ConstView> broadcast(std::vector<ConstView> rows);

}  // namespace gridlerp
