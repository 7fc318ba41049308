// Lines that are read as cubic Hermite pieces: what the quick loops share, and the general path.
#pragma once

#include "lines/output.hpp"

namespace gridlerp::lines {

/// What the cells of one line's nodes are measured in.
struct Spacing {
  /// A power of two that takes the mean width near 1, so that no unit makes a slope overflow.
  double scale = 1;
  /// The width of the cell that closes a period.
  double closing = 1;
  /// The samples, less a last one that only repeats the first.
  Index length = 0;

  Spacing() = default;
  template <class Key>
  GRIDLERP_HD Spacing(Key first, Key last, Index count, const Placing& placing) : length(count) {
    using Wide = std::conditional_t<std::is_integral_v<Key>, Key, double>;
    const double span = std::fabs(gap_between<Wide>(first, last));
    const auto exponent = [](double number) {
      return same_bits<std::uint64_t>(number) & 0x7FF0000000000000U;
    };
    scale = same_bits<double>(exponent(static_cast<double>(count))) *
            same_bits<double>(0x7FE0000000000000U - exponent(std::fmax(span, 0x1p-960)));
    if (placing.period == 0) return;
    closing = placing.period - span;
    // Nodes in double may once have been floats.
    const double largest =
        std::fmax(std::fabs(static_cast<double>(first)), std::fabs(static_cast<double>(last)));
    const double rounding = std::fmax(0x1p-22 * span, 4 * placing.rounding * largest);
    if (closing <= (placing.rounding == 0 ? 0 : std::fmin(rounding, 0.01 / scale))) --length;
  }

  template <class Work, class Gap>
  GRIDLERP_HD Work density(Gap gap) const {
    return 1 / static_cast<Work>(std::fabs(static_cast<double>(gap)) * scale);
  }
};

/// What a spline's slope at a node has to satisfy: with `before` times the slope some way back and
/// `after` times that as far on, it sums to `total`. Cyclic reduction doubles that way at each
/// level, at all nodes at once, until those two terms are below rounding.
template <class Work>
struct SplineRow {
  static constexpr int levels = sizeof(Work) == sizeof(float) ? 5 : 6;
  /// How many rows on either side a slope depends on.
  static constexpr int reach = (1 << levels) - 1;
  /// From this step on a NaN is left out, so that it spreads no further in double than in float.
  static constexpr int forgiving_step = 32;

  Work before = 0;
  Work after = 0;
  Work total = 0;

  /// Its curvature is continuous. Only a sample's own row is NaN on its account.
  GRIDLERP_HD static SplineRow inside(const hermite::Node<Work>& node) {
    const Work own = node.samples[0];
    const Work near[3] = {sums::is_finite(node.samples[-1]) ? node.samples[-1] : own, own,
                          sums::is_finite(node.samples[1]) ? node.samples[1] : own};
    const Work share = node.share(-1, 0);
    const Work slope = hermite::Node<Work>{near + 1, node.densities}.parabola_slope();
    return {share / 2, (1 - share) / 2, Work(1.5) * slope + (slope - slope)};
  }

  /// For any node of a line of `length`.
  GRIDLERP_HD static SplineRow at(const hermite::Node<Work>& node, Index length,
                                  bool is_not_a_knot) {
    if (node.before != 0 && node.after != 0) return inside(node);
    const bool is_first = node.before == 0;
    const Work own = is_first ? node.secant(0) : node.secant(-1);
    Work next = Work(0.5);
    Work total = Work(1.5) * own;
    if (is_not_a_knot && length == 3) {
      next = 1;
      total = 2 * own;
    } else if (is_not_a_knot && length > 3) {
      const Work share = is_first ? node.share(0, 1) : node.share(-1, -2);
      const Work rest = is_first ? node.share(1, 0) : node.share(-2, -1);
      next = 1 / share;
      total = (2 + rest) * own + rest * rest * next * (is_first ? node.secant(1) : node.secant(-2));
    }
    return {is_first ? 0 : next, is_first ? next : 0, total + (total - total)};
  }

  /// With the rows `step` away on either side put in for their slopes.
  GRIDLERP_HD SplineRow reduced(const SplineRow& early, const SplineRow& late, int step) const {
    using kernels::fused;
    const auto kept = [&](Work value) {
      return ((step >= forgiving_step) & (value != value)) ? 0 : value;
    };
    const Work scale = 1 / fused(-before, early.after, fused(-after, late.before, Work(1)));
    return {-before * early.before * scale, -after * late.after * scale,
            fused(-before, kept(early.total), fused(-after, kept(late.total), total)) * scale};
  }
};

/// A line where it lies, for `hermite`. `Key` is double or a whole number.
template <class Work, class Key>
struct StoredLine {
  const LinePass& pass;
  const LineOffsets& line;
  Spacing spacing;
  Index length;
  Boundary boundary;

  GRIDLERP_HD StoredLine(const LinePass& whole, const LineOffsets& own)
      : pass(whole), line(own), length(pass.rule.length), boundary(pass.rule.boundary) {
    if (pass.nodes == nullptr) return;
    spacing = {pass.quick_node<Key>(line, 0), pass.quick_node<Key>(line, length - 1), length,
               pass.placing};
    length = spacing.length;
  }

  GRIDLERP_HD Work sample(Index index) const { return pass.sample<Work>(line, index); }

  GRIDLERP_HD_COLD Work density(Index cell) const {
    if (pass.nodes == nullptr) return hermite::density_of<Work>(pass.curve.axis, cell);
    return spacing.density<Work>(
        cell + 1 == pass.node_count
            ? spacing.closing
            : gap_between(pass.node<Key>(line, cell), pass.node<Key>(line, cell + 1)));
  }
};

/// The slopes of a spline's line.
template <class Work>
struct SolvedLine {
  Work* first = nullptr;
  Index step = 1;

  SolvedLine() = default;
  GRIDLERP_HD explicit SolvedLine(Work* row) : first(row) {}
  /// Those that `Task::solve` stores.
  GRIDLERP_HD SolvedLine(const LinePass& pass, const LineOffsets& line)
      : first(static_cast<Work*>(pass.curve.slopes) + line.number * pass.curve.slope_line_step),
        step(pass.curve.slope_step) {}

  GRIDLERP_HD Work& operator[](Index node) const { return first[node * step]; }
};

/// A spot in a map, or a hard one unless it lies from the first node up to `end`.
template <class Work, class Position>
GRIDLERP_HD Spot<Work> inner_curve_spot_of(Position position, Position end) {
  const Position whole = std::floor(position);
  const auto fraction = static_cast<Work>(position - whole);
  const auto cell = static_cast<int>(((position >= 0) & (position < end)) ? whole : -1);
  return {cell < 0 ? Spot<Work>::hard : cell, fraction, 1 - fraction};
}

/// That end: the last node, or as far as a `Position` counts.
template <class Position>
GRIDLERP_HD Position inner_end(const Rule& rule) {
  constexpr Index most = sizeof(Position) == sizeof(float) ? 1 << 24 : Rule::longest_quick;
  return static_cast<Position>(rule.length <= most ? rule.length - 1 : most);
}

/// Any spot in a map that is not one for the general path. It has no branch but on the pass.
template <class Work, class Position>
GRIDLERP_HD Spot<Work> curve_spot_of(Position position, const Rule& rule, bool derives,
                                     Position slack) {
  using Result = Spot<Work>;
  const auto last = static_cast<int>(rule.length - 1);
  const bool is_near = std::fabs(position) < static_cast<Position>(Rule::longest_quick);
  const Position near = is_near ? position : 0;
  const Position whole = std::floor(near);
  const auto cell = static_cast<int>(whole);
  const bool is_below = cell < 0;
  const bool is_inside = !is_below & (cell + (near == whole ? 0 : 1) <= last);
  int outer = Result::hard;
  auto outer_fraction = static_cast<Work>(near - whole);
  if (rule.boundary == Boundary::periodic) {
    outer = cell - (last + 1) * static_cast<int>(std::floor((cell + 0.5) * rule.inverse_cycle));
  } else if (rule.boundary == Boundary::extrapolate) {
    outer = is_below ? 0 : last - 1;
    outer_fraction = static_cast<Work>(static_cast<double>(near) - outer);
  } else if (rule.boundary == Boundary::clamp) {
    const bool strays = rule.is_strict & ((near <= -1) | (cell > last));
    outer = (strays | derives) ? Result::hard : (is_below ? 0 : last);
    outer_fraction = 0;
  } else if (rule.boundary == Boundary::fill) {
    const bool is_clear = (near < -slack) | (near > static_cast<Position>(last) + slack);
    outer = is_clear ? Result::fill : Result::hard;
  } else if (rule.boundary == Boundary::pad) {
    outer = ((near <= -1) | (cell > last)) ? Result::fill : Result::hard;
  }
  const bool has_no_cell = derives & is_inside & (cell == last);
  const int found = is_near ? (has_no_cell ? Result::hard : (is_inside ? cell : outer))
                            : (position != position ? Result::none : Result::hard);
  const Work fraction = is_inside ? static_cast<Work>(near - whole) : outer_fraction;
  return {found, fraction, 1 - fraction};
}

/// The end of an output, in the quick loops.
template <class Work>
struct CurveEnding : Ending<Work> {
  GRIDLERP_HD explicit CurveEnding(const LinePass& pass) : Ending<Work>(pass) {
    if (!pass.curve.recipe.derives) return;
    // A slope has no mark, and a fill value is level.
    const auto none = static_cast<Work>(not_a_number());
    this->fill = pass.nodata.fill_is_missing || this->fill != this->fill ? none : 0;
    this->missing = this->lowest_colliding = none;
  }

  /// Returns false if it is for the general path to keep the result off the mark.
  GRIDLERP_HD bool read(const hermite::Cell<Work>& cell, Work fraction, const hermite::Recipe& how,
                        Work& result) const {
    const Work value = cell.at(fraction, how);
    const bool is_missing = how.has_nodata & cell.is_missing(fraction);
    result = is_missing ? this->missing : value;
    return is_missing | !this->collides(value);
  }
};

/// The general path.
template <class Work, class Key>
struct AnyCurve {
  using Place = hermite::Place<Work>;
  using Kind = typename Place::Kind;

  /// The slope at a node, for any method but `spline`.
  GRIDLERP_HD_COLD static Work slope(const LinePass& pass, const LineOffsets& line, Index node) {
    const StoredLine<Work, Key> stored(pass, line);
    return hermite::Neighbourhood<Work>(stored, node, 2).from().slope(pass.curve.recipe.method);
  }

  /// Of a periodic spline, at any whole number.
  GRIDLERP_HD_COLD static SplineRow<Work> row(const LinePass& pass, const LineOffsets& line,
                                              Index node) {
    const StoredLine<Work, Key> stored(pass, line);
    return SplineRow<Work>::inside(hermite::Neighbourhood<Work>(stored, node, 1).from());
  }

  /// Moves a place between a repeated end and its period onto the first node.
  GRIDLERP_HD_COLD static hermite::Cell<Work> cell(const LinePass& pass, const LineOffsets& line,
                                                   Place& place, SolvedLine<Work> slopes) {
    const StoredLine<Work, Key> stored(pass, line);
    if (pass.nodes != nullptr && place.cell == stored.length) place = {Kind::curve};
    const auto fill =
        static_cast<Work>(pass.nodata.fill_is_missing ? not_a_number() : pass.fill.value);
    hermite::Cell<Work> found = hermite::cell_at(stored, place, pass.curve.recipe, fill);
    if (pass.solves() && !found.is_straight) {
      found.from_slope = slopes[hermite::folded(place.cell, stored.length, stored.boundary)];
      found.to_slope = slopes[hermite::folded(place.cell + 1, stored.length, stored.boundary)];
    }
    return found;
  }

  GRIDLERP_HD_COLD static Place place(const LinePass& pass, const LineOffsets& line, Index output) {
    const Rule& rule = pass.rule;
    if (pass.nodes != nullptr) {
      const Spot<Work, Index> spot = place_among_nodes<Work, Key>(pass, line, output).spot;
      if (spot.reads()) return {Kind::curve, spot.cell, spot.fraction};
      return {spot.cell == spot.fill ? Kind::fill : Kind::none};
    }
    const double position =
        pass.position(pass.points_of(line) + output * pass.points.stride, output);
    if (rule.is_strict && (position <= -1 || position >= static_cast<double>(rule.length))) {
      pass.note_stray();
      return {};
    }
    return hermite::place_of<Work>(position, rule.length, rule.boundary, pass.curve.axis.slack,
                                   pass.curve.recipe.derives);
  }

  GRIDLERP_HD_COLD static void write(const LinePass& pass, const LineOffsets& line, Index output,
                                     Place at, SolvedLine<Work> slopes) {
    const hermite::Recipe& how = pass.curve.recipe;
    const CurveEnding<Work> ending(pass);
    Work result = ending.constant(at.kind == Kind::fill ? Spot<Work>::fill : Spot<Work>::none);
    if (at.kind != Kind::fill && at.kind != Kind::none) {
      const hermite::Cell<Work> found = cell(pass, line, at, slopes);
      ending.read(found, at.fraction, how, result);
      if (how.has_nodata && !how.derives) {
        return store_mean(pass, pass.out + line.out + output * pass.results.stride,
                          !found.is_missing(at.fraction), result);
      }
    }
    store_sum(pass, line, output, result);
  }
};

}  // namespace gridlerp::lines
