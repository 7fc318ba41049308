#include "axis/transpose.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "axis/resize_table.hpp"
#include "axis/table_builder.hpp"

namespace gridlerp {
namespace {

/// Calls `use(output, sample, weight)` for each weight that is not zero, in the outputs' order.
template <class Use>
void for_each_weight(const AxisTable& table, Use use) {
  InterruptMeter meter;
  for (Index output = 0; output < table.outputs(); ++output) {
    meter.add(table.taps);
    for (int tap = 0; tap < table.taps; ++tap) {
      if (const double weight = table.weight(output, tap); weight != 0)
        use(output, boundaries::wrap(table.first[output] + tap, table.length), weight);
    }
  }
}

/// For each sample, the shortest run of outputs that holds all that read it. It may wrap.
std::vector<Range> readers_of(const AxisTable& table) {
  const Index outputs = table.outputs();
  std::vector<Range> all(table.length);
  std::vector<Range> widest_gaps(table.length);
  for_each_weight(table, [&](Index output, Index sample, double /*weight*/) {
    Range& own = all[sample];
    if (own.size() == 0) own = {output, output};
    if (output - own.end > widest_gaps[sample].size()) widest_gaps[sample] = {own.end, output};
    own.end = output + 1;
  });
  for (Index sample = 0; sample < table.length; ++sample) {
    const Range gap = widest_gaps[sample];
    if (outputs - gap.size() >= all[sample].size()) continue;
    const Index turn = 2 * sample < table.length ? outputs : 0;
    all[sample] = {gap.end - turn, gap.begin + outputs - turn};
  }
  return all;
}

Index longest_of(const std::vector<Range>& runs) {
  return std::max<Index>(std::ranges::max(runs, {}, &Range::size).size(), 2);
}

AxisTable transposed(const AxisTable& table) {
  const std::vector<Range> readers = readers_of(table);
  const Index outputs = table.outputs();
  const Index taps = longest_of(readers);
  TableBuilder builder(outputs, taps, table.length, Boundary::periodic);
  // Windows rise as far as they can, and stay inside unless they have to wrap.
  Index first = 0;
  for (const Range own : readers) {
    const bool wraps = own.begin < 0 || own.end > outputs;
    if (own.size() != 0)
      first = wraps ? own.begin : std::min(own.begin, std::max<Index>(outputs - taps, 0));
    builder.add_window(first, {});
  }
  AxisTable turned = builder.finish(false);
  for_each_weight(table, [&](Index output, Index sample, double weight) {
    turned.weights[sample * taps + boundaries::wrap(output - turned.first[sample], outputs)] +=
        weight;
  });
  turned.summarize(false);
  turned.blocked = taps > sums::block_taps && 4 * outputs > 5 * table.length;
  return turned;
}

/// The order of the passes mirrors that of the filters. The last two axes share one, as in a
/// resize.
std::vector<int> order_of(std::span<const Filter> filters, std::span<const int> axes) {
  std::vector<int> order(filters.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (std::size_t place = 1; place < order.size(); ++place) {
    if (!filters[order[place]].fuses_with_next) continue;
    const auto [y, x] = std::minmax({order[place - 1], order[place]},
                                    [&](int a, int b) { return axes[a] < axes[b]; });
    const AxisTable& down = filters[y].table();
    const bool is_y_first =
        down.outputs() > 2 * down.length || (down.outputs() > down.length && down.taps > 4);
    order[place - 1] = is_y_first ? y : x;
    order[place] = is_y_first ? x : y;
  }
  return order;
}

std::vector<Filter> turn(std::span<const Filter> filters, std::span<const int> axes,
                         std::vector<int>& turned_axes) {
  std::vector<Filter> turned;
  const std::vector<int> order = order_of(filters, axes);
  for (const int number : order) {
    const bool is_innermost = axes[number] == std::ranges::max(axes);
    const Weights& forward = *filters[number].summed;
    Filter filter = forward.laid_out(INT_MIN + (is_innermost ? 1 : 0), [&] {
      AxisTable table = transposed(forward.table);
      if (!is_innermost) table = align_blocks(std::move(table));
      table.float_weights.assign(table.weights.begin(), table.weights.end());
      return Filter{std::make_shared<const Weights>(std::move(table))};
    });
    const std::size_t mirrored = filters.size() - 1 - turned.size();
    filter.fuses_with_next = mirrored > 0 && filters[mirrored - 1].fuses_with_next;
    turned.push_back(std::move(filter));
    turned_axes.push_back(axes[number]);
  }
  return turned;
}

}  // namespace

bool has_compact_transpose(const AxisTable& table) {
  constexpr Index most_waste = 4;
  constexpr Index small = 1 << 12;
  return longest_of(readers_of(table)) * table.length <=
         most_waste * (std::ssize(table.weights) + table.length) + small;
}

Transpose::Transpose(std::span<const Filter> filters, std::span<const int> axes, bool is_spline)
    : passes_(turn(filters, axes, axes_),
              {.method = is_spline ? Method::spline : Method::linear, .fill = 0}) {}

}  // namespace gridlerp
