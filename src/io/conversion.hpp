// Decides how an input's values reach the library, and how its results are stored so that they mean
// the same.
#pragma once

#include "io/index_map.hpp"
#include "io/pixels.hpp"

namespace gridlerp::io {

/// What an operation does to an array, as far as its meaning goes.
struct Effect {
  IndexMap map;
  /// The user has named the axes.
  bool names_axes;
  /// With no boundary named, a position outside gets the fill value.
  bool fills_by_default = false;
  /// Set if it does more to the values than interpolate them: the type that it gives by default.
  std::optional<DType> altered_dtype{};
};

/// What the user asks of an output.
struct Wishes {
  Path out;
  std::optional<std::uint16_t> compression;
  Options options;
  bool ignores_own_nodata = false;
};

struct Conversion {
  /// What the library reads, and with which options.
  Stored source;
  Options options;
  /// The source is not the input itself, but floats made of it.
  bool decodes = false;
  /// The type that the library gives.
  DType result{};
  /// Unset, that is the output as it is.
  std::optional<Encoding> encoding{};
  /// If the output has no way to mark a missing result: what to say once there is one.
  std::string refusal{};
  Outline output;
  /// What the output cannot keep, and what the user should know of its values: a sentence each.
  std::vector<std::string> losses{};
  std::vector<std::string> remarks{};
};

Conversion plan_conversion(const Stored& input, const Effect& effect, const Wishes& given,
                           Format format);

}  // namespace gridlerp::io
