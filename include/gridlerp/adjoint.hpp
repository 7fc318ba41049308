// The transposes of operations. Their bits are the same on every run and device.
#pragma once

#include <optional>

#include "gridlerp/sample.hpp"

namespace gridlerp {

/// The transpose of `forward` on inputs of `shape`, as an operation. `forward` must outlive it.
class Adjoint : public Operation {
 public:
  /// By default the result has the type that its values are summed in.
  Adjoint(const Operation& forward, const Shape& shape, std::optional<DType> dtype = {})
      : forward_(&forward), shape_(shape), dtype_(dtype) {}
  Adjoint(const Operation&& forward, const Shape& shape, std::optional<DType> dtype = {}) = delete;

  Shape output_shape(const Shape& values) const override;
  DType output_dtype(DType values) const override;
  void operator()(const ConstView& values, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();

 private:
  const Operation* forward_;
  Shape shape_;
  std::optional<DType> dtype_;
};

/// Adds each of `values` to the samples that `sample` reads at its point, with the same weights.
/// `out` has the data's shape, and may overlap the inputs.
void splat(const ConstView& values, const ConstView& coordinates, const View& out,
           const Options& options = {}, const Addressing& call = {});
Array splat(const ConstView& values, const ConstView& coordinates, const Shape& shape,
            const Options& options = {}, const Addressing& call = {});

}  // namespace gridlerp
