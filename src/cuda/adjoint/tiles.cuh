// What the kernels of the adjoint engine share: tiles of points, and a splat's sums.
#pragma once

#include "adjoint/fixed_point.hpp"
#include "adjoint/windows.hpp"
#include "cuda/adjoint/tuning.hpp"
#include "cuda/common/launch.cuh"

namespace gridlerp::cuda::adjoints {

using namespace adjoint;
namespace tuned = tuning::adjoints;

/// The points of an item in a lean loop, cut into tiles whose sides are powers of two.
struct Tiles {
  int bits[3] = {};
  unsigned counts[3] = {};

  /// A tile has 2^`all_bits` points. It grows along x up to `row_bits`, and then evenly.
  Tiles(const Place& points, int all_bits, int row_bits) {
    const auto has_room = [&](int axis) { return Index{1} << bits[axis] < points[axis]; };
    for (int bit = 0; bit < all_bits; ++bit) {
      int axis = has_room(0) && (bits[0] < bits[1] || !has_room(1)) ? 0 : 1;
      if (!has_room(axis) || (has_room(2) && bits[2] < row_bits)) axis = 2;
      ++bits[axis];
    }
    for (int axis = 0; axis < 3; ++axis)
      counts[axis] = static_cast<unsigned>(divide_up(points[axis], Index{1} << bits[axis]));
  }

  GRIDLERP_HD unsigned count() const { return counts[0] * counts[1] * counts[2]; }

  __device__ std::array<int, 3> corner(unsigned tile) const {
    const unsigned row = tile / counts[2];
    const unsigned plane = counts[0] == 1 ? 0 : row / counts[1];
    return {static_cast<int>(plane << bits[0]),
            static_cast<int>((row - plane * counts[1]) << bits[1]),
            static_cast<int>((tile - row * counts[2]) << bits[2])};
  }

  /// Finds and fetches this thread's point `number`, if there is one.
  template <class Loop>
  __device__ bool find(const AdjointPass& pass, const Origin<Loop::rank>& item,
                       const std::array<int, 3>& corner, int number, Point<Loop>& point) const {
    place(corner, static_cast<int>(threadIdx.x) + number * tuned::threads, point.at);
    bool exists = true;
    repeat<3>(3, [&](int axis) { exists &= point.at[axis] < static_cast<int>(pass.points[axis]); });
    if (exists) point.fetch(pass, item);
    return exists;
  }

  /// Of a tile's point number `own`.
  __device__ void place(const std::array<int, 3>& corner, int own, int (&at)[3]) const {
    at[0] = corner[0] + (own >> (bits[2] + bits[1]));
    at[1] = corner[1] + ((own >> bits[2]) & ((1 << bits[1]) - 1));
    at[2] = corner[2] + (own & ((1 << bits[2]) - 1));
  }
};

/// Takes the point that `flat` stands for out of it, and leaves the number of whatever is outside.
template <class Work>
__device__ Point<Loop<Work>> take_point(const AdjointPass& pass, Index& flat) {
  Point<Loop<Work>> point;
  for (int axis = 2; axis >= 0; flat /= pass.points[axis--])
    point.at[axis] = flat % pass.points[axis];
  return point;
}

/// The low words lie plane after plane, and the high ones as the result does.
template <class Work>
struct Sums {
  Low* low = nullptr;
  High<Work>* high = nullptr;
  bool* uses_high = nullptr;
  /// For each plane.
  int* exponents = nullptr;

  __device__ Cells<Work> cells(const AdjointPass& pass, Index plane) const {
    return {low + plane * pass.cells, high + pass.start_of(plane), pass.interleaved, uses_high};
  }
  __device__ Scale<Work> scale(const AdjointPass& pass, Index plane) const {
    return {exponents[plane], pass.bits};
  }
};

/// A pass with any maps in the GPU's memory.
struct Job {
  const AdjointPass& pass;
  const Backend& backend;
  const Hardware& gpu;
  Stream stream;

  /// Scratch memory that starts as zeros.
  std::shared_ptr<void> zeros(Index bytes) const {
    std::shared_ptr<void> memory = backend.scratch(bytes, stream);
    check(cudaMemsetAsync(memory.get(), 0, bytes, stream), "clearing memory");
    return memory;
  }
};

template <auto Kernel>
auto listed_kernel() {
  return listed<Kernel, Engine::points>();
}

inline dim3 grid_for(Index threads) {
  return folded_grid(1, divide_up(threads, tuned::threads));
}

__device__ inline Index thread_number() {
  return block_down() * tuned::threads + threadIdx.x;
}

/// Finds the exponent of each plane's largest value. They start as zeros.
void survey(const Job& job, int* exponents);
/// Adds a lean pass's terms to its sums.
void splat_in_boxes(const Job& job, const Sums<float>& sums);

// The routes. Each returns false if it declines.
bool read_generally(const Job& job);
bool take_interior_gradient(const Job& job);
bool take_lean_gradient(const Job& job);
bool splat_by_gathers(const Job& job);
bool splat_by_adding(const Job& job, bool is_general);

}  // namespace gridlerp::cuda::adjoints
