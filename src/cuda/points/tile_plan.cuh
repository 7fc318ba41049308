// What the kernels for any points know of their tiles.
#pragma once

#include "cuda/points/kernels.hpp"
#include "cuda/points/sharing.cuh"

namespace gridlerp::cuda {

/// In both precisions, so that no point has to convert it.
struct Constant {
  double twice = 0;
  float single = 0;

  Constant() = default;
  Constant(double value) : twice(value), single(static_cast<float>(value)) {}

  template <class Work>
  __device__ __forceinline__ Work as() const {
    return sizeof(Work) == 4 ? single : static_cast<Work>(twice);
  }
};

/// An `Interval` of those.
struct Limits {
  Constant lowest = 1;
  Constant highest = 0;

  template <class Work>
  __device__ __forceinline__ bool excludes(Work value) const {
    return (value < lowest.as<Work>()) | (value > highest.as<Work>());
  }
};

/// Whether packed samples may give results of another type, as a spline's coefficients often do.
constexpr GRIDLERP_HD bool narrows_packed(Index work_bytes, int taps) {
  return work_bytes == 8 && taps == 6;
}

/// Neighbouring threads take the interleaved channels of a point, a `group` each: those are its
/// lanes. A lane of a point is an element, and a thread makes that for `channels` in turn.
struct TilePlan : Sharing {
  static constexpr int most_points = 8;
  static constexpr int most_turns = 8;

  /// 2^slot_shift threads find the positions of the tile's points.
  int slot_shift = 0;
  int tile_points = 0;
  /// For stored coordinates, at the origin.
  const char* rows[max_point_rank] = {};
  bool has_float_rows = false;
  /// Whether they are also indices, of one type and laid out alike.
  bool has_plain_rows = false;

  /// All of them, those of this launch, and 2^`lane_bits` over their number.
  Dim lanes;
  int group = 1;
  /// If a group's results lie apart, the bytes between them. Its groups are then turns.
  Index part_stride = 0;
  int first_lane = 0;
  int lane_count = 1;
  static constexpr int lane_bits = 21;
  unsigned per_lane = 0;
  /// For planes, turns and lanes: the step in the channels' numbers, and among the samples.
  int numbers[3] = {};
  Index sample_strides[3] = {};

  /// Whether the nearest sample is stored as it is.
  bool picks = false;
  /// Whether taps are checked, and whether a sum's type can tell a missing one exactly.
  bool has_voids = false;
  bool has_coasts = false;
  /// The linear windows among the samples, for a method that falls back to them.
  InteriorAxis linear_axes[3] = {};
  /// In the cell layout, as a count of faces.
  int cell_strides[max_point_rank] = {};
  /// Missing taps, missing samples, and the sums that could be taken for those.
  Limits missing_taps;
  Limits missing_samples;
  Limits colliding_sums;
  bool has_one_mark = false;
  /// What a missing value, and a slope outside, are stored from.
  Constant marker;
  float slope_fill = 0;
  /// For slopes in float, unless an axis `has_nodes`.
  float scales[max_point_rank] = {};
  bool has_nodes = false;
  /// For a block with one channel, and results of the sums' type: whether the last axis has that
  /// type and no gaps, and whether there is a cell layout.
  bool is_packed = false;
  bool has_cells = false;
  /// Whether it has several turns, and samples and results of the sums' type, none missing.
  bool has_plain_turns = false;

  TilePlan(const PointPass& pass, bool in_quads, const Hardware& gpu);

  void launch_all(TileKernel kernel, const PointPass& pass, Stream stream);
};

// Before CUDA 12.1, and before Volta, a kernel has no more room for its arguments.
static_assert(sizeof(PointPass) + sizeof(TilePlan) <= 4096);

/// The axis of channels that lies between a point's taps, or -1.
int interleaved_axis(const PointPass& pass);
/// Whether those come in aligned fours, which a thread can take at once.
bool has_quads(const PointPass& pass);

}  // namespace gridlerp::cuda
