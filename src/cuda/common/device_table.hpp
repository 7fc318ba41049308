// A weight table in device memory, in the layouts that the kernels read.
#pragma once

#include <memory>

#include "axis/pass.hpp"
#include "axis/tiles.hpp"

namespace gridlerp::cuda {

/// `AxisTable` with the weights transposed, so that neighbouring outputs load together.
template <class Work>
struct TableView {
  Index length = 0;
  Index outputs = 0;
  int taps = 0;
  bool blocked = false;
  const Index* first = nullptr;
  /// `taps` rows of `outputs`. Null, like `first`, for the table that leaves a line as it is.
  const Work* weights = nullptr;
  /// Null where the table's are empty.
  const Work* fill_weights = nullptr;
  const Index* picks = nullptr;

  GRIDLERP_HD Index first_of(Index output) const {
    return first == nullptr ? output : first[output];
  }

  GRIDLERP_HD Work fill_term(Index output, const Fill& fill) const {
    return fill_weights == nullptr ? Work(0) : weighted_fill(fill_weights[output], fill);
  }
};

/// Windows cut into tiles that fit in shared memory.
struct Tiling {
  /// Zero if the table does not suit the kernel.
  Index tile_count = 0;
  const Tile* tiles = nullptr;
  /// Where each window starts, counted from its tile's first sample.
  const int* starts = nullptr;
  /// Samples that the kernel reads from each window.
  int slots = 0;
  int most_windows = 0;
  int most_samples = 0;
};

/// The weights by sample, for a kernel that reads each sample once and keeps a few sums open.
template <class Work>
struct Rolling {
  /// The most outputs that are open at once. Zero if the table does not suit.
  int open = 0;
  int slots = 0;
  /// Rows count from this sample, at which a block of a blocked sum starts.
  int origin = 0;
  /// No output from j on reads a row before `begins[j]`, and none up to j one from `ends[j]` on.
  const int* begins = nullptr;
  const int* ends = nullptr;
  /// For each row, `slots` weights: in the first output that is still open, and in the next ones.
  const Work* weights = nullptr;
};

/// Groups of neighbouring outputs, each as a small dense matrix over one window.
template <class Work>
struct Banded {
  /// Samples in a window, a multiple of 4. Zero if the table does not suit.
  int slots = 0;
  /// Where each group's window starts, on a multiple of 4.
  const int* starts = nullptr;
  /// For each group and slot, the weight in each of the group's outputs.
  const Work* weights = nullptr;
  /// Element n is the most samples that n + 1 consecutive groups read.
  std::vector<int> covers;
};

/// The weights by output, for a kernel that makes every block of a long sum at once.
template <class Work>
struct LongWindows {
  /// Blocks of taps in a row, a multiple of 4. Zero if the table does not suit.
  Index blocks = 0;
  /// The row of each output. Neighbours with equal weights share one, as they do at a whole ratio.
  const Index* rows = nullptr;
  /// A row has the first four weights of every block, then the next four, and so on.
  const Work* weights = nullptr;
};

/// The samples that each aligned run of a power of two of a map's outputs reads.
struct Spans {
  static constexpr int first_level = 2;
  static constexpr int levels = 10;

  std::array<const Range*, levels> of_level{};
  std::array<Index, levels> longest{};
  bool stay_inside = true;
};

/// How far the windows of a rising table move, at most, over 1, 2, 4, ... outputs.
struct Reach {
  std::vector<Index> over_powers;

  struct Fit {
    Index outputs = 0;
    Index samples = 0;
  };
  /// The most consecutive outputs, up to `most`, whose windows always fit in `room` samples.
  Fit fit(int taps, Index room, Index most) const;
};

/// Outputs that are one filter sliding along, a sample at a time, as in a spline's prefilter.
struct Steady {
  static constexpr int taps = 2 * (kernels::spline_radius(false) - 1) + 1;

  Range outputs;
  Index first_sample = 0;
  std::array<float, taps> weights{};
};

template <class Work>
struct DeviceTable {
  TableView<Work> view;
  /// One window an output.
  Tiling staged;
  /// One window for a few neighbouring outputs.
  Tiling grouped;
  /// For each output of a group and each slot, a row with a weight for every group.
  const Work* group_weights = nullptr;
  Banded<Work> banded;
  Rolling<Work> rolling;
  LongWindows<Work> long_windows;
  Spans spans;
  /// Empty unless the table rises.
  Reach reach;
  /// Whether no sample that counts lies past an end, and whether all windows start on multiples
  /// of 4.
  bool stays_inside = true;
  bool starts_on_quads = true;
  /// Whether every weight but the zeros is from 2^-60 to 2^7 in size.
  bool is_moderate = false;
  Steady steady;

  /// `Reach::fit` for its own windows.
  Reach::Fit fit(Index room, Index most) const {
    most = std::min(most, view.outputs);
    if (view.weights == nullptr) return {std::min(room, most), std::min(room, most)};
    return reach.fit(view.taps, room, most);
  }

  /// The one allocation that all of the above point into.
  std::shared_ptr<void> memory;
};

/// Builds and uploads the table, and waits for that alone.
template <class Work>
DeviceTable<Work> upload(const AxisTable& table, int device);

}  // namespace gridlerp::cuda
