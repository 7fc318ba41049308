#include "gridlerp/shrink.hpp"

#include <algorithm>

#include "api/part.hpp"
#include "base/float_mode.hpp"
#include "base/integer.hpp"
#include "gridlerp/math/sums.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

using State = Part::State;

const AxisTable& first_table(const State& whole) {
  return whole.passes->filters()[0].table();
}

DType sums_dtype(const State& whole) {
  Roughness roughness;
  for (const Filter& filter : whole.passes->filters()) roughness += filter.table().roughness();
  return work_dtype(whole.in_type,
                    sums_need_double(whole.in_type, whole.out_type, whole.options, roughness));
}

/// A step along the first axis alone, but for how it runs.
std::shared_ptr<State> step_of(const State& whole, DType in, Range reads, Index outputs) {
  const auto step = std::make_shared<State>(in, sums_dtype(whole));
  step->axes = {whole.axes[whole.numbers[0]]};
  step->reads = {reads};
  step->writes = {{0, outputs}};
  return step;
}

/// An output for each of the `blocks` of one output's window.
AxisTable table_of_blocks(const AxisTable& table, Index output, Range blocks) {
  AxisTable cut;
  cut.length = table.length;
  cut.taps = sums::block_taps;
  cut.blocked = true;
  for (Index tap = blocks.begin * cut.taps; tap < blocks.end * cut.taps; ++tap) {
    if (tap % cut.taps == 0) cut.first.push_back(table.first[output] + tap);
    cut.weights.push_back(tap < table.taps ? table.weight(output, tap) : 0);
    cut.float_weights.push_back(tap < table.taps ? table.weight<float>(output, tap) : 0);
  }
  cut.summarize(false);
  return cut;
}

/// Along the middle axis of `outer` x `count` x `inner` values.
template <class Work>
void add_up(const Work* terms, Index outer, Index count, Index inner, bool is_first, bool is_last,
            Work* to) {
  std::vector<sums::Total<Work>> totals;
  const auto each = [&](auto use) { std::ranges::for_each(totals, use); };
  for (Index line = 0; line < outer; ++line) {
    totals.assign(inner, {});
    if (!is_first) {
      each([&](auto& total) { total.high = *terms++; });
      each([&](auto& total) { total.low = *terms++; });
    }
    for (Index term = is_first ? 0 : 2; term < count; ++term)
      each([&](auto& total) { total.add(*terms++); });
    each([&](const auto& total) { *to++ = is_last ? total.value() : total.high; });
    if (!is_last) each([&](const auto& total) { *to++ = total.low; });
  }
}

}  // namespace

std::optional<Shrink> Shrink::of(const Part& part) {
  const State& whole = *part.state_;
  if (!whole.passes || whole.options.nodata || !first_table(whole).blocked ||
      std::ranges::any_of(first_table(whole).fill_weights, [](double fill) { return fill != 0; }))
    return std::nullopt;
  return Shrink(part.state_);
}

int Shrink::number() const {
  return state_->numbers[0];
}

std::vector<Part> Shrink::sums(Index output, Index stretch) const {
  const DefaultFloatMode float_mode;
  const AxisTable& table = first_table(*state_);
  const Index own = output - state_->writes[number()].begin;
  if (own < 0 || own >= table.outputs()) fail("output ", output, " is not one of the part's");
  if (stretch < 1) fail("stretch is ", stretch, ", but must be at least 1");
  const Index origin = state_->reads[number()].begin;
  const Index first = table.first[own];
  const Index end = divide_up(table.reads(own).end - first, sums::block_taps);
  std::vector<Part> parts;
  for (Range blocks{(table.reads(own).begin - first) / sums::block_taps}; blocks.begin < end;
       blocks.begin = blocks.end) {
    const Index left =
        stretch - boundaries::wrap(origin + first + blocks.begin * sums::block_taps, stretch);
    blocks.end = std::min(blocks.begin + divide_up(left, sums::block_taps), end);
    const Filter filter{std::make_shared<const Weights>(table_of_blocks(table, own, blocks))};
    const Range reads = filter.reads({0, blocks.size()});
    const auto step = step_of(*state_, state_->in_type, {origin + reads.begin, origin + reads.end},
                              blocks.size());
    step->options = {.method = state_->options.method, .a = state_->options.a};
    step->filter_with({filter.slice({0, blocks.size()}, reads)}, {0});
    parts.emplace_back(step);
  }
  return parts;
}

Part Shrink::total(Index count, bool is_first, bool is_last) const {
  if (count < (is_first ? 1 : 3)) fail("a total of ", count, " values has no sums to add");
  const auto step = step_of(*state_, sums_dtype(*state_), {0, count}, is_last ? 1 : 2);
  step->run = [=, named = step->axes[0]](const ConstView& block, const View& out, Stream stream) {
    if (out.shape.elements() == 0) return;
    // They are a sixteenth of the samples, which no kernel would repay.
    const Array terms = copy_to(Device::cpu(), block, stream);
    Array totals(out.dtype, out.shape);
    const Index line = terms.view().strides[normalize_axis(named, out.shape.rank())];
    const auto add_as = [&]<class Work>(Work /*sum*/) {
      add_up(static_cast<const Work*>(terms.data()), terms.bytes() / line / count, count,
             line / Index{sizeof(Work)}, is_first, is_last, static_cast<Work*>(totals.data()));
    };
    real_part(out.dtype) == DType::float32 ? add_as(float{}) : add_as(double{});
    copy(totals, out, stream);
  };
  return Part(step);
}

Part Shrink::rest() const {
  const auto step = std::make_shared<State>(*state_);
  step->in_type = sums_dtype(*state_);
  const Range outputs = step->reads[number()] = step->writes[number()];
  AxisTable same;
  same.length = outputs.size();
  same.taps = 1;
  for (Index output = 0; output < same.length; ++output) same.first.push_back(output);
  same.weights.assign(same.length, 1);
  same.summarize(false);
  std::vector<Filter> filters = state_->passes->filters();
  filters[0] = {std::make_shared<const Weights>(balanced(std::move(same)))};
  // The totals are floats, but the weights are still those for the samples.
  for (Filter& filter : filters)
    filter.summed =
        std::make_shared<const Weights>(filter.summed->for_samples(state_->in_type).table);
  step->filter_with(std::move(filters), state_->numbers);
  return Part(step);
}

}  // namespace gridlerp
