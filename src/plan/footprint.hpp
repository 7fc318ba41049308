// A weight table as plain pointers, for the code that makes one output at a time.
#pragma once

#include "gridlerp/portable.hpp"

namespace gridlerp::plan {

/// An `AxisTable` in the memory of either back end.
struct Footprint {
  const Index* first = nullptr;
  const double* weights = nullptr;
  const double* fill_weights = nullptr;
  const Index* picks = nullptr;
  Index output_step = 0;
  Index tap_step = 0;
  int taps = 0;
  bool rises = false;

  /// The tap after the last is the fill value's.
  GRIDLERP_HD double weight(Index output, int tap) const {
    if (tap < taps) return weights[output * output_step + tap * tap_step];
    return fill_weights == nullptr ? 0 : fill_weights[output];
  }
};

}  // namespace gridlerp::plan
