// All that one axis is read with.
#pragma once

#include <array>
#include <memory>

#include "axis/weights.hpp"
#include "gridlerp/types/device.hpp"

namespace gridlerp {

/// The tables of one axis.
struct Filter {
  std::shared_ptr<const Weights> summed;
  /// Only with a nodata; see `RepairAxis`. Without them, whatever reads a missing sample is
  /// NaN.
  std::shared_ptr<const Weights> fallback{};
  std::shared_ptr<const Weights> nearest{};
  std::shared_ptr<const Weights> reach{};
  /// Whether it runs in one pass with the next filter.
  bool fuses_with_next = false;

  const AxisTable& table() const { return summed->table; }
  std::array<const Weights*, 4> all() const {
    return {summed.get(), fallback.get(), nearest.get(), reach.get()};
  }
  void prepare(Device device) const;

  /// The samples that `outputs` read.
  Range reads(Range outputs) const;
  Filter slice(Range outputs, Range samples) const;
};

/// Makes the tables of an axis with `make(boundary, kernel)`. The options have its method alone.
template <class Make>
Filter make_filter(const Options& options, Boundary boundary, Index length, bool in_double,
                   bool shrinks, Make make) {
  const auto weights = [&](Boundary edge, Method method, bool marks_reach = false) {
    Kernel kernel(options, in_double || extension_grows(boundary, length));
    if (method != options.method) kernel = Kernel({.method = method}, in_double);
    kernel.marks_reach = marks_reach;
    return std::make_shared<const Weights>(kernel.basis.votes ? rounded(make(edge, kernel))
                                                              : balanced(make(edge, kernel)));
  };
  Filter filter{weights(boundary, options.method)};
  if (!options.nodata) return filter;
  const bool stays = options.basis().taps == 2;
  filter.fallback = stays ? filter.summed : weights(boundary, Method::linear);
  // An extrapolated sample is valid if the end sample that it hangs from is.
  const bool ends = boundary == Boundary::extrapolate || options.basis().covers_cells;
  if (!shrinks) filter.nearest = weights(ends ? Boundary::clamp : boundary, Method::nearest);
  if (options.basis().is_prefiltered) filter.reach = weights(boundary, options.method, true);
  return filter;
}

}  // namespace gridlerp
