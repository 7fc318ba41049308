// What the adjoints of all operations check alike.
#pragma once

#include "adjoint/points.hpp"

namespace gridlerp {

/// For the adjoint into `out` of an operation whose output for it has the shape `expected`.
void check_adjoint(const Options& options, const ConstView& values, const View& out,
                   const Shape& expected, Stream stream);

/// The same for the gradient of an operation on `data`.
void check_gradient(const Options& options, const ConstView& data, const ConstView& values,
                    const Shape& expected, Stream stream);
/// `out` is the gradient of `name`, which has that `shape`.
void check_gradient_of(std::string_view name, const Shape& shape, const View& out, Device device,
                       Stream stream);

/// For reading a derivative, if `orders` ask for one.
bool check_derivative(const Options& options, std::span<const int> orders, DType data, DType out);

/// The gradients of a field's matrices, in the shapes that `Warping::map_gradient` takes.
void take_map_gradient(const Field& field, const adjoint::Reading& reading, const ConstView& values,
                       const std::optional<View>& matrix, const std::optional<View>& offset,
                       Stream stream);

}  // namespace gridlerp
