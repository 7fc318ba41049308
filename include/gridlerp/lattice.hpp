// A grid of samples as plain data, which can be passed to a kernel.
#pragma once

#include "gridlerp/boundary.hpp"

namespace gridlerp {

/// The most axes that points can address.
constexpr int max_point_rank = 6;

/// The coordinates of an axis's end samples.
struct Extent {
  double first = 0;
  double last = 0;
};

struct LatticeAxis {
  Index length = 1;
  /// In bytes, among the samples and among a spline's coefficients.
  Index stride = 0;
  Index coefficient_stride = 0;
  Boundary boundary = Boundary::fill;
  Extent extent{};
  /// Samples for each unit of the coordinates. Zero if those are indices already.
  double scale = 0;
  /// In samples, how far rounding alone may have moved a position.
  double slack = 0;
  /// Each sample's coordinate, if the steps are uneven.
  const double* nodes = nullptr;

  GRIDLERP_HD void place(Extent ends) {
    extent = ends;
    scale = length > 1 ? static_cast<double>(length - 1) / (ends.last - ends.first) : 1;
    slack = ::fmin(9e-16 * ::fmax(::fabs(ends.first), ::fabs(ends.last)) * ::fabs(scale), 0.25);
  }

  /// Where `coordinate` lies, with sample i at i.
  template <class Coordinate>
  GRIDLERP_HD double position_of(Coordinate coordinate) const {
    const auto value = static_cast<double>(coordinate);
    if (scale == 0) return value;
    double position = kernels::fused(value - extent.first, scale, 0.0);
    if (follows_nodes(position)) {
      position = search(value);
    } else if (::fabs(position - ::rint(position)) <= slack) {
      position = ::rint(position);
    }
    // An end that was rounded to the coordinates' type is still that end.
    const auto last = static_cast<double>(length - 1);
    if (position < 0 && coordinate == static_cast<Coordinate>(extent.first)) return 0;
    return position > last && coordinate == static_cast<Coordinate>(extent.last) ? last : position;
  }

  /// Samples for each unit of the coordinates, at a position.
  GRIDLERP_HD double scale_at(double position) const {
    if (!follows_nodes(position)) return scale == 0 ? 1 : scale;
    const auto cell =
        static_cast<Index>(::fmin(::fmax(position, 0.0), static_cast<double>(length - 2)));
    return 1 / (nodes[cell + 1] - nodes[cell]);
  }

  /// Past the ends, a boundary that repeats goes on in even steps.
  GRIDLERP_HD bool follows_nodes(double position) const {
    return nodes != nullptr && (boundaries::period(boundary, length) == 0 ||
                                (position >= 0 && position <= static_cast<double>(length - 1)));
  }

  /// Inverts the nodes piecewise linearly, and continues along the end cells.
  GRIDLERP_HD double search(double value) const {
    Index cell = 0;
    for (Index cells = length - 1; cells > 1; cells -= cells / 2) {
      const double node = nodes[cell + cells / 2];
      if (scale > 0 ? value >= node : value <= node) cell += cells / 2;
    }
    return static_cast<double>(cell) + (value - nodes[cell]) / (nodes[cell + 1] - nodes[cell]);
  }
};

/// All of a lattice but its axes.
struct LatticeValues {
  const void* samples = nullptr;
  /// For `spline`, as the type that sums are made in. NaN within reach of a missing sample.
  const void* coefficients = nullptr;
  /// For `texture` on a GPU: the texture object of the samples, if there is one.
  unsigned long long texture = 0;
  double fill = 0;
  double nodata = 0;
  /// For `cubic` and `lanczos`.
  double a = -0.5;
  int radius = 3;
  bool has_nodata = false;
  bool fill_is_missing = false;
};

/// The axes come last, so that a lattice starts with the bytes of any of lower rank.
template <int Rank>
struct Lattice {
  LatticeValues values;
  LatticeAxis axes[Rank];
};

}  // namespace gridlerp
