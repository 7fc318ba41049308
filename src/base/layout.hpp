// How the elements of an input and an output lie in memory.
#pragma once

#include <cstdint>

#include "gridlerp/types/view.hpp"

namespace gridlerp {

/// One axis that an input and an output share. Strides are in bytes.
struct Dim {
  Index extent = 1;
  Index in_stride = 0;
  Index out_stride = 0;
};

struct Offsets {
  Index in = 0;
  Index out = 0;
};

/// Shared axes, outermost first. There is always at least one.
struct Dims {
  /// Room for an array's axes, less the one resampled, plus flat lines and complex parts.
  static constexpr int capacity = max_rank + 1;

  Dim dim[capacity];
  int count = 1;

  GRIDLERP_HD const Dim& innermost() const { return dim[count - 1]; }

  /// Where element `flat`, in C order over the first `rank` axes, lies.
  GRIDLERP_HD Offsets offsets(Index flat, int rank) const {
    Offsets sum;
    GRIDLERP_NO_UNROLL
    for (int axis = rank - 1; axis > 0; --axis) {
      const Index outer = flat / dim[axis].extent;
      const Index place = flat - outer * dim[axis].extent;
      sum.in += place * dim[axis].in_stride;
      sum.out += place * dim[axis].out_stride;
      flat = outer;
    }
    return {sum.in + flat * dim[0].in_stride, sum.out + flat * dim[0].out_stride};
  }
  GRIDLERP_HD Offsets offsets(Index flat) const { return offsets(flat, count); }

  Index elements() const;

  /// Adds an axis anywhere; `simplify` puts it in its place.
  void add(const Dim& axis);
  void drop_innermost();
  /// Orders the axes by falling input stride and merges those that run on from each other.
  void simplify();
  /// Only merges, so that elements keep their numbers.
  void merge();
};

/// The addresses that a view's elements lie between.
struct Addresses {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static Addresses of_element(const void* element, DType dtype) {
    const auto address = reinterpret_cast<std::uintptr_t>(element);
    return {address, address + size_of(dtype)};
  }

  /// Takes in one more axis.
  void stretch(Index extent, Index stride) { (stride < 0 ? begin : end) += (extent - 1) * stride; }

  Index bytes() const { return static_cast<Index>(end - begin); }
  bool overlaps(const Addresses& other) const { return begin < other.end && other.begin < end; }
};

Addresses addresses_of(const ConstView& view);

/// The axes of `view` in the given order.
template <class AnyView>
AnyView reordered(const AnyView& view, const std::vector<int>& order) {
  AnyView result = view;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    result.shape[axis] = view.shape[order[axis]];
    result.strides[axis] = view.strides[order[axis]];
  }
  return result;
}

/// `view` with no gaps, and its axes in that order.
inline View in_order(View view, const std::vector<int>& order) {
  const Strides dense = dense_strides(reordered(view, order).shape, size_of(view.dtype));
  for (int place = 0; place < view.shape.rank(); ++place) view.strides[order[place]] = dense[place];
  return view;
}

/// The carried axes, and then the addressed ones.
inline std::vector<int> carried_first(const std::vector<int>& axes, int rank) {
  std::vector<int> order;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  return order;
}

}  // namespace gridlerp
