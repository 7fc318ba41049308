// Small tables, such as maps, from .npy and text files.
#include <algorithm>

#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "gridlerp/maps.hpp"
#include "gridlerp/types/message.hpp"
#include "io/tables.hpp"
#include "io/text_fields.hpp"

namespace gridlerp {
namespace io {

std::string extension_of(const Path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

std::optional<Format> format_of(const Path& path) {
  constexpr std::array<std::pair<std::string_view, Format>, 13> extensions = {{
      {".npy", Format::npy},
      {".raw", Format::raw},
      {".bin", Format::raw},
      {".tif", Format::tiff},
      {".tiff", Format::tiff},
      {".btf", Format::tiff},
      {".png", Format::png},
      {".asc", Format::asc},
      {".txt", Format::txt},
      {".dat", Format::txt},
      {".xyz", Format::txt},
      {".csv", Format::csv},
      {".tsv", Format::tsv},
  }};
  for (const auto& [extension, format] : extensions) {
    if (extension == extension_of(path)) return format;
  }
  return std::nullopt;
}

TableName::TableName(const Path& name) : path(name) {
  const auto& text = name.native();
  std::error_code absent;
  // A column's name may hold a colon too, so the first colon after a file's name counts.
  for (std::size_t colon = text.find(':', name.root_name().native().size());
       colon != std::string::npos && !std::filesystem::exists(path, absent) && path != "-";
       colon = text.find(':', colon + 1)) {
    const Path before = text.substr(0, colon);
    if (before != "-" && !std::filesystem::exists(before, absent)) continue;
    path = before;
    const std::string list = Path(text.substr(colon + 1)).string();
    for (const std::string_view column : split_fields(list, ',')) columns.emplace_back(column);
  }
}

Table::Table(const Path& name)
    : name_(name),
      file_(std::make_shared<const MappedFile>(name_.path)),
      is_npy_(format_of(name_.path) == Format::npy || starts_as_npy(file_->bytes())) {
  if (!is_npy_ && !is_text(format_of(name_.path).value_or(Format::txt)))
    throw FileError(name_.path, "must be a .npy or a text file");
}

std::vector<std::vector<std::string>> Table::headers() const {
  return is_npy_ ? std::vector<std::vector<std::string>>{} : headers_of_text(file_);
}

Stored Table::read(bool skips_names) const {
  return read(name_.columns, skips_names);
}

Stored Table::read(const std::vector<std::string>& columns, bool skips_names) const {
  if (!is_npy_) return read_text(file_, columns, skips_names);
  if (!columns.empty()) throw FileError(name_.path, "columns can be chosen only in a text table");
  return read_npy(file_);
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
  const std::vector<double> column = read_numbers(list_along(table, 0, 0), nullptr, "the map");
  const auto skips = [](double a, double b) { return b != a + 1; };
  return (column[0] == 0 || column[0] == 1) &&
         std::ranges::adjacent_find(column, skips) == column.end();
}

}  // namespace

ConstView io::map_in(const std::string& path, const Stored& table) {
  const ConstView& map = table.view;
  if (map.shape.elements() == 0) throw FileError(path, "the map is empty");
  refuse_if_ambiguous(path, table);
  if (map.shape.rank() == 1) return map;
  if (map.shape.rank() == 2) {
    if (map.shape[0] == 1) return list_along(map, 1, 0);
    if (map.shape[1] == 1) return list_along(map, 0, 0);
    if (table.format == Format::npy) return map;
    if (counts_rows(map)) return list_along(map, 0, 1);
    // A tall text table is more likely to hold a map in each column, or more than a map.
    if (map.shape[0] < map.shape[1]) return map;
  }
  throw FileError(
      path,
      concat(
          "holds a ", to_string(map.shape),
          " table, but a map is one row, one column, or a column after one of row numbers; "
          "several maps take a row each",
          table.format == Format::npy ? "" : concat(". To choose a column, write ", path, ":1")));
}

Array read_map(const std::string& path) {
  const DefaultFloatMode float_mode;

  return copy_to({}, io::map_in(path, io::Table(io::path_of(path)).read()));
}

}  // namespace gridlerp
