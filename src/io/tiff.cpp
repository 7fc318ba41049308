#include "io/tiff.hpp"

#include <fcntl.h>

#include <array>
#include <cstdio>
#include <system_error>
#include <utility>

#include "gridlerp/types/message.hpp"

namespace gridlerp::io {
namespace {

constexpr std::array compression_names = {"none", "lzw", "deflate", "zstd", "lzma", "packbits"};
constexpr std::array<std::uint16_t, compression_names.size()> compressions = {
    COMPRESSION_NONE, COMPRESSION_LZW,  COMPRESSION_ADOBE_DEFLATE,
    COMPRESSION_ZSTD, COMPRESSION_LZMA, COMPRESSION_PACKBITS};

thread_local std::string first_error;

void keep_error(const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (first_error.empty()) first_error = text.data();
}

/// libtiff only warns of a JPEG stream that ends early, and makes up the rest.
void keep_loss(const char* module, const char* format, va_list arguments) {
  if (module != nullptr && std::string_view(module) == "JPEGLib")
    keep_error(module, format, arguments);
}

void add_tags(TIFF* tiff) {
  static std::array<char, 8> name{"private"};
  const auto list = [](ttag_t tag, TIFFDataType type) {
    return TIFFFieldInfo{tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1,
                         1,   name.data()};
  };
  const auto text = [](ttag_t tag) {
    return TIFFFieldInfo{tag, TIFF_VARIABLE, TIFF_VARIABLE, TIFF_ASCII, FIELD_CUSTOM, 1,
                         0,   name.data()};
  };
  static const std::array fields = {
      list(tags::pixel_scale, TIFF_DOUBLE),
      list(tags::tie_points, TIFF_DOUBLE),
      list(tags::transformation, TIFF_DOUBLE),
      list(tags::geo_keys, TIFF_SHORT),
      list(tags::geo_doubles, TIFF_DOUBLE),
      text(tags::geo_ascii),
      text(tags::gdal_metadata),
      text(tags::gdal_nodata),
      list(tags::imagej_counts, TIFF_LONG),
      list(tags::imagej_bytes, TIFF_BYTE),
      list(tags::rpc, TIFF_DOUBLE),
  };
  TIFFMergeFieldInfo(tiff, fields.data(), fields.size());
}

/// Repeats a read or a write of part of the bytes until all are done, or it can do no more.
template <class Transfer>
tmsize_t transfer_all(const Transfer& transfer, tmsize_t count, std::string_view doing) {
  tmsize_t done = 0;
  for (Index step = 1; done < count && step > 0; done += std::max<Index>(step, 0)) {
    step = transfer(done);
    if (step < 0 && first_error.empty())
      first_error = concat("cannot ", doing, ": ", std::generic_category().message(errno));
  }
  return done;
}

}  // namespace

Tiff::Tiff(Path path, int descriptor, const char* mode)
    : path_(std::move(path)), descriptor_(descriptor) {
  [[maybe_unused]] static const bool is_set_up = [] {
    TIFFSetErrorHandler(keep_error);
    TIFFSetWarningHandler(keep_loss);
    TIFFSetTagExtender(add_tags);
    return true;
  }();
  first_error.clear();
  handle_.reset(TIFFClientOpen(
      "TIFF", mode, this, read, write, seek, [](thandle_t /*tiff*/) { return 0; }, size, nullptr,
      nullptr));
  check_directory(handle_ != nullptr);
}

tmsize_t Tiff::read(thandle_t tiff, void* bytes, tmsize_t count) {
  Tiff& own = *static_cast<Tiff*>(tiff);
  if (own.descriptor_ < 0 || own.place_ > std::numeric_limits<Index>::max() / 2) return 0;
  const tmsize_t done = transfer_all(
      [&](tmsize_t at) {
        return os::read_some(own.descriptor_,
                             std::span(static_cast<char*>(bytes), count).subspan(at),
                             own.place_ + at);
      },
      count, "read it");
  own.place_ += done;
  return done;
}

tmsize_t Tiff::write(thandle_t tiff, void* bytes, tmsize_t count) {
  Tiff& own = *static_cast<Tiff*>(tiff);
  const char* const first = static_cast<const char*>(bytes);
  if (own.descriptor_ < 0) {
    own.memory_.resize(std::max<toff_t>(own.memory_.size(), own.place_));
    own.memory_.replace(own.place_, count, first, count);
  } else {
    count = transfer_all(
        [&](tmsize_t at) {
          return os::write_some(own.descriptor_, {first + at, first + count}, own.place_ + at);
        },
        count, "write it");
  }
  own.place_ += count;
  return count;
}

toff_t Tiff::seek(thandle_t tiff, toff_t offset, int whence) {
  Tiff& own = *static_cast<Tiff*>(tiff);
  return own.place_ =
             offset + (whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? own.place_ : size(tiff)));
}

toff_t Tiff::size(thandle_t tiff) {
  const Tiff& own = *static_cast<Tiff*>(tiff);
  const auto status = own.descriptor_ >= 0 ? os::status_of(own.descriptor_) : std::nullopt;
  return status ? status->bytes : own.memory_.size();
}

void Tiff::check(bool went_well) const {
  const std::string error = std::exchange(first_error, {});
  if (went_well && error.empty()) return;
  throw FileError(path_, error.empty() ? "the TIFF is damaged" : error);
}

void Tiff::check_directory(bool was_read) const {
  // Tags that libtiff could do without are no loss.
  if (was_read) first_error.clear();
  check(was_read);
  if (TIFFGetMode(get()) == O_RDONLY &&
      field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG)
    TIFFSetField(get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

void Tiff::turn_to(toff_t offset) const {
  if (TIFFCurrentDirOffset(get()) != offset)
    check_directory(TIFFSetSubDirectory(get(), offset) == 1);
}

bool Tiff::turn_to_next() const {
  if (TIFFLastDirectory(get()) != 0) return false;
  check_directory(TIFFReadDirectory(get()) == 1);
  return true;
}

std::string Tiff::text(ttag_t tag) const {
  const char* value = nullptr;
  return TIFFGetField(get(), tag, &value) == 1 && value != nullptr ? value : "";
}

void Tiff::set_text(ttag_t tag, const std::string& text) const {
  if (!text.empty()) set(tag, text.c_str());
}

std::pair<const void*, std::size_t> Tiff::counted(ttag_t tag) const {
  const void* first = nullptr;
  std::uint16_t few = 0;
  std::uint32_t many = 0;
  const bool is_long = TIFFFieldReadCount(TIFFFindField(get(), tag, TIFF_ANY)) == TIFF_VARIABLE2;
  const int found =
      is_long ? TIFFGetField(get(), tag, &many, &first) : TIFFGetField(get(), tag, &few, &first);
  return {first, found == 1 && first != nullptr ? few + many : 0};
}

std::uint16_t sample_format_of(DType dtype) {
  if (is_complex(dtype)) return SAMPLEFORMAT_COMPLEXIEEEFP;
  if (!is_integer(dtype)) return SAMPLEFORMAT_IEEEFP;
  return name_of(dtype).starts_with('u') ? SAMPLEFORMAT_UINT : SAMPLEFORMAT_INT;
}

std::uint16_t parse_compression(std::string_view name) {
  const std::uint16_t compression =
      compressions.at(find_name("compression", name, compression_names));
  if (TIFFIsCODECConfigured(compression) == 0)
    fail("this build's libtiff has no ", name, " compression; use deflate or lzw");
  return compression;
}

std::string_view name_of_compression(std::uint16_t compression) {
  const auto* const found = std::ranges::find(compressions, compression);
  return found == compressions.end() ? "fax" : compression_names.at(found - compressions.begin());
}

}  // namespace gridlerp::io
