// Every tuned number of the CPU back end. None of them changes a result.
#pragma once

#include "gridlerp/math/portable.hpp"

namespace gridlerp::cpu::tuning {

/// Waking a thread takes about as long as this many elements.
constexpr Index smallest_share = 1 << 16;
/// More ranges than threads, so that one slow core does not hold up the rest.
constexpr Index ranges_per_thread = 32;
/// Where a call can be interrupted, a thread looks up from its range after this many elements.
constexpr Index work_between_checks = 1 << 21;
/// Setting up a pass takes about as long as this many elements.
constexpr Index call_cost = 256;

namespace repair {

constexpr Index surveyed_columns = 1 << 14;
constexpr Index survey_lead_bytes = 4 << 10;
/// Words of 32 columns in a strip, and about the most bytes of their tables that a plan keeps.
constexpr int strip_words = 128;
constexpr Index most_kept_bytes = 8 << 20;
/// The most taps of a mean that is made in vectors.
constexpr Index most_taps = 1 << 14;
/// About the elements' worth of work in making a mean on its own.
constexpr Index output_cost = 64;

}  // namespace repair

/// Lines that share each load of a weight vector.
constexpr int lines_together = 4;

/// Outputs a tile. Small tiles keep reading, arithmetic and writing overlapped.
constexpr Index small_tile_outputs = 256;
constexpr Index large_tile_outputs = 1 << 16;
constexpr Index longest_tile = 1 << 18;

/// Lines of up to this many tiles are asked for whole, while the lines before them are summed.
constexpr Index short_line_tiles = 32;
/// On longer lines, how far ahead of the arithmetic the input is asked for.
constexpr Index tiles_ahead = 4;

/// What a shuffled and a gathered slot cost, in plain loads.
constexpr Index shuffle_cost = 2;
constexpr Index gather_cost = 8;

/// What transposing costs for each sample that is read, and for each output, in the same unit.
constexpr Index transposed_sample_cost = 2;
constexpr Index transposed_output_cost = 4;
/// Fewer lines than this leave too many lanes idle when they are transposed.
constexpr Index fewest_transposed_lines = 4;
/// Transposed columns that are kept, unless one block of outputs reads more; and the most it may.
constexpr Index transposed_bytes = 16 << 10;
constexpr Index widest_transposed_block = 1 << 15;

/// A shrink by more than this keeps its output rows open, in strips of so many bytes of sums.
constexpr Index least_open_ratio = 2;
constexpr Index open_row_bytes = 20 << 10;
/// Shorter rows do not repay the planning of each group.
constexpr Index shortest_open_row = 192;
/// Nor, in a pass of one axis, does an input that stays in the cache.
constexpr Index fewest_open_bytes = 8 << 20;
/// How far along each of a group of rows memory is asked for.
constexpr Index row_lead_bytes = 512;

/// Neighbouring lines that a pass across lines holds at once, in bytes over all of its taps.
constexpr Index across_cache_bytes = 24 << 10;

/// A few interleaved channels are summed along lines, and so are more if there are many lines.
/// Others are summed across them.
constexpr Index few_channels = 15;
constexpr Index most_channels = 64;
/// A table of up to so many weights for all its channels needs fewer lines.
constexpr Index small_merged_table = 1 << 22;

/// With at least so many planes of at most this side, each plane takes a lane.
constexpr Index fewest_small_planes = 8;
constexpr Index small_plane_side = 64;

/// The most rows that a pass across lines keeps. It must hold any window that is not blocked.
constexpr Index most_cached_rows = 64;

/// Columns in one strip of a plane, counted in the rows that are kept.
constexpr Index strip_columns = 1536;
/// The same where rows are made in groups, and so more of them are kept.
constexpr Index grouped_strip_columns = 1024;
/// A band of rows starts with none of its rows made, so it is at least this many windows high.
constexpr Index band_windows = 16;
constexpr Index fewest_band_rows = 32;
/// Where rows are made in groups, bands are taller, as long as that leaves so many.
constexpr Index bands_per_thread = 4;

/// Points that are weighed together.
constexpr int point_batch = 512;
/// The most points whose taps are staged together, about their bytes, and the widest window.
constexpr int staged_points = 128;
constexpr Index staged_bytes = 8 << 10;
constexpr Index most_staged_taps = 1 << 16;
/// How far past an end a spline is extrapolated from a table.
constexpr int longest_spline_tail = 4096;
/// About the sums that are stored together.
constexpr Index stored_sums = 4096;
/// Interleaved channels that are read in quads, and that are read together at all.
constexpr Index most_quad_channels = 4;
constexpr Index most_interleaved_channels = 1 << 14;
/// How many points ahead the channels of scattered ones are asked for.
constexpr int points_ahead = 6;
/// How many bytes ahead stored coordinates are asked for.
constexpr Index coordinates_ahead = 2 << 10;
/// Smaller data stays in the cache, however its points scatter.
constexpr Index cached_bytes = 1 << 20;

/// A strip of points. Stored coordinates are read fastest in long runs; a map that turns reads the
/// data fastest in shorter ones. A batch takes in several rows if they are shorter still.
constexpr Index stored_columns = 8192;
constexpr Index mapped_columns = 1024;
constexpr Index shortest_point_row = 160;
/// Neighbouring points whose samples lie this far apart are scattered, and each asks for its own
/// ahead. Otherwise one in so many does.
constexpr Index scattered_bytes = 64 << 10;
constexpr int prefetch_spacing = 8;
/// How many rows ahead samples are asked for: of the data for stored points, and of a map's output.
constexpr Index prefetch_rows = 1;
constexpr Index mapped_rows_ahead = 3;
/// A smaller grid stays in the cache, where a second layout would not.
constexpr Index fewest_cell_layout_bytes = 8 << 20;

/// The long side of one item of work that is done an output at a time.
constexpr Index direct_patch = 4096;

/// An output this large would not stay in the cache, so it is written past it.
constexpr Index streaming_bytes = 16 << 20;

}  // namespace gridlerp::cpu::tuning
