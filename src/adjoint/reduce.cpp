#include "adjoint/reduce.hpp"

#include "backend.hpp"
#include "base/integer.hpp"
#include "base/operands.hpp"
#include "base/overlap.hpp"

namespace gridlerp::adjoint {

void reduce(const ConstView& in, const View& out, Stream stream, std::span<const Index> moments,
            const std::optional<ConstView>& factors) {
  if (out.shape.elements() == 0) return;
  const int rank = in.shape.rank();
  const auto moment_of = [&](int axis) { return moments.empty() ? -1 : moments[axis]; };
  std::vector<int> left;
  for (int axis = 0; axis < rank; ++axis) {
    if (in.shape[axis] != out.shape[axis] || moment_of(axis) >= 0) left.push_back(axis);
  }
  if (left.empty()) left.push_back(-1);
  // The longest leave the least. Along the last axis, neighbours would not read side by side.
  std::ranges::stable_sort(left, {}, [&](int axis) {
    return axis < 0 || axis == rank - 1 ? 0 : -std::min(in.shape[axis], ReducePass::run);
  });
  ConstView from = in;
  for (std::size_t number = 0; number < left.size(); ++number) {
    const int axis = left[number];
    bool is_first = true;
    do {
      ReducePass pass{.in = static_cast<const char*>(from.data), .in_type = from.dtype};
      Shape shape = from.shape;
      if (axis >= 0) shape[axis] = std::max<Index>(divide_up(shape[axis], ReducePass::run), 1);
      const bool is_last = number + 1 == left.size() && shape == out.shape;
      const View to = is_last ? out : scratch(DType::float64, shape, out.device, stream);
      const bool has_factors = factors && number == 0 && is_first;
      pass.out = static_cast<char*>(to.data);
      pass.out_type = to.dtype;
      pass.factors = has_factors ? static_cast<const char*>(factors->data) : nullptr;
      // With nothing to sum, an axis of one element stands in.
      pass.rank = axis < 0 ? 1 : 0;
      for (int own = 0; own < rank; ++own) {
        if (own == axis) {
          pass.summed = pass.rank;
          pass.length = from.shape[axis];
          pass.moment = is_first ? moment_of(axis) : -1;
        }
        if (own != axis && shape[own] == 1 && (own != 0 || moments.empty())) continue;
        pass.axes[pass.rank++] = {shape[own], from.strides[own], to.strides[own],
                                  has_factors ? factors->strides[own] : 0};
      }
      if (shape.elements() != 0) backend_of(out.device).run(pass, stream);
      from = to;
      is_first = false;
    } while (axis >= 0 && from.shape[axis] > 1);
  }
}

void fill_with_zeros(const View& out, Stream stream) {
  if (out.shape.elements() == 0) return;
  CopyPass zeros(out, out);
  zeros.in = nullptr;
  backend_of(out.device).copy(zeros, stream);
}

}  // namespace gridlerp::adjoint
