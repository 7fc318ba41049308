// A matrix and an offset.
#pragma once

#include <optional>
#include <vector>

#include "gridlerp/types/options.hpp"
#include "gridlerp/types/view.hpp"

namespace gridlerp {

/// input index = matrix * output index + offset.
struct AffineMap {
  /// A row for each addressed axis of the input, and a column for each axis of `shape`. One more
  /// column is the offset, and below that may come a homogeneous matrix's row of 0, ..., 0, 1.
  std::vector<std::vector<double>> matrix{};
  /// One for each row, one for all, or none for zero.
  std::vector<double> offset{};
  /// By default, that of the addressed axes.
  Shape shape{};
  /// The type that the numbers were worked out in. A point outside only by its rounding is inside.
  DType rounded_to = DType::float64;
  /// In place of `matrix` and of `offset`: arrays on the host or the data's device. Each has an
  /// axis for each of `batch_axes` in front, or none. A flat matrix is a diagonal.
  std::optional<ConstView> matrices{};
  std::optional<ConstView> offsets{};
  /// Widens the kernel along each input axis by the length of its row, where that exceeds 1.
  PerAxis<bool> antialias{};
};

/// input index = matrix * [output index, 1], over its last element.
struct ProjectiveMap {
  /// A row for each addressed axis and then the divisor's; a column for each axis of `shape` and
  /// one more.
  std::vector<std::vector<double>> matrix{};
  /// These are as in `AffineMap`.
  Shape shape{};
  DType rounded_to = DType::float64;
  std::optional<ConstView> matrices{};
};

}  // namespace gridlerp
