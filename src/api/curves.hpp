// The calls of the point and axis engines whose method makes them lines of cubic pieces.
#pragma once

#include "api/part.hpp"
#include "axis/steps.hpp"
#include "points/field.hpp"

namespace gridlerp {

/// `Field::read` for one axis. With `derives`, `out` gets the derivatives in place of the values.
void read_curves(const Field& field, const ConstView& coordinates, const View& out, Stream stream,
                 bool derives, bool is_relative = false);

/// A resize of one axis.
class CurveResize {
 public:
  /// Refuses an antialiased shrink, and too few samples.
  CurveResize(const Steps& steps, int axis, Options options);

  void operator()(const ConstView& data, const View& out, Stream stream) const;
  Part part(const std::vector<Range>& outputs, DType data) const;

 private:
  Steps steps_;
  int axis_;
  Options options_;
  /// For a part: its first output, and the first sample of its block.
  Index first_output_ = 0;
  Index first_sample_ = 0;
};

}  // namespace gridlerp
