// Where the points of a pass lie.
#pragma once

#include <array>

#include "base/element.hpp"
#include "gridlerp/math/window.hpp"

namespace gridlerp {

struct MatrixForm;

/// A point's place among the points: z, y, x.
using Place = std::array<Index, 3>;

/// A position in fixed point, whose sums are exact in any order and need no double precision.
struct FixedPoint {
  /// The index in the high half, and the fraction in the low one.
  Index bits;

  GRIDLERP_HD explicit operator double() const { return static_cast<double>(bits) * 0x1p-32; }

  GRIDLERP_HD Split<float> split(bool rounds) const {
    const auto rest = static_cast<std::uint32_t>(bits);
    const auto index = static_cast<int>(bits >> 32);
    if (rounds) return {index, static_cast<float>(rest >> 31U)};
    const auto parts = static_cast<float>(rest);
    return {index, parts * 0x1p-32F, kernels::fused(parts, -0x1p-32F, 1.0F)};
  }
};

/// One coordinate of every point.
struct CoordinateRow {
  const char* first = nullptr;
  Place strides{};
  DType dtype = DType::float32;
  bool byte_swapped = false;

  GRIDLERP_HD const char* at(const Place& place) const {
    return first + place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2];
  }

  /// The one that lies `offset` bytes past that of `place`.
  GRIDLERP_HD Coordinate read(const Place& place, Index offset) const {
    Coordinate coordinate;
    visit_real(dtype, [&]<class T>(T /*type*/) {
      const T stored = load<T>(at(place) + offset, byte_swapped);
      if constexpr (Half<T>) {
        coordinate = {widen<double>(stored)};
      } else {
        coordinate = Coordinate::of(stored);
      }
    });
    return coordinate;
  }
};

/// A matrix over the points' last three axes, as the kernels read it.
struct PointMap {
  enum class Kind {
    stored,    ///< No matrix, but rows of coordinates.
    relative,  ///< The same, plus `fixed_sum` as whole numbers.
    affine,
    fixed_affine,
    projective,
    listed,  ///< Each item has a matrix in memory.
  };
  /// The row of `matrix` that a projective map divides by.
  static constexpr int divisor = max_point_rank;

  Kind kind = Kind::stored;
  int extra_bits = 0;
  /// For each addressed axis: the step along z, y and x, and then the origin.
  double matrix[max_point_rank + 1][4] = {};
  /// The same with `32 + extra_bits` bits of fraction.
  Index fixed[max_point_rank][4] = {};
  /// For a map in double: how far from a sample its rounding alone may have put a point.
  double rounding[max_point_rank] = {};
  /// From this divisor on, positions within 2^20 are off by less than 2^-10.
  double least_divisor = 0;
  /// For antialiasing: how far the kernel is stretched along each axis.
  double widths[max_point_rank] = {};
  /// For `LatticeAxis::slack`.
  double slack[max_point_rank] = {};
  /// For a part of a map in double: the first point's place in the whole, and what is taken off
  /// each position once it is rounded. Fixed point has both in its origin.
  Place corner{};
  double shift[max_point_rank] = {};

  GRIDLERP_HD Index fixed_sum(int axis, const Place& place) const {
    return fixed[axis][3] + place[0] * fixed[axis][0] + place[1] * fixed[axis][1] +
           place[2] * fixed[axis][2];
  }

  GRIDLERP_HD double mapped_in_double(int axis, const Place& place) const {
    double sum = matrix[axis][3];
    for (int column = 0; column < 3; ++column)
      sum = kernels::fused(matrix[axis][column],
                           static_cast<double>(corner[column] + place[column]), sum);
    return sum;
  }

  /// Whether it is the fill value, whatever the boundary is. Its position is then NaN.
  GRIDLERP_HD bool is_behind(const Place& place) const {
    return kind == Kind::projective && mapped_in_double(divisor, place) <= 0;
  }

  GRIDLERP_HD double mapped(int axis, const Place& place) const {
    if (kind == Kind::fixed_affine)
      return static_cast<double>(FixedPoint{fixed_sum(axis, place) >> extra_bits});
    return mapped(axis, place, factor(place));
  }

  /// 1 over the divisor.
  GRIDLERP_HD double factor(const Place& place) const {
    if (kind != Kind::projective) return 1;
    const double depth = mapped_in_double(divisor, place);
    return depth > 0 ? 1 / depth : not_a_number();
  }

  GRIDLERP_HD double mapped(int axis, const Place& place, double factor) const {
    return snapped(mapped_in_double(axis, place) * factor, rounding[axis]) - shift[axis];
  }

  GRIDLERP_HD static double snapped(double position, double rounding) {
    return ::fabs(position - ::rint(position)) <= rounding ? ::rint(position) : position;
  }

  /// `mapped` with the `slack` taken up, for a lattice that has none.
  GRIDLERP_HD double held(int axis, const LatticeAxis& along, const Place& place) const {
    const double position = mapped(axis, place);
    if (along.boundary != Boundary::fill) return position;
    const auto last = static_cast<double>(along.length - 1);
    if (position > last) return position <= last + slack[axis] ? last : position;
    // `nearest` reaches half a step further.
    const double end = position < -0.5 ? -0.5 : 0;
    return position < end && position >= end - slack[axis] ? end : position;
  }
};

struct Positions : PointMap {
  /// For `listed`, the first is where the matrix lies and the second its offset.
  CoordinateRow rows[max_point_rank];
  /// For `listed`: how to read those, on the host, and on a GPU what it has made of each item's.
  const MatrixForm* form = nullptr;
  const PointMap* maps = nullptr;

  GRIDLERP_HD bool has_rows() const { return kind == Kind::stored || kind == Kind::relative; }

  /// `offset` leads to another item's row.
  GRIDLERP_HD double at(int axis, const LatticeAxis& along, const Place& place,
                        Index offset = 0) const {
    if (!has_rows()) return mapped(axis, place);
    const Coordinate coordinate = rows[axis].read(place, offset);
    if (kind == Kind::stored) return along.position_of(coordinate);
    return coordinate.value + static_cast<double>(fixed_sum(axis, place));
  }
};

}  // namespace gridlerp
