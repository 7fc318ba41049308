// From a position along a line to the cell that it lies in, once the boundary has had its say.
#pragma once

#include <limits>

#include "gridlerp/types/options.hpp"

namespace gridlerp::lines {

/// How a line is read.
struct Rule {
  /// Within this, an `int` holds the cells of a line and of its boundary's cycle.
  static constexpr int longest_quick = 1 << 29;

  Index length = 1;
  Boundary boundary = Boundary::clamp;
  /// With the taps that are summed: a spline's are those of its cardinal kernel.
  Basis basis;
  double a = 0;
  /// Whether two weights have to sum to 1 before any rounding, as for samples of up to 16 bits.
  bool pairs = false;
  /// Whether a position a whole sample or more outside has no value.
  bool is_strict = false;
  Index cycle = 0;
  double inverse_cycle = 0;

  Rule() = default;
  Rule(const Options& options, Boundary usual, Index samples, bool in_double);

  GRIDLERP_HD int radius() const { return basis.taps / 2; }
};

/// Whether sums have to be in double whatever the types are. It does not look at the positions, so
/// that a line's bits do not depend on the other lines.
bool rule_needs_double(const Options& options, Boundary usual, Index length);

/// A point `fraction` past sample `cell`, and `remainder` short of the next. The smaller of the two
/// has all its digits. Only where two taps extrapolate is either negative.
template <class Work, class Cell = int>
struct Spot {
  /// In place of a cell: the output is the fill value, is NaN, or is left to the general path.
  static constexpr Cell fill = std::numeric_limits<Cell>::min();
  static constexpr Cell none = fill + 1;
  static constexpr Cell hard = fill + 2;

  Cell cell = 0;
  Work fraction = 0;
  Work remainder = 1;

  GRIDLERP_HD bool reads() const { return cell > hard; }
  GRIDLERP_HD bool is_on_sample() const { return fraction == 0; }
};

/// For a position that a `Cell` can hold. Equal positions give equal spots, whatever their type.
template <class Work, class Cell, class Position>
GRIDLERP_HD Spot<Work, Cell> spot_of(Position position, bool picks) {
  const Position whole = std::rint(position);
  const Position rest = picks ? 0 : position - whole;
  auto gap = static_cast<Work>(std::fabs(rest));
  if constexpr (sizeof(Position) > sizeof(Work))
    gap = gap == 0 && rest != 0 ? std::numeric_limits<Work>::min() : gap;
  const bool is_below = rest < 0;
  const bool rounds_up = picks && position - whole == Position(0.5);
  return {static_cast<Cell>(whole) + (rounds_up ? 1 : 0) - (is_below ? 1 : 0),
          is_below ? 1 - gap : gap, is_below ? gap : 1 - gap};
}

/// The same for any position, if it is not one for the general path.
template <class Work, class Position>
GRIDLERP_HD Spot<Work> quick_spot_of(Position position, const Rule& rule) {
  const auto lowest = static_cast<Position>(rule.is_strict ? -1 : -Rule::longest_quick);
  const auto highest = static_cast<Position>(rule.is_strict ? rule.length : Rule::longest_quick);
  const bool is_usual = (position > lowest) & (position < highest);
  Spot<Work> spot = spot_of<Work, int>(is_usual ? position : 0, rule.basis.picks);
  spot.cell = is_usual ? spot.cell : (position != position ? Spot<Work>::none : Spot<Work>::hard);
  return spot;
}

/// The weights of the end cell's two samples, `beyond` cells past the one that is `near`.
template <class Work>
GRIDLERP_HD void extrapolate(Work beyond, Work& near, Work& far) {
  near = 1 + beyond;
  far = near == 1 ? -beyond : 1 - near;
}

/// A spot that gives the same result and lies as near to the line as it can. It has no branch but
/// on the boundary, which is `rule.boundary`, so that a loop of these becomes vectors.
template <class Work, class Cell>
GRIDLERP_HD Spot<Work, Cell> settled(Spot<Work, Cell> spot, const Rule& rule, Boundary boundary) {
  using Result = Spot<Work, Cell>;
  const auto last = static_cast<Cell>(rule.length - 1);
  const Cell cell = spot.reads() ? spot.cell : 0;
  const Cell step = spot.is_on_sample() ? 0 : 1;
  const Cell top = cell + step * rule.radius();
  const Cell bottom = cell - step * (rule.radius() - 1);
  Result result{cell, spot.fraction, spot.remainder};
  const auto move_if = [&](bool moves, Cell to, Work fraction, Work remainder) {
    result = {moves ? to : result.cell, moves ? fraction : result.fraction,
              moves ? remainder : result.remainder};
  };
  if (boundary == Boundary::clamp) {
    move_if((top <= 0) | (bottom >= last), top <= 0 ? 0 : last, 0, 1);
  } else if (boundary == Boundary::pad) {
    result.cell = ((top < 0) | (bottom > last)) ? Result::fill : cell;
  } else if (boundary == Boundary::fill) {
    result.cell = ((cell < 0) | (cell + step > last)) ? Result::fill : cell;
  } else if (boundary == Boundary::extrapolate) {
    const bool is_below = cell < 0;
    Work near = 0;
    Work far = 0;
    extrapolate(is_below ? static_cast<Work>(-1 - cell) + spot.remainder
                         : static_cast<Work>(cell - last) + spot.fraction,
                near, far);
    move_if((is_below | (cell + step > last)) & (rule.basis.taps == 2) & (last > 0),
            is_below ? 0 : last - 1, is_below ? far : near, is_below ? near : far);
  } else {
    const auto cycle = static_cast<Cell>(rule.cycle);
    const Cell lap = boundary == Boundary::symmetric ? 1 : 0;
    // The cell before the first stays where it is, so that settling again changes nothing.
    const Cell lead = lap * step;
    if constexpr (sizeof(Cell) == sizeof(int)) {
      result.cell -=
          cycle * static_cast<Cell>(std::floor((cell + lead + 0.5) * rule.inverse_cycle));
    } else {
      result.cell = boundaries::wrap(cell + lead, cycle) - lead;
    }
    move_if((boundary != Boundary::periodic) & (result.cell >= last + lap) & (last + lap > 0),
            cycle - lap - result.cell - step, step == 0 ? 0 : spot.remainder,
            step == 0 ? 1 : spot.fraction);
  }
  result.cell = spot.reads() ? result.cell : spot.cell;
  return result;
}

/// Any position, before it is settled.
template <class Work>
GRIDLERP_HD Spot<Work, Index> any_spot_of(double position, const Rule& rule, bool picks) {
  const auto length = static_cast<double>(rule.length);
  if (boundaries::has_no_value(position, rule.boundary) ||
      (rule.is_strict && (position <= -1 || position >= length)))
    return {Spot<Work, Index>::none};
  if (std::fabs(position) < boundaries::far_away) return spot_of<Work, Index>(position, picks);
  if (rule.boundary != Boundary::extrapolate || rule.length == 1)
    return {static_cast<Index>(boundaries::bring_near(position, rule.length, rule.boundary))};
  const auto beyond = static_cast<Work>(position < 0 ? position : position - (length - 2));
  return {position < 0 ? 0 : rule.length - 2, beyond, 1 - beyond};
}

/// Whether a spot's taps lie among the samples from `begin` up to `end`. Those of weight zero may
/// lie up to `radius` outside, unless the window is `widened` by that many samples.
template <class Work>
GRIDLERP_HD bool lies_within(const Spot<Work>& spot, int begin, int end, int radius,
                             int widened = 0) {
  const int on_sample = widened == 0 ? 0 : radius + widened;
  const int reach = spot.is_on_sample() ? on_sample : radius + widened;
  return (spot.cell >= begin + (reach > 1 ? reach - 1 : 0)) & (spot.cell < end - reach);
}

}  // namespace gridlerp::lines
