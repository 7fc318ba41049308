#include "lines/tables.hpp"

#include <algorithm>

#include "axis/table_builder.hpp"
#include "lines/cells.hpp"
#include "lines/votes.hpp"

namespace gridlerp::lines {
namespace {

std::shared_ptr<const Weights> weights_of(AxisTable table, bool is_delicate, Index maps) {
  table.is_delicate = is_delicate;
  table.maps = maps;
  return std::make_shared<const Weights>(std::move(table));
}

/// The table of the windows at `spot(output)`, which are balanced already.
template <class Work, class SpotAt>
AxisTable windows_at(Index count, const Rule& rule, SpotAt spot_at) {
  const int taps = rule.basis.taps;
  check_fits_on_host(DType::float64, {3 * count, taps + 1});
  AxisTable table;
  table.length = rule.length;
  table.taps = taps;
  table.first.reserve(count);
  table.weights.reserve(count * taps);
  table.float_weights.reserve(count * taps);
  InterruptMeter meter;
  for (Index output = 0; output < count; ++output) {
    meter.add(4 * taps);
    const Spot<Work, Index> given = spot_at(output);
    const Spot<Work, Index> spot = settled(given, rule, rule.boundary);
    const Window<Work> window(spot, rule);
    // Windows stay side by side where they can, which keeps tiles compact.
    Index first = spot.reads() || output == 0 ? window.first : table.first.back();
    if (spot.reads() && rule.boundary == Boundary::periodic &&
        std::abs(given.cell) <= 2 * rule.length)
      first += given.cell - spot.cell;
    table.first.push_back(first);
    for (const Work weight : std::span(window.weights, taps)) {
      table.weights.push_back(weight);
      table.float_weights.push_back(static_cast<float>(weight));
    }
    if (window.fill_weight == 0) continue;
    table.fill_weights.resize(count);
    table.fill_weights[output] = window.fill_weight;
  }
  table.float_fill_weights.assign(table.fill_weights.begin(), table.fill_weights.end());
  table.summarize(false);
  return table;
}

template <class Work>
AxisTable windows_at(std::span<const double> positions, const Rule& rule) {
  return windows_at<Work>(std::ssize(positions), rule, [&](Index output) {
    return any_spot_of<Work>(positions[output], rule, false);
  });
}

/// `windows(rule)` makes the tables that are summed, but for `nearest`. The others are made from
/// `positions`, which only for a spline have to be more than the nearest samples.
template <class Windows>
Filter filter_of(Rule rule, const Options& options, bool in_double, Index maps,
                 std::span<const double> positions, Windows windows) {
  const bool is_delicate = rule_needs_double(options, rule.boundary, rule.length);
  const auto at_positions = [&](Boundary boundary, const Kernel& kernel) {
    return weights_of(balanced(table_at(positions, rule.length, boundary, kernel)), is_delicate,
                      maps);
  };
  const Kernel nearest({.method = Method::nearest}, in_double);
  rule.pairs = false;
  // Lines with not-a-knot ends are read as curves, and only their adjoint has a table.
  Filter filter{rule.basis.picks     ? at_positions(rule.boundary, nearest)
                : is_curved(options) ? at_positions(rule.boundary, Kernel(options, in_double))
                                     : weights_of(windows(rule), is_delicate, maps)};
  if (!options.nodata) return filter;
  filter.fallback = filter.summed;
  if (rule.basis.taps != 2) {
    rule.basis = basis_of(Method::linear);
    filter.fallback = weights_of(windows(rule), is_delicate, maps);
  }
  filter.nearest = at_positions(
      rule.boundary == Boundary::extrapolate ? Boundary::clamp : rule.boundary, nearest);
  if (options.basis().is_prefiltered) {
    Kernel box(options, in_double);
    box.marks_reach = true;
    filter.reach = at_positions(rule.boundary, box);
  }
  return filter;
}

/// Cells of ones that note how much of each is read.
template <class Key>
struct NotedCells : StoredCells<double, Key> {
  std::vector<std::pair<Index, double>>* widths;

  double sample(Index index, double width) const {
    widths->emplace_back(index, width);
    return 1;
  }
};

template <class Key>
std::optional<AxisTable> table_over_cells(LinePass pass) {
  const Index length = pass.rule.length;
  const LineOffsets line;
  std::vector<std::pair<Index, double>> widths;
  CellWalk<double, Key, NotedCells<Key>> walk(pass, line, {{pass, line}, &widths});
  std::vector<std::pair<Index, std::vector<double>>> windows(pass.outputs);
  Index taps = 1;
  for (Index output = 0; output < pass.outputs; ++output) {
    const Key from = pass.points.key<Key>(pass.at, output, pass.placing.bias);
    const Key to = pass.points.key<Key>(pass.at, output + 1, pass.placing.bias);
    if (pass.placing.period != 0 && std::fabs(gap_between(from, to)) > pass.placing.period)
      return std::nullopt;
    widths.clear();
    if (walk.mass_between(from, to).valid == 0) continue;
    // A window that crosses the end of a period starts after its gap.
    std::ranges::sort(widths);
    const auto gap = std::ranges::adjacent_find(
        widths, [](const auto& a, const auto& b) { return b.first > a.first + 1; });
    auto& [first, weights] = windows[output];
    first = gap == widths.end() ? widths[0].first : gap[1].first;
    for (const auto& [cell, width] : widths) {
      const Index tap = boundaries::wrap(cell - first, length);
      weights.resize(std::max(std::ssize(weights), tap + 1));
      weights[tap] += width;
    }
    normalize(weights);
    taps = std::max(taps, std::ssize(weights));
  }
  if (taps * pass.outputs > 4 * (length + pass.outputs) + 1024) return std::nullopt;
  TableBuilder builder(length, taps, pass.outputs,
                       pass.placing.period != 0 ? Boundary::periodic : Boundary::clamp);
  for (const auto& [first, weights] : windows)
    weights.empty() ? builder.add_constant(1) : builder.add_window(first, weights);
  AxisTable table = builder.finish(false);
  table.blocked = table.taps > sums::block_taps;
  return table;
}

}  // namespace

Filter filter_at(std::span<const double> positions, Index maps, Index length,
                 const Options& options, bool in_double) {
  return filter_of(Rule(options, Boundary::clamp, length, in_double), options, in_double, maps,
                   positions, [&](const Rule& rule) {
                     if (rule.basis.votes) return votes_at(positions, length, rule.boundary);
                     return in_double ? windows_at<double>(positions, rule)
                                      : windows_at<float>(positions, rule);
                   });
}

Filter filter_among_nodes(const LinePass& pass, const Options& options) {
  Filter filter;
  visit_types(pass, [&]<class Work, class Key>(Work /*sum*/, Key /*key*/) {
    std::vector<Spot<Work, Index>> spots;
    std::vector<double> nearest;
    for (Index output = 0; output < pass.outputs; ++output) {
      check_interrupt(32);
      const Place<Work> place = place_of<Work, Key>(pass, {}, output);
      const Spot<Work, Index>& pick = pass.nodata.is_given ? place.nearest : place.spot;
      spots.push_back(place.spot);
      nearest.push_back(pick.reads() ? static_cast<double>(pick.cell) + pick.fraction
                                     : (pick.cell == pick.fill ? -HUGE_VAL : NAN));
    }
    filter = filter_of(pass.rule, options, pass.sums_in_double, 1, nearest, [&](const Rule& rule) {
      return windows_at<Work>(pass.outputs, rule, [&](Index output) { return spots[output]; });
    });
  });
  return filter;
}

std::optional<Filter> filter_over_cells(const LinePass& pass) {
  std::optional<AxisTable> table = pass.placing.keys == Keys::whole
                                       ? table_over_cells<std::int64_t>(pass)
                                       : table_over_cells<double>(pass);
  if (!table) return std::nullopt;
  Filter filter{weights_of(balanced(std::move(*table)), false, 1)};
  if (pass.nodata.is_given) filter.fallback = filter.summed;
  return filter;
}

}  // namespace gridlerp::lines
