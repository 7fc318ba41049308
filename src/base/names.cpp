// The words that users write for types, methods, boundaries and devices, and read for sizes.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "gridlerp/types/device.hpp"
#include "gridlerp/types/message.hpp"
#include "gridlerp/types/raw_format.hpp"
#include "gridlerp/types/resizing.hpp"

namespace gridlerp {
namespace {

// Each list is in its enum's order.
constexpr std::array dtype_names = {"int8",     "uint8",   "int16",   "uint16",    "int32",
                                    "uint32",   "int64",   "uint64",  "bool",      "float16",
                                    "bfloat16", "float32", "float64", "complex64", "complex128"};
template <class... Records>
constexpr auto names_of(bases::List<Records...> /*all*/) {
  std::array<const char*, 1 + std::max({static_cast<int>(Records::method)...})> names{};
  ((names[static_cast<int>(Records::method)] = Records::name), ...);
  return names;
}
constexpr std::array all_method_names = names_of(bases::All{});
constexpr std::array ends_names = {"natural", "not-a-knot"};
constexpr std::array packing_names = {"none", "mono12p", "mono12packed"};
constexpr std::array align_names = {"centers", "corners", "origin"};
constexpr std::array boundary_names = {"clamp", "mirror", "symmetric",  "periodic",
                                       "pad",   "fill",   "extrapolate"};

/// What other libraries call our methods and boundaries, where the spelling would not tell.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> other_names = {
    {{"bilinear", "linear"},
     {"trilinear", "linear"},
     {"box", "area"},
     {"wrap", "periodic"},
     {"edge", "clamp"},
     {"nearest", "clamp"},
     {"replicate", "clamp"},
     {"constant", "pad"},
     {"zeros", "pad"},
     {"float", "float32"},
     {"single", "float32"},
     {"double", "float64"}}};

/// The letters to add, drop or change to make one word of the other, in any case.
std::size_t edits_between(std::string_view typed, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t change =
          diagonal + (std::tolower(static_cast<unsigned char>(letter)) == known[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({change, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

template <class Names>
std::string suggestion(std::string_view typed, const Names& names) {
  if (typed == "reflect" && std::ranges::count(names, std::string_view("mirror")) != 0) {
    return " (SciPy's is 'symmetric', and NumPy's is 'mirror')";
  }
  for (const auto& [theirs, ours] : other_names) {
    if (typed == theirs && std::ranges::count(names, ours) != 0) typed = ours;
  }
  const auto edits = [&](std::string_view known) { return edits_between(typed, known); };
  const std::string_view closest = std::ranges::min(names, {}, edits);
  return edits(closest) <= (closest.size() > 4 ? 2 : 1) ? concat(" (did you mean '", closest, "'?)")
                                                        : "";
}

template <class Enum, class ErrorType = ValueError, class Names>
Enum parse(std::string_view what, std::string_view name, const Names& names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string choices;
  for (const char* const known : names) choices.append(choices.empty() ? "" : ", ").append(known);
  fail<ErrorType>(what, " '", name, "' is not supported", suggestion(name, names), "; use one of ",
                  choices);
}

}  // namespace

int find_name(std::string_view what, std::string_view name, std::span<const char* const> names) {
  return parse<int>(what, name, names);
}

std::span<const char* const> method_names() {
  return all_method_names;
}

std::string_view name_of(DType dtype) {
  return dtype_names.at(static_cast<int>(dtype));
}
std::string_view name_of(Method method) {
  return all_method_names.at(static_cast<int>(method));
}
std::string_view name_of(Boundary boundary) {
  return boundary_names.at(static_cast<int>(boundary));
}

std::string_view name_of(Align align) {
  return align_names.at(static_cast<int>(align));
}

Packing parse_packing(std::string_view name) {
  return parse<Packing>("packing", name, packing_names);
}
Align parse_align(std::string_view name) {
  return parse<Align>("align", name, align_names);
}
DType parse_dtype(std::string_view name) {
  return parse<DType, TypeError>("dtype", name, dtype_names);
}
Method parse_method(std::string_view name) {
  return parse<Method>("method", name, all_method_names);
}
Ends parse_ends(std::string_view name) {
  return parse<Ends>("ends", name, ends_names);
}
Boundary parse_boundary(std::string_view name) {
  return parse<Boundary>("boundary", name, boundary_names);
}

std::string name_of(Device device) {
  return device.is_cuda() ? concat("cuda:", device.index()) : "cpu";
}

Device parse_device(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "cuda") return Device::cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    const char* const end = name.data() + name.size();
    int index = -1;
    const auto parsed = std::from_chars(name.data() + prefix.size(), end, index);
    if (parsed.ptr == end && index >= 0) return Device::cuda(index);
  }
  fail("device '", name, "' is not supported; use cpu, cuda or cuda:N");
}

std::string describe_bytes(double bytes) {
  constexpr std::array units = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return concat(std::round(bytes * 10) / 10, " ", units[unit]);
}

}  // namespace gridlerp
