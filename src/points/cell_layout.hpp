// A second layout of a grid for scattered reads, in which a cell's samples lie side by side.
#pragma once

#include "base/element.hpp"
#include "gridlerp/math/point.hpp"

namespace gridlerp {

/// The layout holds each 2 x 2 face of the last two axes. The axes before those run faster, so that
/// a cell's faces lie close together. This is the step along one, in faces.
GRIDLERP_HD Index cell_stride(const LatticeAxis* axes, int rank, int axis) {
  Index stride = axis == rank - 2 ? axes[rank - 1].length : 1;
  for (int inner = axis < rank - 2 ? axis + 1 : 0; inner < rank - 2; ++inner)
    stride *= axes[inner].length;
  return stride;
}

/// Where the face that starts at `start` lies.
template <int Rank>
GRIDLERP_HD Index cell_index(const LatticeAxis* axes, const int (&start)[Rank]) {
  static_assert(Rank <= 3);
  const Index in_plane = start[Rank - 2] * axes[Rank - 1].length + start[Rank - 1];
  return Rank == 2 ? in_plane : in_plane * axes[0].length + start[0];
}

/// A cell's samples, as the layout holds them.
template <class Work, int Rank>
GRIDLERP_HD Work sum_cell(const Work (&weights)[Rank][2], const float* cell) {
  int strides[Rank];
  GRIDLERP_UNROLL
  for (int axis = 0; axis < Rank; ++axis) strides[axis] = 1 << (Rank - 1 - axis);
  return points::contract_inside(weights, strides,
                                 [&](int offset) { return static_cast<Work>(cell[offset]); });
}

/// Writes the face number `index`.
GRIDLERP_HD void write_cell(const Lattice<max_point_rank>& lattice, int rank, Index index,
                            float* cells) {
  const LatticeAxis* const axes = lattice.axes;
  const char* first = static_cast<const char*>(lattice.values.samples);
  Index in_plane = index;
  for (int axis = rank - 3; axis >= 0; in_plane /= axes[axis--].length)
    first += in_plane % axes[axis].length * axes[axis].stride;
  const Index y = in_plane / axes[rank - 1].length;
  const Index x = in_plane - y * axes[rank - 1].length;
  first += y * axes[rank - 2].stride + x * axes[rank - 1].stride;
  const Index down = y + 1 < axes[rank - 2].length ? axes[rank - 2].stride : 0;
  const Index right = x + 1 < axes[rank - 1].length ? axes[rank - 1].stride : 0;
  for (int corner = 0; corner < 4; ++corner)
    cells[4 * index + corner] = load<float>(first + corner / 2 * down + corner % 2 * right);
}

}  // namespace gridlerp
