// Where a tile's outputs lie among what it has staged.
#pragma once

#include "cuda/lines/own_staging.cuh"

namespace gridlerp::cuda::own {

/// For windows of `Fewest` to `Most` taps.
template <class Work, class Key, int Fewest, int Most>
class PlacedTile : public StagedTile<Work, Key> {
  using Base = StagedTile<Work, Key>;

 public:
  using Base::Base;

 protected:
  using Base::pass_, Base::tiles_, Base::begin_, Base::staged_, Base::has_nodes, Base::group_at,
      Base::load_keys;
  using typename Base::Spot;

  /// `spot_of` from 1 on, where both shares are exact. Adding 2^23 leaves the whole part.
  __device__ __forceinline__ static Spot interior_spot(float position) {
    const float whole = __fadd_rd(position, 0x1p23F);
    const Work fraction = position - (whole - 0x1p23F);
    return {same_bits<int>(whole) - same_bits<int>(0x1p23F), fraction, 1 - fraction};
  }

  /// Returns whether all the spots are interior.
  template <class Position, int Count>
  __device__ __forceinline__ bool place_on_map(const char* at, int left,
                                               Spot (&spots)[Count]) const {
    const lines::Rule& rule = pass_.rule;
    constexpr bool is_single = sizeof(Position) == sizeof(float);
    Position positions[Count] = {};
    load_keys(pass_.points.dtype, at, tiles_.point_jump, tiles_.output_lanes.count, left,
              positions);
    const auto is_interior = [&](Position position) {
      return is_single ? position >= lowest_ && position < highest_
                       : position >= begin_ + reach() && position < begin_ + staged_ - reach();
    };
    bool are_interior = true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      are_interior &= is_interior(positions[k]);
      if constexpr (is_single) {
        spots[k] = interior_spot(positions[k]);
      } else {
        spots[k] = lines::spot_of<Work, int>(is_interior(positions[k]) ? positions[k] : 0, false);
      }
    }
    if (Most == 2 && rule.basis.picks) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        spots[k] = is_single ? Spot{spots[k].cell + (spots[k].fraction < 0.5F ? 0 : 1)}
                             : lines::spot_of<Work, int>(
                                   is_interior(positions[k]) ? positions[k] : 0, true);
      }
    }
    if (are_interior) return true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if (!is_interior(positions[k]))
        spots[k] =
            lines::settled(lines::quick_spot_of<Work>(positions[k], rule), rule, rule.boundary);
    }
    return false;
  }

  /// How far from both ends of what is staged a position needs no second look.
  __device__ __forceinline__ int reach() const {
    return Fewest == Most ? Most / 2 : pass_.rule.radius() + 1;
  }

  /// The same among nodes. Points in double may be searched for among floats.
  template <class Point, int Count>
  __device__ __forceinline__ bool place_among_nodes(int number, const char* at, int left,
                                                    Spot (&spots)[Count]) const {
    const Rows& rows = tiles_.nodes;
    const lines::Ends<Key>& ends = group_at(number).ends;
    const bool falls = ends.falls;
    constexpr bool is_wider = sizeof(Point) > sizeof(Key);
    Point exact[Count] = {};
    load_keys(pass_.points.dtype, at, tiles_.point_jump, tiles_.output_lanes.count, left, exact);
    Key points[Count];
    const int start = rows.start + number * rows.row_step;
    const auto node = [&](int byte) { return this->node_at(byte); };
    int found[Count];
    bool are_held = true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      points[k] = static_cast<Key>(exact[k]);
      if constexpr (is_wider) points[k] = __double2float_rd(exact[k]);
      are_held &= ends.holds(points[k]) && !(is_wider && points[k] == ends.high);
      found[k] = start;
    }
    if (!are_held && !is_wider) {
#pragma unroll
      for (Key& point : points) {
        if (!ends.holds(point)) point = ends.brought_in(point, pass_.placing);
      }
    }
    // The first step leaves a power of two, so that each later one is half the last.
    const int whole = 1 << (31 - __clz(max(staged_ - 2, 1)));
    const auto search = [&](bool are_falling) {
      const auto step = [&](int jump) {
#pragma unroll
        for (int k = 0; k < Count; ++k) {
          if (lines::is_passed(node(found[k] + jump), points[k], are_falling)) found[k] += jump;
        }
      };
      step((staged_ - 1 - whole) * rows.step);
#pragma unroll 1
      for (int jump = whole / 2 * rows.step; jump >= rows.step; jump >>= 1) step(jump);
    };
    falls ? search(true) : search(false);
    const bool picks = sizeof(Key) > sizeof(float) && pass_.rule.basis.picks;
    const auto cell_of = [&](int k) {
      return begin_ +
             static_cast<int>(__umulhi(static_cast<unsigned>(found[k] - start), rows.inverse_step));
    };
    bool all_read = true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      const Key from = node(found[k]);
      const Key to = node(found[k] + rows.step);
      if constexpr (is_wider) {
        spots[k] = lines::spot_in_cell<Work>(cell_of(k), static_cast<Key>(exact[k] - from), Key(0),
                                             to - from, false);
      } else {
        spots[k] = lines::spot_between<Work>(points[k], cell_of(k), from, to, picks);
      }
      all_read &= spots[k].reads();
    }
    const bool is_valid =
        ends.is_valid && group_at(rows.row_step == 0 ? 0 : number).is_disordered == 0;
    if (are_held && tiles_.is_whole && is_valid) return all_read;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      const Key from = node(found[k]);
      const Key to = node(found[k] + rows.step);
      bool is_found =
          tiles_.is_whole ||
          ((lines::is_passed(from, points[k], falls) || cell_of(k) == 0) &&
           (!lines::is_passed(to, points[k], falls) || cell_of(k) == pass_.node_count - 2));
      if (is_wider ? !(exact[k] >= ends.low && exact[k] <= ends.high) : !ends.holds(points[k])) {
        if constexpr (is_wider) {
          // The limits are rounded inwards, so a point just beyond them may yet count as inside.
          const Key below = __double2float_ru(exact[k]);
          const bool is_near =
              exact[k] < ends.low ? below >= ends.lowest : points[k] <= ends.highest;
          const Spot end{(exact[k] < ends.low) != falls ? 0
                                                        : static_cast<int>(pass_.node_count) - 1};
          spots[k] = exact[k] != exact[k] ? Spot{Spot::none}
                     : pass_.rule.boundary == Boundary::clamp
                         ? end
                         : Spot{is_near ? Spot::hard : Spot::fill};
        } else {
          spots[k] = lines::spot_outside<Work, int>(points[k], from, to, ends, pass_.placing,
                                                    pass_.rule, picks);
        }
        is_found |= pass_.rule.boundary == Boundary::fill || pass_.rule.boundary == Boundary::clamp;
      }
      if (!is_found) spots[k].cell = Spot::hard;
      if (!is_valid) spots[k].cell = Spot::none;
      all_read &= spots[k].reads();
    }
    return all_read && are_held;
  }

  template <int Count>
  __device__ __forceinline__ bool place(int number, const char* at, int left,
                                        Spot (&spots)[Count]) const {
    const bool is_single = pass_.placing.keys == lines::Keys::single;
    if constexpr (std::is_same_v<Key, float>) {
      return is_single ? place_among_nodes<float>(number, at, left, spots)
                       : place_among_nodes<double>(number, at, left, spots);
    } else if constexpr (has_nodes) {
      return place_among_nodes<Key>(number, at, left, spots);
    } else {
      return is_single ? place_on_map<float>(at, left, spots)
                       : place_on_map<double>(at, left, spots);
    }
  }

  /// The positions in float that are interior.
  float lowest_ = 0;
  float highest_ = 0;
};

}  // namespace gridlerp::cuda::own
