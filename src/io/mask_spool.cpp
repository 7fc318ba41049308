#include "io/mask_spool.hpp"

#include <algorithm>
#include <cstring>

#include "base/element.hpp"
#include "base/integer.hpp"

namespace gridlerp::io {

void set_bits(std::span<const std::uint8_t> samples, Index side_by_side, Index first, char* bits) {
  const Index count = std::ssize(samples);
  for (Index start = 0; start < count; start += 8) {
    // Masks are mostly runs, of which eight samples are passed at a time.
    if (start + 8 <= count && load<std::uint64_t>(&samples[start]) == 0) continue;
    for (Index at = start; at < std::min(start + 8, count); ++at) {
      const Index pixel = side_by_side == 1 ? first + at : (first + at) / side_by_side;
      bits[pixel / 8] =
          static_cast<char>(bits[pixel / 8] | (samples[at] != 0 ? 0x80 >> pixel % 8 : 0));
    }
  }
}

MaskSpool::MaskSpool(const OutputFile& file, const Raster& raster)
    : path_(file.path()),
      scratch_(file.scratch()),
      raster_(raster),
      row_(divide_up(raster.columns, 8), '\0') {}

void MaskSpool::add(Index first, std::span<const std::uint8_t> voids) {
  const Index side_by_side = raster_.has_planes ? 1 : raster_.samples;
  const Index length = raster_.columns * side_by_side;
  while (!voids.empty()) {
    const Index line = first / length;
    const auto part = voids.first(std::min(std::ssize(voids), length - first % length));
    if (std::memchr(part.data(), 1, part.size()) != nullptr) {
      const Index image = line / (raster_.rows * raster_.samples / side_by_side);
      const Index place = place_of(image, line % raster_.rows);
      read(place, row_);
      set_bits(part, side_by_side, first % length, row_.data());
      if (os::write_some(scratch_.get(), row_, place) != std::ssize(row_))
        fail_with_errno(path_, "write its mask");
      with_voids_.insert(image);
    }
    first += std::ssize(part);
    voids = voids.subspan(part.size());
  }
}

std::string MaskSpool::rows(Index image, Index top, Index count) const {
  std::string bits(count * row_.size(), '\0');
  read(place_of(image, top), bits);
  for (char& byte : bits) byte = static_cast<char>(~byte);
  return bits;
}

void MaskSpool::read(Index place, std::string& bits) const {
  const Index count = os::read_some(scratch_.get(), bits, place);
  if (count < 0) fail_with_errno(path_, "write its mask");
  std::fill(bits.begin() + count, bits.end(), '\0');
}

}  // namespace gridlerp::io
