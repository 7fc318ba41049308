// What the kernels for planes share. A block takes one strip of columns in one band of rows.
#pragma once

#include "cuda/common/device_table.hpp"
#include "cuda/common/launch.cuh"

namespace gridlerp::cuda {

/// Divides numbers whose product with it is below 2^31.
struct SmallDivisor {
  int value;
  unsigned reciprocal;

  explicit SmallDivisor(Index by)
      : value(static_cast<int>(by)),
        reciprocal(static_cast<unsigned>(divide_up(Index{1} << 31, by))) {}

  __device__ __forceinline__ int into(int number) const { return __umulhi(2 * number, reciprocal); }
};

struct Band {
  Offsets corner;
  Index first_row;
  int rows;
};

struct Bands {
  int rows;
  Index in_plane;
  Index total;

  __device__ __forceinline__ Band of_this_block(const PlanePass& pass, Index outputs) const {
    const Index plane = block_down() < in_plane ? 0 : block_down() / in_plane;
    const Index first_row = (block_down() - plane * in_plane) * rows;
    return {pass.lines.offsets(plane), first_row,
            static_cast<int>(min(Index{rows}, outputs - first_row))};
  }
};

/// Bands of like height, up to `most_rows`.
inline Bands cut_into_bands(const PlanePass& pass, Index outputs, Index most_rows) {
  const Index rows = divide_up(outputs, divide_up(outputs, most_rows));
  return {static_cast<int>(rows), divide_up(outputs, rows),
          divide_up(outputs, rows) * pass.lines.elements()};
}

/// The rows a block at which every multiprocessor still has a few blocks.
inline Index rows_that_spread(const PlanePass& pass, Index outputs, Index strips,
                              const Hardware& gpu) {
  return pass.lines.elements() * strips * outputs / (tuning::fewest_blocks * gpu.multiprocessors);
}

/// A power of two divides this if every row of the output starts on a multiple of it.
inline std::uintptr_t output_address_bits(const PlanePass& pass) {
  auto bits = reinterpret_cast<std::uintptr_t>(pass.out) | pass.out_row_stride;
  for (int axis = 0; axis < pass.lines.count; ++axis) bits |= pass.lines.dim[axis].out_stride;
  return bits;
}

/// The columns by which rows may have to shift so that their stores start on a sector. Zero if
/// they all do, or if it would be more than `most`.
inline int lead_of(const PlanePass& pass, Index most) {
  const Index size = size_of(pass.out_type);
  const bool shifts =
      pass.out_stride == size && output_address_bits(pass) % tuning::sector_bytes != 0;
  return shifts && tuning::sector_bytes / size <= most
             ? static_cast<int>(tuning::sector_bytes / size)
             : 0;
}

}  // namespace gridlerp::cuda
