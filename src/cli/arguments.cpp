#include "cli/arguments.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gridlerp/cpu.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cli {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

void add_value_options(Command& command, FileArguments& given) {
  Options& options = given.options;
  command.heading("Values");
  command.option(
      "--method", "NAME",
      fmt::format("{}; by default, linear; or one for each axis", fmt::join(method_names(), ", ")),
      [&](const auto& text) {
        std::vector<Method> methods;
        for (const std::string_view name : split(text, ",")) methods.push_back(parse_method(name));
        options.method = Methods(methods);
      });
  command.option(
      "--a", "NUMBER", "For cubic: -0.5 by default; OpenCV and PyTorch use -0.75",
      [&](const auto& text) { options.a = static_cast<double>(parse_real(text, "--a")); });
  command.option("--radius", "N", "For lanczos: 2 to 8, by default 3",
                 [&](const auto& text) { options.radius = parse_int(text, "--radius"); });
  command.option("--order", "N", "For spline: 2 to 5, by default 3",
                 [&](const auto& text) { options.order = parse_int(text, "--order"); });
  command.option("--ends", "NAME", "For the cubic spline: natural, the default, or not-a-knot",
                 [&](const auto& text) { options.ends = parse_ends(text); });
  command.option(
      "--boundary", "NAME",
      "clamp, mirror, symmetric, periodic, pad, fill or extrapolate; or one for each axis",
      [&](const auto& text) {
        for (const std::string_view name : split(text, ","))
          options.boundary.push_back(parse_boundary(name));
      });
  command.option("--fill", "NUMBER", "The value outside, for pad and fill",
                 [&](const auto& text) { options.fill = parse_real(text, "--fill"); });
  command.option("--nodata", "NUMBER",
                 "The value that marks a missing sample, or nan; none ignores the input's own",
                 [&](const auto& text) {
                   given.ignores_own_nodata = text == "none";
                   if (text != "none") options.nodata = parse_real(text, "--nodata");
                 });
  command.option("--dtype", "TYPE", "The output's type; integers round half to even and saturate",
                 [&](const auto& text) { options.dtype = parse_dtype(text); });
}

}  // namespace

Index parse_whole(std::string_view text, std::string_view option, Index least) {
  const std::optional<Index> value = parse<Index>(text);
  if (!value || *value < least) {
    fail(option, " is '", text, "', but must be a whole number from ", least, " up");
  }
  return *value;
}

int parse_int(std::string_view text, std::string_view option) {
  const std::optional<int> value = parse<int>(text);
  if (!value) fail(option, " is '", text, "', but must be a small whole number");
  return *value;
}

std::uint32_t parse_mask(std::string_view text, std::string_view option) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  std::uint32_t mask = 0;
  const auto parsed = std::from_chars(text.data() + (is_hexadecimal ? 2 : 0),
                                      text.data() + text.size(), mask, is_hexadecimal ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size())
    fail(option, " is '", text, "'; write up to 32 bits, such as 4095 or 0xFFF");
  return mask;
}

long double parse_real(std::string_view text, std::string_view option) {
  const std::optional<long double> value = parse<long double>(text);
  if (!value) fail(option, " has '", text, "', which is not a number");
  return *value;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    const std::size_t first = std::min(text.find_first_not_of(' ', start), end);
    pieces.push_back(text.substr(first, end - first));
    start = end + 1;
  }
  return pieces;
}

Shape parse_shape(std::string_view text, std::string_view option) {
  Shape shape;
  for (const std::string_view piece : split(text, "xX,")) {
    const std::optional<Index> size = parse<Index>(piece);
    if (!size || *size < 1) {
      fail(option, " is '", text,
           "'; write whole numbers from 1 up, rows first, with an x between them");
    }
    shape.push_back(*size);
  }
  return shape;
}

int axis_of(const io::Stored& input, std::string_view name) {
  const bool is_letter = name.size() == 1 && std::isalpha(static_cast<unsigned char>(name[0])) != 0;
  if (!is_letter) return normalize_axis(parse_int(name, "--axes"), input.view.shape.rank());
  const auto letter = static_cast<char>(std::toupper(static_cast<unsigned char>(name[0])));
  std::string names;
  for (const io::Axis& axis : input.meaning.axes) names += axis.name;
  if (input.meaning.image_axes().size() != 2)
    fail("--axes has '", name, "', but the input does not name its axes; use numbers from 0");
  if (std::ranges::count(names, letter) != 1)
    fail("--axes has '", name, "', but the input's axes are ", names);
  return static_cast<int>(names.find(letter));
}

std::vector<int> image_axes(const io::Stored& input, const std::vector<std::string>& named,
                            std::optional<int> count) {
  const Shape& shape = input.view.shape;
  std::vector<int> axes;
  for (const std::string& name : named) axes.push_back(axis_of(input, name));
  if (axes.empty() && count != shape.rank()) {
    axes = input.meaning.image_axes();
    if (const std::optional<int> z = input.meaning.axis_named('Z');
        count == 3 && z && input.meaning.axes[*z].is_spatial())
      axes.insert(axes.begin(), *z);
    if (axes.empty() && shape.rank() <= 2) {
      for (int axis = 0; axis < shape.rank(); ++axis) axes.push_back(axis);
    }
    if (axes.empty() || std::ssize(axes) != count.value_or(std::ssize(axes))) {
      const std::string given =
          count ? concat(", and the arguments are for ", *count, " of its axes") : "";
      fail("the input has shape ", to_string(shape), given,
           "; say which axes to act on with --axes");
    }
  }
  return choose_axes(axes, count.value_or(axes.size()), shape.rank(), "the command");
}

void add_axes_option(Command& command, std::vector<std::string>& axes, const std::string& help) {
  command.option("--axes", "A,B,...", help + ". Numbers from 0, or names such as Z",
                 [&](const auto& text) {
                   for (const std::string_view axis : split(text, ",")) axes.emplace_back(axis);
                 });
}

void add_antialias_option(Command& command, PerAxis<bool>& antialias, std::string_view by_default) {
  command.option("--antialias", "on|off",
                 concat("Stretch the kernel where it shrinks: by default ", by_default,
                        "; or one for each axis"),
                 [&](const auto& text) {
                   for (const std::string_view word : split(text, ",")) {
                     if (word != "on" && word != "off")
                       fail("--antialias is '", text,
                            "', but must be on or off, or a list of those");
                     antialias.push_back(word == "on");
                   }
                 });
}

void add_reading_options(Command& command, io::Reading& reading) {
  command.heading("Input");
  command.option("--format", "NAME",
                 "npy, raw, tiff, png, asc or txt; by default, as the extension says",
                 [&](const auto& text) { reading.format = io::parse_format(text); });
  command.option("--page", "N",
                 "One page of a TIFF, or one series if it has several; the first is 1",
                 [&](const auto& text) { reading.page = parse_whole(text, "--page"); });
  io::RawLayout& raw = reading.raw;
  command.heading("Raw input");
  command.option("--raw-dtype", "TYPE", "The samples' type, such as uint16",
                 [&](const auto& text) { raw.dtype = parse_dtype(text); });
  command.option("--raw-shape", "SHAPE",
                 "Sizes, rows first, such as 1024x1024; what follows is a trailer",
                 [&](const auto& text) { raw.shape = parse_shape(text, "--raw-shape"); });
  command.option("--raw-offset", "BYTES", "The header to skip",
                 [&](const auto& text) { raw.offset = parse_whole(text, "--raw-offset", 0); });
  command.option("--raw-pitch", "BYTES", "From one row to the next, if there are gaps",
                 [&](const auto& text) { raw.pitch = parse_whole(text, "--raw-pitch"); });
  command.option("--raw-byte-order", "NAME", "little (the default) or big", [&](const auto& text) {
    if (text != "little" && text != "big")
      fail("--raw-byte-order is '", text, "'; use little or big");
    raw.is_big_endian = text == "big";
  });
}

void add_device_options(Command& command, std::optional<Device>& device,
                        const std::string& auto_means) {
  command.heading("Running");
  command.option("--device", "NAME", "cpu, cuda, cuda:N or auto (the default): " + auto_means,
                 [&](const auto& text) {
                   if (text != "auto") device = parse_device(text);
                 });
  command.option("--threads", "N", "CPU threads; by default, one for each core",
                 [](const auto& text) { set_num_threads(parse_int(text, "--threads")); });
}

void add_file_arguments(Command& command, FileArguments& given,
                        const std::function<void()>& between) {
  command.positional("IN", Command::Count::one,
                     "A .npy, .tif, .png, .asc, .raw or text file, or - for standard input. "
                     "table.csv:2,height takes those columns",
                     [&](const auto& text) { given.in = io::path_of(text); });
  if (between) between();
  command.positional("OUT", Command::Count::one, "A file of those formats, or - to print a table",
                     [&](const auto& text) { given.out = io::path_of(text); });
  add_value_options(command, given);
  command.heading("Output");
  command.option("--out-format", "NAME",
                 "npy, raw, tiff, png, asc, txt, csv or tsv; by default, as the extension says",
                 [&](const auto& text) { given.out_format = io::parse_format(text); });
  command.option(
      "--compress", "NAME",
      "For a TIFF: none, deflate, lzw, zstd, lzma or packbits; by default, the input's if lossless",
      [&](const auto& text) { given.compression = io::parse_compression(text); });
  command.option("--preview", "FILE.png", "Also draw the result, colour-mapped, with its range",
                 [&](const auto& text) { given.preview = io::path_of(text); });
  add_reading_options(command, given.reading);
  add_device_options(command, given.device, "the faster, end to end");
  command.flag("-v,--verbose", "Report the device, the time and the route", given.verbose);
}

}  // namespace gridlerp::cli
