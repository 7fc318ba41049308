#include "cli/outputs.hpp"

#include "base/system.hpp"
#include "io/sidecars.hpp"

namespace gridlerp::cli {

io::Format output_format(const FileArguments& given, const io::Stored& input) {
  if (given.out_format) return *given.out_format;
  if (given.out == "-") return io::Format::txt;
  // A .txt or an .asc may be a table or an Esri grid, and a .dat may be anything.
  const std::string extension = io::extension_of(given.out);
  const std::optional<io::Format> named = io::format_of(given.out);
  const bool is_open = !named || named == io::Format::asc || named == io::Format::txt;
  if (is_open && !input.file->is_piped() && extension == io::extension_of(input.file->path()))
    return input.format;
  if (named) return *named;
  throw FileError(given.out,
                  "the extension names no format; use .npy, .tif, .png, .asc, .raw, .txt, .csv or "
                  ".tsv, or add --out-format");
}

bool replaces_input(const FileArguments& given, const io::Stored& input) {
  const auto in = os::status_of(input.file->descriptor());
  const auto out = os::status_of(given.out);
  return given.out != "-" && in && out && in->identity == out->identity;
}

Outputs::Outputs(const FileArguments& given, io::Format format,
                 const std::vector<io::Outline>& stored, const io::Outline& previewed)
    : file_(given.out) {
  if (!io::is_text(format) && os::is_terminal(file_.descriptor()))
    throw FileError(given.out, "a terminal cannot show this format; send it to a file or a pipe");
  if (!given.preview.empty())
    writers_.push_back(io::start_preview(preview_.emplace(given.preview), previewed));
  writers_.push_back(io::start_arrays(file_, format, stored));
  if (file_.is_stream() || !io::is_image(format)) return;
  stale_ = io::stale_sidecars(given.out, given.in);
  const io::Georeference& place = previewed.meaning.georeference;
  if (format == io::Format::asc && place.transform && place.transform->is_north_up() &&
      !place.crs.wkt.empty())
    prj_.emplace(io::prj_beside(given.out)).write(place.crs.wkt);
}

void Outputs::append(const ConstView& run, std::span<const std::uint8_t> voids) {
  for (const auto& writer : writers_) writer->append(run, voids);
}

void Outputs::commit() {
  for (const auto& writer : writers_) writer->finish();
  writers_.clear();
  if (preview_) preview_->commit();
  file_.commit();
  for (const io::Path& path : stale_) {
    if (!os::remove_file(path.c_str()))
      io::fail_with_errno(path, "delete it, though it describes the older output");
  }
  if (prj_) prj_->commit();
}

}  // namespace gridlerp::cli
