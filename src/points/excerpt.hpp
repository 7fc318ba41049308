// The block of samples that some points read, and how their positions move to suit it.
#pragma once

#include <span>

#include "points/field.hpp"
#include "points/matrix.hpp"

namespace gridlerp {

/// Gathers the samples that points read, and stands a block of them in for the whole field.
///
/// The block keeps the field's boundaries. A window with any weight passes one of its ends only
/// where that is the field's end too. Positions move by whole numbers, and towards zero, so they
/// lose no digit.
class Excerpt {
 public:
  Excerpt(const Field& field, DType output);

  /// Adds and settles points that have a row for each axis, and moves them to suit the block.
  void take_points(std::span<double> positions);
  /// Before any are added: makes room for the antialiased kernel of `matrix`.
  void widen(const Matrix& matrix);
  /// The points of `matrix` in a range for each of its columns.
  void add_points(const Matrix& matrix, std::vector<Range> outputs);
  /// After the last has been added.
  void settle();

  /// By the number of the addressed axis. All are empty if every point gets the fill value.
  Range reads(int number) const { return axes_[number].reads; }
  /// What to take off a position.
  Index shift(int number) const { return axes_[number].shift; }

  /// What the points are to read, given the samples of `reads`.
  ConstView stand_in(ConstView block, Stream stream) const;

 private:
  struct Axis {
    int axis;
    Index length;
    Boundary boundary;
    /// How far past a position's own cell it reads, and the fewest samples that a block has.
    Index halo;
    Index fewest;
    /// From this far outside, a point is the fill value.
    double clearance;
    /// The first and the last sample read, before the boundary is applied.
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    Range reads{};
    Index shift = 0;
    /// Under `periodic`, the samples that go from the start of the block to its end.
    Index roll = 0;

    void settle();
    Range grown(Index first, Index last) const;
  };

  void add(Axis& along, double lowest, double highest, bool are_whole) const;
  void add_point(double* position, Index row_stride);
  void cover(const Matrix& matrix, std::vector<Range>& outputs, int splits);

  std::vector<Axis> axes_;
  bool is_spline_;
  /// That of the kernel before it is widened, or 0 if it is not.
  int radius_;
};

/// Which stretch of `size` samples a position lies in, as `Excerpt::take_points` sees it.
Index cell_of(double position, const LatticeAxis& along, Index size);

/// The output's sizes for a block that reads about one `chunk` of the addressed axes.
Shape suit_chunks(const Matrix& matrix, const Shape& lengths, const Shape& chunk);

}  // namespace gridlerp
