#include "axis/balance.hpp"

#include "axis/window.hpp"
#include "base/in_steps.hpp"

namespace gridlerp {
namespace {

template <class Work>
void pair_each(const AxisTable& table, std::span<Work> weights) {
  for (Index output = 0; output < table.outputs(); ++output) {
    if (table.fill_weight(output) == 0) pair_up(weights[2 * output], weights[2 * output + 1]);
  }
}

/// `Taps` is the table's, or 0 to read them at run time.
template <class Work, int Taps = 0>
[[gnu::flatten]] void balance_each(const AxisTable& table, std::span<Work> weights,
                                   std::span<Work> fill_weights) {
  if constexpr (Taps == 0) {
    if (table.taps == 2) return balance_each<Work, 2>(table, weights, fill_weights);
    if (table.taps == 4) return balance_each<Work, 4>(table, weights, fill_weights);
  }
  const Index taps = Taps != 0 ? Taps : table.taps;
  const bool blocked = Taps == 0 && table.blocked;
  Work no_fill = 0;
  InterruptMeter meter;
  for (Index output = 0; output < table.outputs(); ++output) {
    meter.add(taps);
    Work* const own = &weights[output * taps];
    if (output >= table.repeats.begin && output < table.repeats.end) {
      for (Index tap = 0; tap < taps; ++tap) own[tap] = own[tap - table.period * taps];
    } else {
      balance<Work>({own, own + taps}, blocked,
                    fill_weights.empty() ? no_fill : fill_weights[output]);
    }
  }
}

}  // namespace

AxisTable rounded(AxisTable table) {
  table.float_weights.reserve(table.weights.size());
  in_steps(std::ssize(table.weights), [&](Index begin, Index end) {
    table.float_weights.insert(table.float_weights.end(), table.weights.begin() + begin,
                               table.weights.begin() + end);
  });
  table.float_fill_weights.assign(table.fill_weights.begin(), table.fill_weights.end());
  return table;
}

AxisTable balanced(AxisTable table) {
  balance_each<double>(table, table.weights, table.fill_weights);
  table = rounded(std::move(table));
  balance_each<float>(table, table.float_weights, table.float_fill_weights);
  return table;
}

AxisTable paired(AxisTable table) {
  pair_each<double>(table, table.weights);
  pair_each<float>(table, table.float_weights);
  return table;
}

}  // namespace gridlerp
