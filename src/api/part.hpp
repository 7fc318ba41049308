#pragma once

#include <functional>

#include "axis/separable.hpp"
#include "gridlerp/part.hpp"

namespace gridlerp {

struct Part::State {
  using Run = std::function<void(const ConstView& block, const View& out, Stream stream)>;

  DType in_type;
  DType out_type;
  /// For each axis that is cut. A negative axis counts from the end.
  std::vector<int> axes{};
  std::vector<Range> reads{};
  std::vector<Range> writes{};
  /// Points have a range for every axis of the block and of the output, whose ranks may differ.
  bool is_of_points = false;
  /// Takes arrays that have been checked.
  Run run{};

  /// For tables alone: their filters, and which of the `axes` each is for.
  Options options{};
  std::shared_ptr<const Separable> passes{};
  std::vector<int> numbers{};

  State(DType in, DType out) : in_type(in), out_type(out) {}

  /// Of tables. `whole` gives the plan's filters.
  State(Options chosen, DType data, std::vector<int> addressed, const std::vector<Range>& outputs,
        const Shape& sizes, const std::function<const Separable&(bool in_double)>& whole,
        const std::vector<int>& filter_numbers);

  /// Sets `passes`, `numbers` and `run`.
  void filter_with(std::vector<Filter> filters, std::vector<int> filter_numbers);
};

/// Refuses what has no parts, and `outputs` that are not a box within `sizes`.
void check_part(const Options& options, const std::vector<Range>& outputs, const Shape& sizes);

}  // namespace gridlerp
