#include "gridlerp/types/options.hpp"

#include <algorithm>

#include "gridlerp/types/message.hpp"

namespace gridlerp {

Methods::Methods(std::span<const Method> each) : size_(static_cast<int>(each.size())) {
  if (each.empty() || each.size() > each_.size())
    fail("method has ", each.size(), " values; give one, or one for each addressed axis");
  std::ranges::copy(each, each_.begin());
  differ_ = std::ranges::count(each, each[0]) != size_;
}

Method Methods::refuse() {
  fail("method differs from axis to axis, but only one will do here");
}

Options Options::along(int axis) const {
  Options one = *this;
  one.method = method.along(axis);
  return one;
}

Basis Options::joint_basis() const {
  Basis joint{.method = Basis::several, .is_polynomial = true};
  for (int axis = 0; axis < method.size(); ++axis) {
    const Basis own = basis(axis);
    joint.taps = std::max(joint.taps, own.taps);
    joint.order = std::max(joint.order, own.order);
    joint.is_polynomial &= own.is_polynomial;
    joint.is_prefiltered |= own.is_prefiltered;
    joint.has_radius |= own.has_radius;
    joint.covers_cells |= own.covers_cells;
  }
  return joint;
}

}  // namespace gridlerp
