// The tuned numbers of the CPU's adjoint engine. None of them changes a result.
#pragma once

#include "gridlerp/math/portable.hpp"

namespace gridlerp::cpu::tuning::adjoints {

/// The points whose windows are found together.
constexpr int batch = 256;
/// The planes that share those in a splat, and the most bytes that their sums should take.
constexpr Index most_planes = 8;
constexpr Index group_bytes = 4 << 20;
/// A splat is cut into slabs of cells only for threads that get so many values each.
constexpr Index fewest_values = 1 << 16;

}  // namespace gridlerp::cpu::tuning::adjoints
