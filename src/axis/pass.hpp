// One application of a weight table to real arrays, and the definition of its arithmetic.
#pragma once

#include "axis/table.hpp"
#include "base/operands.hpp"

namespace gridlerp {

/// Lines along one axis.
struct AxisPass : Operands {
  /// Bytes between the samples of a line.
  Index in_stride = 0;
  Index out_stride = 0;
  Dims lines;

  /// Whether neighbouring lines lie closer together than a line's own samples, in runs long
  /// enough to work across.
  bool runs_across_lines() const;

  /// Merges lines that are interleaved without gaps into one line of `channels` times the
  /// elements, and returns how many there were. Returns 1 if it changed nothing.
  int merge_channels();
};

/// Two tables in one go. `AxisPass` describes x, whose channels are merged, and its lines are the
/// planes. Between the two sums a value is rounded to the type that sums are made in.
struct PlanePass : AxisPass {
  int channels = 1;
  Index in_row_stride = 0;
  Index out_row_stride = 0;
  /// Whether x is summed before y.
  bool along_rows_first = true;

  /// Each makes planes of a pass of lines, and returns how many lines lie in one.
  Index take_lines_as_rows();
  Index take_lines_as_columns();
  /// Makes each channel a plane of its own.
  void split_channels();
  /// The bytes that the input spans, counted from `in`.
  Range input_extent(Index rows, Index samples) const;
};

/// What all the passes of one call share.
struct Arithmetic {
  bool in_double = false;
  bool moves_bits = false;
  ComplexFill fill;
};

Passes<AxisPass> describe_passes(const AxisTable& table, const ConstView& in, const View& out,
                                 int axis, const Arithmetic& arithmetic);

/// For real input, whose lines keep their C order. A complex output is seen as its real parts.
AxisPass describe_numbered_pass(const ConstView& in, const View& out, int axis,
                                const Arithmetic& arithmetic);

/// `axes` are in the order of their sums. The one along which the output lies closer becomes x.
struct PlanePasses : Passes<PlanePass> {
  int x = 0;  ///< Which of the two that is.
};
PlanePasses describe_passes(const std::array<const AxisTable*, 2>& tables, const ConstView& in,
                            const View& out, const std::array<int, 2>& axes,
                            const Arithmetic& arithmetic);

/// What ends every sum.
template <class Work>
GRIDLERP_HD Work weighted_fill(Work fill_weight, const Fill& fill) {
  return add_tap(Work(0), fill_weight, static_cast<Work>(fill.value)) + Work(0);
}

}  // namespace gridlerp
