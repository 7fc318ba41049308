// A short list of sizes or strides that never allocates.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "gridlerp/math/portable.hpp"

namespace gridlerp {

/// The most axes that an array may have.
constexpr int max_rank = 16;

class Shape {
 public:
  /// Any whole number, since braces would not narrow a `size_t`.
  struct Size {
    template <class Whole>
      requires std::is_convertible_v<Whole, Index> && (!std::is_floating_point_v<Whole>)
    Size(Whole size) : value(static_cast<Index>(size)) {}

    Index value;
  };

  Shape() = default;
  Shape(std::initializer_list<Size> sizes) {
    for (const Size size : sizes) push_back(size.value);
  }
  template <std::integral Whole>
  Shape(const std::vector<Whole>& sizes) {
    for (const Size size : sizes) push_back(size.value);
  }
  template <std::integral Whole, std::size_t Rank>
  Shape(const std::array<Whole, Rank>& sizes) {
    for (const Size size : sizes) push_back(size.value);
  }

  /// Throws a ValueError past `max_rank`.
  void push_back(Index value);

  int rank() const { return rank_; }
  Index& operator[](int axis) { return values_[axis]; }
  Index operator[](int axis) const { return values_[axis]; }
  const Index* begin() const { return values_.data(); }
  const Index* end() const { return values_.data() + rank_; }
  bool operator==(const Shape& other) const { return std::ranges::equal(*this, other); }

  /// The product of the sizes. Throws a ValueError if one is negative or 64 bits cannot hold it.
  Index elements() const;

 private:
  std::array<Index, max_rank> values_{};
  int rank_ = 0;
};

/// The indices from `begin` up to `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

/// Bytes from one element to the next along each axis. They may be zero or negative.
using Strides = Shape;

/// The strides of a C-ordered array with no gaps.
Strides dense_strides(const Shape& shape, Index element_bytes);

/// `axis` counted from the start.
int normalize_axis(Index axis, int rank);

/// The `count` axes that `what` addresses: `axes` counted from the start, or else the first ones.
std::vector<int> choose_axes(std::vector<int> axes, Index count, int rank, std::string_view what);

/// Such as "256x2048"; "()" for no axes.
std::string to_string(const Shape& shape);

}  // namespace gridlerp
