// The adjoints and the derivatives of reading a field at points, below their arguments.
#pragma once

#include "adjoint/pass.hpp"
#include "points/field.hpp"

namespace gridlerp::adjoint {

/// Where a field is read, and how.
struct Reading {
  /// Of the points, without the batch.
  Shape shape;
  /// Coordinates, with one shape that starts with the batch's; or else matrices.
  std::vector<ConstView> rows{};
  bool is_relative = false;
  std::optional<Matrices> matrices{};
  /// Those of a derivative: one for each addressed axis, or none.
  std::vector<int> orders{};
  /// One for each channel of the last axis, or none.
  std::vector<Scalar> fills{};
};

/// Refuses options under which a result is not linear in the data. `what` is what was asked for.
void check_linear(const Options& options, std::string_view what);
/// Refuses an array `name` that cannot hold sums of `values`.
void check_sum_dtype(DType values, DType out, std::string_view name);

// The arrays have been checked, and any may overlap `out`. `values` are laid out as the field's
// output is.

/// The field's samples stand for `out`.
void splat(Field field, Reading reading, ConstView values, const View& out, Stream stream);
void read_derivative(Field field, Reading reading, const View& out, Stream stream);
/// `out` has a row for each axis, and for a homography one more, in the shape of the batch and the
/// points.
void take_gradient(Field field, Reading reading, ConstView values, const View& out, Stream stream);

/// The pass over `data`, whose `rows` come with strides for the batch and the points in `result`.
/// A splat's result is `data`, and a derivative's is `values`.
AdjointPass describe(Task task, const Field& field, const Reading& reading, const ConstView& data,
                     const ConstView& values, const View& result);

}  // namespace gridlerp::adjoint
