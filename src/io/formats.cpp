#include "io/formats.hpp"

#include <algorithm>
#include <cmath>

#include "base/arguments.hpp"
#include "base/nodata.hpp"
#include "gridlerp/types/message.hpp"
#include "io/blocks.hpp"
#include "io/sidecars.hpp"

namespace gridlerp::io {
namespace {

constexpr std::array format_names = {"npy", "raw", "tiff", "png", "asc", "txt", "csv", "tsv"};

Format format_to_read(const MappedFile& file, const Reading& how) {
  if (how.format) return *how.format;
  const std::optional<Format> named = format_of(file.path());
  // Instruments call their raw files .dat, and much else.
  if (how.raw != RawLayout{} && (!named || extension_of(file.path()) == ".dat")) return Format::raw;
  if (named) return *named;
  if (!file.is_piped()) {
    throw FileError(file.path(),
                    "the extension names no format that gridlerp reads; convert the file, or add "
                    "--format if it holds npy, raw, tiff, png, asc or txt");
  }
  const std::string_view bytes = file.bytes();
  if (starts_as_npy(bytes)) return Format::npy;
  if (bytes.starts_with("\x89PNG")) return Format::png;
  const bool is_tiff = (bytes.starts_with("II") || bytes.starts_with("MM")) &&
                       bytes.substr(2, 2).find('\0') != std::string_view::npos;
  return is_tiff ? Format::tiff : Format::txt;
}

Stored read_text_or_grid(const Source& file, const TableName& name, Format format) {
  if (extension_of(file->path()) == ".dat" && file->bytes().find('\0') != std::string_view::npos)
    throw FileError(file->path(), "is not text; if it holds bare samples, add --raw-dtype");
  if (name.columns.empty() && starts_as_esri_grid(file->bytes())) return read_esri_grid(file);
  Stored table = read_text(file, name.columns);
  refuse_if_ambiguous(file->path(), table);
  table.format = format == Format::asc ? Format::txt : format;
  return table;
}

/// Any byte but 0 is true in a file of bools, and those that come from Pillow have 255.
Stored with_plain_bools(const Stored& stored) {
  if (stored.view.dtype != DType::boolean) return stored;
  Stored plain = stored;
  plain.view = {static_cast<const void*>(nullptr), DType::boolean, stored.view.shape};
  plain.decode = [stored](const Box& box, const View& to) {
    Array bools = copy_to({}, Block(stored, box).view());
    for (std::uint8_t& byte : std::span(static_cast<std::uint8_t*>(bools.data()), bools.bytes()))
      byte = byte != 0 ? 1 : 0;
    copy(bools, to);
  };
  return plain;
}

std::string describe(const Outline& array) {
  return concat("a ", to_string(array.shape), " array of ", name_of(array.dtype));
}

/// The least that the arrays can take.
double bytes_of(Format format, const std::vector<Outline>& arrays) {
  constexpr double best_ratio = 1000;
  double bytes = 0;
  for (const Outline& array : arrays) {
    const bool is_compressed =
        format == Format::png || (format == Format::tiff && array.meaning.native.compression != 1);
    // A number in text takes at least a digit and a separator.
    bytes += static_cast<double>(array.shape.elements()) *
             static_cast<double>(is_text(format) ? 2 : size_of(array.dtype)) /
             (is_compressed ? best_ratio : 1);
  }
  return bytes;
}

}  // namespace

Box whole_box(const Shape& shape) {
  Box box;
  for (const Index size : shape) box.push_back({0, size});
  return box;
}

Shape shape_of(const Box& box) {
  Shape shape;
  for (const Range& range : box) shape.push_back(range.size());
  return shape;
}

std::string_view name_of(Format format) {
  return format_names.at(static_cast<std::size_t>(format));
}

Format parse_format(std::string_view name) {
  if (const std::optional<Format> format = format_of(concat("file.", name))) return *format;
  return static_cast<Format>(find_name("format", name, format_names));
}

std::vector<Stored> read_arrays(const Path& name, const Reading& how) {
  const TableName table(name);
  const auto file = std::make_shared<const MappedFile>(table.path);
  const Format format = format_to_read(*file, how);
  const auto refuse_if = [&](bool is_wrong, std::string_view problem) {
    if (is_wrong) throw FileError(file->path(), problem);
  };
  refuse_if(format != Format::raw && how.raw != RawLayout{},
            "the --raw options are for raw files; add --format raw if this is one");
  refuse_if(format != Format::tiff && how.page.value_or(1) != 1, "only a TIFF has pages");
  refuse_if(!is_text(format) && !table.columns.empty(),
            "columns can be chosen only in a text table");
  std::vector<Stored> arrays;
  switch (format) {
    case Format::npy: return {with_plain_bools(read_npy(file))};
    case Format::raw: return {with_plain_bools(read_raw(file, how.raw))};
    case Format::tiff: arrays = read_tiff(file, how.page); break;
    case Format::png: arrays = {read_png(file)}; break;
    default: arrays = {read_text_or_grid(file, table, format)};
  }
  if (!file->is_piped() && is_image(arrays[0].format) && how.page.value_or(1) == 1)
    read_sidecars(arrays[0]);
  return arrays;
}

Stored read_array(const Path& name, const Reading& how) {
  std::vector<Stored> arrays = read_arrays(name, how);
  if (arrays.size() > 1)
    throw FileError(name, concat("holds ", arrays.size(), " series; choose one with --page"));
  return std::move(arrays[0]);
}

void match_marks(Stored& table, double mark) {
  // A number that float32 has no digits for matches only itself.
  if (!std::isnormal(static_cast<float>(mark))) return;
  const Marks::Test<float> test(
      Nodata({.nodata = mark}, DType::float32, DType::float64).in_samples);
  // The text readers made these cells, and nothing else holds them yet.
  auto* const cells = static_cast<double*>(const_cast<void*>(table.view.data));
  for (double& cell : std::span(cells, table.view.shape.elements()))
    cell = test.matches(static_cast<float>(cell)) && !std::isnan(cell) ? mark : cell;
}

std::unique_ptr<Writer> start_arrays(OutputFile& file, Format format,
                                     const std::vector<Outline>& arrays) {
  const Outline& array = arrays.at(0);
  if (is_text(format)) {
    if ((array.shape.rank() > 2 && format != Format::asc) || is_complex(array.dtype)) {
      throw FileError(file.path(),
                      concat("a text table cannot hold ", describe(array), "; write a .npy file"));
    }
    check_fits_on_host(array.dtype, array.shape);  // Whatever reads it back will hold it all.
  }
  if (array.dtype == DType::bfloat16 && format != Format::raw && !is_text(format)) {
    throw FileError(file.path(),
                    concat("format ", name_of(format), " cannot hold bfloat16; write a ",
                           ".raw file, or add --dtype float32"));
  }
  file.check_room(bytes_of(format, arrays), describe(array));
  switch (format) {
    case Format::npy: file.write(npy_header(array.dtype, array.shape)); return start_raw(file);
    case Format::raw: return start_raw(file);
    case Format::tiff: return start_tiff(file, arrays);
    case Format::png: return start_png(file, array);
    case Format::asc: return start_esri_grid(file, array);
    case Format::csv: return start_text(file, array.shape, ',');
    case Format::tsv: return start_text(file, array.shape, '\t');
    default: return start_text(file, array.shape, ' ');
  }
}

std::vector<std::string> losses_in(Format format, const Outline& array) {
  const Meaning& meaning = array.meaning;
  const Georeference& place = meaning.georeference;
  const bool is_tiff = format == Format::tiff;
  const bool is_picture = is_tiff || format == Format::png;
  std::vector<std::string> parts;
  const auto lose_if = [&](bool is_lost, const char* part) {
    if (is_lost) parts.emplace_back(part);
  };
  const bool fits_grid = format == Format::asc && place.transform && place.transform->is_north_up();
  lose_if(place.is_placed() && !is_tiff && !fits_grid, "georeferencing");
  const Crs& crs = place.crs;
  lose_if(crs.is_known() &&
              ((fits_grid && crs.wkt.empty()) || (is_tiff && crs.keys.empty() && !crs.is_wkt())),
          "coordinate reference system");
  const auto has_size = [&](const Axis& axis) {
    const bool is_flat = axis.name == 'X' || axis.name == 'Y';
    return axis.step && !(is_tiff && (is_flat || meaning.native.dialect != Dialect::none)) &&
           !(format == Format::png && is_flat && pixels_a_metre(meaning));
  };
  // A map's resolution on paper is of little account beside its place on the ground.
  lose_if(!place.is_placed() && std::ranges::any_of(meaning.axes, has_size), "pixel size");
  lose_if(meaning.is_scaled() && !is_tiff, "scale and offset");
  // ImageJ calibrates only integers, and only a straight line is understood here.
  lose_if(meaning.native.dialect == Dialect::imagej &&
              meaning.native.description.find("\ncf=") != std::string::npos &&
              !(is_tiff && is_integer(array.dtype)),
          "calibration curve");
  lose_if(meaning.holds_labels() && !is_picture, "palette");
  const auto is_clear = [](const PaletteEntry& entry) { return entry[3] != 0xFFFF; };
  lose_if(is_tiff && std::ranges::any_of(meaning.palette, is_clear), "palette's transparency");
  lose_if(meaning.orientation != 1 && format == Format::asc, "orientation");
  if (parts.empty()) return {};
  std::string list = parts[0];
  for (std::size_t at = 1; at < parts.size(); ++at)
    list += concat(at + 1 < parts.size() ? ", " : " and ", parts[at]);
  const bool is_one = parts.size() == 1 && list.find(" and ") == std::string::npos;
  return {concat("its ", list, is_one ? " is" : " are", " dropped, since format ", name_of(format),
                 " cannot hold ", is_one ? "it" : "them")};
}

}  // namespace gridlerp::io
