#include "axis/pass.hpp"

#include <cstdlib>
#include <utility>

namespace gridlerp {
namespace {

constexpr Index shortest_run_across = 16;
constexpr Index most_channels = 1 << 16;

/// Lines along `axis`, over all the other axes but `left_out` in their order.
AxisPass lines_along(const ConstView& in, const View& out, int axis, int left_out,
                     const Arithmetic& arithmetic) {
  AxisPass pass;
  pass.in = static_cast<const char*>(in.data);
  pass.out = static_cast<char*>(out.data);
  pass.in_type = real_part(in.dtype);
  pass.out_type = real_part(out.dtype);
  pass.byte_swapped = in.byte_swapped && size_of(in.dtype) > 1;
  pass.sums_in_double = arithmetic.in_double;
  pass.moves_bits = arithmetic.moves_bits;
  pass.in_stride = in.strides[axis];
  pass.out_stride = out.strides[axis];
  pass.fill = arithmetic.fill.real;
  for (int other = 0; other < in.shape.rank(); ++other) {
    if (other == axis || other == left_out) continue;
    pass.lines.add({in.shape[other], in.strides[other], out.strides[other]});
  }
  return pass;
}

Passes<AxisPass> describe(const ConstView& in, const View& out, int axis, int left_out,
                          const Arithmetic& arithmetic, bool reads_fill) {
  Passes<AxisPass> passes;
  AxisPass& pass = passes.pass[0] = lines_along(in, out, axis, left_out, arithmetic);
  const Dim parts{2, size_of(pass.in_type), size_of(pass.out_type)};
  const bool parts_alike = !reads_fill || arithmetic.fill.real == arithmetic.fill.imaginary;
  if (is_complex(in.dtype) && parts_alike) pass.lines.add(parts);
  pass.lines.simplify();
  if (is_complex(in.dtype) && !parts_alike) {
    AxisPass& imaginary = passes.pass[passes.count++] = pass;
    imaginary.in += parts.in_stride;
    imaginary.out += parts.out_stride;
    imaginary.fill = arithmetic.fill.imaginary;
  }
  return passes;
}

}  // namespace

bool AxisPass::runs_across_lines() const {
  const Dim& run = lines.innermost();
  return run.extent >= shortest_run_across && run.in_stride != 0 &&
         std::abs(run.in_stride) < std::abs(in_stride);
}

int AxisPass::merge_channels() {
  const Dim run = lines.innermost();
  if (run.extent == 1 || run.extent > most_channels || run.extent * run.in_stride != in_stride ||
      run.extent * run.out_stride != out_stride) {
    return 1;
  }
  in_stride = run.in_stride;
  out_stride = run.out_stride;
  lines.drop_innermost();
  return static_cast<int>(run.extent);
}

Index PlanePass::take_lines_as_rows() {
  channels = merge_channels();
  const Dim run = lines.innermost();
  lines.drop_innermost();
  in_row_stride = run.in_stride;
  out_row_stride = run.out_stride;
  return run.extent;
}

Index PlanePass::take_lines_as_columns() {
  const Dim run = lines.innermost();
  lines.drop_innermost();
  in_row_stride = std::exchange(in_stride, run.in_stride);
  out_row_stride = std::exchange(out_stride, run.out_stride);
  return run.extent;
}

void PlanePass::split_channels() {
  lines.add({channels, in_stride, out_stride});
  in_stride *= channels;
  out_stride *= std::exchange(channels, 1);
}

Range PlanePass::input_extent(Index rows, Index samples) const {
  Addresses extent = Addresses::of_element(in, in_type);
  extent.stretch(samples * channels, in_stride);
  extent.stretch(rows, in_row_stride);
  for (const Dim& axis : std::span(lines.dim, lines.count))
    extent.stretch(axis.extent, axis.in_stride);
  const auto origin = reinterpret_cast<std::uintptr_t>(in);
  return {static_cast<Index>(extent.begin - origin), static_cast<Index>(extent.end - origin)};
}

Passes<AxisPass> describe_passes(const AxisTable& table, const ConstView& in, const View& out,
                                 int axis, const Arithmetic& arithmetic) {
  return describe(in, out, axis, axis, arithmetic, !table.fill_weights.empty());
}

AxisPass describe_numbered_pass(const ConstView& in, const View& out, int axis,
                                const Arithmetic& arithmetic) {
  AxisPass pass = lines_along(in, out, axis, axis, arithmetic);
  pass.lines.merge();
  return pass;
}

PlanePasses describe_passes(const std::array<const AxisTable*, 2>& tables, const ConstView& in,
                            const View& out, const std::array<int, 2>& axes,
                            const Arithmetic& arithmetic) {
  const auto spacing = [&](int axis) { return std::pair(std::abs(out.strides[axis]), -axis); };
  PlanePasses planes;
  planes.x = spacing(axes[0]) < spacing(axes[1]) ? 0 : 1;
  planes.count = 0;
  const int y = axes[1 - planes.x];
  const bool reads_fill = !tables[0]->fill_weights.empty() || !tables[1]->fill_weights.empty();
  for (const AxisPass& rows : describe(in, out, axes[planes.x], y, arithmetic, reads_fill)) {
    PlanePass& plane = planes.pass[planes.count++];
    plane = {rows, 1, in.strides[y], out.strides[y], planes.x == 0};
    plane.channels = plane.merge_channels();
  }
  return planes;
}

}  // namespace gridlerp
