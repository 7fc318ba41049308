// Runs an operation from one file to another, a block at a time, on the device that finishes first.
#pragma once

#include <functional>

#include "cli/arguments.hpp"
#include "io/index_map.hpp"

namespace gridlerp::cli {

/// The work for one box of the output.
struct Piece {
  io::Box reads;
  /// Takes host arrays, and the device to work on.
  std::function<void(const ConstView& in, const View& out, Device device)> run;
};

/// A prepared operation.
struct Work {
  /// How many of the output's first axes may be cut.
  int cuttable;
  std::function<Piece(const io::Box& outputs)> piece;
  /// A run of its outputs may read across all of the input, and so is made in tiles.
  bool is_tiled = false;
  /// If set, the last step for each box of the output, once its tiles are made.
  std::function<void(const View& made)> finish{};
  /// It makes whole lines along the first axis that may not be cut, and any run of them.
  bool is_in_lines = false;
  /// If set, it sees the input before any piece is run.
  std::function<void(const io::Stored& source)> survey{};
};

/// What a subcommand does to one array. It knows nothing of what the array means.
struct Task {
  io::Effect effect;
  /// Roughly the multiply-adds of the whole job.
  double taps;
  /// Takes the options and the type that the library is to see.
  std::function<Work(const Options& options, DType data)> prepare;
  /// Its lines are stored end to end, unless the output is an image.
  bool is_flat = false;
};

/// `Piece::run` for work that needs its arrays on the device.
decltype(Piece::run) on_device(std::function<void(const ConstView& in, const View& out)> work);

/// The piece of a plan's `part`, which addresses `axes`.
Piece piece_of(const Part& part, const std::vector<int>& axes, io::Box outputs);

inline Work in_whole_lines(int axis, decltype(Work::piece) piece) {
  return {.cuttable = axis, .piece = std::move(piece), .is_in_lines = true};
}

/// Calls `use` with boxes of whole lines along `axis` that cover `shape`, in the order of the
/// lines. A line takes `line_bytes` to work on.
void for_each_run_of_lines(const Shape& shape, int axis, double line_bytes,
                           const std::function<void(const io::Box&)>& use);

/// The work of an operation at points on an array of `shape`: all at once, and in tiles.
Work all_at_once(const Shape& shape,
                 std::function<void(const ConstView& in, const View& out)> work);
Work in_tiles(const Shape& shape, DType data, int cuttable,
              std::shared_ptr<const Operation> operation);

Task at_points(io::IndexMap map, bool names_axes, const Options& given,
               decltype(Task::prepare) prepare);

/// Reads IN, and writes what `task_for` makes of each of its series. That may reshape a plain
/// array. Unless a device was given, uses a GPU only if there is one with room that would finish
/// first.
void run_job(const FileArguments& given, const std::function<Task(io::Stored&)>& task_for);

}  // namespace gridlerp::cli
