// Small tables, such as maps, from .npy and text files.
#include <algorithm>

#include "api/arguments.hpp"
#include "core/message.hpp"
#include "gridlerp/maps.hpp"
#include "io/formats.hpp"

namespace gridlerp {
namespace io {

std::string extension_of(const Path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

Format format_of(const Path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return Format::npy;
  if (extension == ".raw" || extension == ".bin") return Format::raw;
  if (extension == ".tif" || extension == ".tiff") return Format::tiff;
  if (extension == ".txt" || extension == ".csv" || extension == ".tsv" || path == "-") {
    return Format::text;
  }
  throw FileError(path,
                  "the extension names no format; use .npy, .tif, .raw, .bin, .txt, .csv or .tsv");
}

Stored read_table(const Path& path) {
  const Format format = format_of(path);
  if (format != Format::npy && format != Format::text)
    throw FileError(path, "must be a .npy or a text file");
  return format == Format::npy ? read_npy(path) : read_text(path);
}

void refuse_if_ambiguous(const Path& path, const Stored& table) {
  if (table.ambiguous_line == 0) return;
  throw FileError(
      path,
      concat("line ", table.ambiguous_line,
             " and the rest could be two columns of whole numbers or one with decimal commas; use "
             "decimal points, or spaces between the columns, or add a header that names both"));
}

}  // namespace io

namespace {

ConstView list_along(const ConstView& table, int axis, Index at) {
  ConstView list = table.slice(1 - axis, at, at + 1);
  list.shape = {table.shape[axis]};
  list.strides = {table.strides[axis]};
  return list;
}

bool counts_rows(const ConstView& table) {
  if (table.shape[1] != 2) return false;
  const std::vector<double> column = api::read_numbers(list_along(table, 0, 0), nullptr, "the map");
  const auto skips = [](double a, double b) { return b != a + 1; };
  return (column[0] == 0 || column[0] == 1) &&
         std::ranges::adjacent_find(column, skips) == column.end();
}

}  // namespace

Array read_map(const std::string& path) {
  const io::Stored stored = io::read_table(path);
  const ConstView& map = stored.view;
  if (map.shape.elements() == 0) throw FileError(path, "the map is empty");
  io::refuse_if_ambiguous(path, stored);
  if (map.shape.rank() == 1) return copy_to({}, map);
  if (map.shape.rank() == 2) {
    if (map.shape[0] == 1) return copy_to({}, list_along(map, 1, 0));
    if (map.shape[1] == 1) return copy_to({}, list_along(map, 0, 0));
    if (io::format_of(path) == io::Format::npy) return copy_to({}, map);
    if (counts_rows(map)) return copy_to({}, list_along(map, 0, 1));
    // A tall text table is more likely to hold a map in each column, or more than a map.
    if (map.shape[0] < map.shape[1]) return copy_to({}, map);
  }
  throw FileError(
      path,
      concat("holds a ", to_string(map.shape),
             " table, but a map is one row, one column, or a column after one of row numbers; "
             "several maps take a row each"));
}

}  // namespace gridlerp
