#include "axis/stretches.hpp"

#include <algorithm>

#include "base/integer.hpp"

namespace gridlerp {
namespace {

/// A stretch that is repeated is a line of about so many outputs, with a table that is quickly
/// made. It has whole periods, which may take more weights.
constexpr Index repeated_outputs = 2048;
constexpr Index repeated_weights = 1 << 15;
constexpr Index most_period_weights = 1 << 20;
constexpr Index fewest_periods = 8;
/// Stretches start on multiples of so many elements where they can, as kernels like lines to.
constexpr Index alignment = 32;

/// The longest that any table of the axis has.
int radius_of(const Kernel& kernel) {
  return kernel.basis.is_prefiltered ? kernels::spline_radius(true, kernel.basis.order)
                                     : kernel.radius;
}

template <class AnyView>
AnyView repeating(AnyView view, int axis, Index times, Index step) {
  view.shape.push_back(times);
  view.strides.push_back(step * view.strides[axis]);
  return view;
}

}  // namespace

void Stretch::apply(const ConstView& in, const View& out, std::span<const int> axes, int axis,
                    Stream stream) const {
  const auto from = [&](Index time) {
    return in.slice(axis, reads.begin + time * shift, reads.end + time * shift);
  };
  const auto to = [&](Index time) {
    return out.slice(axis, outputs.begin + time * outputs.size(),
                     outputs.end + time * outputs.size());
  };
  // The repeats are one more carried axis, and so share a launch and a table in the cache.
  if (times > 1 && in.shape.rank() < max_rank) {
    return passes->apply(repeating(from(0), axis, times, shift),
                         repeating(to(0), axis, times, outputs.size()), axes, stream);
  }
  for (Index time = 0; time < times; ++time) passes->apply(from(time), to(time), axes, stream);
}

Range LongAxis::interior() const {
  return steps.interior(radius_of(kernel));
}

double LongAxis::largest_at_ends() const {
  // A mean over cells reads nothing past an end.
  if (steps.covers_cells) return 0;
  const std::shared_ptr<MemoryAccount> none;
  const MemoryAccount::Scope uncharged(none);
  const Index count = divide_up(repeated_weights, steps.taps(kernel));
  double found = 0;
  for (const Range end : {Range{0, interior().begin}, Range{interior().end, steps.outputs}}) {
    for (Index first = end.begin; first < end.end; first += count) {
      const Filter filter = make({first, std::min(first + count, end.end)}, 0);
      found = std::max(found, filter.table().largest_weight);
    }
  }
  return found;
}

std::vector<Filter> LongAxis::filters_for(Range outputs) const {
  std::vector<Filter> all = filters;
  all[place] = make(outputs, largest);
  return all;
}

/// It may read on up to `end`.
Stretch LongAxis::stretch_of(Range outputs, Index end) const {
  std::vector<Filter> all;
  {
    const std::shared_ptr<MemoryAccount> none;
    const MemoryAccount::Scope uncharged(none);
    all = filters_for(outputs);
  }
  Range reads = all[place].reads(outputs);
  if (reads.begin < 0 || reads.end > steps.length) reads = {0, steps.length};
  reads = {reads.begin - reads.begin % alignment, std::min(round_up(reads.end, alignment), end)};
  all[place] = all[place].slice(outputs, reads);
  return {outputs, reads, std::make_unique<const Separable>(std::move(all), options)};
}

std::vector<Stretch> LongAxis::with_ends(Stretch middle) const {
  const Index end = middle.outputs.begin + middle.times * middle.outputs.size();
  const std::array rims{Range{0, middle.outputs.begin}, Range{end, steps.outputs}};
  // A GPU works on the middle while the tables of the ends are sent.
  std::vector<Stretch> stretches;
  stretches.push_back(std::move(middle));
  for (const Range rim : rims) {
    if (rim.size() > 0) stretches.push_back(stretch_of(rim, steps.length));
  }
  return stretches;
}

bool LongAxis::repeats(const Steps& steps, const Kernel& kernel) {
  return steps.period() <= steps.interior(radius_of(kernel)).size() / fewest_periods &&
         steps.period() <= std::max(most_period_weights / steps.taps(kernel), fewest_periods);
}

std::vector<Stretch> LongAxis::repeated() const {
  const Index taps = steps.taps(kernel);
  const Index most = std::min(4 * repeated_weights / taps, interior().size() / fewest_periods);
  const Index aligned = steps.period() <= most / alignment ? alignment : 1;
  const Index count =
      round_up(std::clamp<Index>(std::min(repeated_weights / taps, most), 1, repeated_outputs),
               aligned * steps.period());
  const Index first = round_up(interior().begin, alignment <= most ? alignment : 1);
  const Index times = (interior().end - first) / count;
  const Index shift = count / steps.period() * steps.shift();
  Stretch middle = stretch_of({first, first + count}, steps.length - (times - 1) * shift);
  middle.times = times;
  middle.shift = shift;
  return with_ends(std::move(middle));
}

std::vector<Stretch> LongAxis::by_formula(Boundary boundary) const {
  Formula formula{steps, kernel, {0, steps.outputs}, boundary == Boundary::periodic};
  if (!formula.is_flat()) {
    const Index first = std::min(round_up(interior().begin, alignment), interior().end);
    formula.outputs = {first, interior().end};
  }
  AxisTable table;
  table.length = steps.length;
  table.taps = static_cast<int>(steps.taps(kernel));
  table.blocked = steps.spreads() && table.taps > sums::block_taps;
  table.largest_weight = largest;
  table.formula = std::make_shared<const Formula>(formula);
  std::vector<Filter> only{{std::make_shared<const Weights>(std::move(table))}};
  return with_ends({formula.outputs,
                    {0, steps.length},
                    std::make_unique<const Separable>(std::move(only), options)});
}

void LongAxis::for_each(Index weights, const std::function<void(const Stretch&)>& use) const {
  const std::shared_ptr<MemoryAccount> none;
  const MemoryAccount::Scope uncharged(none);
  const Index count = divide_up(weights, steps.taps(kernel));
  for (Index first = 0; first < steps.outputs; first += count)
    use(stretch_of({first, std::min(first + count, steps.outputs)}, steps.length));
}

}  // namespace gridlerp
