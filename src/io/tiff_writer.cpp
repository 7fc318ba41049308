// TIFF in strips, which several threads compress, and as BigTIFF if it needs to be.

#include <algorithm>
#include <utility>

#include "base/integer.hpp"
#include "cpu/thread_pool.hpp"
#include "gridlerp/types/message.hpp"
#include "io/mask_spool.hpp"
#include "io/tiff_series.hpp"
#include "io/tiff_tags.hpp"

namespace gridlerp::io {
namespace {

constexpr Index strip_bytes = 256 << 10;
/// So many strips are compressed at once.
constexpr std::size_t strips_a_batch = 64;

/// How the samples of a page are stored.
struct Coding {
  Raster raster;
  int bits;
  std::uint16_t format;
  std::uint16_t compression;
  std::uint16_t predictor = PREDICTOR_NONE;

  static Coding of(const Outline& array) {
    const Native& native = array.meaning.native;
    Coding coding{Raster(array.shape, array.meaning),
                  array.meaning.is_bilevel ? 1 : static_cast<int>(8 * size_of(array.dtype)),
                  sample_format_of(array.dtype), native.compression};
    if (coding.compression == COMPRESSION_CCITTFAX4 && coding.bits != 1)
      coding.compression = COMPRESSION_ADOBE_DEFLATE;
    const bool can_predict = coding.compression != COMPRESSION_NONE &&
                             coding.compression != COMPRESSION_PACKBITS && coding.bits != 1;
    if (native.has_predictor && can_predict && !is_complex(array.dtype)) {
      // Older readers have no differences of 64-bit integers.
      const int for_integers = coding.bits < 64 ? PREDICTOR_HORIZONTAL : PREDICTOR_NONE;
      coding.predictor = is_integer(array.dtype) ? for_integers : PREDICTOR_FLOATINGPOINT;
    }
    return coding;
  }

  static Coding of_mask(Raster raster) {
    raster.samples = 1;
    raster.has_planes = false;
    return {raster, 1, SAMPLEFORMAT_UINT, COMPRESSION_ADOBE_DEFLATE};
  }

  Index side_by_side() const { return raster.has_planes ? 1 : raster.samples; }
  Index row_bytes() const { return divide_up(raster.columns * side_by_side() * bits, 8); }
  Index strip_rows() const { return std::clamp<Index>(strip_bytes / row_bytes(), 1, raster.rows); }

  void describe(const Tiff& tiff) const {
    tiff.set(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(raster.columns));
    tiff.set(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(raster.rows));
    tiff.set(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(strip_rows()));
    tiff.set(TIFFTAG_BITSPERSAMPLE, bits);
    tiff.set(TIFFTAG_SAMPLEFORMAT, format);
    tiff.set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(raster.samples));
    tiff.set(TIFFTAG_PLANARCONFIG, raster.has_planes ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    tiff.set(TIFFTAG_COMPRESSION, compression);
    if (predictor != PREDICTOR_NONE) tiff.set(TIFFTAG_PREDICTOR, predictor);
  }

  /// A handle has one codec, so each strip is compressed as a TIFF of its own, in memory.
  std::string compress(const Path& path, std::string_view strip) const {
    const Tiff tiff(path, -1, "w");
    describe(tiff);
    // libtiff alters its input only to swap bytes, which is not asked for.
    tiff.check(TIFFWriteEncodedStrip(tiff.get(), 0, const_cast<char*>(strip.data()),
                                     std::ssize(strip)) == std::ssize(strip));
    return tiff.memory().substr(TIFFGetStrileOffset(tiff.get(), 0),
                                TIFFGetStrileByteCount(tiff.get(), 0));
  }
};

const char* mode_for(const std::vector<Outline>& arrays) {
  constexpr double directory_bytes = 1024;
  // LZW can make noise larger by half.
  constexpr double worst_growth = 1.5;
  double bytes = 0;
  for (const Outline& array : arrays) {
    const Coding coding = Coding::of(array);
    const auto elements = static_cast<double>(array.shape.elements());
    bytes +=
        elements * coding.bits / 8 * (coding.compression == COMPRESSION_NONE ? 1 : worst_growth) +
        (array.meaning.has_mask ? elements / 8 : 0) +
        static_cast<double>(coding.raster.images) *
            (directory_bytes + static_cast<double>(array.meaning.icc_profile.size() +
                                                   6 * array.meaning.palette.size()));
  }
  return bytes > 4000.0 * (1 << 20) ? "w8" : "w";
}

class TiffWriter : public Writer {
 public:
  TiffWriter(OutputFile& file, std::vector<Outline> arrays)
      : file_(file),
        arrays_(std::move(arrays)),
        coding_(Coding::of(arrays_[0])),
        // libtiff goes back to what it has written, which a pipe does not allow.
        spool_(file.is_stream() ? scratch_file() : Descriptor()),
        tiff_(file.path(), file.is_stream() ? spool_.get() : file.descriptor(), mode_for(arrays_)) {
  }

  void append(const ConstView& run, std::span<const std::uint8_t> voids) override {
    if (taken_ == array().shape.elements()) start_next_array();
    if (array().meaning.has_mask && !voids.empty()) {
      if (!mask_) mask_.emplace(file_, coding_.raster);
      mask_->add(taken_, voids);
    }
    taken_ += run.shape.elements();

    const Index row_bytes = coding_.raster.columns * coding_.side_by_side() * size_of(run.dtype);
    std::string_view rest(static_cast<const char*>(run.data),
                          run.shape.elements() * size_of(run.dtype));
    std::string completed;
    std::vector<std::string_view> strips;
    while (!rest.empty()) {
      const Index rows = std::min(coding_.strip_rows(), coding_.raster.rows - row_);
      const auto size = static_cast<std::size_t>(rows * row_bytes);
      const std::string_view taken = rest.substr(0, size - pending_.size());
      rest.remove_prefix(taken.size());
      if (taken.size() < size && pending_.append(taken).size() < size) break;
      if (taken.size() < size) completed = std::exchange(pending_, {});
      strips.push_back(taken.size() < size ? completed : taken);
      row_ = (row_ + rows) % coding_.raster.rows;
      if (strips.size() == strips_a_batch) write_strips(std::exchange(strips, {}));
    }
    write_strips(strips);
  }

  void finish() override {
    if (!file_.is_stream()) return;
    std::string bytes(1 << 16, '\0');
    for (Index at = 0, count = 0; (count = os::read_some(spool_.get(), bytes, at)) != 0;
         at += count) {
      if (count < 0) fail_with_errno(file_.path(), "write it");
      file_.write({bytes.data(), static_cast<std::size_t>(count)});
    }
  }

 private:
  const Outline& array() const { return arrays_[number_]; }

  void start_next_array() {
    coding_ = Coding::of(arrays_.at(++number_));
    taken_ = 0;
    image_ = 0;
    mask_.reset();
  }

  /// Each of `count` strips as the file stores it.
  std::vector<std::string> encoded(
      const Coding& coding, Index count,
      const std::function<std::string_view(Index, std::string&)>& strip) const {
    std::vector<std::string> strips(count);
    cpu::parallel_for(count, 16 * coding.strip_rows() * coding.row_bytes(),
                      [&](Index at, Index end) {
                        for (; at < end; ++at) {
                          const std::string_view bytes = strip(at, strips[at]);
                          if (coding.compression != COMPRESSION_NONE)
                            strips[at] = coding.compress(file_.path(), bytes);
                        }
                      });
    return strips;
  }

  std::string_view pack(std::string_view strip, std::string& bits) const {
    const Index columns = coding_.raster.columns;
    const Index rows = std::ssize(strip) / columns;
    bits.assign(rows * coding_.row_bytes(), '\0');
    for (Index row = 0; row < rows; ++row) {
      set_bits({reinterpret_cast<const std::uint8_t*>(&strip[row * columns]),
                static_cast<std::size_t>(columns)},
               1, 0, &bits[row * coding_.row_bytes()]);
    }
    return bits;
  }

  void write_strips(std::vector<std::string_view> strips) {
    std::vector<std::string> stored;
    if (coding_.compression != COMPRESSION_NONE || coding_.bits == 1) {
      stored = encoded(coding_, std::ssize(strips), [&](Index at, std::string& bits) {
        return coding_.bits == 1 ? pack(strips[at], bits) : strips[at];
      });
      strips.assign(stored.begin(), stored.end());
    }
    for (const std::string_view strip : strips) {
      if (strip_ == 0) start_page();
      if (!write_strip(strip)) continue;
      if (mask_ && mask_->has_voids(image_)) write_mask();
      ++image_;
    }
  }

  /// Returns whether that ended the page.
  bool write_strip(std::string_view bytes) {
    tiff_.check(TIFFWriteRawStrip(tiff_.get(), strip_++, const_cast<char*>(bytes.data()),
                                  std::ssize(bytes)) == std::ssize(bytes));
    if (strip_ < TIFFNumberOfStrips(tiff_.get())) return false;
    tiff_.check(TIFFWriteDirectory(tiff_.get()) == 1);
    strip_ = 0;
    return true;
  }

  void write_mask() {
    const Coding coding = Coding::of_mask(coding_.raster);
    coding.describe(tiff_);
    tiff_.set(TIFFTAG_SUBFILETYPE, FILETYPE_MASK);
    tiff_.set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MASK);
    const Index rows = coding.raster.rows;
    const Index step = coding.strip_rows();
    for (Index top = 0; top < rows; top += step * Index{strips_a_batch}) {
      const Index count = std::min<Index>(divide_up(rows - top, step), strips_a_batch);
      const auto strip = [&](Index at, std::string& bits) -> std::string_view {
        return bits = mask_->rows(image_, top + at * step, std::min(step, rows - top - at * step));
      };
      for (const std::string& bytes : encoded(coding, count, strip)) write_strip(bytes);
    }
  }

  void start_page() {
    coding_.describe(tiff_);
    write_baseline_tags(tiff_, array());
    write_geotiff_tags(tiff_, array());
    if (image_ != 0) return;
    const Meaning& meaning = array().meaning;
    if (meaning.native.dialect == Dialect::imagej) return write_imagej(tiff_, array());
    if (meaning.native.dialect == Dialect::ome) {
      if (number_ == 0)
        tiff_.set_text(TIFFTAG_IMAGEDESCRIPTION, ome_description(file_.path(), arrays_));
      return;
    }
    // Pages alone can say that they are one stack, and a description of the user's then stays.
    const std::string& own = meaning.native.description;
    const Raster& raster = coding_.raster;
    const bool speaks_for_itself = arrays_.size() == 1 && meaning.image_axes().size() == 2 &&
                                   raster.stack_rank == (raster.images > 1 ? 1 : 0) &&
                                   !own.starts_with('{') &&
                                   (!own.empty() || meaning.georeference.is_placed());
    tiff_.set_text(TIFFTAG_IMAGEDESCRIPTION, speaks_for_itself ? own : shaped_description(array()));
  }

  OutputFile& file_;
  std::vector<Outline> arrays_;
  Coding coding_;
  Descriptor spool_;
  Tiff tiff_;
  std::optional<MaskSpool> mask_;
  /// The array that is being written, the elements of it that have come, and the row they are in.
  std::size_t number_ = 0;
  Index taken_ = 0;
  Index row_ = 0;
  /// The start of a strip whose end has not come yet.
  std::string pending_;
  /// What is written next.
  Index image_ = 0;
  std::uint32_t strip_ = 0;
};

}  // namespace

std::unique_ptr<Writer> start_tiff(OutputFile& file, const std::vector<Outline>& arrays) {
  std::vector<Outline> shown = arrays;
  for (Outline& array : shown) {
    const Raster raster(array.shape, array.meaning);
    if (array.shape.elements() == 0 ||
        std::max(raster.rows, raster.columns) > std::numeric_limits<std::int32_t>::max() ||
        raster.samples > std::numeric_limits<std::uint16_t>::max()) {
      throw FileError(file.path(), concat("a TIFF cannot hold a ", to_string(array.shape),
                                          " array; write a .npy file"));
    }
    array.meaning = shown_as_image(std::move(array.meaning), array.shape);
  }
  return std::make_unique<TiffWriter>(file, std::move(shown));
}

}  // namespace gridlerp::io
