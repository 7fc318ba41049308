// What the tests of lines with coordinates of their own share.
#pragma once

#include <algorithm>

#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {

/// Lines along any axis of an array of up to three, short or long, with few neighbours or many.
struct RandomLines {
  Shape shape;
  int axis = 0;

  RandomLines(Random& random, Index shortest, Index longest) {
    const auto rank = static_cast<int>(pick(random, {1, 2, 2, 2, 3, 3}));
    axis = static_cast<int>(pick(random, 0, 1) == 0 ? rank - 1 : pick(random, 0, rank - 1));
    const Index length =
        pick(random, shortest, pick(random, {Index{5}, Index{40}, longest, longest}));
    const Index most = length > 1000 ? 20 / rank : (rank == 2 ? 70 : 12);
    for (int at = 0; at < rank; ++at)
      shape.push_back(at == axis ? length : pick(random, 1, pick<Index>(random, {3, most, most})));
  }

  Index length() const { return shape[axis]; }
  Index count() const { return shape.elements() / length(); }
  Index some_outputs(Random& random) const {
    return pick(random,
                {length(), length(), length() + 3, length() / 3 + 1, 2 * length(), Index{5}});
  }

  /// That of coordinates with `size` for each line, which are shared along some of the other axes.
  Shape broadcast(Random& random, Index size) const {
    Shape result = shape;
    for (int at = 0; at < shape.rank(); ++at)
      result[at] = at == axis ? size : (pick(random, 0, 4) == 0 ? 1 : shape[at]);
    return result;
  }

  /// The part of `view` that belongs to line `number`, as a flat view.
  template <class AnyView>
  AnyView line_of(AnyView view, Index number) const {
    if (view.shape.rank() == 1) return view;
    for (int at = shape.rank() - 1; at >= 0; --at) {
      if (at == axis) continue;
      const Index index = view.shape[at] == 1 ? 0 : number % shape[at];
      view = view.slice(at, index, index + 1);
      number /= shape[at];
    }
    view.shape = {view.shape[axis]};
    view.strides = {view.strides[axis]};
    return view;
  }

  /// An array of `sizes`, which is flat or broadcasts, with `make()` in each of its lines.
  Array filled(DType dtype, const Shape& sizes, const std::function<Reals()>& make_line) const {
    Array array(dtype, sizes);
    if (sizes.rank() == 1) return make(dtype, make_line());
    RandomLines own = *this;
    own.shape = sizes;
    for (Index line = 0; line < own.count(); ++line)
      copy(make(dtype, make_line()), own.line_of(array.view(), line));
    return array;
  }
};

/// A copy of `source` in any layout, on the host or on `device`.
inline ConstView placed_anywhere(Random& random, Device device, const Array& source) {
  Scattered scattered = scatter(random, source);
  const auto offset =
      static_cast<char*>(scattered.view.data) - static_cast<char*>(scattered.memory.data());
  const View memory = copy_to(pick(random, 0, 3) == 0 ? Device() : device, scattered.memory).view();
  ConstView view = scattered.view;
  view.data = static_cast<const char*>(memory.data) + offset;
  view.device = memory.device;
  view.owner = memory.owner;
  return view;
}

}  // namespace gridlerp::test
