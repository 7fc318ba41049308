// Runs passes with no table, on arrays whose shapes and types have been checked.
#pragma once

#include "lines/pass.hpp"

namespace gridlerp::lines {

/// An input as a pass on the device of `out` can read it: there, apart from `out`, and on a GPU in
/// its byte order. Any copy is queued on `stream`; only a large one from the host is waited for.
ConstView readable(const ConstView& view, const View& out, Stream stream, std::string_view name);

/// Runs `pass` and any that its imaginary parts need.
void run_parts(const LinePass& pass, const Options& options, const View& out,
               const std::function<void(const LinePass&)>& run);

/// Refuses coordinates `name` that neither broadcast against `data` nor are what `others` says.
void check_broadcast(const Shape& shape, const Shape& data, int axis, std::string_view name,
                     std::string_view others);

/// The fused steps of one call, with their tables in the memory of its device.
struct CallSteps {
  const StepTables& tables;
  /// The background and the factors, as sums in float or in double take them.
  std::function<std::array<const void*, 2>(bool in_double)> values;
  bool subtracts_mean = false;
};

/// The arrays may overlap, and the maps may be on any device. Maps on the host are checked.
void read_maps(LineArrays arrays, const Options& options, const CallSteps* steps, Stream stream);

/// Refuses host maps that reach a whole sample outside the line: they were made for another.
void check_reach(const ConstView& positions, Index length);

/// Stores the sum of the decoded lines of `data` over `divisor` in `out`, which is flat.
void add_up_lines(const ConstView& data, int axis, const RawFormat& raw, const View& out,
                  double divisor, Stream stream);

}  // namespace gridlerp::lines
