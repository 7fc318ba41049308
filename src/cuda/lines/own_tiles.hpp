// How blocks and threads share the lines of a pass that has no table.
#pragma once

#include "cuda/runtime/context.hpp"
#include "lines/pass.hpp"

namespace gridlerp::cuda::own {

constexpr int threads = 256;
/// A thread notes its hard outputs in one word.
constexpr int most_outputs_a_thread = 64;
/// So many of a block's hard outputs are shared out evenly.
constexpr int queue_length = 512;

/// Some bits of a thread's number.
struct Lanes {
  int shift = 0;
  int count = 1;

  GRIDLERP_HD int of(int thread) const { return (thread >> shift) & (count - 1); }
};

/// Rows of one array in shared memory, which lie there the way that they do in the array.
struct Rows {
  Lanes along;
  Lanes across;
  /// In bytes: where they start, and the steps to the next row and along one.
  int start = 0;
  int row_step = 0;
  int step = 0;
  /// Divides by `step`.
  unsigned inverse_step = 0;
  /// If they can be copied in chunks: the rows and the samples in one, and who takes which.
  int chunk_rows = 0;
  int chunk_samples = 0;
  Lanes chunks_along;
  Lanes chunks_across;
};

/// Lines with the same coordinates are the members of a group, and share its windows. A tile is a
/// chunk of the outputs of some members of some groups.
struct Tiles {
  /// Groups are counted over so many of the pass's axes.
  int group_rank = 1;
  Index group_count = 1;
  Index member_count = 1;
  unsigned chunks = 1;
  int groups = 1;
  int members = 1;
  int chunk = 1;
  /// The zeros that follow the outputs are shared among the chunks.
  Index padding = 0;
  /// The samples of a line that a block has room for. With none, all its outputs are hard.
  int capacity = 0;
  bool is_whole = false;
  /// Whether samples are loaded and staged eight at a time.
  bool takes_eights = false;
  /// So many samples from the other end are staged beside each end of a periodic line.
  int wrapped = 0;
  Lanes output_lanes;
  Lanes group_lanes;
  Lanes member_lanes;
  /// A thread's outputs in each of its groups.
  int outputs_a_group = 1;
  /// In bytes, from one of a thread's outputs to its next, and from one member to its next.
  Index point_jump = 0;
  Index result_jump = 0;
  Index member_jump = 0;
  /// Whether a sum that is a number may yet not be the result.
  bool looks_again = false;
  /// Whether each line has a map of its own in floats, and every output is a sum.
  bool is_dense = false;
  /// Whether what is not staged can be read short of the general path.
  bool reads_directly = false;
  Rows samples;
  Rows nodes;
  /// For curves: rows like those of the samples, and like those of the nodes.
  Rows slopes;
  Rows densities;
  Index shared_bytes = 0;
};

/// What a block's threads settle together. It comes first in shared memory, and then the groups.
struct alignas(16) Tally {
  int lowest_cell;
  int highest_cell;
  int queued;
  unsigned short queue[queue_length];
};

/// What a block knows of each of its groups.
template <class Key>
struct Group {
  const char* in;
  char* out;
  const char* at;
  const char* nodes;
  Index map;
  lines::Ends<Key> ends;
  int is_disordered;
  /// For curves: `Spacing::length`.
  int length;
};

/// Whether nodes are staged as floats.
inline bool has_float_keys(const LinePass& pass) {
  return !pass.sums_in_double && pass.task != lines::Task::rebin &&
         (pass.placing.keys == lines::Keys::single || pass.placing.has_single_nodes);
}

/// For a kernel whose threads make `together` outputs at once.
Tiles plan_tiles(const LinePass& pass, const Hardware& gpu, int together, bool stages);
bool stages_whole_lines(const LinePass& pass, const Hardware& gpu);

/// Whether neighbouring lines lie closer together than a line's own elements, and fill a sector.
bool lie_across(Index step, Index stride, Index lines);

/// Each launches the kernels of its file, on the current device.
void read_maps(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream);
void read_nodes(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream);
void read_curves(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream);
void solve_splines(const LinePass& pass, Stream stream);
void read_staged_cells(const LinePass& pass, const Hardware& gpu, Stream stream);
void read_cells(const LinePass& pass, Stream stream);
void check_order(const LinePass& pass, Stream stream);
void add_up_lines(const SumPass& pass, Stream stream);

}  // namespace gridlerp::cuda::own
