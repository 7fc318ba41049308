// One job of the point engine.
#pragma once

#include "base/operands.hpp"
#include "gridlerp/math/point.hpp"
#include "points/positions.hpp"

namespace gridlerp {

/// A batch whose items each have positions of their own. Strides are in bytes.
struct Items {
  Index count = 1;
  Index summed_stride = 0;
  Index sample_stride = 0;
  Index out_stride = 0;
  Index row_strides[max_point_rank] = {};
};

/// `Operands::in` is what is summed: the samples, or a spline's coefficients.
struct PointPass : Operands {
  Basis basis;
  int rank = 0;
  /// Whether the kernel is stretched by the map's `widths`. A spline then has no coefficients.
  bool is_widened = false;
  /// The axes whose derivatives are wanted, and how far apart those go. Axis -1 is the value.
  Range slopes{-1, 0};
  Index slope_stride = 0;
  Lattice<max_point_rank> lattice;
  DType sample_type = DType::float32;
  bool samples_swapped = false;
  Nodata nodata;
  /// The samples and the sums that the quick kernels have to turn into NaN, and so leave alone.
  Interval missing_samples;
  Interval colliding_sums;
  /// What marks a missing result, and how far back from a sample its real part is.
  Fill marker;
  Index part_offset = 0;
  /// Each cell's 2 x 2 corners as four floats, if a grid has them; see `cell_index`.
  const float* cell_layout = nullptr;

  Positions positions;
  Place points{1, 1, 1};
  Place out_strides{};
  /// The carried axes, with the strides of what is summed, and their strides among the samples.
  Dims channels;
  std::array<Index, Dims::capacity> sample_strides{};
  /// Channels count on through the items, each of which has so many.
  Items items;
  Index channels_an_item = 1;
  /// If the last axis's channels have fill values of their own: those, in place of `fill`.
  static constexpr int most_fills = 4;
  int fill_count = 0;
  Fill fills[most_fills];

  GRIDLERP_HD const Fill& fill_of(Index channel) const {
    return fill_count == 0 ? fill : fills[channel % fill_count];
  }

  /// `channels` among the samples.
  Dims sample_channels() const;
  GRIDLERP_HD Index sample_offset(Index channel) const {
    Index offset = 0;
    GRIDLERP_NO_UNROLL
    for (int axis = channels.count - 1; axis > 0; channel /= channels.dim[axis--].extent)
      offset += channel % channels.dim[axis].extent * sample_strides[axis];
    return offset + channel * sample_strides[0];
  }

  GRIDLERP_HD double position(int axis, const Place& place, Index item) const {
    const LatticeAxis& along = lattice.axes[axis];
    if (positions.kind == Positions::Kind::listed)
      return positions.maps[item].held(axis, along, place);
    return positions.at(axis, along, place, item * items.row_strides[axis]);
  }

  /// Moves on by `steps` along an axis of items.
  void advance(const Items& along, Index steps);
  /// Makes a map its own.
  void follow(const PointMap& map);
  /// The pass for one item, whose matrix has to be on the host.
  PointPass item(Index number) const;

  GRIDLERP_HD Index out_offset(const Place& place) const {
    return place[0] * out_strides[0] + place[1] * out_strides[1] + place[2] * out_strides[2];
  }

  GRIDLERP_HD const Basis& basis_along(int axis) const {
    return basis.varies() ? lattice.axes[axis].basis : basis;
  }

  Index count() const { return points[0] * points[1] * points[2]; }
  GRIDLERP_HD bool has_slopes() const { return slopes.end > 0; }

  /// Whether the coordinates are positions already, and also float32 rows laid out alike.
  bool has_indices() const;
  bool has_plain_floats() const;
  /// Whether the point loops can take the points in the interior, with the method's polynomial or
  /// with Lanczos along some axis.
  bool suits_polynomial() const;
  bool suits_lanczos() const;
  /// Whether a sum of the samples as they are could take in a missing one without becoming NaN.
  bool hides_missing() const;

 private:
  /// Whether each axis holds a window and suits an `InteriorAxis`.
  bool has_interior() const;
};

}  // namespace gridlerp
