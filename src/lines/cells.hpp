// Means over cells from means over other cells. Both back ends run this code.
#pragma once

#include "base/interrupt.hpp"
#include "lines/output.hpp"

namespace gridlerp::lines {

/// The masses of `level`, counted from 1, in a line of so many cells.
GRIDLERP_HD Index masses_at(int level, Index cells) {
  return cells >> (Mass::shift * level);
}

/// Adds up masses. Only for results in double does the order of so many terms show.
template <class Work>
class MassTotal {
 public:
  GRIDLERP_HD void add(const Mass& mass) {
    if constexpr (sizeof(Work) == sizeof(double)) {
      integral_.add(mass.integral);
      valid_.add(mass.valid);
    } else {
      integral_.high += mass.integral;
      valid_.high += mass.valid;
    }
    missing_ += mass.missing;
  }

  GRIDLERP_HD Mass mass() const { return {integral_.value(), valid_.value(), missing_}; }

 private:
  sums::Total<double> integral_;
  sums::Total<double> valid_;
  double missing_ = 0;
};

/// Reads a line's cells where they lie.
template <class Work, class Key>
struct StoredCells {
  using Cell = Index;
  static constexpr bool may_have_masses = true;

  const LinePass& pass;
  const LineOffsets& line;

  GRIDLERP_HD Key edge(Index index) const { return pass.quick_node<Key>(line, index); }
  GRIDLERP_HD Work sample(Index index, double /*width*/) const {
    return pass.quick_sample<Work>(line, index);
  }
  GRIDLERP_HD Index search(Key point, bool falls) const { return pass.search(line, point, falls); }
  GRIDLERP_HD Ends<Key> ends() const { return pass.ends_of<Key>(line); }
};

/// Reads them from rows that have been staged, with so many bytes from one element to the next.
template <class Work, class Key>
struct StagedCells {
  using Cell = int;
  static constexpr bool may_have_masses = false;

  const char* edges;
  const char* samples;
  int edge_step;
  int sample_step;
  int count;
  Ends<Key> own_ends;

  GRIDLERP_HD Key edge(Index index) const {
    return *reinterpret_cast<const Key*>(edges + static_cast<int>(index) * edge_step);
  }
  GRIDLERP_HD Work sample(int index, double /*width*/) const {
    return *reinterpret_cast<const Work*>(samples + index * sample_step);
  }
  GRIDLERP_HD int search(Key point, bool falls) const {
    int cell = 0;
    GRIDLERP_NO_UNROLL
    for (int left = count - 1; left > 1; left -= left >> 1)
      cell += is_passed(edge(cell + (left >> 1)), point, falls) ? left >> 1 : 0;
    return cell;
  }
  GRIDLERP_HD Ends<Key> ends() const { return own_ends; }
};

/// Walks along the cells of one line. `Cells` is like `StoredCells`.
template <class Work, class Key, class Cells = StoredCells<Work, Key>>
class CellWalk {
 public:
  GRIDLERP_HD CellWalk(const LinePass& pass, const LineOffsets& line, Cells cells)
      : pass_(pass), line_(line), cells_(cells), ends_(cells.ends()) {
    if (pass.at_faults != nullptr && pass.at_faults[line.at_number] != 0) ends_.is_valid = false;
  }

  /// Makes mass `number` of the last level from the level below.
  GRIDLERP_HD void gather(Index number) const {
    const int level = pass_.mass_levels;
    MassTotal<Work> total;
    GRIDLERP_NO_UNROLL
    for (Index at = number << Mass::shift; at < (number + 1) << Mass::shift; ++at) {
      total.add(level > 1 ? masses(level - 1)[at]
                          : mass_of(at, gap_between(cells_.edge(at), cells_.edge(at + 1))));
    }
    masses(level)[number] = total.mass();
  }

  /// Writes `output`, whose cell lies between `from` and `to`.
  GRIDLERP_HD void write(Index output, Key from, Key to) {
    char* const out = pass_.out + line_.out + output * pass_.results.stride;
    if (!ends_.is_valid)
      return store_narrowed(pass_.results.dtype, not_a_number(), pass_.fill, out);
    const Mass mass = mass_between(from, to);
    if (mass.valid + mass.missing == 0) return store_fill(pass_.results.dtype, pass_.fill, out);
    const double mean = mass.integral / mass.valid + 0.0;
    if (!pass_.nodata.is_given) return store_narrowed(pass_.results.dtype, mean, pass_.fill, out);
    // Rounding must not decide a share that is just enough.
    const double most_missing = (1 - pass_.min_valid) * (mass.valid + mass.missing) * (1 + 1e-9);
    store_mean(pass_, out, mass.valid > 0 && mass.missing <= most_missing, mean);
  }

  /// Nothing, unless the cells reach all the way.
  GRIDLERP_HD Mass mass_between(Key from, Key to) {
    Key low = from < to ? from : to;
    Key high = from < to ? to : from;
    const double period = pass_.placing.period;
    const bool is_inside = low >= ends_.lowest && high <= ends_.highest;
    if (!is_inside && period == 0) return {};
    MassTotal<Work> total;
    if (ends_.holds(low) && ends_.holds(high)) {
      walk(low, high, total);
      return total.mass();
    }
    const double width = gap_between(low, high);
    if (!ends_.holds(low)) low = ends_.brought_in(low, pass_.placing);
    if (!ends_.holds(high)) high = ends_.brought_in(high, pass_.placing);
    // A cell that crosses the end is the rest of one turn, whole turns, and the start of another.
    const double turns = is_inside ? 0 : std::rint((width - gap_between(low, high)) / period);
    const double opening = is_inside ? 0 : period - gap_between(ends_.low, ends_.high);
    const bool is_open = opening > gap_between(ends_.lowest, ends_.low) +
                                       gap_between(ends_.high, ends_.highest) + 1e-15 * period;
    // Without an edge of its own, the last cell closes the cycle.
    const bool closes = pass_.node_count == pass_.rule.length;
    if (is_open && !closes && (turns > 0 || high > ends_.high)) return {};
    GRIDLERP_NO_UNROLL
    for (int piece = 0; piece < (turns > 0 ? 3 : 1); ++piece) {
      if (piece == 1 && turns == 1) continue;
      const bool ends_turn = turns > 0 && piece < 2;
      const Key start = piece == 0 ? low : ends_.low;
      MassTotal<Work> part;
      walk(start < ends_.high ? start : ends_.high,
           ends_turn || high > ends_.high ? ends_.high : high, part);
      if (closes && (ends_turn || high > ends_.high)) {
        const double begin = std::fmax(gap_between(ends_.high, start), 0.0);
        const double end = ends_turn ? opening : gap_between(ends_.high, high);
        if (end > begin) part.add(mass_of(static_cast<Cell>(pass_.rule.length - 1), end - begin));
      }
      if (is_inside) return part.mass();
      const double times = piece == 1 ? turns - 1 : 1;
      const Mass mass = part.mass();
      total.add({mass.integral * times, mass.valid * times, mass.missing * times});
    }
    return total.mass();
  }

 private:
  using Cell = typename Cells::Cell;

  GRIDLERP_HD Mass* masses(int level) const {
    Mass* first = pass_.masses + line_.number * pass_.mass_count;
    for (int below = 1; below < level; ++below) first += masses_at(below, pass_.node_count - 1);
    return first;
  }

  GRIDLERP_HD Mass mass_of(Cell cell, double signed_width) const {
    const double width = std::fabs(signed_width);
    if (width == 0) return {};
    const double sample = cells_.sample(cell, width);
    return pass_.nodata.is_given && sample != sample ? Mass{0, 0, width}
                                                     : Mass{width * sample, width, 0};
  }

  /// For two points that the ends hold.
  GRIDLERP_HD void walk(Key low, Key high, MassTotal<Work>& total) {
    if (!(low < high)) return;
    const bool falls = ends_.falls;
    const int levels = Cells::may_have_masses ? pass_.mass_levels : 0;
    const Key end = falls ? low : high;
    Key at = falls ? high : low;
    if (cell_ < 0 || at != reached_) cell_ = cells_.search(at, falls);
    GRIDLERP_NO_UNROLL
    while (at != end) {
      meter_.add(4);
      int level = 0;
      const auto cells_in = [](int of_level) { return Cell{1} << (Mass::shift * of_level); };
      while (level < levels && (cell_ & (cells_in(level + 1) - 1)) == 0 &&
             cell_ + cells_in(level + 1) < pass_.node_count && cells_.edge(cell_) == at &&
             !is_in_order(end, cells_.edge(cell_ + cells_in(level + 1)), falls))
        ++level;
      const Key next = cells_.edge(cell_ + cells_in(level));
      const bool is_cut = is_in_order(end, next, falls);
      total.add(level > 0 ? masses(level)[cell_ >> (Mass::shift * level)]
                          : mass_of(cell_, gap_between(at, is_cut ? end : next)));
      at = is_cut ? end : next;
      cell_ += is_cut ? 0 : cells_in(level);
    }
    reached_ = end;
  }

  const LinePass& pass_;
  const LineOffsets& line_;
  Cells cells_;
  Ends<Key> ends_;
  /// Where the last walk ended, which is where the next often starts.
  Cell cell_ = -1;
  Key reached_ = 0;
  InterruptMeter meter_;
};

/// Makes a run of one line's outputs or masses. They are taken the way that its cells run.
template <class Work, class Key, class Cells, class Points>
GRIDLERP_HD void walk_cells(const LinePass& pass, const LineOffsets& line, Index begin, Index end,
                            Cells cells, Points point) {
  CellWalk<Work, Key, Cells> walk(pass, line, cells);
  const bool gathers = Cells::may_have_masses && pass.task == Task::gather_masses;
  const bool goes_back = !gathers && (point(begin + 1) < point(begin)) !=
                                         (cells.edge(pass.node_count - 1) < cells.edge(0));
  Key last = gathers ? 0 : point(goes_back ? end : begin);
  GRIDLERP_NO_UNROLL
  for (Index step = 0; step < end - begin; ++step) {
    if constexpr (Cells::may_have_masses) {
      if (gathers) {
        walk.gather(begin + step);
        continue;
      }
    }
    const Index output = goes_back ? end - 1 - step : begin + step;
    const Key next = point(goes_back ? output : output + 1);
    walk.write(output, last, next);
    last = next;
  }
}

}  // namespace gridlerp::lines
