#include "points/pass.hpp"

#include <algorithm>
#include <cstdlib>

#include "points/matrix.hpp"

namespace gridlerp {

void PointPass::advance(const Items& along, Index steps) {
  in += steps * along.summed_stride;
  out += steps * along.out_stride;
  lattice.values.samples =
      static_cast<const char*>(lattice.values.samples) + steps * along.sample_stride;
  for (int row = 0; row < max_point_rank; ++row)
    positions.rows[row].first += steps * along.row_strides[row];
}

void PointPass::follow(const PointMap& map) {
  static_cast<PointMap&>(positions) = map;
  for (int axis = 0; axis < rank; ++axis) lattice.axes[axis].slack = map.slack[axis];
}

PointPass PointPass::item(Index number) const {
  PointPass one = *this;
  one.advance(items, number);
  one.items = {};
  if (positions.kind == Positions::Kind::listed)
    one.follow(positions.form->map(one.positions.rows[0].first, one.positions.rows[1].first));
  return one;
}

Dims PointPass::sample_channels() const {
  Dims among = channels;
  for (int axis = 0; axis < channels.count; ++axis)
    among.dim[axis].in_stride = sample_strides[axis];
  return among;
}

bool PointPass::has_indices() const {
  for (int axis = 0; axis < rank; ++axis) {
    if (lattice.axes[axis].scale != 0) return false;
  }
  return true;
}

bool PointPass::has_plain_floats() const {
  return has_indices() && positions.kind == Positions::Kind::stored &&
         std::all_of(positions.rows, positions.rows + rank, [&](const CoordinateRow& row) {
           return row.dtype == DType::float32 && !row.byte_swapped &&
                  row.strides == positions.rows[0].strides;
         });
}

bool PointPass::suits_polynomial() const {
  return basis.is_polynomial && has_interior() && !(basis.picks && has_slopes()) &&
         !(hides_missing() && (nodata.in_samples.is_complex || (moves_bits && nodata.can_collide)));
}

bool PointPass::suits_lanczos() const {
  return basis.has_radius && has_interior() && !(hides_missing() && nodata.in_samples.is_complex);
}

bool PointPass::hides_missing() const {
  const bool shows_as_nan =
      basis.is_prefiltered || (!nodata.has_mark && !nodata.in_samples.is_complex && !moves_bits);
  return nodata.occurs && !shows_as_nan;
}

bool PointPass::has_interior() const {
  constexpr Index limit = 1 << 29;
  if (byte_swapped) return false;
  for (int axis = 0; axis < rank; ++axis) {
    const points::Run run(lattice.axes[axis], basis.is_prefiltered);
    if (run.length < basis.taps || run.length > limit || std::abs(run.stride) > limit) return false;
  }
  return true;
}

}  // namespace gridlerp
