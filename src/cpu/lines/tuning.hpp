// The sizes that the loops over lines work in.
#pragma once

#include "gridlerp/math/portable.hpp"

namespace gridlerp::cpu::line_tuning {

/// The outputs whose windows are made together, and stay in the first cache.
constexpr int batch = 256;
/// The outputs of a tile whose lines lie apart, and the most that share their windows.
constexpr Index tile_outputs = 2048;
constexpr Index shared_outputs = 16384;
/// Neighbouring lines are read in runs of up to this many, if they fit the second cache.
constexpr int widest_tile = 64;
constexpr int narrowest_tile = 16;
constexpr Index tile_bytes = 256 << 10;
/// Longer lines are staged a stretch at a time.
constexpr Index longest_whole = 1 << 16;
constexpr Index longest_whole_across = 1 << 14;
constexpr Index longest_stretch = 4096;

}  // namespace gridlerp::cpu::line_tuning
