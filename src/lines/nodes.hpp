// From a point in physical units to its spot among a line's nodes.
#pragma once

#include <bit>

#include "base/element.hpp"
#include "gridlerp/math/sums.hpp"
#include "lines/spot.hpp"

namespace gridlerp::lines {

/// The type that nodes and points are compared in. `single` gives the bits of `twice`, sooner.
enum class Keys { single, twice, whole };

/// What the nodes of all lines have in common.
struct Placing {
  Keys keys = Keys::twice;
  /// For `whole`: takes unsigned numbers to signed ones in the same order.
  std::uint64_t bias = 0;
  /// The rounding of the nodes' own type, for a leading power of two of 1.
  double rounding = 0;
  bool has_single_points = false;
  /// With keys in double: whether the nodes could be searched as floats all the same.
  bool has_single_nodes = false;
  /// Zero if the axis is not periodic.
  double period = 0;
  /// Whether an infinite point is to have an infinite position. It has no value on a slope.
  bool locates_infinity = false;
};

template <class Key, class Number>
GRIDLERP_HD Key key_of(Number number, [[maybe_unused]] std::uint64_t bias) {
  if constexpr (!std::is_integral_v<Key>) {
    return widen<Key>(number);
  } else if constexpr (!std::is_integral_v<Number>) {
    return 0;
  } else {
    const auto key = static_cast<Key>(static_cast<std::uint64_t>(number) ^ bias);
    const bool overflows = std::is_unsigned_v<Number> && bias == 0 && key < 0;
    return overflows ? std::numeric_limits<Key>::max() : key;
  }
}

/// Calls `use` with a value of type `dtype`, which `Key` can stand for.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Key, class Use>
GRIDLERP_HD void visit_keyed(DType dtype, Use use) {
  visit_real(dtype, [&]<class T>(T number) {
    if constexpr (std::is_integral_v<Key> ? std::is_integral_v<T> : suffices_for<Key, T>)
      use(number);
  });
}

/// Integers are subtracted before they are rounded.
template <class Key>
GRIDLERP_HD auto gap_between(Key from, Key to) {
  if constexpr (std::is_integral_v<Key>) {
    const auto ahead = static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
    const auto size = static_cast<double>(to < from ? 0 - ahead : ahead);
    return to < from ? -size : size;
  } else {
    return to - from;
  }
}

/// NaN, or NumPy's "not a time".
template <class Key>
GRIDLERP_HD bool is_void(Key key, [[maybe_unused]] const Placing& placing) {
  if constexpr (std::is_integral_v<Key>) {
    return key == std::numeric_limits<Key>::min() && placing.bias == 0;
  } else {
    return key != key;
  }
}

/// Whether a search for `point` goes on past `node`.
template <class Key>
GRIDLERP_HD bool is_passed(Key node, Key point, bool falls) {
  return (node <= point) != falls;
}

template <class Key>
GRIDLERP_HD bool is_in_order(Key node, Key next, bool falls) {
  return falls ? node > next : node < next;
}

/// The ends of one line's nodes.
template <class Key>
struct Ends {
  Key low;
  Key high;
  /// As far as rounding alone may have put a point beyond them.
  Key lowest;
  Key highest;
  bool falls;
  bool is_valid;

  Ends() = default;
  GRIDLERP_HD Ends(Key first, Key last, Index nodes, const Placing& placing)
      : low(last < first ? last : first),
        high(last < first ? first : last),
        lowest(low),
        highest(high),
        falls(last < first),
        is_valid(!is_void(first, placing) && !is_void(last, placing)) {
    double slack = 0;
    if constexpr (!std::is_integral_v<Key>) {
      is_valid = is_valid && first - first == 0 && last - last == 0;
      const double span = static_cast<double>(high) - low;
      const double most = nodes > 1 ? span / static_cast<double>(4 * (nodes - 1)) : HUGE_VAL;
      // Nodes in double may have been added up.
      const double least =
          placing.rounding == 0 ? 0 : 9e-16 * std::fmax(std::fabs(low), std::fabs(high));
      const auto beyond = [&](double end, double way) {
        const auto power = same_bits<double>(same_bits<std::uint64_t>(end) & 0x7FF0000000000000U);
        double room = std::fmin(std::fmax(placing.rounding * power, least), most);
        if (placing.has_single_points && std::fabs(end) < 3e38)
          room = std::fmax(room, way * (static_cast<float>(end) - end));
        slack += room;
        const auto limit = static_cast<Key>(end + way * room);
        if constexpr (sizeof(Key) == sizeof(float)) {
          // A step back in, if it was rounded outwards.
          const int inwards = (limit < 0) == (way < 0) ? -1 : 1;
          if (way * (limit - end) > room) return same_bits<Key>(same_bits<int>(limit) + inwards);
        }
        return limit;
      };
      lowest = beyond(low, -1);
      highest = beyond(high, 1);
    }
    if (placing.period != 0)
      is_valid = is_valid && gap_between(low, high) <= placing.period + slack;
  }

  GRIDLERP_HD bool holds(Key point) const { return (point >= low) & (point <= high); }

  /// For a point that they do not hold: onto an end if only rounding sets it off, or else into the
  /// period that starts at `low`.
  GRIDLERP_HD Key brought_in(Key point, const Placing& placing) const {
    if (point >= lowest && point <= highest) return point < low ? low : high;
    if (placing.period == 0 || is_void(point, placing)) return point;
    if constexpr (std::is_integral_v<Key>) {
      const auto period = static_cast<std::uint64_t>(placing.period);
      const auto ahead = static_cast<std::uint64_t>(point) - static_cast<std::uint64_t>(low);
      const std::uint64_t phase = point < low ? period - 1 - (~ahead) % period : ahead % period;
      return static_cast<Key>(static_cast<std::uint64_t>(low) + phase);
    } else {
      const double ahead = point - low;
      const double turns = std::floor(ahead / placing.period);
      double phase = kernels::fused(-turns, placing.period, ahead);
      if (std::fabs(turns) > 0x1p40) phase = std::fmod(ahead, placing.period);
      return static_cast<Key>(low + (phase < 0 ? phase + placing.period : phase));
    }
  }
};

/// Whether a cell is too narrow or too wide to divide by in `Work`.
template <class Work, class Gap>
GRIDLERP_HD bool is_extreme(Gap width) {
  if constexpr (sizeof(Work) > sizeof(float)) return false;
  // One comparison of bits, since compilers make no vectors of two that feed another choice.
  constexpr auto least = std::bit_cast<std::uint32_t>(1e-30F) + 1;
  return same_bits<std::uint32_t>(std::fabs(static_cast<float>(width))) - least >=
         std::bit_cast<std::uint32_t>(1e30F) - least;
}

/// The spot `offset` into a cell of `width`, and `rest` short of its end. With an `int` for a cell,
/// it may be left to the general path.
template <class Work, class Cell, class Gap>
GRIDLERP_HD Spot<Work, Cell> spot_in_cell(Cell cell, Gap offset, Gap rest, Gap width, bool picks) {
  Work fraction = static_cast<Work>(offset) / static_cast<Work>(width);
  if constexpr (sizeof(Cell) > sizeof(int)) {
    if (is_extreme<Work>(width)) fraction = static_cast<Work>(offset / width);
  }
  const bool moves_on = picks ? std::fabs(offset) >= std::fabs(rest) : fraction == 1;
  fraction = (picks | moves_on) ? 0 : fraction;
  const bool is_hard = (sizeof(Cell) == sizeof(int)) & is_extreme<Work>(width);
  return {is_hard ? Spot<Work, Cell>::hard : cell + (moves_on ? 1 : 0), fraction, 1 - fraction};
}

/// For a point between the nodes `from` and `to` of `cell`.
template <class Work, class Cell, class Key>
GRIDLERP_HD Spot<Work, Cell> spot_between(Key point, Cell cell, Key from, Key to, bool picks) {
  return spot_in_cell<Work>(cell, gap_between(from, point), gap_between(point, to),
                            gap_between(from, to), picks);
}

/// For a point that `ends` do not hold, though it has been brought in. `from` and `to` are the
/// nodes of the cell at that end. The spot is settled.
template <class Work, class Cell, class Key>
GRIDLERP_HD Spot<Work, Cell> spot_outside(Key point, Key from, Key to, const Ends<Key>& ends,
                                          const Placing& placing, const Rule& rule, bool picks) {
  using Result = Spot<Work, Cell>;
  if (is_void(point, placing)) return {Result::none};
  if (rule.boundary == Boundary::fill) return {Result::fill};
  const auto last = static_cast<Cell>(rule.length - 1);
  if (placing.period != 0) {
    const double past = gap_between(ends.high, point);
    const double left = std::fmax(placing.period - gap_between(ends.low, point), 0.0);
    const Result spot = spot_in_cell<Work>(last, ends.falls ? left : past, ends.falls ? past : left,
                                           past + left, picks);
    return spot.cell > last ? Result{0} : spot;
  }
  const bool is_before = (point < ends.low) != ends.falls;
  const Result end{is_before ? 0 : last};
  if (rule.boundary == Boundary::clamp) return end;
  if (last == 0) return rule.boundary == Boundary::pad ? Result{Result::fill} : end;
  // In double whatever the keys are.
  using Wide = std::conditional_t<std::is_integral_v<Key>, Key, double>;
  double beyond = (is_before ? gap_between<Wide>(point, from) : gap_between<Wide>(to, point)) /
                  gap_between<Wide>(from, to);
  if (picks) beyond = is_before ? std::ceil(beyond - 0.5) : std::floor(beyond + 0.5);
  if (static_cast<Work>(beyond) == 0) return end;
  auto near = static_cast<Work>(1 - beyond);
  auto far = static_cast<Work>(beyond);
  if (rule.boundary == Boundary::pad) {
    if (beyond >= 1) return {Result::fill};
    return is_before ? Result{-1, near, far} : Result{last, far, near};
  }
  if (!sums::is_finite(far) && !placing.locates_infinity) return {Result::none};
  extrapolate(far, near, far);
  return is_before ? Result{0, far, near} : Result{last - 1, near, far};
}

}  // namespace gridlerp::lines
