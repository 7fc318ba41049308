// Arrays in files. The format goes by the extension.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "gridlerp/array.hpp"
#include "gridlerp/part.hpp"
#include "io/file.hpp"

namespace gridlerp::io {

/// A range for each axis.
using Box = std::vector<Range>;

Box whole_box(const Shape& shape);
Shape shape_of(const Box& box);

/// Where an image's channels are among its axes.
enum class Channels { none, last, first };

/// What a file says of its array, beyond the shape and the type.
struct Meaning {
  /// The axes of rows and columns, or of a list.
  std::vector<int> image_axes{};
  std::optional<Scalar> nodata{};
  /// The rest is TIFF's.
  std::optional<Channels> channels{};
  std::uint16_t photometric = 1;
  std::uint16_t orientation = 1;
  std::vector<std::uint16_t> extra_samples{};
  /// The values number the colours of a palette.
  bool holds_labels = false;

  bool is_shown_mirrored() const {
    return orientation == 2 || orientation == 4 || orientation == 5 || orientation == 7;
  }
};

/// An array in a file, or on the host.
struct Stored {
  /// Its data is null if the file has to be decoded.
  ConstView view;
  std::shared_ptr<const void> owner{};
  /// Set if `view` lies in a mapped file, whose pages can be let go.
  std::shared_ptr<const MappedFile> file{};
  /// Otherwise decodes a box that is inside the array. One call at a time.
  std::function<void(const Box&, const View& to)> decode{};
  Meaning meaning{};
  /// For text in which every row is like 12,5, two columns or else one: the first such line.
  Index ambiguous_line = 0;
  /// From the header of a text table.
  std::vector<std::string> column_names{};
  /// What the user should be told of an output that was made from it.
  std::vector<std::string> notes{};
};

/// What a raw file does not say about itself.
struct RawLayout {
  std::optional<DType> dtype{};
  /// Unset, the rest of the file is one flat array.
  std::optional<Shape> shape{};
  Index offset = 0;
  /// Bytes from one row to the next, if there are gaps.
  std::optional<Index> pitch{};
  bool is_big_endian = false;
};

enum class Format { npy, raw, text, tiff };

/// In lower case, with its dot.
std::string extension_of(const Path& path);
Format format_of(const Path& path);

Stored read_array(const Path& path, const RawLayout& raw = {});
/// A .npy or text file, for a caller that knows how many columns to expect.
Stored read_table(const Path& path);
void refuse_if_ambiguous(const Path& path, const Stored& table);

/// Takes an array's elements in C order, a dense run at a time.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void append(const ConstView& run) = 0;
  /// The caller then commits the file.
  virtual void finish() {}
};

/// Refuses an array that the file's format, or its disk, cannot hold.
std::unique_ptr<Writer> start_array(OutputFile& file, DType dtype, const Shape& shape,
                                    const Meaning& meaning = {});

// One file each.

Stored read_npy(const Path& path);
std::string npy_header(DType dtype, const Shape& shape);

Stored read_raw(const Path& path, const RawLayout& layout);
std::unique_ptr<Writer> start_raw(OutputFile& file);

/// Always float64 with two axes.
Stored read_text(const Path& path);
std::unique_ptr<Writer> start_text(OutputFile& file, const Shape& shape, char separator);

Stored read_tiff(const Path& path);
std::unique_ptr<Writer> start_tiff(OutputFile& file, DType dtype, const Shape& shape,
                                   const Meaning& meaning);

/// A colour-mapped PNG of the array's middle image, with its range.
std::unique_ptr<Writer> start_preview(OutputFile& file, const Shape& shape, const Meaning& meaning);

/// Where the channels of an array with no other word on them are.
Channels channels_of(const Shape& shape, const Meaning& meaning);

}  // namespace gridlerp::io
