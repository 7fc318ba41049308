#include "axis/repair_pass.hpp"

#include <algorithm>
#include <cstdlib>

#include "axis/repair_flags.hpp"
#include "backend.hpp"
#include "base/interrupt.hpp"

namespace gridlerp {
namespace {

/// An addressed axis, or carried ones that run on from each other.
struct Side {
  Index length = 1;
  Index outputs = 1;
  Index in_stride = 0;
  Index out_stride = 0;
  int axis = -1;

  double growth() const { return static_cast<double>(outputs) / static_cast<double>(length); }
};

/// Outermost in the output first.
std::vector<Side> sides_of(const ConstView& in, const View& out, std::span<const int> axes) {
  std::vector<Side> sides;
  Dims carried;
  for (int axis = 0; axis < in.shape.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      carried.add({in.shape[axis], in.strides[axis], out.strides[axis]});
    } else {
      sides.push_back({in.shape[axis], out.shape[axis], in.strides[axis], out.strides[axis],
                       static_cast<int>(sides.size())});
    }
  }
  carried.simplify();
  for (const auto& [extent, in_stride, out_stride] : std::span(carried.dim, carried.count)) {
    if (extent > 1) sides.push_back({extent, extent, in_stride, out_stride});
  }
  std::ranges::stable_sort(sides, std::ranges::greater(),
                           [](const Side& side) { return std::abs(side.out_stride); });
  return sides;
}

/// Takes the columns out of `sides`.
RepairColumns take_columns(std::vector<Side>& sides, double samples, double outputs) {
  // The columns are spread first, which must not make far more bits than either array has elements.
  const auto is_modest = [&](const Side& side) {
    return samples * side.growth() <= 4 * std::max(samples, outputs);
  };
  if (sides.size() >= 2) {
    const Side inner = sides.back();
    const Side outer = sides[sides.size() - 2];
    const double rows = samples / static_cast<double>(inner.length * outer.length);
    const bool interleaves = inner.axis < 0 && outer.axis >= 0 &&
                             inner.length * inner.in_stride == outer.in_stride &&
                             inner.length * inner.out_stride == outer.out_stride;
    // Words are best filled both ways.
    if (interleaves && is_modest(outer) && inner.length < (rows < word_bits ? 16 : 256)) {
      sides.resize(sides.size() - 2);
      return {outer.axis,
              inner.length,
              outer.length * inner.length,
              outer.outputs * inner.length,
              inner.in_stride,
              inner.out_stride};
    }
  }
  auto chosen = std::find_if(sides.rbegin(), sides.rend(), [&](const Side& side) {
    return is_modest(side) && std::max(side.length, side.outputs) >= word_bits / 4;
  });
  // The side that grows least is always modest.
  if (chosen == sides.rend()) chosen = std::find_if(sides.rbegin(), sides.rend(), is_modest);
  const Side side = *chosen;
  sides.erase(std::next(chosen).base());
  return {side.axis, 1, side.length, side.outputs, side.in_stride, side.out_stride};
}

Taps taps_of(const Footprint& table) {
  return {table.first,
          table.weights,
          table.fill_weights,
          table.tap_step,
          static_cast<int>(table.output_step),
          table.taps};
}

RepairAxis axis_of(const Filter& filter, const Backend& backend, Index in_stride) {
  RepairAxis axis;
  axis.summed = taps_of(backend.footprint(*filter.summed));
  axis.reach = filter.reach ? taps_of(backend.footprint(*filter.reach)) : axis.summed;
  if (filter.fallback) axis.fallback = taps_of(backend.footprint(*filter.fallback));
  if (filter.nearest) axis.nearest = backend.footprint(*filter.nearest).picks;
  axis.length = filter.table().length;
  axis.outputs = filter.table().outputs();
  axis.in_stride = in_stride;
  return axis;
}

double gain_of(const AxisTable& table) {
  double gain = 1;
  InterruptMeter meter;
  for (Index output = 0; output < table.outputs(); ++output) {
    meter.add(table.taps);
    double sum = std::fabs(table.fill_weight(output));
    for (int tap = 0; tap < table.taps; ++tap) sum += std::fabs(table.weight(output, tap));
    gain = std::max(gain, sum);
  }
  return gain;
}

Collisions collisions_of(const RepairView& view, std::span<const Filter> filters) {
  Collisions collisions{view.nodata.colliding_sums()};
  if (!view.nodata.can_collide) return collisions;
  for (const Filter& filter : filters) collisions.gain *= gain_of(filter.table());
  const auto reads_fill = [](const RepairAxis& axis) {
    return axis.summed.fill_weights != nullptr;
  };
  if (!view.nodata.fill_is_missing && std::any_of(view.axes, view.axes + view.rank, reads_fill)) {
    const double fill = view.fill.value;
    collisions.given = std::isnan(fill) ? Interval{-HUGE_VAL, HUGE_VAL} : Interval{fill, fill};
  }
  // Only plain samples have their range found, and either part can make a complex result a mark.
  if (!view.is_plain) collisions.given = {-HUGE_VAL, HUGE_VAL};
  if (view.nodata.in_results.is_complex) collisions.sums = {-HUGE_VAL, HUGE_VAL};
  return collisions;
}

/// A spline's coefficients may be any number, since NaN is their mark.
void mark_with_nan(Nodata& nodata, DType dtype) {
  nodata.can_collide = false;
  nodata.result.real = nodata.result.imaginary = visit_real(dtype, [&]<class T>(T /*element*/) {
    return Fill{not_a_number(), same_bits<BitsOf<T>>(narrow<T>(not_a_number(), {}))};
  });
}

/// From the most shrinking to the most growing, which keeps the words few.
std::vector<Spread> spreads_of(std::vector<Side> rows, Index words) {
  std::vector<int> order;
  for (int place = 0; place < std::ssize(rows); ++place) {
    if (rows[place].axis >= 0) order.push_back(place);
  }
  std::ranges::stable_sort(order, {}, [&](int place) { return rows[place].growth(); });
  const auto words_from = [&](int place) {
    Index product = words;
    for (const Side& side : std::span(rows).subspan(place)) product *= side.length;
    return product;
  };
  std::vector<Spread> spreads;
  for (const int place : order) {
    rows[place].length = rows[place].outputs;
    spreads.push_back({rows[place].axis, words_from(place + 1), words_from(0)});
  }
  if (spreads.empty()) spreads.push_back({-1, words, words_from(0)});
  return spreads;
}

}  // namespace

RepairPass::RepairPass(const ConstView& in, const View& out, std::span<const Filter> filters,
                       std::span<const int> axes, const ComplexFill& fill, const Nodata& nodata,
                       double min_valid)
    : device(in.device) {
  view.in = static_cast<const char*>(in.data);
  view.out = static_cast<char*>(out.data);
  view.in_type = real_part(in.dtype);
  view.out_type = real_part(out.dtype);
  view.byte_swapped = in.byte_swapped;
  view.fill = fill.real;
  view.imaginary_fill = fill.imaginary;
  view.nodata = nodata;
  if (!filters[0].fallback) mark_with_nan(view.nodata, view.out_type);
  // A share that is short only by the rounding of its weights will do, but no part of the whole.
  if (std::ranges::any_of(filters, [](const Filter& filter) { return !filter.nearest; }))
    view.least_weight = min_valid == 1 ? HUGE_VAL : min_valid * (1 - 0x1p-40);
  view.rank = static_cast<int>(filters.size());
  view.is_plain = !in.byte_swapped && !is_complex(in.dtype);
  view.has_pairs = view.is_plain && view.rank <= 3;
  for (int number = 0; number < view.rank; ++number) {
    const auto is_before = [&](int axis) { return axis < axes[number]; };
    RepairAxis& axis = view.axes[std::ranges::count_if(axes, is_before)];
    axis = axis_of(filters[number], backend_of(device), in.strides[axes[number]]);
    view.has_pairs &= axis.fallback.count == 2;
    view.reads_missing_fill |= nodata.fill_is_missing && axis.reach.fill_weights != nullptr;
  }
  view.collisions = collisions_of(view, filters);

  std::vector<Side> rows = sides_of(in, out, axes);
  view.columns = take_columns(rows, static_cast<double>(in.shape.elements()),
                              static_cast<double>(out.shape.elements()));
  for (const Side& side : rows) {
    view.sample_rows.add({side.length, side.in_stride, 0});
    view.output_rows.add({side.outputs, side.axis < 0 ? side.in_stride : 0, side.out_stride});
    if (side.axis >= 0 && side.outputs > 1)
      view.axes[side.axis].row_dim = view.output_rows.count - 1;
  }
  view.sample_rows.merge();
  spreads = spreads_of(rows, view.columns.words());

  const Index sample_rows = view.sample_rows.elements();
  const Index surveyed = divide_up(sample_rows, word_bits) * view.columns.samples;
  std::array<Index, 2> bytes{sample_rows * view.columns.words() * Index{sizeof(Flags)},
                             surveyed * Index{sizeof(Word)}};
  for (std::size_t step = 1; step < spreads.size(); ++step)
    bytes.at(step % 2) =
        std::max(bytes.at(step % 2), spreads[step - 1].words * Index{sizeof(Flags)});
  buffers = {header_bytes, header_bytes + bytes[0]};
  scratch_bytes = buffers[1] + bytes[1];
}

}  // namespace gridlerp
