// A grid of samples as plain data, which can be passed to a kernel.
#pragma once

#include "gridlerp/math/basis.hpp"
#include "gridlerp/math/boundary.hpp"

namespace gridlerp {

/// The most axes that points can address.
constexpr int max_point_rank = 6;

/// The coordinates of an axis's end samples.
struct Extent {
  double first = 0;
  double last = 0;
};

/// The numbers from `lowest` to `highest`; by default, none.
struct Interval {
  double lowest = 1;
  double highest = 0;

  /// Also true of NaN.
  template <class Real>
  GRIDLERP_HD bool may_hold(Real value) const {
    return !(value < static_cast<Real>(lowest) || value > static_cast<Real>(highest));
  }
};

/// A number of any real type, with all its digits.
struct Coordinate {
  enum class Precision { exact, single, twice };

  double value = 0;
  /// What `value` leaves out, which is nothing but for a 64-bit integer.
  double residue = 0;
  /// What it may have been rounded to.
  Precision precision = Precision::twice;

  template <class Number>
  GRIDLERP_HD static Coordinate of(Number number) {
    const auto value = static_cast<double>(number);
    if constexpr (static_cast<Number>(0.5) != 0) {
      return {value, 0, sizeof(Number) == sizeof(float) ? Precision::single : Precision::twice};
    } else if constexpr (sizeof(Number) == sizeof(double)) {
      const Number tail = number % 4096;
      return {value, (static_cast<double>(number - tail) - value) + static_cast<double>(tail),
              Precision::exact};
    } else {
      return {value, 0, Precision::exact};
    }
  }
};

struct LatticeAxis {
  Index length = 1;
  /// In bytes, among the samples and among a spline's coefficients.
  Index stride = 0;
  Index coefficient_stride = 0;
  Boundary boundary = Boundary::fill;
  /// Whether `nearest` under `fill` ends at the end samples, and not half a step further.
  bool ends_at_nodes = false;
  Extent extent{};
  /// Samples for each unit of the coordinates. Zero if those are indices already.
  double scale = 0;
  /// In samples, how far rounding alone may have moved a position.
  double slack = 0;
  /// Each sample's coordinate if the steps are uneven, and the residue of each if any has one.
  /// With a `period` and a `periodic` boundary, one more closes the cycle.
  const double* nodes = nullptr;
  const double* residues = nullptr;
  /// If set: for each `bucket_of` and one more, the last cell that starts in an earlier bucket.
  const int* buckets = nullptr;
  /// For each end: its residue, and how far the rounding of its own type may have moved it.
  Extent end_residues{};
  Extent end_roundings{};
  /// After which the coordinates repeat, with the sign of `scale`. Zero if they do not.
  double period = 0;
  /// The axis's own. With pieces, there is one in each precision for each of its `cells`.
  Basis basis{};
  const Piece<float>* float_pieces = nullptr;
  const Piece<double>* double_pieces = nullptr;

  /// The coefficients beyond each end. With pieces, the first of them is the end sample, and a
  /// second lies on the line through the last two samples.
  GRIDLERP_HD int margin() const {
    if (!basis.has_pieces) return boundaries::spline_margin(boundary, basis.order);
    if (!basis.is_prefiltered || boundary == Boundary::periodic) return 0;
    return boundary == Boundary::extrapolate ? 2 : 1;
  }

  template <class Real>
  GRIDLERP_HD const Piece<Real>* pieces() const {
    if constexpr (sizeof(Real) == sizeof(float)) {
      return float_pieces;
    } else {
      return double_pieces;
    }
  }

  GRIDLERP_HD void place(Extent ends) {
    extent = ends;
    ends_at_nodes = true;
    const double span = offset_of(ends.last, end_residues.last);
    scale = length > 1 ? static_cast<double>(length - 1) / span : 1;
    slack = ::fmin(9e-16 * ::fmax(::fabs(ends.first), ::fabs(ends.last)) * ::fabs(scale), 0.25);
  }

  /// How far a coordinate lies from the first sample's.
  GRIDLERP_HD double offset_of(double value, double residue) const {
    return (value - extent.first) + (residue - end_residues.first);
  }

  /// Where `coordinate` lies, with sample i at i.
  template <class Number>
  GRIDLERP_HD double position_of(Number coordinate) const {
    return position_of(Coordinate::of(coordinate));
  }

  GRIDLERP_HD double position_of(Coordinate coordinate) const {
    double value = coordinate.value;
    if (scale == 0) return value;
    double residue = coordinate.residue;
    double offset = offset_of(value, residue);
    double position = kernels::fused(offset, scale, 0.0);
    const auto last = static_cast<double>(length - 1);
    if (position <= 0 || position >= last) {
      if (position <= 0 &&
          is_end(coordinate, extent.first, end_residues.first, end_roundings.first))
        return 0;
      if (position >= last &&
          is_end(coordinate, extent.last, end_residues.last, end_roundings.last))
        return last;
      if (period != 0) {
        offset = kernels::fused(-::floor(offset / period), period, offset);
        position = kernels::fused(offset, scale, 0.0);
        value = extent.first + offset;
        residue = offset - offset_of(value, 0);
      }
    }
    if (follows_nodes(position)) return search(value, residue);
    return snapped(position);
  }

  /// A position that only rounding sets off a sample, on that sample.
  GRIDLERP_HD double snapped(double position) const {
    return ::fabs(position - ::rint(position)) <= slack ? ::rint(position) : position;
  }

  /// From 0 to twice the length. It never falls from one node to the next.
  GRIDLERP_HD int bucket_of(double value) const {
    const double bucket = (value - extent.first) * (2 * scale);
    const auto last = static_cast<double>(2 * length);
    return static_cast<int>(bucket > 0 ? (bucket < last ? bucket : last) : 0);
  }

  /// Samples for each unit of the coordinates, at a position.
  GRIDLERP_HD double scale_at(double position) const {
    if (!follows_nodes(position)) return scale == 0 ? 1 : scale;
    if (position >= static_cast<double>(length) && cells() == length) position = 0;
    // The last node has no cell above it.
    const Index last_cell = position > static_cast<double>(length - 1) ? cells() - 1 : length - 2;
    return 1 / width_of(static_cast<Index>(
                   ::fmin(::fmax(position, 0.0), static_cast<double>(last_cell))));
  }

  GRIDLERP_HD Index cells() const {
    return period != 0 && boundary == Boundary::periodic ? length : length - 1;
  }

  /// Inverts the nodes piecewise linearly, and continues along the end cells.
  GRIDLERP_HD double search(double value, double residue) const {
    Index cell = 0;
    Index left = cells();
    if (buckets != nullptr) {
      cell = buckets[bucket_of(value)];
      left = buckets[bucket_of(value) + 1] - cell + 1;
    }
    for (; left > 1; left -= left / 2) {
      const double node = nodes[cell + left / 2];
      if (scale > 0 ? value >= node : value <= node) cell += left / 2;
    }
    double offset = from_node(cell, value, residue);
    // Only the residues tell apart integers that round to one double.
    while (cell > 0 && (scale > 0 ? offset < 0 : offset > 0))
      offset = from_node(--cell, value, residue);
    return static_cast<double>(cell) + offset / width_of(cell);
  }

 private:
  /// Whether only the rounding of its own type, or of the nodes', sets a coordinate off an end.
  GRIDLERP_HD static bool is_end(Coordinate coordinate, double end, double residue,
                                 double rounding) {
    const double rounded =
        coordinate.precision == Coordinate::Precision::single ? static_cast<float>(end) : end;
    return (coordinate.precision != Coordinate::Precision::exact && coordinate.value == rounded) ||
           ::fabs((coordinate.value - end) + (coordinate.residue - residue)) <= rounding;
  }

  /// Past the ends, a boundary that repeats goes on in even steps, unless a period says how.
  GRIDLERP_HD bool follows_nodes(double position) const {
    return nodes != nullptr && (period != 0 || boundaries::period(boundary, length) == 0 ||
                                (position >= 0 && position <= static_cast<double>(length - 1)));
  }

  GRIDLERP_HD double from_node(Index node, double value, double residue) const {
    return (value - nodes[node]) + (residues == nullptr ? residue : residue - residues[node]);
  }

  GRIDLERP_HD double width_of(Index cell) const {
    return from_node(cell, nodes[cell + 1], residues == nullptr ? 0 : residues[cell + 1]);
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
  /// Whether the samples have up to 16 bits.
  bool are_narrow = false;
  /// For a sampler: the samples and the results that count as missing, and what a valid result
  /// becomes in place of those.
  Interval missing_samples{};
  Interval missing_results{};
  double beside_nodata = 0;
  /// Whether the axes' bases differ, or have pieces.
  bool varies = false;

  template <class Real>
  GRIDLERP_HD Parameters<Real> parameters() const {
    return {static_cast<Real>(a), radius, are_narrow};
  }
};

/// The axes come last, so that a lattice starts with the bytes of any of lower rank.
template <int Rank>
struct Lattice {
  LatticeValues values;
  LatticeAxis axes[Rank];
};

}  // namespace gridlerp
