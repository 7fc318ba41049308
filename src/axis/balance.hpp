// Rounds a table's weights so that a flat field stays flat.
#pragma once

#include "axis/table.hpp"

namespace gridlerp {

/// `table` with its `float_weights`, each the nearest.
AxisTable rounded(AxisTable table);

/// `table` with its `float_weights`. In both precisions, each output's weights sum to exactly 1 in
/// the order and with the roundings of the kernels.
AxisTable balanced(AxisTable table);

/// A balanced table of two taps, whose pairs now sum to 1 before any rounding. They then return
/// every flat field of up to 16 bits. Wider samples are better served by a small weight's last
/// bits.
AxisTable paired(AxisTable table);

}  // namespace gridlerp
