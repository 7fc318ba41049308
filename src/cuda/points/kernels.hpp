// The point kernels, which are in several files so that they compile side by side.
#pragma once

#include "points/pass.hpp"

namespace gridlerp::cuda {

struct PointTiling;
using PointKernel = void (*)(PointPass, PointTiling);

/// The sources of positions that have kernels of their own. Maps are in fixed point.
enum class From { elsewhere, floats, map, listed_maps, homography };

PointKernel float_coordinates_kernel(int rank, int taps);
PointKernel affine_kernel(From from, int rank, int taps);
PointKernel pixel_kernel(From from, int taps);
PointKernel nearest_kernel(From from, int rank);
PointKernel small_ints_kernel(From from, int rank, int taps);
PointKernel lanczos_box_kernel(From from);

struct TilePlan;
using TileKernel = void (*)(PointPass, TilePlan);

TileKernel values_kernel(int rank, int taps, bool in_double);
TileKernel slopes_kernel(int rank, int taps, bool in_double);
TileKernel many_taps_kernel(int rank, bool has_slopes, bool in_double);
TileKernel quads_kernel(int rank, int taps);
TileKernel lanczos_kernel(int rank);
TileKernel votes_kernel(int rank);

void run_widened(const PointPass& pass, Stream stream);
void run_general(const PointPass& pass, Stream stream);

}  // namespace gridlerp::cuda
