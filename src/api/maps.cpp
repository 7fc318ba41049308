#include "gridlerp/maps.hpp"

#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "base/interrupt.hpp"
#include "gridlerp/types/message.hpp"
#include "points/pass.hpp"
#include "points/placement.hpp"

namespace gridlerp {
namespace {

Nodes read_nodes(const ConstView& coordinates, Stream stream) {
  check_numbers(coordinates, "coordinates");
  Nodes nodes(coordinates, stream);
  check_nodes(nodes, "coordinates");
  return nodes;
}

void check_count(Index count) {
  if (count < 0) fail("the count of positions is ", count, ", but cannot be negative");
}

}  // namespace

std::vector<double> polynomial_positions(const std::vector<double>& coefficients, Index count) {
  const DefaultFloatMode float_mode;
  if (coefficients.empty()) fail("a polynomial needs at least one coefficient");
  check_count(count);
  std::vector<double> positions(count);
  for (Index j = 0; j < count; ++j) {
    check_interrupt(std::ssize(coefficients));
    const double t = j == 0 ? 0 : static_cast<double>(j) / static_cast<double>(count - 1);
    for (auto term = coefficients.rbegin(); term != coefficients.rend(); ++term) {
      positions[j] = positions[j] * t + *term;
    }
  }
  return positions;
}

std::vector<double> locate(const ConstView& coordinates, const ConstView& at, Stream stream) {
  const DefaultFloatMode float_mode;
  const Nodes nodes = read_nodes(coordinates, stream);
  const LatticeAxis axis = axis_through(nodes);
  check_numbers(at, "at");
  const Array wanted = copy_to(Device::cpu(), at, stream);
  const CoordinateRow row{static_cast<const char*>(wanted.data()), {}, at.dtype};
  std::vector<double> positions(at.shape[0]);
  for (Index j = 0; j < at.shape[0]; ++j) {
    check_interrupt(16);
    positions[j] = axis.position_of(row.read({}, j * size_of(at.dtype)));
  }
  return positions;
}

std::vector<double> locate(const ConstView& coordinates, std::optional<Index> count,
                           Stream stream) {
  const DefaultFloatMode float_mode;
  const Nodes nodes = read_nodes(coordinates, stream);
  const LatticeAxis axis = axis_through(nodes);
  check_count(count.value_or(0));
  auto [positions, residues] = even_steps(axis, count.value_or(axis.length));
  for (std::size_t j = 0; j < positions.size(); ++j) {
    check_interrupt(16);
    positions[j] = axis.search(positions[j], is_integer(nodes.dtype()) ? residues[j] : 0);
  }
  return positions;
}

std::vector<double> wavelength_positions(const ConstView& wavelengths, std::optional<Index> count,
                                         Stream stream) {
  const DefaultFloatMode float_mode;
  std::vector<double> table = read_numbers(wavelengths, stream, "wavelengths");
  check_nodes(table, "wavelengths");
  if (const double least = std::min(table.front(), table.back()); least <= 0) {
    fail("wavelengths has ", least, ", but every wavelength must be more than 0");
  }
  for (double& value : table) value = 1 / value;
  return locate(table, count);
}

}  // namespace gridlerp
