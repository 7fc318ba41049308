#pragma once

#include "io/formats.hpp"

namespace gridlerp::io {

/// The part of a table that is a map, or a row for each of several.
ConstView map_in(const std::string& path, const Stored& table);

}  // namespace gridlerp::io
