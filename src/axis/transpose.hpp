// The transposes of tables, which are tables too: each sample gathers the outputs that read it.
#pragma once

#include "axis/separable.hpp"

namespace gridlerp {

/// Whether the outputs that read each sample lie close together, as those of a rising map do.
bool has_compact_transpose(const AxisTable& table);

/// The adjoint of some filters, with their fill value as 0.
class Transpose {
 public:
  /// The filters are applied in their order, along `axes`.
  Transpose(std::span<const Filter> filters, std::span<const int> axes, bool is_spline);

  void prepare(Device device) const { passes_.prepare(device); }
  /// The arrays have been checked, and neither is empty.
  void apply(const ConstView& values, const View& out, Stream stream) const {
    passes_.apply(values, out, axes_, stream);
  }
  /// The same for one filter, along another axis than it was given.
  void apply(const ConstView& values, const View& out, int axis, Stream stream) const {
    passes_.apply(values, out, {&axis, 1}, stream);
  }

 private:
  std::vector<int> axes_;
  Separable passes_;
};

}  // namespace gridlerp
