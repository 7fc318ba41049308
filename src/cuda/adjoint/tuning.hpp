// The tuned numbers of the GPU's adjoint engine. None of them changes a result.
#pragma once

#include "cuda/tuning.hpp"

namespace gridlerp::cuda::tuning::adjoints {

constexpr int thread_bits = 8;
constexpr int threads = 1 << thread_bits;

/// Blocks a multiprocessor, which caps the registers.
constexpr GRIDLERP_HD int blocks(int rank, int taps) {
  return taps == 2 ? 4 : (rank < 3 ? 3 : 2);
}

/// With up to so many channels, a thread of a gradient makes up to so many points.
constexpr int few_channels = 4;
constexpr int most_steps = 16;
constexpr int gradient_row_bits = 6;
constexpr GRIDLERP_HD int interior_blocks(int rank) {
  return rank < 3 ? 4 : 3;
}

/// A thread of a splat's box has 2 to this power points, and the box has room for so many cells.
constexpr GRIDLERP_HD int box_point_bits(int rank, int taps) {
  return rank * taps <= 4 ? 2 : 1;
}
constexpr int box_cells = 5632;
/// The channels that share a tile's windows.
constexpr Index box_channels = 8;
/// Scattered points take turns, so that the sums which they add to stay in the cache.
constexpr Index slab_bytes = 32 << 20;
constexpr Index most_slabs = 3;

/// With more channels than this, sorting the points by their cells pays. A thread gathers so many.
constexpr int gathered_channels = 8;
/// For each cell, unless their channels lie side by side.
constexpr int most_gathered_points = 4;
/// A cell with a longer list is gathered by a whole warp.
constexpr int longest_list = 64;

}  // namespace gridlerp::cuda::tuning::adjoints
