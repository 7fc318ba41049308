#include "axis/vote_pass.hpp"

#include <algorithm>
#include <cstdlib>

#include "backend.hpp"
#include "base/integer.hpp"

namespace gridlerp {

VotePass::VotePass(const ConstView& from, const View& to, std::span<const Filter> filters,
                   std::span<const int> numbers, const Options& options)
    : nodata(options, from.dtype, to.dtype), keys(from.dtype, nodata) {
  in = static_cast<const char*>(from.data);
  out = static_cast<char*>(to.data);
  in_type = real_part(from.dtype);
  out_type = real_part(to.dtype);
  byte_swapped = from.byte_swapped && size_of(in_type) > 1;
  fill = resolve_fill(options, to.dtype).real;
  const Addresses all = addresses_of(from);
  const auto origin = reinterpret_cast<std::uintptr_t>(in);
  extent = {static_cast<Index>(all.begin - origin), static_cast<Index>(all.end - origin)};

  const Backend& backend = backend_of(from.device);
  Dims carried;
  bool shrinks = false;
  for (int axis = 0; axis < from.shape.rank(); ++axis) {
    const auto found = std::ranges::find(numbers, axis);
    if (found == numbers.end()) {
      carried.add({from.shape[axis], from.strides[axis], to.strides[axis]});
      continue;
    }
    const Filter& filter = filters[found - numbers.begin()];
    const Footprint table = backend.footprint(*filter.summed);
    axes[rank] = {
        table.first,
        table.float_weights,
        table.fill_weights == nullptr ? nullptr : table.float_fill_weights,
        filter.nearest ? backend.footprint(*filter.nearest).picks : nullptr,
        table.tap_step,
        static_cast<int>(table.output_step),
        table.taps,
        filter.table().length,
        from.strides[axis],
        static_cast<votes::Key>(std::max<Index>(filter.table().length - table.taps + 1, 0))};
    if (to.shape[axis] > 1) sides[side_count++] = {{to.shape[axis], 0, to.strides[axis]}, rank};
    ++rank;
    taps *= table.taps;
    shrinks |= options.nodata && !filter.nearest;
    has_cells &= table.taps == 2 && !shrinks;
  }
  carried.simplify();
  for (const Dim& dim : std::span(carried.dim, carried.count)) {
    if (dim.extent > 1) sides[side_count++] = {dim};
  }
  side_count = std::max(side_count, 1);
  std::stable_sort(sides, sides + side_count, [](const Side& a, const Side& b) {
    return std::abs(a.out_stride) > std::abs(b.out_stride);
  });

  whole = taps <= votes::most_few_taps ? votes::few_whole : votes::many_whole;
  // A share that is short only by the rounding of its weights will do, but no part of the whole.
  if (shrinks && options.min_valid != 0) {
    least = options.min_valid == 1
                ? std::numeric_limits<Index>::max()
                : votes::least_to_tie(static_cast<Index>(options.min_valid * whole));
  }
}

Index VotePass::outputs() const {
  Index count = 1;
  for (const Side& side : std::span(sides, side_count)) count *= side.extent;
  return count;
}

votes::Runs::Runs(const VotePass& pass, Index enough) : side(pass.side_count - 1) {
  constexpr Index wide = 32;
  constexpr Index fewest = 4;
  const Index outputs = pass.outputs();
  Index& inner = side_by_side;
  for (; side > 0 && (inner < wide || pass.sides[side].extent < fewest); --side)
    inner *= pass.sides[side].extent;
  const Index extent = pass.sides[side].extent;
  along = divide_up(extent, std::clamp<Index>(outputs / enough, 1, longest));
  length = static_cast<int>(divide_up(extent, along));
  // With too few outputs inside that side, the runs are interleaved.
  (inner < wide ? step : lead) = inner < wide ? along : length;
  apart = {length, step * pass.sides[side].in_stride, step * pass.sides[side].out_stride};
  count = outputs / extent * along;
}

}  // namespace gridlerp
