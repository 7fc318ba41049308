// Every tuned number of the CUDA back end, measured on an H200. None of them changes a result.
#pragma once

#include "gridlerp/math/portable.hpp"

namespace gridlerp::cuda {

constexpr int warp = 32;

namespace tuning {

/// The shared memory that every card gives a block without being asked.
constexpr int shared_bytes = 48 << 10;

/// A store that covers only a part of this many aligned bytes is slow.
constexpr Index sector_bytes = 32;

/// Small jobs are cut finer, until each multiprocessor has this many blocks.
constexpr Index fewest_blocks = 4;

/// The scratch pool keeps up to the device's memory over this between calls.
constexpr Index memory_over_kept_scratch = 32;

namespace few_taps {

constexpr int threads = 256;
/// The widest window that fits in registers.
constexpr int most_taps = 16;

/// Outputs a thread, whose weights it keeps in registers.
constexpr GRIDLERP_HD int outputs(int slots, int work_bytes) {
  const int fitting = 64 / (slots * work_bytes);
  return fitting < 1 ? 1 : (fitting < 4 ? fitting : 4);
}

/// Blocks a multiprocessor, which caps the registers.
constexpr GRIDLERP_HD int blocks(int slots, int work_bytes) {
  if (work_bytes == 8) return slots <= 8 ? 4 : 3;
  return slots == 2 ? 5 : 4;
}

/// Bytes read and written by a block. Memory is fastest when blocks are brief and so stay in
/// address order, but each block has to load its weights.
constexpr Index bytes_with_2_slots = 30 << 10;
constexpr Index bytes_with_4_slots = 48 << 10;
constexpr Index bytes_with_more_slots = 64 << 10;
constexpr Index fewest_lines = 4;
/// A table larger than this does not stay in the L1 cache, so a block takes twice the lines.
constexpr Index cached_table_bytes = 128 << 10;

/// The longest run of samples in a tile, as bytes of the type that sums are made in.
constexpr Index longest_run = 16 << 10;
/// A staged sample costs about this many times less than one read directly.
constexpr Index advantage = 8;

}  // namespace few_taps

namespace many_taps {

constexpr int threads = 128;
constexpr GRIDLERP_HD int blocks(int slots) {
  return slots <= 24 ? 3 : 2;
}
/// Neighbouring outputs that share a thread and a window.
constexpr int outputs = 4;
/// Windows are multiples of 8 samples between these.
constexpr int narrowest_window = 16;
constexpr int widest_window = 32;

constexpr Index fewest_taps = 5;
constexpr Index lines = 12;
/// Times that a block stages `lines` lines before it lets go of its weights.
constexpr Index rounds = 8;

}  // namespace many_taps

namespace long_windows {

constexpr int threads = 128;
constexpr GRIDLERP_HD int blocks(int work_bytes) {
  return work_bytes == 8 ? 5 : 8;
}
constexpr Index fewest_taps = 64;
/// Up to so many outputs have a warp each to join their blocks, if those are many.
constexpr Index most_warps = 4096;
constexpr Index fewest_blocks_a_warp = 128;
/// Windows this high in a plane are left to it, unless each multiprocessor has so many sums.
constexpr Index fewest_rows = 128;
constexpr Index enough_sums = 2300;

}  // namespace long_windows

namespace small_planes {

constexpr int threads = 256;
constexpr int blocks = 6;
constexpr Index longest_side = 256;
/// A wider output keeps enough of the lanes of x_first.cu busy.
constexpr Index most_columns = 56;
/// What a block aims for, and what it may take for a single set of planes.
constexpr Index shared_bytes = 32 << 10;
constexpr Index most_shared_bytes = 74 << 10;
constexpr Index most_outputs = 8192;

}  // namespace small_planes

namespace x_first {

constexpr int threads = 128;
/// The widest window, at which a thread has the registers for only one column.
constexpr int widest = 24;
constexpr GRIDLERP_HD int columns(int slots) {
  return slots == widest ? 1 : 4;
}
constexpr GRIDLERP_HD int blocks(int slots, int work_bytes) {
  const int words = slots * work_bytes / 4;
  return words <= 2 ? 8 : (words <= 4 ? 6 : 4);
}
/// Output rows a warp, and the shared memory for a block's source rows.
constexpr Index most_rows = 36;
constexpr Index shared_bytes = 30 << 10;
constexpr Index most_packed_rows(Index element_bytes) {
  return element_bytes == 1 ? 128 : 72;
}
/// Packed columns that read more bytes than this for each output collide in the banks.
constexpr Index most_packed_bytes = 3;
constexpr Index most_wide_rows = 96;
constexpr Index wide_shared_bytes = 42 << 10;
/// A tile is made narrower until it holds this many windows' worth of source rows.
constexpr Index fewest_windows = 3;
/// The most columns that a warp gives up so that its stores are aligned.
constexpr Index longest_lead = 16;
/// At least 2^this threads stage a row that is long enough.
constexpr Index loader_shift = 3;

}  // namespace x_first

namespace wide_windows {

constexpr int threads = 256;
constexpr int blocks = 3;
/// A thread makes this many neighbouring outputs of this many lines.
constexpr int outputs = 8;
constexpr int lines = 4;
constexpr Index fewest_taps = 9;
constexpr Index widest_window = 48;
constexpr Index longest_axis = 1 << 18;
/// Groups of output rows a block.
constexpr Index most_groups = 32;
constexpr Index shared_bytes = 74 << 10;

}  // namespace wide_windows

namespace y_first {

constexpr int thread_shift = 7;
constexpr int threads = 1 << thread_shift;
constexpr GRIDLERP_HD int blocks(int slots, int work_bytes) {
  return slots == 8 || work_bytes == 8 ? 3 : 4;
}
constexpr int stages = 2;
constexpr Index shared_bytes = 54 << 10;
/// Output rows that are summed along x together.
constexpr int group = 8;
constexpr int most_open = 8;
constexpr Index longest_rolling = 1 << 24;
constexpr Index most_outputs = 4096;
/// A band reads its first window's rows a second time, so it is this many windows high.
constexpr Index band_windows = 24;
constexpr Index fewest_rows = 48;

}  // namespace y_first

namespace small_ints {

constexpr int threads = 128;
constexpr GRIDLERP_HD int blocks(bool blocked) {
  return blocked ? 5 : 8;
}
/// Input columns a lane, and the bytes of them that it has in flight.
constexpr int columns = 16;
constexpr int bytes_together = 64;
/// Output rows a block, and those that a thread sums along x at once.
constexpr int rows = 8;
constexpr int rows_together = 8;
constexpr int most_taps = 96;

}  // namespace small_ints

namespace constant_filter {

constexpr int threads = 128;
constexpr int blocks = 6;
constexpr int outputs = 32;

}  // namespace constant_filter

namespace points {

constexpr int threads = 256;
/// Stored points a thread, and how many points have their loads in flight together.
constexpr int stored = 4;
constexpr GRIDLERP_HD int batch(int rank, int taps) {
  return taps == 2 || rank == 1 ? 2 : 1;
}
constexpr GRIDLERP_HD int blocks(int rank) {
  return rank == 3 ? 3 : 5;
}
constexpr GRIDLERP_HD int pixel_blocks(int taps) {
  return taps == 2 ? 5 : 4;
}
constexpr int lanczos_blocks = 4;
/// With a box of small integers: blocks, points made together, and threads that stage a row.
constexpr int raw_blocks = 4;
constexpr GRIDLERP_HD int raw_batch(int rank, int taps, int channels) {
  return taps == 4 ? 1 : (rank == 2 && channels == 1 ? 4 : 2);
}
constexpr GRIDLERP_HD int raw_row_lanes(int rank) {
  return rank == 2 ? 4 : 1;
}
/// Channels a block, over which a point's weights are kept.
constexpr Index channels = 16;
/// Under so many outputs, the launch takes longer than the work.
constexpr Index small_job = 1 << 19;

/// The most that a tile has of a point's lanes, of lanes in all, and of room for positions.
constexpr int most_lanes = 1024;
constexpr int most_elements = 2048;
constexpr int spot_bytes = 32 << 10;
/// The points that a thread finds if each has several turns, and from how many turns tiles pay.
constexpr int turned_points = 4;
constexpr Index fewest_turns = 4;
constexpr Index lone_pixel_bytes = 4;
/// Past so many nodes in its bucket, a point is searched for by halving.
constexpr int scanned_nodes = 8;
/// `taps` is 0 for Lanczos.
constexpr GRIDLERP_HD int tile_blocks(int work_bytes, int rank, int taps, bool has_slopes,
                                      int group) {
  if (taps == 0 || rank > 3) return work_bytes == 4 && !has_slopes ? 3 : 2;
  const int heavy = int{work_bytes == 8} + (rank > 1 ? taps / 2 - 1 : 0) + int{rank == 3} +
                    int{has_slopes || group > 1};
  return heavy < 3 ? 5 - heavy : 2;
}
/// A turned warp touches fewer lines of the cache if it is not all in one row.
constexpr int tile_shift(bool is_stored, int taps) {
  return is_stored ? 5 : (taps == 2 ? 4 : 3);
}

/// The exponent of a block's width in threads, and the points a thread of an affine map.
constexpr Index stored_shift = 6;
constexpr Index stored_cubic_shift = 7;
constexpr Index stored_volume_shift = 5;
constexpr Index widened_shift = 4;
constexpr Index plane_shift = 6;
constexpr Index interleaved_shift = 4;
constexpr int fewest_boxed_points = 8;
constexpr int plane_points = 16;
constexpr int raw_plane_points = 32;
constexpr Index volume_shift = 4;
constexpr int volume_points = 8;
constexpr int linear_volume_points = 16;

/// From how many points the box that a block reads is staged, and the room for it.
constexpr Index fewest_staged_points = 4096;
/// A table this small is staged whole for cubic reads at stored points.
constexpr Index table_bytes = 32 << 10;
constexpr Index plane_box_bytes = 44 << 10;
/// For the kernels that have the registers for only four blocks anyway.
constexpr Index large_plane_box_bytes = 54 << 10;
constexpr Index volume_box_bytes = 74 << 10;

}  // namespace points

namespace fetch {

/// Lines a thread for a texture of one axis, and points a thread for the others.
constexpr int lines = 8;
constexpr int points = 4;
constexpr int blocks = 4;
/// The exponent of a block's width, where points have rows.
constexpr Index patch_shift = 5;

}  // namespace fetch

namespace fused_steps {

constexpr int threads = 256;
constexpr GRIDLERP_HD bool reads_words(int slots) {
  return slots == 2 || slots == 4;
}
/// Outputs a thread, and blocks a multiprocessor.
constexpr GRIDLERP_HD int outputs(int slots) {
  return reads_words(slots) ? 2 : 1;
}
constexpr GRIDLERP_HD int blocks(int slots, int work_bytes) {
  return work_bytes == 8 ? 2 : (slots == 24 || slots == 4 ? 3 : 4);
}
/// Bytes read and written by a block.
constexpr Index moved_bytes = 90 << 10;
/// Lines whose loads are in flight together.
constexpr int together = 4;
constexpr Index shared_bytes = 48 << 10;

}  // namespace fused_steps

/// Neighbouring lines from which it pays to treat them as the rows of a plane.
constexpr Index fewest_columns = 96;

namespace repair {

constexpr int threads = 128;
/// Blocks a multiprocessor, for the steps that make bits and for the one that makes sums.
constexpr int light_blocks = 8;
constexpr GRIDLERP_HD int mending_blocks(int rank) {
  return rank <= 2 ? 8 : 5;
}
/// Rows whose loads are in flight together.
constexpr int surveyed_together = 16;
/// Groups of 32 rows that share each reading of the columns' table.
constexpr int groups = 4;

}  // namespace repair

namespace direct {

constexpr int threads = 256;
/// Lines a thread, which keeps that many loads in flight.
constexpr int lines = 8;

}  // namespace direct

}  // namespace tuning
}  // namespace gridlerp::cuda
