// Sums along axes, in double and in a fixed order: runs of 64, then runs of those, and so on.
#pragma once

#include <optional>
#include <span>

#include "adjoint/pass.hpp"
#include "gridlerp/types/view.hpp"

namespace gridlerp {

/// Each element of `out` is the sum of a run of `in` along one axis.
struct ReducePass {
  static constexpr Index run = 64;

  /// An axis of `out`. Strides are in bytes.
  struct Axis {
    Index extent = 1;
    Index in = 0;
    Index out = 0;
    Index factor = 0;
  };

  const char* in = nullptr;
  char* out = nullptr;
  /// If set, a double for each element of `in`, which it is multiplied by.
  const char* factors = nullptr;
  DType in_type = DType::float64;
  DType out_type = DType::float64;
  Axis axes[max_rank + 1] = {};
  int rank = 0;
  /// The axis that is summed, and its length in `in`.
  int summed = 0;
  Index length = 1;
  /// At this index along the first axis, each element is multiplied by its index along `summed`.
  Index moment = -1;

  Index elements() const {
    Index product = 1;
    for (int axis = 0; axis < rank; ++axis) product *= axes[axis].extent;
    return product;
  }

  /// Makes `count` elements from number `flat` on. More than one have to lie along the last axis,
  /// which is then neither the first nor `summed`.
  template <int Width>
  GRIDLERP_HD void write(Index flat, int count) const {
    Axis at{0};
    Index first = 0;
    Index index = 0;
    GRIDLERP_NO_UNROLL
    for (int axis = rank - 1; axis >= 0; --axis) {
      const Index outer =
          axis == 0 ? 0 : (axes[axis].extent == 1 ? flat : flat / axes[axis].extent);
      index = flat - outer * axes[axis].extent;
      flat = outer;
      at.out += index * axes[axis].out;
      if (axis == summed) first = index * run;
      at.in += axis == summed ? 0 : index * axes[axis].in;
      at.factor += axis == summed ? 0 : index * axes[axis].factor;
    }
    const Axis& last = axes[rank - 1];
    const Index end = first + run < length ? first + run : length;
    double sums[Width] = {};
    visit_real(in_type, [&]<class In>(In /*in*/) {
      for (Index next = first; next < end; ++next) {
        const char* const row = in + at.in + next * axes[summed].in;
        const double weight = index == moment ? static_cast<double>(next) : 1;
        for (int lane = 0; lane < (Width == 1 ? 1 : count); ++lane) {
          const Index own = at.factor + next * axes[summed].factor + lane * last.factor;
          sums[lane] += (factors == nullptr ? weight : load<double>(factors + own)) *
                        widen<double>(load<In>(row + lane * last.in));
        }
      }
    });
    for (int lane = 0; lane < (Width == 1 ? 1 : count); ++lane)
      adjoint::store_real(out_type, sums[lane], out + at.out + lane * last.out);
  }
};

namespace adjoint {

/// Sums `in` along the axes on which `out`, of the same rank, has one element in place of its own.
/// For each axis, `moments` may have an index along the first one, or -1: there the elements are
/// weighted by their index along it. `factors` has the shape of `in`, and is float64.
void reduce(const ConstView& in, const View& out, Stream stream,
            std::span<const Index> moments = {}, const std::optional<ConstView>& factors = {});

void fill_with_zeros(const View& out, Stream stream);

/// `view` with `count` more axes of one element, from `axis` on.
template <class AnyView>
AnyView with_axes_at(const AnyView& view, int axis, int count) {
  AnyView longer = view;
  longer.shape = longer.strides = {};
  for (int own = 0; own < view.shape.rank() + count; ++own) {
    const bool is_new = own >= axis && own < axis + count;
    longer.shape.push_back(is_new ? 1 : view.shape[own < axis ? own : own - count]);
    longer.strides.push_back(is_new ? 0 : view.strides[own < axis ? own : own - count]);
  }
  return longer;
}

}  // namespace adjoint
}  // namespace gridlerp
