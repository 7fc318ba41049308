// Lanczos at the points whose window is inside.
#pragma once

#include "points/interior.hpp"

namespace gridlerp {

/// A point's windows, as if the axes before the first were there with one tap.
template <int Radius>
class LanczosPoint {
 public:
  /// Returns whether the windows are inside.
  GRIDLERP_HD bool place(const PointPass& pass, const Place& place) {
    GRIDLERP_NO_UNROLL
    for (int axis = 0; axis < pass.rank; ++axis) {
      const LatticeAxis& along = pass.lattice.axes[axis];
      const auto [index, fraction, remainder] =
          points::split<float>(pass.positions.at(axis, along, place), false);
      if (index < Radius - 1 || index >= along.length - Radius) return false;
      points::weigh_lanczos_in_float<Radius>(fraction, weights_[axis + 3 - pass.rank]);
      corner_ += (index + 1 - Radius) * along.stride;
    }
    return true;
  }

  /// `points::contract_inside`, with only a row's taps unrolled.
  template <class In>
  GRIDLERP_HD float sum(const PointPass& pass, const char* in) const {
    const int rank = pass.rank;
    const LatticeAxis* const axes = pass.lattice.axes;
    const Index step[] = {axes[rank - 1].stride};
    float along_row[1][taps];
    GRIDLERP_UNROLL
    for (int tap = 0; tap < taps; ++tap) along_row[0][tap] = weights_[2][tap];
    float total = 0;
    GRIDLERP_NO_UNROLL
    for (int z = 0; z < (rank == 3 ? taps : 1); ++z) {
      const char* row = in + corner_ + z * axes[0].stride;
      float layer = 0;
      GRIDLERP_NO_UNROLL
      for (int y = 0; y < (rank > 1 ? taps : 1); ++y, row += axes[rank == 3 ? 1 : 0].stride) {
        const float sum = points::contract_inside(
            along_row, step, [row](Index offset) { return widen<float>(load<In>(row + offset)); });
        layer = add_finite_tap(layer, rank > 1 ? weights_[1][y] : 1, sum);
      }
      total = add_finite_tap(total, rank == 3 ? weights_[0][z] : 1, layer);
    }
    return total + 0.0F;
  }

 private:
  static constexpr int taps = 2 * Radius;

  float weights_[3][taps];
  Index corner_ = 0;
};

/// Writes `channels` of a point, unless it returns false. The bits are those of `write_point`.
template <int Radius>
GRIDLERP_HD bool try_lanczos(const PointPass& pass, const Place& place, Range channels) {
  LanczosPoint<Radius> point;
  if (!point.place(pass, place)) return false;
  GRIDLERP_NO_UNROLL
  for (Index channel = channels.begin; channel < channels.end; ++channel) {
    const Offsets at = pass.channels.offsets(channel);
    float sum = 0;
    visit_served_by<float>(pass.in_type, [&]<class In>(In /*in*/) {
      sum = point.template sum<In>(pass, pass.in + at.in);
    });
    if (sum != sum) return false;
    store_narrowed(pass.out_type, sum, pass.fill, pass.out + at.out + pass.out_offset(place));
  }
  return true;
}

}  // namespace gridlerp
