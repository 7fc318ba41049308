// What `--device auto` means.
#pragma once

#include <chrono>

#include "gridlerp/types/device.hpp"
#include "gridlerp/types/options.hpp"

namespace gridlerp::cli {

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Whether a GPU would finish first, counting CUDA's start-up and the transfers both ways.
bool gpu_finishes_first(double cpu_seconds, double bytes_moved);

/// The multiply-adds of an output along one axis, where a spline's prefilter is among them.
inline int taps_in_table(const Options& options) {
  return options.basis().is_prefiltered ? 2 * kernels::spline_radius(false, options.order)
                                        : options.basis().taps;
}

/// For a job of so many multiply-adds and bytes, in and out together.
Device faster_device(DType in, DType out, double taps, double bytes);

}  // namespace gridlerp::cli
