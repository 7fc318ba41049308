// The CPU's point loop hands batches of points to a reader, which makes those that it can and
// leaves the rest to the general path.
#pragma once

#include <memory>

#include "points/pass.hpp"

namespace gridlerp::cpu {

class Reader {
 public:
  virtual ~Reader() = default;

  /// Writes every channel of up to `tuning::point_batch` points along x, which may run on through
  /// the rows if every array does. A `Place` would be copied in vectors, which have to wait for all
  /// the stores of the batch before.
  virtual void read(Index z, Index y, Index x, int count) = 0;
  /// The pass that it was made for has become that of another item.
  virtual void follow_item() = 0;
};

/// The place of a point whose x may lie past the end of its row.
inline Place place_of(const Place& sizes, const Place& given) {
  if (given[2] < sizes[2]) return given;
  const Index rows = given[1] + given[2] / sizes[2];
  return {given[0] + rows / sizes[1], rows % sizes[1], given[2] % sizes[2]};
}

/// How a reader comes by the taps.
enum class Fetch {
  quads,     ///< 16 bytes of a row for each point, transposed into vectors of points.
  channels,  ///< Vectors of one point's channels.
  staged,    ///< Through the cache, from any type and any layout.
  picks,     ///< The bytes of the nearest sample.
};

/// How many channels lie side by side in both arrays.
Index interleaved_channels(const PointPass& pass);

/// The general path, for some channels of one point.
void write_point(const PointPass& pass, const Place& given, Range channels);

}  // namespace gridlerp::cpu
