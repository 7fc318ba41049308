// The point kernels, which are in several files so that they compile side by side.
#pragma once

#include "points/pass.hpp"

namespace gridlerp::cuda {

struct PointTiling;
using PointKernel = void (*)(PointPass, PointTiling);

// `is_fixed` is for an affine map in fixed point, as against stored floats.
PointKernel float_coordinates_kernel(int rank, int taps);
PointKernel affine_kernel(int rank, int taps);
PointKernel pixel_kernel(bool is_fixed, int taps);
PointKernel nearest_kernel(bool is_fixed, int rank);
PointKernel small_ints_kernel(int rank, int taps);
PointKernel lanczos_box_kernel(bool is_fixed);

struct TilePlan;
using TileKernel = void (*)(PointPass, TilePlan);

TileKernel values_kernel(int rank, int taps, bool in_double);
TileKernel slopes_kernel(int rank, int taps, bool in_double);
TileKernel quads_kernel(int rank, int taps);
TileKernel lanczos_kernel(int rank);

void run_general(const PointPass& pass, Stream stream);

}  // namespace gridlerp::cuda
