// The path that serves any point, on either back end.
#pragma once

#include <optional>

#include "gridlerp/math/point.hpp"
#include "points/votes.hpp"

namespace gridlerp {

/// The samples of one channel, of a type that is known only at run time.
template <class Work>
struct AnySource {
  const PointPass& pass;
  const char* summed;
  const char* samples;

  GRIDLERP_HD Work coefficient(Index offset) const { return load<Work>(summed + offset); }
  GRIDLERP_HD_COLD Work sample(Index offset) const {
    return load_widened<Work>(pass.sample_type, samples + offset, pass.samples_swapped);
  }
  GRIDLERP_HD_COLD bool is_missing(Index offset) const {
    return pass.nodata.in_samples.is_at(samples + offset - pass.part_offset, pass.samples_swapped);
  }
};

/// Copies a sample's bits.
GRIDLERP_HD void move_bits(const Operands& pass, const char* from, char* to) {
  const auto move = [&](auto bits) {
    store(to, moved_bits(load<decltype(bits)>(from, pass.byte_swapped), pass));
  };
  const Index size = size_of(pass.in_type);
  if (size == 4) return move(std::uint32_t{});
  size == 8 ? move(std::uint64_t{}) : move(std::uint16_t{});
}

template <class Work, int Capacity>
GRIDLERP_HD_COLD void write_with_room(const PointPass& pass, Place place, Index channel) {
  const Index item = pass.items.count == 1 ? 0 : channel / pass.channels_an_item;
  channel -= item * pass.channels_an_item;
  const Offsets at = pass.channels.offsets(channel);
  char* to = pass.out + item * pass.items.out_stride + at.out + pass.out_offset(place);
  const Fill& fill = pass.fill_of(channel);
  const PointMap& map = pass.positions.maps == nullptr ? pass.positions : pass.positions.maps[item];
  if (map.is_behind(place)) return store_fill(pass.out_type, fill, to);
  double positions[max_point_rank];
  GRIDLERP_NO_UNROLL
  for (int axis = 0; axis < pass.rank; ++axis) positions[axis] = pass.position(axis, place, item);
  const AnySource<Work> source{pass, pass.in + item * pass.items.summed_stride + at.in,
                               static_cast<const char*>(pass.lattice.values.samples) +
                                   item * pass.items.sample_stride + pass.sample_offset(channel)};
  if constexpr (sizeof(Work) == sizeof(float) && Capacity == 4) {
    if (pass.basis.votes) return write_vote(pass, positions, source.samples, fill, to);
  }
  std::optional<LatticeValues> own_values;
  if (pass.fill_count != 0) own_values.emplace(pass.lattice.values).fill = fill.value;
  points::Point<Work, max_point_rank, Capacity, AnySource<Work>> point(
      own_values ? *own_values : pass.lattice.values, pass.lattice.axes, pass.rank, positions,
      source);
  GRIDLERP_NO_UNROLL
  for (Index slope = pass.slopes.begin; slope < pass.slopes.end; ++slope, to += pass.slope_stride) {
    const auto [value, outcome] = point.evaluate(pass.basis, static_cast<int>(slope));
    if (outcome != points::Outcome::value) {
      store_fill(pass.out_type, outcome == points::Outcome::fill ? fill : pass.marker, to);
      continue;
    }
    if (Index offset = 0; pass.moves_bits && point.is_one_sample(offset)) {
      move_bits(pass, source.samples + offset, to);
    } else {
      store_narrowed(pass.out_type, value, fill, to);
    }
    pass.nodata.keep_valid(to - (pass.part_offset == 0 ? 0 : size_of(pass.out_type)), value);
  }
}

/// Writes one channel of any point. Each back end compiles this once.
GRIDLERP_HD void write_any_point(const PointPass& pass, const Place& place, Index channel) {
  constexpr int few = 4;
  constexpr int most = bases::Lanczos::taps;
  if (pass.basis.taps <= few && !pass.basis.has_radius) {
    pass.sums_in_double ? write_with_room<double, few>(pass, place, channel)
                        : write_with_room<float, few>(pass, place, channel);
  } else {
    pass.sums_in_double ? write_with_room<double, most>(pass, place, channel)
                        : write_with_room<float, most>(pass, place, channel);
  }
}

}  // namespace gridlerp
