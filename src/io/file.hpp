// Reading a file in place, and writing one so that it appears whole or not at all.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/system.hpp"
#include "gridlerp/types/error.hpp"

namespace gridlerp::io {

using gridlerp::FileError;
using os::Path;

/// For a name in UTF-8. On Windows, a `Path` made of a string may take it for another encoding.
inline Path path_of(std::string_view name) {
  return std::u8string(name.begin(), name.end());
}

/// An open file, which is closed with the object.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

/// Throws "cannot `doing`", with the system's words for errno.
[[noreturn]] void fail_with_errno(const Path& path, std::string_view doing);

/// A file with no name in `folder`, or else in the folder for temporary files.
Descriptor scratch_file(const Path& folder = {});

/// Errors name `path`.
void write_all(int descriptor, std::string_view bytes, const Path& path,
               std::optional<Index> place = {});

/// "-" is standard input. That and other pipes are first copied to a scratch file.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  /// A scratch file that stands for `path`.
  MappedFile(Path path, Descriptor scratch);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const Path& path() const { return path_; }
  int descriptor() const { return descriptor_.get(); }
  std::string_view bytes() const { return bytes_; }
  /// It has no name to go by, and no files beside it.
  bool is_piped() const { return is_piped_; }
  /// A mapped page that has lost only its end reads as zeros, with no signal.
  void check_not_shrunk() const;

  /// Reads the pages of a part now, or takes them out of this process's memory.
  void load(const void* first, std::size_t count) const;
  void unload(const void* first, std::size_t count) const;

 private:
  void map();

  Path path_;
  Descriptor descriptor_;
  std::string_view bytes_;
  bool is_piped_ = false;
};

using Source = std::shared_ptr<const MappedFile>;

/// Collects bytes out of sight, and takes the place of `path` on `commit`. "-" is standard output.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const Path& path() const { return path_; }
  /// Open for reading too, unless it is a stream.
  int descriptor() const { return descriptor_.get(); }
  /// A pipe, a terminal or standard output, which takes its bytes at once and in order.
  bool is_stream() const { return target_.empty(); }
  /// A scratch file on the same disk.
  Descriptor scratch() const { return scratch_file(target_.parent_path()); }
  /// Refuses `what` if the disk has no room for its bytes.
  void check_room(double bytes, std::string_view what) const;
  void write(std::string_view bytes);
  void commit();

 private:
  void name_draft();
  void forget_draft();

  Path path_;
  /// What a symbolic link points to. Empty for a pipe or a terminal, which is written directly.
  Path target_;
  /// The name beside the target that the bytes go by, once they have one.
  Path draft_;
  Descriptor descriptor_;
};

/// Deletes the drafts of the outputs that are not committed. A signal handler may call it.
void remove_drafts() noexcept;

}  // namespace gridlerp::io
