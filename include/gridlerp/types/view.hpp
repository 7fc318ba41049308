// Views: descriptions of arrays that someone else owns.
#pragma once

#include <memory>
#include <ranges>
#include <type_traits>
#include <utility>

#include "gridlerp/types/device.hpp"
#include "gridlerp/types/dtype.hpp"
#include "gridlerp/types/shape.hpp"

namespace gridlerp {

/// Throws a ValueError unless an array of `shape` has `count` elements.
void check_element_count(Index count, const Shape& shape);
/// The rows end to end. Throws a ValueError unless they are of one length.
std::vector<double> join_rows(std::initializer_list<std::initializer_list<double>> rows);

/// Use it as `View` or `ConstView`.
template <class Void>
struct BasicView {
  Void* data = nullptr;  ///< The element whose indices are all zero.
  DType dtype = DType::float32;
  Shape shape;
  Strides strides;  ///< In bytes.
  Device device;
  bool byte_swapped = false;  ///< Elements are in the other byte order. For inputs only.
  /// Null, unless the memory could otherwise go before the view does, as a temporary's would.
  std::shared_ptr<const void> owner;

  BasicView() = default;

  /// A C-ordered array whose type is known only at run time.
  BasicView(Void* first, DType type, const Shape& sizes, Device where = {})
      : data(first),
        dtype(type),
        shape(sizes),
        strides(dense_strides(sizes, size_of(type))),
        device(where) {}

  /// A C-ordered array: `View(pointer, {lines, length}, Device::cuda())`.
  template <class T>
    requires std::is_convertible_v<T*, Void*>
  BasicView(T* first, const Shape& sizes, Device where = {})
      : BasicView(first, dtype_of<std::remove_const_t<T>>(), sizes, where) {}

  /// A flat host array, such as a `std::vector` or a `std::span`. A temporary moves into `owner`.
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>> &&
             std::is_convertible_v<decltype(std::ranges::data(std::declval<Range&>())), Void*>
  BasicView(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : BasicView(std::ranges::data(range), {static_cast<Index>(std::ranges::size(range))}) {
    using Container = std::remove_cvref_t<Range>;
    if constexpr (!std::ranges::borrowed_range<Range> &&
                  std::is_constructible_v<Container, Range>) {
      const auto kept = std::make_shared<Container>(std::forward<Range>(range));
      data = std::ranges::data(*kept);
      owner = kept;
    }
  }

  /// The same in C order, with a shape that covers it: `View(vector, {lines, length})`.
  template <std::ranges::contiguous_range Range>
    requires(!std::is_array_v<std::remove_reference_t<Range>>) &&
            std::is_constructible_v<BasicView, Range>
  BasicView(Range&& range, const Shape& sizes) : BasicView(std::forward<Range>(range)) {
    check_element_count(shape[0], sizes);
    shape = sizes;
    strides = dense_strides(sizes, size_of(dtype));
  }

  /// A copy of a braced list, in float64. As a template, it leaves `{{0}, {1}}` to be rows.
  template <class = void>
    requires std::is_const_v<Void>
  BasicView(std::initializer_list<double> numbers) : BasicView(std::vector<double>(numbers)) {}
  BasicView(std::initializer_list<std::initializer_list<double>> rows)
    requires std::is_const_v<Void>
      : BasicView(join_rows(rows), {rows.size(), rows.size() == 0 ? 0 : rows.begin()->size()}) {}

  /// A `View` converts to a `ConstView`.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other)
      : data(other.data),
        dtype(other.dtype),
        shape(other.shape),
        strides(other.strides),
        device(other.device),
        byte_swapped(other.byte_swapped),
        owner(other.owner) {}

  /// Lines that start `pitch_bytes` apart, as `cudaMallocPitch` lays them out.
  template <class T>
  static BasicView pitched(T* first, Index lines, Index length, Index pitch_bytes,
                           Device where = {}) {
    BasicView view(first, {lines, length}, where);
    view.strides[0] = pitch_bytes;
    return view;
  }

  /// The elements from `begin` up to `end` along `axis`. The range is not checked.
  BasicView slice(int axis, Index begin, Index end) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
    BasicView part = *this;
    if (data != nullptr) part.data = static_cast<Byte*>(data) + begin * strides[axis];
    part.shape[axis] = end - begin;
    return part;
  }
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// Whether the view is C-ordered with no gaps.
bool is_dense(const ConstView& view);

}  // namespace gridlerp
