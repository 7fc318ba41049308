// A user's matrix becomes a `PointMap`, with the same bits on the host and on a GPU.
#pragma once

#include "gridlerp/types/shape.hpp"
#include "points/positions.hpp"

namespace gridlerp {

/// A row for each addressed axis and then a divisor's; a column for each of the output's axes and
/// then the offset.
struct Matrix {
  int rows = 0;
  int columns = 0;
  bool is_projective = false;
  /// The relative error of its numbers.
  double epsilon = 0;
  /// A bit for each row that is antialiased.
  unsigned widened = 0;
  Index sizes[max_rank] = {};
  double at[max_point_rank + 1][max_rank + 1];

  /// A bound on the magnitude of every partial sum along a row.
  GRIDLERP_HD double reach(int row) const {
    double reach = ::fabs(at[row][columns]);
    for (int column = 0; column < columns; ++column)
      reach += ::fabs(at[row][column]) * static_cast<double>(sizes[column] > 1 ? sizes[column] : 1);
    return reach;
  }

  /// For antialiasing: the length of a row, if more than rounding has made that exceed 1.
  GRIDLERP_HD double width(int row) const {
    if ((widened >> row & 1U) == 0) return 1;
    double square = 0;
    for (int column = 0; column < columns; ++column) square += at[row][column] * at[row][column];
    return square > 1 + 16 * epsilon ? ::sqrt(square) : 1;
  }

  GRIDLERP_HD double widest() const {
    double widest = 1;
    for (int row = 0; row < rows; ++row) widest = ::fmax(widest, width(row));
    return widest;
  }

  /// The first row that has a value which is not, or -1.
  GRIDLERP_HD int row_not_finite() const {
    for (int row = 0; row <= rows; ++row) {
      if (!sums::is_finite(reach(row))) return row;
    }
    return -1;
  }

  /// Whether it is a homography, or its divisor is other than 1.
  GRIDLERP_HD bool divides() const {
    bool differs = is_projective || at[rows][columns] != 1;
    for (int column = 0; column < columns; ++column) differs |= at[rows][column] != 0;
    return differs;
  }

  /// A quarter turn made of a cosine and a sine has steps that miss whole numbers by their
  /// rounding, and would read neighbours with a tiny weight, which is enough to spread a NaN.
  GRIDLERP_HD void square_up(int row) {
    bool is_near = true;
    bool is_off = false;
    bool moves = false;
    for (int column = 0; column < columns; ++column) {
      const double whole = ::rint(at[row][column]);
      is_near &= ::fabs(whole - at[row][column]) <= 2 * epsilon;
      is_off |= whole != at[row][column];
      moves |= whole != 0;
    }
    if (!is_near || !is_off || !moves) return;
    double& offset = at[row][columns];
    if (::fabs(offset - ::rint(offset)) <= drift(row, 2 * epsilon)) offset = ::rint(offset);
    for (int column = 0; column < columns; ++column) at[row][column] = ::rint(at[row][column]);
  }

  /// The points of the last three columns, at the index `outer` along the others. They are in
  /// fixed point if that is precise enough for sums in float, which `in_double` rules out.
  GRIDLERP_HD PointMap map(const Index* outer, bool in_double) const {
    const bool has_divisor = divides();
    const int extra_bits = in_double || has_divisor ? -1 : room_for_bits();
    const bool is_fixed = extra_bits >= 0;
    PointMap map;
    map.kind = has_divisor ? PointMap::Kind::projective
                           : (is_fixed ? PointMap::Kind::fixed_affine : PointMap::Kind::affine);
    map.extra_bits = is_fixed ? extra_bits : 0;
    const double fixing = is_fixed ? 0x1p-32 + ::ldexp(steps() + 1, -33 - extra_bits) : 0;
    // The divisor is as rough as the rest, and scales what they are off by.
    const double gain = has_divisor ? 2 / reach(rows) : 1;
    const auto fix = [&](double value) {
      return is_fixed ? static_cast<Index>(::llrint(::ldexp(value, 32 + extra_bits))) : 0;
    };
    for (int row = 0; row <= rows; ++row) {
      double* const real = map.matrix[row == rows ? PointMap::divisor : row];
      Index unused[4];
      Index* const fixed = row == rows ? unused : map.fixed[row];
      real[3] = at[row][columns];
      // Half of the last bit that is kept turns the kernels' truncation into rounding.
      fixed[3] = fix(real[3]) + (Index{1} << map.extra_bits) / 2;
      for (int column = 0; column < columns; ++column) {
        const double step = at[row][column];
        if (const int place = column + 3 - columns; place < 0) {
          real[3] = kernels::fused(step, static_cast<double>(outer[column]), real[3]);
          fixed[3] += fix(step) * outer[column];
        } else {
          real[place] = step;
          fixed[place] = fix(step);
        }
      }
      if (row == rows) break;
      map.least_divisor = ::fmax(map.least_divisor, 0x1p-18 * reach(rows) + 0x1p-38 * reach(row));
      map.widths[row] = width(row);
      map.rounding[row] = drift(row, gain * epsilon_of(DType::float64));
      map.slack[row] = ::fmin(drift(row, gain * epsilon) + fixing, 0.25);
    }
    return map;
  }

  GRIDLERP_HD static constexpr double epsilon_of(DType dtype) {
    return dtype == DType::float32 ? 0x1p-23 : 0x1p-51;
  }

 private:
  GRIDLERP_HD double steps() const {
    double sum = 0;
    for (int column = 0; column < columns; ++column) sum += static_cast<double>(sizes[column]);
    return sum;
  }

  GRIDLERP_HD double largest_step(int row) const {
    double largest = 0;
    for (int column = 0; column < columns; ++column)
      largest = ::fmax(largest, ::fabs(at[row][column]));
    return largest;
  }

  /// In samples, how far a relative `error` in a row can move its points.
  GRIDLERP_HD double drift(int row, double error) const {
    // A sine that should be 0 is off by the rounding of the cosine beside it.
    return ::fmin(error * (reach(row) + largest_step(row) * steps()), 0.25);
  }

  /// The bits of fraction beyond 32 that fixed point has room for, or -1 if they are too few.
  GRIDLERP_HD int room_for_bits() const {
    // Kernels step a little past the last point.
    constexpr double overshoot = 4096;
    double most = 1;
    for (int row = 0; row < rows; ++row)
      most = ::fmax(most, ::fmax(reach(row), overshoot * largest_step(row)));
    if (most > 0x1p20) return -1;
    const int extra_bits = 28 - ::ilogb(most);
    // Each step may be off by half of the last bit, and all of them together by 2^-26 of a sample.
    return steps() + 1 <= ::ldexp(1.0, extra_bits + 7) ? extra_bits : -1;
  }
};

/// How a call's matrices lie in memory, and what they share.
struct MatrixForm {
  /// An array of numbers. A stride of zero repeats them.
  struct Numbers {
    DType dtype = DType::float64;
    bool byte_swapped = false;
    Index row_stride = 0;
    Index column_stride = 0;

    GRIDLERP_HD double at(const char* first, int row, int column) const {
      return load_widened<double>(dtype, first + row * row_stride + column * column_stride,
                                  byte_swapped);
    }
  };

  Numbers steps;
  Numbers offsets;
  /// Those of the `Matrix`, and what is stored beside them.
  int rows = 0;
  int columns = 0;
  bool is_diagonal = false;
  bool has_last_column = false;
  bool has_last_row = false;
  bool is_projective = false;
  double epsilon = 0;
  Index sizes[max_rank] = {};
  /// Which stored column each of the output's axes has.
  int order[max_rank] = {};
  /// The arguments of `Matrix::map`.
  Index outer[max_rank] = {};
  bool in_double = false;
  unsigned widened = 0;
  /// Its taps are counted in ints.
  static constexpr double most_width = 0x1p22;
  /// For a part: its first index along each of the output's axes, and its `Excerpt::shift`s.
  Index corner[max_rank] = {};
  Index shift[max_point_rank] = {};

  /// `offset` may be null.
  GRIDLERP_HD Matrix read(const char* first, const char* offset) const {
    Matrix matrix;
    matrix.rows = rows;
    matrix.columns = columns;
    matrix.is_projective = is_projective;
    matrix.epsilon = epsilon;
    matrix.widened = widened;
    for (int column = 0; column < columns; ++column) matrix.sizes[column] = sizes[order[column]];
    for (int row = 0; row <= rows; ++row) {
      for (int column = 0; column <= columns; ++column) {
        const int stored = column == columns ? columns : order[column];
        double& value = matrix.at[row][column];
        if (row == rows && !has_last_row) {
          value = column == columns ? 1 : 0;
        } else if (column == columns && !has_last_column) {
          value = offset == nullptr ? 0 : offsets.at(offset, row, 0);
        } else {
          value = is_diagonal && stored != row ? 0 : steps.at(first, row, stored);
        }
      }
    }
    for (int row = 0; row < rows && !matrix.divides(); ++row) matrix.square_up(row);
    return matrix;
  }

  /// What would be an error on the host, where it can be seen, makes every position NaN.
  GRIDLERP_HD PointMap map(const char* first, const char* offset) const {
    const Matrix matrix = read(first, offset);
    if (matrix.row_not_finite() < 0 && (is_projective || !matrix.divides()) &&
        matrix.widest() <= most_width)
      return part_of(matrix);
    PointMap nowhere;
    nowhere.kind = PointMap::Kind::affine;
    for (int row = 0; row < rows; ++row) nowhere.matrix[row][3] = not_a_number();
    return nowhere;
  }

  GRIDLERP_HD PointMap part_of(const Matrix& matrix) const {
    Index index[max_rank];
    for (int column = 0; column < columns; ++column) index[column] = corner[column] + outer[column];
    PointMap map = matrix.map(index, in_double);
    for (int place = columns < 3 ? 3 - columns : 0; place < 3; ++place)
      map.corner[place] = corner[place + columns - 3];
    for (int row = 0; row < rows; ++row) {
      map.shift[row] = static_cast<double>(shift[row]);
      if (map.kind == PointMap::Kind::fixed_affine)
        map.fixed[row][3] =
            map.fixed_sum(row, map.corner) - shift[row] * (Index{1} << (32 + map.extra_bits));
    }
    return map;
  }
};

}  // namespace gridlerp
