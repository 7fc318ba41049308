// A file of maps, nodes or edges, which may be as large as the data.
#pragma once

#include "io/formats.hpp"
#include "io/index_map.hpp"

namespace gridlerp::cli {

class Coordinates {
 public:
  /// Reads it once, since it may be a pipe. A .npy file stays where it is.
  explicit Coordinates(const std::string& path);

  const std::string& path() const { return path_; }
  const Shape& shape() const { return stored_.view.shape; }
  /// As `read_map` reads it.
  Array as_map() const;
  /// Flat if it is one list, which all lines of `data` share, and otherwise all that it holds.
  ConstView for_lines_of(const Shape& data, int axis) const;
  /// Reads a box of it. The view keeps that.
  ConstView read(const io::Box& box) const;
  /// The same for the lines of a box of the data, which it broadcasts against.
  ConstView read_lines(io::Box box, int axis) const;

 private:
  std::string path_;
  io::Stored stored_;
};

/// The straight line through a map's positions, if they lie on one.
std::optional<AffineMap> line_through(const ConstView& map);

/// The axis that lines run along: that `named`, or else along a row. One column becomes one list.
int line_axis(io::Stored& input, const std::string& named);

}  // namespace gridlerp::cli
