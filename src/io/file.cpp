#include "io/file.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "gridlerp/types/message.hpp"

namespace gridlerp::io {
namespace {

/// The names of the drafts that there are, for a signal handler.
std::array<std::atomic<const Path::value_type*>, 8> drafts;

/// Follows links, even to a file that does not exist yet.
Path target_of(Path path) {
  constexpr int most_links = 40;
  for (int links = 0; std::filesystem::is_symlink(path); ++links) {
    errno = ELOOP;
    if (links == most_links) fail_with_errno(path, "write it");
    path = path.parent_path() / std::filesystem::read_symlink(path);
  }
  return std::filesystem::absolute(path);
}

Path draft_in(const Path& folder) {
  return folder / concat(".gridlerp-", std::random_device()(), ".part");
}

Descriptor copy_of_pipe(int pipe, const Path& path) {
  Descriptor copy = scratch_file();
  std::vector<char> buffer(1 << 20);
  for (Index count = 0; (count = os::read_some(pipe, buffer)) != 0;) {
    if (count < 0 && errno != EINTR) fail_with_errno(path, "read it");
    if (count > 0) {
      write_all(copy.get(), {buffer.data(), static_cast<std::size_t>(count)},
                std::filesystem::temp_directory_path());
    }
  }
  return copy;
}

os::FileStatus status_of(const Descriptor& file, const Path& path) {
  const std::optional<os::FileStatus> status = os::status_of(file.get());
  if (!status) fail_with_errno(path, "read it");
  return *status;
}

}  // namespace

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) os::close_file(number_);
}

void fail_with_errno(const Path& path, std::string_view doing) {
  const int error = errno;
  throw FileError(path, concat("cannot ", doing, ": ", std::generic_category().message(error)));
}

Descriptor scratch_file(const Path& folder) {
  const Path name = draft_in(folder.empty() ? std::filesystem::temp_directory_path() : folder);
  Descriptor file(os::create_scratch(name));
  if (file.get() < 0) fail_with_errno(name.parent_path(), "make a scratch file there");
  return file;
}

void write_all(int descriptor, std::string_view bytes, const Path& path,
               std::optional<Index> place) {
  while (!bytes.empty()) {
    const Index written = os::write_some(descriptor, bytes, place);
    if (written < 0 && errno != EINTR) fail_with_errno(path, "write it");
    if (written <= 0) continue;
    bytes.remove_prefix(written);
    if (place) *place += written;
  }
}

MappedFile::MappedFile(const Path& path)
    : path_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? os::duplicate(os::standard_input) : os::open_to_read(path)) {
  if (descriptor() < 0) fail_with_errno(path_, "open it");
  const os::FileStatus status = status_of(descriptor_, path_);
  is_piped_ = path == "-" || status.is_pipe;
  if (!status.is_regular && !is_piped_) throw FileError(path_, "is not a regular file");
  if (!status.is_regular || !os::is_at_start(descriptor()))
    descriptor_ = copy_of_pipe(descriptor(), path_);
  map();
}

MappedFile::MappedFile(Path path, Descriptor scratch)
    : path_(std::move(path)), descriptor_(std::move(scratch)) {
  map();
}

void MappedFile::map() {
  const auto size = static_cast<std::size_t>(status_of(descriptor_, path_).bytes);
  if (size == 0) throw FileError(path_, "the file is empty");
  const char* const memory = os::map_file(descriptor(), size);
  if (memory == nullptr) fail_with_errno(path_, "read it");
  bytes_ = {memory, size};
}

void MappedFile::check_not_shrunk() const {
  if (status_of(descriptor_, path_).bytes < std::ssize(bytes_))
    throw FileError(path_, "the file shrank while it was being read");
}

MappedFile::~MappedFile() {
  os::unmap_file(bytes_);
}

void MappedFile::load(const void* first, std::size_t count) const {
  os::load_pages({static_cast<const char*>(first), count});
}

void MappedFile::unload(const void* first, std::size_t count) const {
  // The kernel maps a page's neighbours with it, up to a huge page of them.
  constexpr std::ptrdiff_t margin = 2 << 20;
  const char* const begin = static_cast<const char*>(first) -
                            std::min(margin, static_cast<const char*>(first) - bytes_.data());
  os::unload_pages({begin, static_cast<const char*>(first) + count});
}

OutputFile::OutputFile(const Path& path) : path_(path) {
  const std::optional<os::FileStatus> existing = os::status_of(path);
  int number = -1;
  if (path == "-") {
    number = os::duplicate(os::standard_output);
  } else if (existing && !existing->is_regular) {
    number = os::open_to_write(path);
  } else {
    if (existing && !os::may_write(path)) fail_with_errno(path, "write it");
    target_ = target_of(path);
    // A file with no name vanishes with the process, however that ends.
    number = os::create_nameless(target_.parent_path());
    if (number < 0) {  // Windows and network file systems have no such files.
      name_draft();
      number = os::create_file(draft_);
      if (number < 0) forget_draft();
    }
    if (number >= 0 && existing) os::copy_permissions(path, number);
  }
  if (number < 0) fail_with_errno(path, "write it");
  descriptor_ = Descriptor(number);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) os::remove_file(draft_.c_str());
  forget_draft();
}

void OutputFile::name_draft() {
  draft_ = draft_in(target_.parent_path());
  for (auto& draft : drafts) {
    const Path::value_type* none = nullptr;
    if (draft.compare_exchange_strong(none, draft_.c_str())) return;
  }
}

void OutputFile::forget_draft() {
  for (auto& draft : drafts) {
    const auto* own = draft_.c_str();
    draft.compare_exchange_strong(own, nullptr);
  }
  draft_.clear();
}

void remove_drafts() noexcept {
  for (const auto& draft : drafts) {
    if (const auto* const name = draft.load()) os::remove_file(name);
  }
}

void OutputFile::check_room(double bytes, std::string_view what) const {
  if (target_.empty()) return;
  const double room = os::free_bytes(target_.parent_path()).value_or(bytes);
  if (bytes > room)
    throw FileError(path_, concat(what, " takes ", describe_bytes(bytes), ", but the disk has ",
                                  describe_bytes(room), " free"));
}

void OutputFile::write(std::string_view bytes) {
  write_all(descriptor(), bytes, path_);
}

void OutputFile::commit() {
  if (target_.empty()) return;
  // Some file systems report a full disk only now, and the old file must outlast that.
  if (std::filesystem::exists(target_) || !draft_.empty()) {
    if (!os::flush(descriptor())) fail_with_errno(path_, "write it");
  }
  if (draft_.empty()) {
    name_draft();
    if (!os::give_name(descriptor(), draft_)) fail_with_errno(path_, "write it");
  }
  if (!os::rename_file(draft_, target_)) fail_with_errno(path_, "write it");
  forget_draft();
}

}  // namespace gridlerp::io
