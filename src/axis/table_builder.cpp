#include "axis/table_builder.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/memory.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

/// So many weights stay in the first cache.
constexpr Index batch = 1024;

}  // namespace

TableBuilder::TableBuilder(Index length, Index taps, Index outputs, Boundary boundary,
                           const Kernel& kernel)
    : boundary_(boundary), kernel_(kernel) {
  if (boundary == Boundary::extrapolate) taps = std::max<Index>(taps, 2);
  // The back ends keep copies of their own.
  const double bytes = 3 * 8 * static_cast<double>(outputs) * static_cast<double>(taps + 1);
  if (bytes > static_cast<double>(host_memory_bytes()) || taps > (1 << 30)) {
    fail<MemoryError>("not enough memory for the weights of ", outputs, " outputs of ", taps,
                      " taps along one axis, which take ", describe_bytes(bytes));
  }
  table_.length = length;
  table_.taps = static_cast<int>(taps);
  table_.first.reserve(outputs);
  table_.weights.reserve(outputs * taps);
}

void TableBuilder::add_window(Index first, std::span<const double> weights) {
  weigh_waiting();
  if (is_inside(first) || boundary_ == Boundary::periodic) {
    std::ranges::copy(weights, append(first));
    return;
  }
  for (Index tap = 0; tap < std::ssize(weights); ++tap) {
    meter_.add(1);
    boundaries::extend(first + tap, table_.length, boundary_, [&](Index sample, double factor) {
      terms_.push_back({sample, (kernel_.marks_reach ? std::fabs(factor) : factor) * weights[tap]});
    });
  }
  add_terms(first);
}

void TableBuilder::add_interpolated(Index index, double fraction) {
  if (kernel_.marks_reach) return add_reach(index, fraction);
  if (kernel_.basis.picks) return add_window(fraction < 0.5 ? index : index + 1, std::array{1.0});
  const int taps = kernel_.taps();
  const int below = kernel_.radius - 1;
  const auto measure = [&](double* distances) {
    for (int tap = 0; tap <= below; ++tap) {
      distances[below - tap] = distance_of(below - tap, kernel_.radius, fraction);
      distances[below + 1 + tap] = distance_of(below + 1 + tap, kernel_.radius, fraction);
    }
  };
  if (is_inside(index - below)) {
    measure(append(index - below));
    waiting_ += taps;
    if (waiting_ >= batch) weigh_waiting();
    return;
  }
  weights_.resize(taps);
  if (has_own_ends(kernel_.ends, boundary_, table_.length)) return add_near_end(index, fraction);
  measure(weights_.data());
  weigh(weights_);
  add_window(index - below, weights_);
}

/// Of whole windows.
void TableBuilder::weigh(std::span<double> distances) const {
  kernel_.weigh(distances);
  if (!kernel_.basis.has_radius && !kernel_.basis.is_prefiltered) return;
  for (std::size_t at = 0; at < distances.size(); at += kernel_.taps())
    normalize(distances.subspan(at, kernel_.taps()));
}

void TableBuilder::weigh_waiting() {
  if (waiting_ != 0) weigh(std::span(table_.weights).subspan(used_ - waiting_, waiting_));
  waiting_ = 0;
}

/// The samples behind the coefficients that `points::window_at` reads for a spline.
void TableBuilder::add_reach(Index index, double fraction) {
  const int order = kernel_.basis.order;
  if (boundaries::spline_margin(boundary_, order) != 0) {
    const Index beyond = boundaries::spline_reach_ends(boundary_, order);
    const Index last = table_.length - 1 + beyond;
    if (index < -beyond || index >= last) fraction = 0;
    index = std::clamp(index, -beyond, last);
  }
  // On an end sample the taps on either side cancel, but for the rounding of a cubic's.
  const bool is_end = fraction == 0 && (index == 0 || index == table_.length - 1);
  if (is_end && boundary_ == Boundary::fill && order != 3)
    return add_window(index, std::array{1.0});
  // A B-spline has no weight from this far on.
  const double half = (order + 1) / 2.0;
  const double knot = half - std::floor(half);
  const Index first = 1 - static_cast<Index>(std::ceil(half)) + (knot > 0 && fraction >= knot);
  const Index count = order + (fraction == knot ? 0 : 1);
  weights_.assign(count + Index{2} * (kernel_.radius - 1), 1);
  add_window(index + first - (kernel_.radius - 1), weights_);
}

/// Beyond the ends it is read as `linear` reads it.
void TableBuilder::add_near_end(Index index, double fraction) {
  if (index < 0 || index >= table_.length - 1 || fraction == 0)
    return add_window(index, std::array{1 - fraction, fraction});
  const Index nodes = std::min<Index>(table_.length, Index{4} * kernel_.radius);
  if (!end_) {
    const Knots knots(std::vector<double>(nodes - 1, 1), true, false, kernel_.ends);
    end_.emplace(knots, knots.prefilter(1, true));
  }
  const Index left_out = 2 * index < table_.length ? 0 : table_.length - nodes;
  const Index first = index + 1 - kernel_.radius;
  end_->first.weigh(end_->second, index - left_out, fraction, first - left_out, weights_);
  add_window(first, weights_);
}

void TableBuilder::add_far_extrapolation(double position) {
  weigh_waiting();
  boundaries::continue_line(position, table_.length, [&](Index sample, double factor) {
    terms_.push_back({sample, factor});
  });
  add_terms(0);
}

void TableBuilder::add_constant(double fill_weight) {
  weigh_waiting();
  append(table_.first.empty() ? 0 : table_.first.back());
  set_fill_weight(fill_weight);
}

void TableBuilder::repeat(Index period, Index shift, Index count) {
  weigh_waiting();
  table_.repeats = {table_.outputs(), table_.outputs() + count};
  table_.period = period;
  for (Index done = 0; done < count; ++done) {
    double* const to = append(table_.first[table_.outputs() - period] + shift);
    for (Index tap = 0; tap < table_.taps; ++tap) to[tap] = to[tap - period * table_.taps];
  }
}

AxisTable TableBuilder::finish(bool with_picks) {
  weigh_waiting();
  table_.weights.resize(used_);
  if (!table_.fill_weights.empty()) table_.fill_weights.resize(table_.first.size());
  table_.summarize(with_picks);
  return std::move(table_);
}

inline double* TableBuilder::append(Index first) {
  meter_.add(table_.taps);
  table_.first.push_back(first);
  used_ += table_.taps;
  if (used_ > std::ssize(table_.weights))
    table_.weights.resize(
        std::clamp<Index>(static_cast<Index>(table_.weights.capacity()), used_, used_ + batch));
  return &table_.weights[used_ - table_.taps];
}

void TableBuilder::set_fill_weight(double weight) {
  if (weight == 0) return;
  table_.fill_weights.resize(table_.first.size());
  table_.fill_weights.back() = weight;
}

void TableBuilder::add_terms(Index near) {
  // A stretched kernel can fold a great many terms onto one sample.
  folded_.assign(table_.taps + 1, {});
  const Index first = boundaries::fold(
      table_.length, table_.taps, near, 1.0,
      [&](auto visit) {
        for (const auto& [sample, weight] : terms_) visit(sample, 1.0, weight);
      },
      [&](int slot, double /*factor*/, double weight) { folded_[slot] += weight; });
  std::transform(folded_.begin(), folded_.end() - 1, append(first),
                 [](ExtendedSum sum) { return static_cast<double>(sum); });
  set_fill_weight(static_cast<double>(folded_.back()));
  terms_.clear();
}

}  // namespace gridlerp
