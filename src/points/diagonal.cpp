// A diagonal matrix on the CPU, by the axis engine. Its tables hold the point engine's own windows,
// and are applied in that engine's order, so the bits are the same.
#include <algorithm>

#include "axis/separable.hpp"
#include "base/interrupt.hpp"
#include "base/route.hpp"
#include "points/field.hpp"

namespace gridlerp {
namespace {

constexpr const char* route = "cpu/points/diagonal";
/// Outputs for each window that has to be made.
constexpr Index least_reuse = 64;

template <class Work>
AxisTable table_of(const PointPass& pass, int axis, Index outputs) {
  const LatticeAxis& along = pass.lattice.axes[axis];
  AxisTable table;
  table.length = points::Run(along, pass.basis.is_prefiltered).length;
  table.taps = pass.basis.taps;
  Place place{};
  for (Index& output = place[axis + 3 - pass.rank]; output < outputs; ++output) {
    check_interrupt(64);
    const auto window = points::window_at<Work, bases::Lanczos::taps>(
        pass.lattice.values, along, along.boundary, pass.basis, pass.positions.mapped(axis, place),
        false);
    const bool reads = std::ranges::any_of(window.weights, [](Work weight) { return weight != 0; });
    table.first.push_back(reads ? window.first : (table.first.empty() ? 0 : table.first.back()));
    table.weights.insert(table.weights.end(), window.weights, window.weights + table.taps);
    table.fill_weights.push_back(window.fill_weight);
  }
  if (std::ranges::count(table.fill_weights, 0) == outputs) table.fill_weights.clear();
  table.float_weights.assign(table.weights.begin(), table.weights.end());
  table.float_fill_weights.assign(table.fill_weights.begin(), table.fill_weights.end());
  table.summarize(false);
  return table;
}

/// Whether each axis is read most of the way along, and at steps that skip few samples.
bool sweeps_its_axes(const Field& field, const Matrix& matrix) {
  if (matrix.divides() || matrix.columns != matrix.rows || matrix.rows > 3) return false;
  for (int row = 0; row < matrix.rows; ++row) {
    const double step = std::fabs(matrix.at[row][row]);
    const LatticeAxis& along = field.along[row];
    if (std::count(matrix.at[row], matrix.at[row] + matrix.columns, 0) != matrix.columns - 1 ||
        step == 0 || step > 2 || field.axes[row] != field.axes[0] + row ||
        along.boundary == Boundary::extrapolate || along.length < field.options.basis().taps ||
        2 * step * static_cast<double>(matrix.sizes[row]) < static_cast<double>(along.length))
      return false;
  }
  return true;
}

}  // namespace

bool Field::read_diagonal(const Matrices& matrices, const View& out) const {
  const Basis basis = this->basis();
  const Shape sizes = matrices.shape();
  Index windows = 0;
  for (const Index size : sizes) windows += size;
  if (out.device.is_cuda() || out.shape.elements() < least_reuse * windows ||
      !matrices.is_one_on_host() || matrices.part_shape ||
      !(basis.is_polynomial || basis.has_radius) || basis.picks || options.nodata || is_widened ||
      !fills.empty() || !sweeps_its_axes(*this, matrices.first()) || RouteLogs::avoid(route))
    return false;
  PointPass pass = describe(out, rank()).pass[0];
  // The axis engine rounds the fill value's term before it adds it.
  const ComplexFill fill = resolve_fill(options, out.dtype);
  if (std::ranges::count(options.boundary, Boundary::pad) != 0 &&
      (fill.real.bits | fill.imaginary.bits) != 0)
    return false;
  pass.follow(matrices.first().map(nullptr, pass.sums_in_double));
  std::vector<Filter> filters;
  Roughness roughness;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    filters.push_back({std::make_shared<const Weights>(
        pass.sums_in_double ? table_of<double>(pass, axis, sizes[axis])
                            : table_of<float>(pass, axis, sizes[axis]))});
    roughness += filters.back().table().roughness();
  }
  if (sums_need_double(summed().dtype, out.dtype, options, roughness) != pass.sums_in_double)
    return false;
  filters[0].fuses_with_next = rank() > 1;
  RouteLogs::note(route);
  const std::vector<int> last_first(axes.rbegin(), axes.rend());
  Separable(std::move(filters), options).apply(summed(), out, last_first, nullptr);
  return true;
}

}  // namespace gridlerp
