// OUT, its .prj and any preview, which appear together once all are whole.
#pragma once

#include "cli/arguments.hpp"

namespace gridlerp::cli {

/// The one that --out-format names, or else the extension.
io::Format output_format(const FileArguments& given, const io::Stored& input);

/// Whether writing OUT would replace the file that `input` was read from.
bool replaces_input(const FileArguments& given, const io::Stored& input);

class Outputs {
 public:
  /// `previewed` is the first of the arrays, with its lines in rows even if they are stored flat.
  Outputs(const FileArguments& given, io::Format format, const std::vector<io::Outline>& stored,
          const io::Outline& previewed);

  void append(const ConstView& run, std::span<const std::uint8_t> voids);
  void commit();
  /// On the same disk.
  io::Descriptor scratch() const { return file_.scratch(); }

 private:
  io::OutputFile file_;
  std::optional<io::OutputFile> prj_;
  std::optional<io::OutputFile> preview_;
  std::vector<io::Path> stale_;
  std::vector<std::unique_ptr<io::Writer>> writers_;
};

}  // namespace gridlerp::cli
