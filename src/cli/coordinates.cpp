#include "cli/coordinates.hpp"

#include "cli/arguments.hpp"
#include "io/blocks.hpp"
#include "io/tables.hpp"

namespace gridlerp::cli {

Coordinates::Coordinates(const std::string& path)
    : path_(path), stored_(io::Table(io::path_of(path)).read()) {
  if (shape().elements() == 0) throw FileError(path, "the map is empty");
  io::refuse_if_ambiguous(path, stored_);
}

Array Coordinates::as_map() const {
  return copy_to({}, io::map_in(path_, stored_));
}

ConstView Coordinates::for_lines_of(const Shape& data, int axis) const {
  const int rank = shape().rank();
  if (rank != 2) return stored_.view;
  const bool has_line_for_each =
      data.rank() == 2 && shape()[1 - axis] == data[1 - axis] && data[1 - axis] > 1;
  const bool may_be_list = std::min(shape()[0], shape()[1]) == 1 ||
                           (stored_.format != io::Format::npy && shape()[1] == 2);
  return has_line_for_each || !may_be_list ? stored_.view : io::map_in(path_, stored_);
}

ConstView Coordinates::read(const io::Box& box) const {
  const auto block = std::make_shared<const io::Block>(stored_, box);
  ConstView view = block->view();
  view.owner = block;
  return view;
}

ConstView Coordinates::read_lines(io::Box box, int axis) const {
  for (int other = 0; other < shape().rank(); ++other) {
    if (other == axis || shape()[other] == 1) box[other] = {0, shape()[other]};
  }
  return read(box);
}

std::optional<AffineMap> line_through(const ConstView& map) {
  // Far less than anyone can see, and more than the rounding of a map that was printed.
  constexpr double tolerance = 1e-3;
  if (map.shape.rank() != 1 || map.shape[0] == 0) return std::nullopt;
  const std::vector<double> positions = read_numbers(map, nullptr, "the map");
  const auto last = static_cast<double>(positions.size() - 1);
  const double step = last > 0 ? (positions.back() - positions[0]) / last : 1;
  for (std::size_t at = 0; at < positions.size(); ++at) {
    if (!(std::fabs(positions[0] + step * static_cast<double>(at) - positions[at]) <= tolerance))
      return std::nullopt;
  }
  return io::IndexMap::diagonal({step}, {positions[0]});
}

int line_axis(io::Stored& input, const std::string& named) {
  if (!named.empty()) return axis_of(input, named);
  if (ConstView& data = input.view; input.meaning.axis_named('L') == 0) {
    data = ConstView(data.data, data.dtype, {data.shape[0]});
    input.meaning.axes.clear();
  }
  return input.meaning.axis_named('X').value_or(axis_of(input, "-1"));
}

}  // namespace gridlerp::cli
