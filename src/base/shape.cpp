#include "gridlerp/types/shape.hpp"

#include "base/compiler.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

Index multiply_sizes(Index product, Index size, const Shape& shape) {
  if (size < 0) fail("shape ", to_string(shape), " has a negative size");
  if (GRIDLERP_MULTIPLY_OVERFLOWS(product, size, &product)) {
    fail("shape ", to_string(shape), " is too large: its size does not fit in 64 bits");
  }
  return product;
}

}  // namespace

void Shape::push_back(Index value) {
  if (rank_ == max_rank) fail("an array may have at most ", max_rank, " axes; merge some first");
  values_[rank_++] = value;
}

Index Shape::elements() const {
  Index product = 1;
  for (const Index size : *this) product = multiply_sizes(product, size, *this);
  return product;
}

Strides dense_strides(const Shape& shape, Index element_bytes) {
  Strides strides = shape;
  Index stride = element_bytes;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = multiply_sizes(stride, shape[axis] == 0 ? 1 : shape[axis], shape);
  }
  return strides;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index size : shape) text.append(text.empty() ? "" : "x").append(std::to_string(size));
  return text.empty() ? "()" : text;
}

int normalize_axis(Index axis, int rank) {
  if (rank == 0) fail("data has no axes; give an array, not a single number");
  if (axis < -rank || axis >= rank) {
    fail("axis ", axis, " is out of range for data with ", rank, rank == 1 ? " axis" : " axes",
         "; use ", -rank, " to ", rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> choose_axes(std::vector<int> axes, Index count, int rank, std::string_view what) {
  if (count == 0) fail(what, " must address at least one axis");
  if (axes.empty()) {
    if (count > rank) fail(what, " is for ", count, " axes, but data has only ", rank);
    for (int axis = 0; axis < count; ++axis) axes.push_back(axis);
  }
  if (std::ssize(axes) != count) {
    fail(what, " is for ", count, count == 1 ? " axis" : " axes", ", but axes names ", axes.size());
  }
  for (int& axis : axes) axis = normalize_axis(axis, rank);
  for (const int axis : axes) {
    if (std::ranges::count(axes, axis) > 1) fail("axes names axis ", axis, " more than once");
  }
  return axes;
}

}  // namespace gridlerp
