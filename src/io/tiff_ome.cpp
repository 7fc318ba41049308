// OME-XML in a TIFF's description. An output gets the input's document, with what changed replaced.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "io/tiff_series.hpp"
#include "io/xml.hpp"

namespace gridlerp::io {
namespace {

using Node = pugi::xml_node;

constexpr const char* micrometres = "\xC2\xB5m";
constexpr const char* blank_document =
    R"(<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">)"
    R"(<Image ID="Image:0"><Pixels ID="Pixels:0"/></Image></OME>)";

/// Without the prefix of any namespace.
std::string_view name_of(const Node& node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

std::vector<Node> children(const Node& parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node& own : parent) {
    if (name_of(own) == name) found.push_back(own);
  }
  return found;
}

Node child(const Node& parent, std::string_view name) {
  return parent.find_child([&](const Node& own) { return name_of(own) == name; });
}

void remove_children(Node parent, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const Node& own : children(parent, name)) parent.remove_child(own);
  }
}

/// The attribute that holds an axis's step. That of its unit adds "Unit".
std::string step_attribute(char axis) {
  return axis == 'T' ? "TimeIncrement" : fmt::format("PhysicalSize{}", axis);
}

const char* default_unit(char axis) {
  return axis == 'T' ? "s" : micrometres;
}

Axis axis_of(const Node& pixels, char name) {
  const std::optional<double> step =
      finite_number(pixels.attribute(step_attribute(name).c_str()).value());
  if (!(step > 0)) return {.name = name};
  return {
      .name = name,
      .step = step,
      .unit =
          pixels.attribute((step_attribute(name) + "Unit").c_str()).as_string(default_unit(name))};
}

class ImageReader {
 public:
  ImageReader(const Path& path, const Node& image, const std::vector<Page>& pages)
      : path_(path), root_(image.parent()), pixels_(child(image, "Pixels")), pages_(pages) {}

  /// Nothing if all its planes are in other files. `next` is where pages start by default.
  std::optional<Series> read(Index next) const {
    std::vector<Node> blocks = children(pixels_, "TiffData");
    if (blocks.empty() && child(pixels_, "MetadataOnly")) return std::nullopt;
    if (blocks.empty()) blocks.emplace_back();
    std::erase_if(blocks, [&](const Node& block) { return !is_in_this_file(block); });
    if (blocks.empty()) return std::nullopt;

    const Index first = count(blocks[0], "IFD", next, 0);
    const Index samples = first < std::ssize(pages_) ? pages_[first].samples : 1;
    const std::string order = dimension_order();
    Series series{.y = axis_of(pixels_, 'Y'), .x = axis_of(pixels_, 'X')};
    Shape sizes;
    for (const char name : order) {
      const Index size = count(pixels_, fmt::format("Size{}", name), 1, 1);
      sizes.push_back(name == 'C' ? std::max<Index>(size / std::max<Index>(samples, 1), 1) : size);
      if (sizes.end()[-1] > 1) series.add_axis(sizes.end()[-1], axis_of(pixels_, name));
    }
    for (const Node& channel : children(pixels_, "Channel"))
      series.channel_names.emplace_back(channel.attribute("Name").value());
    if (std::ssize(series.channel_names) != sizes[static_cast<int>(order.find('C'))] ||
        std::ranges::all_of(series.channel_names, &std::string::empty))
      series.channel_names.clear();
    if (sizes.elements() <= std::ssize(pages_)) place_planes(blocks, order, sizes, next, series);
    return series;
  }

 private:
  Index count(const Node& node, const std::string& name, Index otherwise, Index least) const {
    constexpr double most = 1 << 20;
    const pugi::xml_attribute attribute = node.attribute(name.c_str());
    if (!attribute) return otherwise;
    const double value = finite_number(attribute.value()).value_or(-1);
    if (value < static_cast<double>(least) || value >= most || value != std::floor(value)) {
      throw FileError(path_, concat("its OME-XML is damaged: ", name, " is '",
                                    std::string_view(attribute.value()).substr(0, 20), "'"));
    }
    return static_cast<Index>(value);
  }

  /// Z, C and T, with the slowest first.
  std::string dimension_order() const {
    const std::string_view order = pixels_.attribute("DimensionOrder").value();
    if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT")))
      throw FileError(path_, "its OME-XML is damaged: an image has no DimensionOrder");
    return {order.rbegin(), order.rend() - 2};
  }

  /// Files get renamed, so names count only where there are no UUIDs, and several files.
  bool is_in_this_file(const Node& block) const {
    const Node uuid = child(block, "UUID");
    if (!uuid) return true;
    if (const pugi::xml_attribute own = root_.attribute("UUID"))
      return std::string_view(own.value()) == uuid.child_value();
    if (path_.filename() == path_of(uuid.attribute("FileName").value())) return true;
    if (!has_one_file_) {
      has_one_file_ = !root_.find_node([&](const Node& other) {
        return name_of(other) == "UUID" &&
               std::string_view(other.child_value()) != uuid.child_value();
      });
    }
    return *has_one_file_;
  }

  void place_planes(const std::vector<Node>& blocks, const std::string& order, const Shape& sizes,
                    Index next, Series& series) const {
    constexpr Index absent = -1;
    series.pages.assign(sizes.elements(), absent);
    for (const Node& block : blocks) {
      Index plane = 0;
      for (int axis = 0; axis < sizes.rank(); ++axis)
        plane = plane * sizes[axis] + count(block, fmt::format("First{}", order[axis]), 0, 0);
      Index page = count(block, "IFD", next, 0);
      // A block that names its page is of that page alone, and otherwise of all.
      Index planes = count(block, "PlaneCount", count(block, "NumPlanes", 0, 0), 0);
      if (planes == 0) planes = block.attribute("IFD") ? 1 : sizes.elements();
      for (; planes > 0 && plane < sizes.elements() && page < std::ssize(pages_); --planes)
        series.pages[plane++] = page++;
    }
    std::erase(series.pages, absent);
  }

  const Path& path_;
  Node root_;
  Node pixels_;
  const std::vector<Page>& pages_;
  mutable std::optional<bool> has_one_file_;
};

const char* type_name(DType dtype) {
  switch (dtype) {
    case DType::float32: return "float";
    case DType::float64: return "double";
    case DType::complex64: return "complex";
    case DType::complex128: return "double-complex";
    case DType::float16:
    case DType::int64:
    case DType::uint64: return nullptr;
    default:
      return gridlerp::name_of(dtype)
          .data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal
  }
}

template <class Value>
void set(Node node, const std::string& name, const Value& value) {
  pugi::xml_attribute attribute = node.attribute(name.c_str());
  (attribute ? attribute : node.append_attribute(name.c_str()))
      .set_value(fmt::format("{}", value).c_str());
}

/// In the units that OME knows, for an axis that another dialect has described.
Axis in_ome_units(Axis axis) {
  if (const std::optional<double> metres = metres_in(axis.unit); metres && axis.step) {
    // The quotient is exactly 1 for every spelling of a micrometre.
    *axis.step *= *metres / *metres_in(micrometres);
    axis.unit = micrometres;
  } else if (axis.unit == "sec") {
    axis.unit = "s";
  } else if (axis.unit != "ms" && axis.unit != "min") {
    axis.step.reset();
  }
  return axis;
}

void write_steps(Node pixels, const Meaning& meaning, bool is_from_ome) {
  for (const char name : {'X', 'Y', 'Z', 'T'}) {
    const std::optional<int> number = meaning.axis_named(name);
    if (!number) continue;
    const bool has_ome_unit = is_from_ome && axis_of(pixels, name).step;
    const Axis axis = has_ome_unit ? meaning.axes[*number] : in_ome_units(meaning.axes[*number]);
    const std::string step = step_attribute(name);
    pixels.remove_attribute(step.c_str());
    const bool had_unit = pixels.remove_attribute((step + "Unit").c_str());
    if (!axis.step) continue;
    set(pixels, step, *axis.step);
    // Older schemas have no units.
    if (had_unit || axis.unit != default_unit(name)) set(pixels, step + "Unit", axis.unit);
  }
}

void write_pixels(Node pixels, const Outline& array, Index first_page, bool is_from_ome) {
  const Meaning& meaning = array.meaning;
  const Raster raster(array.shape, meaning);
  const std::string_view name = pixels.name();
  const std::string prefix(name.substr(0, name.size() - name_of(pixels).size()));
  const auto is_as_read = [&](char axis, Index samples) {
    return keeps_axis(array, axis) &&
           pixels.attribute(fmt::format("Size{}", axis).c_str()).as_llong() ==
               size_along(array, axis) * samples;
  };
  const bool keeps_channels = is_as_read('C', raster.samples);
  if (!keeps_channels || !is_as_read('Z', 1) || !is_as_read('T', 1))
    remove_children(pixels, {"Plane"});
  remove_children(pixels, {"TiffData", "BinData", "MetadataOnly"});

  std::string order = "XY";
  for (int axis = raster.stack_rank - 1; axis >= 0; --axis) order += meaning.axes[axis].name;
  for (const char axis : {'C', 'Z', 'T'}) {
    if (order.find(axis) == std::string::npos) order += axis;
  }
  set(pixels, "DimensionOrder", order);
  if (std::string_view(pixels.attribute("Type").value()) != type_name(array.dtype))
    pixels.remove_attribute("SignificantBits");
  set(pixels, "Type", meaning.is_bilevel ? "bit" : type_name(array.dtype));
  for (const char axis : order)
    set(pixels, fmt::format("Size{}", axis),
        size_along(array, axis) * (axis == 'C' ? raster.samples : 1));
  if (pixels.attribute("BigEndian"))
    set(pixels, "BigEndian", std::endian::native == std::endian::big);
  write_steps(pixels, meaning, is_from_ome);

  if (!keeps_channels) {
    remove_children(pixels, {"Channel"});
    for (Index number = size_along(array, 'C') - 1; number >= 0; --number) {
      const Node channel = pixels.prepend_child((prefix + "Channel").c_str());
      set(channel, "ID", fmt::format("Channel:{}:{}", meaning.native.ome_image, number));
      set(channel, "SamplesPerPixel", raster.samples);
      if (number < std::ssize(meaning.channel_names))
        set(channel, "Name", meaning.channel_names[number]);
    }
  }
  const std::vector<Node> channels = children(pixels, "Channel");
  const std::string block_name = prefix + "TiffData";
  const Node block = channels.empty()
                         ? pixels.prepend_child(block_name.c_str())
                         : pixels.insert_child_after(block_name.c_str(), channels.back());
  set(block, "IFD", first_page);
  set(block, "PlaneCount", raster.images);
}

}  // namespace

bool is_ome(std::string_view description) {
  constexpr std::size_t longest_prolog = 4096;
  const std::string_view start = description.substr(0, longest_prolog);
  return start.starts_with('<') && (start.find("<OME") != std::string_view::npos ||
                                    start.find(":OME ") != std::string_view::npos);
}

std::vector<Series> read_ome(const Path& path, const std::vector<Page>& pages) {
  const std::string& description = pages.at(0).description;
  const pugi::xml_document document = parse_xml(path, description, "its OME-XML");
  const Node root = document.document_element();
  std::vector<Series> found;
  Index next = 0;
  const std::vector<Node> images = children(root, "Image");
  for (Index number = 0; number < std::ssize(images); ++number) {
    std::optional<Series> series = ImageReader(path, images[number], pages).read(next);
    if (!series) continue;
    if (!series->pages.empty()) next = std::ranges::max(series->pages) + 1;
    for (Axis& axis : series->stack_axes)
      axis.is_folded =
          description.find(fmt::format("ModuloAlong{}", axis.name)) != std::string::npos;
    series->native = {.dialect = Dialect::ome, .ome_image = number};
    found.push_back(std::move(*series));
  }
  if (!found.empty() && child(root, "ROI"))
    found[0].losses.emplace_back("its regions of interest are dropped");
  return found;
}

std::string ome_description(const Path& path, const std::vector<Outline>& arrays) {
  const std::string& source = arrays[0].meaning.native.description;
  const bool is_from_ome = is_ome(source);
  const pugi::xml_document document =
      parse_xml(path, is_from_ome ? source : blank_document, "its OME-XML");
  Node root = document.document_element();
  for (std::size_t number = 1; number < arrays.size() && !is_from_ome; ++number) {
    const Node image = root.append_copy(root.first_child());
    set(image, "ID", fmt::format("Image:{}", number));
    set(image.first_child(), "ID", fmt::format("Pixels:{}", number));
  }
  std::vector<Node> images = children(root, "Image");
  Index page = 0;
  for (std::size_t number = 0; number < arrays.size(); ++number) {
    const Outline& array = arrays[number];
    if (array.meaning.native.dialect != Dialect::ome)
      throw FileError(path,
                      "OME cannot describe every series of the output; choose one with --page");
    const Node image =
        std::exchange(images.at(is_from_ome ? array.meaning.native.ome_image : number), {});
    write_pixels(child(image, "Pixels"), array, page, is_from_ome);
    remove_children(image, {"ROIRef"});
    page += Raster(array.shape, array.meaning).images;
  }
  // Plates and data sets refer to images, so they go if any of those does.
  if (images.size() > arrays.size())
    remove_children(root, {"Project", "Dataset", "Screen", "Plate"});
  for (const Node& image : images) root.remove_child(image);
  remove_children(root, {"ROI"});
  root.remove_attribute("UUID");
  return R"(<?xml version="1.0" encoding="UTF-8"?>)" +
         text_of(document, pugi::format_raw | pugi::format_no_declaration);
}

bool fits_ome(const Outline& array) {
  return has_named_stack(array) && type_name(array.dtype) != nullptr;
}

}  // namespace gridlerp::io
