// The weight tables of `resize`.
#pragma once

#include "axis/steps.hpp"
#include "axis/table.hpp"

namespace gridlerp {

/// The stretch of the table that has `outputs`.
AxisTable resize_table(const Steps& steps, Boundary boundary, const Kernel& kernel, Range outputs);

/// Starts every window of a blocked table at a multiple of the block, so that a kernel walking
/// down the samples can restart all its sums at once. This is part of the order of the sums.
AxisTable align_blocks(AxisTable table);

}  // namespace gridlerp
