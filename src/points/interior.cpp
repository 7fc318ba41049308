#include "points/interior.hpp"

namespace gridlerp {

InteriorAxis::InteriorAxis(const PointPass& pass, int axis) {
  const LatticeAxis& along = pass.lattice.axes[axis];
  const points::Run run(along, pass.basis.is_prefiltered);
  const int taps = pass.basis.taps;
  to_start = run.margin + 1 - taps / 2;
  last_start = static_cast<int>(run.length) - taps;
  length = static_cast<int>(along.length);
  boundary = along.boundary;
  const bool has_cells = pass.basis_along(axis).picks && !along.ends_at_nodes;
  slack = static_cast<float>(along.slack + (has_cells ? 0.5 : 0) + 1e-6);
  cycle = static_cast<int>(boundaries::period(boundary, along.length));
  folds = boundary != Boundary::extrapolate && (run.margin == 0 || boundary == Boundary::fill);
  order = static_cast<std::int8_t>(run.order);
  pads_with_zero = same_bits<std::uint64_t>(pass.lattice.values.fill) == 0 &&
                   !pass.lattice.values.fill_is_missing && pass.fill_count == 0 &&
                   !pass.basis.votes;
  stride = static_cast<int>(run.stride);
}

}  // namespace gridlerp
