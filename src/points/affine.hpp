// Checks a call's matrices, and finds out how they are to be read.
#pragma once

#include <functional>

#include "gridlerp/types/affine_map.hpp"
#include "gridlerp/types/array.hpp"
#include "points/matrix.hpp"

namespace gridlerp {

/// A call's matrices and their offsets, each with the axes of the batch first.
struct Matrices {
  MatrixForm form;
  ConstView steps;
  /// With no data if there are none.
  ConstView offsets;
  /// The size along each axis of the batch: 1 where all of them share.
  Shape batch;
  /// The addressed axes.
  std::vector<int> axes;
  /// Set if only a part of the output is made.
  std::optional<Shape> part_shape{};

  /// For data of this shape. It reads numbers on a GPU, after `stream`, only if they decide how.
  Matrices(const AffineMap& map, bool is_projective, const Shape& data,
           const std::vector<int>& named, const std::vector<int>& batch_axes, Stream stream);

  Shape shape() const;
  /// Whether there is one for the whole call, and the host has it.
  bool is_one_on_host() const;
  /// Of the first.
  Matrix first() const;
  /// Of all, which are on the host.
  void for_each(const std::function<void(const Matrix&)>& use) const;
  /// Refuses any on the host that is not finite, or not of its kind.
  void check() const;
  /// Has both arrays on `device`. Only a move to the host waits.
  void move_to(Device device, Stream stream);
  /// With numbers that nothing else can write to.
  Matrices copied(Stream stream) const;

 private:
  void drop_offsets();
  void note_layouts();
};

}  // namespace gridlerp
