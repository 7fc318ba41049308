// What every call is, once all but its input is settled.
#pragma once

#include <vector>

#include "gridlerp/types/array.hpp"

namespace gridlerp {

class Part;

/// It is immutable and safe to call from many threads. The work runs where the input is.
class Operation {
 public:
  virtual ~Operation() = default;

  /// The form of the output, for an input of this shape or type.
  virtual Shape output_shape(const Shape& in) const = 0;
  virtual DType output_dtype(DType in) const = 0;

  /// `out` may overlap `in`.
  virtual void operator()(const ConstView& in, const View& out, Stream stream = nullptr) const = 0;
  /// The same into a new array on the input's device.
  Array operator()(const ConstView& in, Stream stream = nullptr) const;

  /// Applies its transpose to `values`, which have the output's shape. `out` has the input's, and a
  /// floating-point type. The fill value and a background count as 0. Throws if there is none.
  virtual void adjoint(const ConstView& values, const View& out, Stream stream = nullptr) const;
  /// The gradient of the sum of `values` times the output for `in`, with respect to its
  /// coordinates, its positions or its matrix. `out` has the shape of those.
  virtual void coordinate_gradient(const ConstView& in, const ConstView& values, const View& out,
                                   Stream stream = nullptr) const;

  /// Puts what it needs on `device` now, so that no later call there allocates or waits for it.
  virtual void prepare(Device device) const { require(device); }

  /// The block `outputs`, a range for each addressed axis, of the result for an input of type `in`.
  virtual Part part(const std::vector<Range>& outputs, DType in) const;
  /// The same for points, which may mix any axes. It has a range for every axis of the result, and
  /// the input has this `shape`.
  Part part(const std::vector<Range>& outputs, DType in, const Shape& shape) const;

 protected:
  Operation() = default;
  Operation(const Operation&) = default;
  Operation& operator=(const Operation&) = default;

 private:
  virtual Part part_of_points(const std::vector<Range>& outputs, DType in,
                              const Shape& shape) const;
};

}  // namespace gridlerp
