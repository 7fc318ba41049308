#include "axis/knots.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "axis/table_builder.hpp"

namespace gridlerp {
namespace {

/// In a piece, for each unit of its cell.
constexpr double steepest_in_float = 4;

/// The equations for a spline's second derivatives at its nodes, factored.
class Curvatures {
 public:
  Curvatures(std::vector<double> widths, Ends ends)
      : widths_(std::move(widths)),
        last_(std::ssize(widths_)),
        is_natural_(ends == Ends::natural || last_ == 1),
        rows_(last_ + 1),
        slopes_(last_),
        bends_(last_ + 1) {
    for (Index node = 1; node < last_; ++node) {
      double below = widths_[node - 1];
      double above = widths_[node];
      double own = 2 * (below + above);
      // An end's second derivative lies on the line through the next two.
      const auto absorb = [&](double& end, double& other) {
        own += end + end * (end / other);
        other -= end * (end / other);
      };
      if (!is_natural_ && last_ == 2) {
        own *= 1.5;
      } else if (!is_natural_ && (node == 1 || node == last_ - 1)) {
        node == 1 ? absorb(below, above) : absorb(above, below);
      }
      const double inverse = 1 / (own - below * rows_[node - 1].above);
      rows_[node] = {below * inverse, 6 * inverse, above * inverse};
    }
  }

  /// Replaces each sample by the coefficient of the B-spline about its node.
  void turn_to_coefficients(std::span<double> line) {
    for (Index cell = 0; cell < last_; ++cell)
      slopes_[cell] = (line[cell + 1] - line[cell]) / widths_[cell];
    bends_.front() = bends_.back() = 0;
    for (Index node = 1; node < last_; ++node) {
      bends_[node] = rows_[node].own * (slopes_[node] - slopes_[node - 1]) -
                     rows_[node].below * bends_[node - 1];
    }
    for (Index node = last_ - 2; node > 0; --node)
      bends_[node] -= rows_[node].above * bends_[node + 1];
    if (!is_natural_) {
      bends_.front() = continued(1, 2, widths_[0] / widths_[1]);
      bends_.back() = continued(last_ - 1, last_ - 2, widths_[last_ - 1] / widths_[last_ - 2]);
    }
    for (Index node = 0; node <= last_; ++node) {
      const double below = node == 0 ? 0 : widths_[node - 1];
      const double above = node == last_ ? 0 : widths_[node];
      const double slope =
          node < last_ ? slopes_[node] - above * (2 * bends_[node] + bends_[node + 1]) / 6
                       : slopes_[node - 1] + below * (2 * bends_[node] + bends_[node - 1]) / 6;
      line[node] += (above - below) * slope / 3 - below * above * bends_[node] / 6;
    }
  }

 private:
  struct Row {
    double below = 0;
    double own = 0;
    double above = 0;
  };

  /// Three nodes have a parabola through them.
  double continued(Index near, Index far, double steps) const {
    return bends_[near] + (last_ == 2 ? 0 : steps * (bends_[near] - bends_[far]));
  }

  std::vector<double> widths_;
  Index last_;
  bool is_natural_;
  std::vector<Row> rows_;
  std::vector<double> slopes_;
  std::vector<double> bends_;
};

/// All of `row` but what sums to less than `least` at either end.
Range without_tails(std::span<const double> row, double least) {
  Range kept{0, std::ssize(row)};
  for (double sum = 0; (sum += std::fabs(row[kept.begin])) < least;) ++kept.begin;
  for (double sum = 0; (sum += std::fabs(row[kept.end - 1])) < least;) --kept.end;
  return kept;
}

}  // namespace

Knots::Knots(std::vector<double> widths, bool is_spline, bool is_periodic, Ends ends)
    : widths_(std::move(widths)), is_spline_(is_spline), is_periodic_(is_periodic), ends_(ends) {
  // Only their ratios matter, and their products must not overflow.
  const double widest = std::ranges::max(widths_, {}, [](double own) { return std::fabs(own); });
  for (double& own : widths_) own /= widest;
  for (Index cell = 0; cell < std::ssize(widths_) && !is_spline && !is_delicate_; ++cell) {
    const auto [early, late] = piece(cell);
    is_delicate_ = std::max(-early.slope[0], late.slope[1]) > steepest_in_float;
  }
}

double Knots::width(Index cell) const {
  const Index cells = std::ssize(widths_);
  if (is_periodic_) return widths_[boundaries::wrap(cell, cells)];
  return cell < 0 || cell >= cells ? 0 : widths_[cell];
}

Piece<double>::Node Knots::node(Index number, double unit) const {
  const double below = width(number - 1);
  const double above = width(number);
  const double both = below + above;
  if (is_spline_) {
    const double early = above / both / (width(number - 2) + both);
    const double late = below / both / (both + width(number + 1));
    return {{early * above, late * below}, {-3 * early * unit, 3 * late * unit}};
  }
  if (below == 0) return {{0, 0}, {0, 1}};
  if (above == 0) return {{0, 0}, {-1, 0}};
  return {{0, 0}, {-(above / both) * (unit / below), (below / both) * (unit / above)}};
}

Piece<double> Knots::piece(Index cell) const {
  return {node(cell, width(cell)), node(cell + 1, width(cell))};
}

/// For each sample, a row of the weights in its coefficient of those up to `reach` away. A line
/// that is 1 at every so many samples shows one weight of each row.
std::vector<double> Knots::band(Index reach) const {
  const Index taps = 2 * reach + 1;
  // A cycle is unrolled until its ends have no say.
  const Index lead = is_periodic_ ? 2 * reach : 0;
  std::vector<double> line(length() + 2 * lead);
  std::vector<double> widths(line.size() - 1);
  for (Index cell = 0; cell < std::ssize(widths); ++cell) widths[cell] = width(cell - lead);
  Curvatures spline(std::move(widths), is_periodic_ ? Ends::natural : ends_);
  std::vector<double> rows(length() * taps);
  for (Index phase = 0; phase < std::min(taps, std::ssize(line)); ++phase) {
    check_interrupt(16 * std::ssize(line));
    std::ranges::fill(line, 0);
    for (Index one = phase; one < std::ssize(line); one += taps) line[one] = 1;
    spline.turn_to_coefficients(line);
    for (Index one = phase; one < std::ssize(line); one += taps) {
      const Index sample = one - lead;
      for (Index row = std::max<Index>(sample - reach, 0);
           row < std::min(sample + reach + 1, length()); ++row)
        rows[row * taps + reach + sample - row] = line[row + lead];
    }
  }
  return rows;
}

AxisTable Knots::prefilter(int margin, bool is_long) const {
  const double least = is_long ? 0x1p-53 : 0x1p-23;
  Index reach = is_long ? 20 : 10;
  Index taps = 0;
  Index most = 0;
  std::vector<double> rows;
  const auto row_of = [&](Index row) { return std::span(rows).subspan(row * taps, taps); };
  // Weights fall by at least half with each step, but may start high in a wide cell.
  for (bool is_cut_short = true; is_cut_short;) {
    reach += reach * 2 / 3;
    rows = band(reach);
    taps = 2 * reach + 1;
    most = 2;
    is_cut_short = false;
    for (Index row = 0; row < length(); ++row) {
      const Range kept = without_tails(row_of(row), least);
      is_cut_short |= kept.begin == 0 || kept.end == taps;
      most = std::max(most, kept.size());
    }
  }
  TableBuilder builder(length(), most, length() + 2 * margin,
                       is_periodic_ ? Boundary::periodic : Boundary::extrapolate);
  for (Index row = -margin; row < length() + margin; ++row) {
    if (row < 0 || row >= length()) {
      builder.add_window(row < 0 ? row + 1 : row - 1, std::array{1.0});
      continue;
    }
    const Range kept = without_tails(row_of(row), least);
    const std::span<double> weights = row_of(row).subspan(kept.begin, kept.size());
    normalize(weights);
    builder.add_window(row - reach + kept.begin, weights);
  }
  return builder.finish(false);
}

void Knots::weigh(const AxisTable& prefilter, Index cell, double fraction, Index first,
                  std::span<double> weights) const {
  std::ranges::fill(weights, 0);
  double own[4];
  piece(cell).weigh({0, fraction}, false, own);
  for (Index tap = 0; tap < 4; ++tap) {
    const Index unwrapped = cell + tap - (is_periodic_ ? 1 : 0);
    const Index row = boundaries::wrap(unwrapped, prefilter.outputs());
    const Index start = prefilter.first[row] + (unwrapped - row) - first;
    for (Index at = std::max<Index>(start, 0);
         at < std::min(start + prefilter.taps, std::ssize(weights)); ++at)
      weights[at] += own[tap] * prefilter.weight(row, at - start);
  }
  normalize(weights);
}

}  // namespace gridlerp
