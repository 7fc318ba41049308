// Work in blocks, for arrays that do not fit in memory or are spread over machines.
#pragma once

#include <memory>
#include <vector>

#include "gridlerp/operation.hpp"

namespace gridlerp {

/// Makes one block of a plan's output from the samples that it needs, with the same bits as the
/// call on the whole array.
class Part : public Operation {
 public:
  struct State;
  explicit Part(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The samples needed along each addressed axis or, for points, along every axis. Under
  /// `periodic` a range may run past an end, and its indices are then meant modulo the axis's size.
  /// Points that all get the fill value have empty ranges.
  const std::vector<Range>& reads() const&;
  std::vector<Range> reads() const&& { return reads(); }

  /// `block` holds those samples. Any other axes may be cut anywhere.
  void operator()(const ConstView& block, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();

  Shape output_shape(const Shape& block) const override;
  DType output_dtype() const;
  DType output_dtype(DType /*block*/) const override { return output_dtype(); }

 private:
  friend class Shrink;

  std::shared_ptr<const State> state_;
};

}  // namespace gridlerp
