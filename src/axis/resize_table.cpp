#include "axis/resize_table.hpp"

#include <algorithm>
#include <array>

#include "axis/table_builder.hpp"
#include "axis/window.hpp"
#include "base/in_steps.hpp"

namespace gridlerp {
namespace {

/// The weights of an output that is spread over its step. Returns the first sample.
Index spread_weights(const Steps& steps, const Kernel& kernel, Position centre,
                     std::vector<double>& weights) {
  const Range samples = steps.spread_of(centre, kernel.radius);
  weights.reserve(samples.size());
  in_steps(samples.size(), [&](Index from, Index to) {
    weights.resize(to);
    for (Index tap = from; tap < to; ++tap)
      weights[tap] = steps.measure(centre, samples.begin + tap);
  });
  if (!kernel.basis.covers_cells) kernel.weigh(weights);
  normalize(weights);
  return centre.index + samples.begin;
}

}  // namespace

AxisTable resize_table(const Steps& steps, Boundary boundary, const Kernel& kernel, Range outputs) {
  const bool spread = steps.spreads();
  TableBuilder builder(steps.length, steps.taps(kernel), outputs.size(), boundary, kernel);
  const Index last = steps.length - 1;
  const bool fills = boundary == Boundary::fill && !kernel.basis.covers_cells;
  const Position stride = steps.split(steps.step);
  std::vector<double> weights;
  const auto add = [&](Range range) {
    Position centre = steps.centre_of(range.begin);
    for (Index output = range.begin; output < range.end; ++output) {
      const auto [index, rest] = centre;
      const Index nearest = index + (2 * rest >= steps.unit ? 1 : 0);
      const bool outside = kernel.basis.picks ? nearest < 0 || nearest > last
                                              : index < 0 || index + (rest != 0 ? 1 : 0) > last;
      if (fills && outside) {
        builder.add_constant(1);
      } else if (fills && spread && rest == 0 && (index == 0 || index == last)) {
        // The taps on either side cancel, which rounding must not be left to miss.
        builder.add_window(index, std::array{1.0});
      } else if (spread) {
        const Index first = spread_weights(steps, kernel, centre, weights);
        builder.add_window(first, weights);
      } else {
        builder.add_interpolated(index, steps.fraction_of(centre));
      }
      centre = steps.moved(centre, stride);
    }
  };
  const Range interior = steps.interior(kernel.radius);
  const Range repeats{std::max(outputs.begin, interior.begin) + steps.period(),
                      std::min(outputs.end, interior.end)};
  if (repeats.size() > 0) {
    add({outputs.begin, repeats.begin});
    builder.repeat(steps.period(), steps.shift(), repeats.size());
    add({repeats.end, outputs.end});
  } else {
    add(outputs);
  }
  AxisTable table = builder.finish(kernel.basis.picks);
  table.left_out = outputs.begin;
  table.blocked = spread && table.taps > sums::block_taps && !kernel.basis.votes;
  return table;
}

AxisTable align_blocks(AxisTable table) {
  if (!table.blocked) return table;
  const auto lead_of = [](Index first) { return boundaries::wrap(first, sums::block_taps); };
  Index most_lead = 0;
  for (const Index first : table.first) most_lead = std::max(most_lead, lead_of(first));
  const Index taps = table.taps + most_lead;
  std::vector<double> weights(table.outputs() * taps);
  for (Index output = 0; output < table.outputs(); ++output) {
    const Index lead = lead_of(table.first[output]);
    std::copy_n(&table.weights[output * table.taps], table.taps, &weights[output * taps + lead]);
    table.first[output] -= lead;
  }
  table.taps = static_cast<int>(taps);
  table.repeats.begin += (sums::block_taps - 1) * table.period;
  table.period *= sums::block_taps;
  table.weights = std::move(weights);
  return table;
}

}  // namespace gridlerp
