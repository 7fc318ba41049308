// What `interp` and `rebin` share: the checks of their coordinates, and their tables.
#pragma once

#include "api/part.hpp"
#include "gridlerp/interp.hpp"
#include "gridlerp/types/message.hpp"
#include "lines/run.hpp"

namespace gridlerp::along {

using lines::Keys;
using lines::Task;

/// Shared coordinates get a table if they are no more than this together.
constexpr Index most_tabled = 1 << 16;

/// Nodes or points, and what errors call them.
struct Coordinates {
  ConstView view;
  std::string_view name;

  /// How many each line has.
  Index count(const Shape& data, int axis) const {
    if (is_complex(view.dtype)) fail<TypeError>(name, " is complex, but must be real");
    if (view.shape.rank() == 1) return view.shape[0];
    lines::check_broadcast(view.shape, data, axis, name, "flat");
    return view.shape[axis];
  }

  bool is_shared() const { return view.shape.rank() == 1; }
  bool is_listed() const { return is_shared() && !view.device.is_cuda(); }

  /// One line of them for many of the data's is as good as flat.
  void settle(const Shape& data, int axis, Stream stream) {
    check_input(view, stream, name);
    if (is_shared() || view.shape.elements() != view.shape[axis] || data.elements() == data[axis])
      return;
    view.shape = {view.shape[axis]};
    view.strides = {view.strides[axis]};
  }
};

lines::Placing placing_of(DType nodes, DType points, std::optional<double> period);

/// A byte for each line of `checked`, on its device, that is set if they are out of order.
View faults_of(const ConstView& checked, int axis, const lines::Placing& placing, Stream stream);

/// Refuses shared coordinates that are out of order, and returns whether it could tell. On a GPU
/// that takes a wait, which a graph has no room for.
bool check_order(const Coordinates& given, const lines::Placing& placing, Stream stream);

/// For nodes that have been checked.
LinePass pass_of(Task task, const lines::LineArrays& arrays, const Options& options,
                 const lines::Placing& placing);

/// The filter of coordinates on the host, from the cache. Null if `make` declines.
std::shared_ptr<const Separable> cached_table(const LinePass& pass, const lines::LineArrays& arrays,
                                              const Options& options,
                                              const std::function<std::optional<Filter>()>& make);

/// The arrays as a pass can read them.
lines::LineArrays readable(const lines::LineArrays& arrays, const Coordinates& nodes,
                           const Coordinates& points, Stream stream);

/// One line of each type with no memory, which is enough to make a table for.
lines::LineArrays outline_of(const ConstView& nodes, const ConstView& points, Index length,
                             Index outputs, DType in, DType out);

Part part_of(const Separable& table, const Options& options, DType data, int axis, Range outputs);

/// Checks what both operations share. Returns false if there is nothing to make.
bool check_call(const ConstView& data, const View& out, const Shape& shape, const Options& options,
                Stream stream);

int axis_of(const Shape& data, int axis);

}  // namespace gridlerp::along
