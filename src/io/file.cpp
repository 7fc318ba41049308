#include "io/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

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
std::array<std::atomic<const char*>, 8> drafts;

/// Only advice, so a kernel that does not know it does no harm.
void advise(const void* first, std::size_t count, int advice) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(first) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(static_cast<const char*>(first)) - lead, count + lead, advice);
}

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
  for (ssize_t count = 0; (count = read(pipe, buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) fail_with_errno(path, "read it");
    if (count > 0) {
      write_all(copy.get(), {buffer.data(), static_cast<std::size_t>(count)},
                std::filesystem::temp_directory_path());
    }
  }
  return copy;
}

struct stat status_of(const Descriptor& file, const Path& path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail_with_errno(path, "read it");
  return status;
}

}  // namespace

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void fail_with_errno(const Path& path, std::string_view doing) {
  const int error = errno;
  throw FileError(path, concat("cannot ", doing, ": ", std::generic_category().message(error)));
}

Descriptor scratch_file(const Path& folder) {
  const Path name = draft_in(folder.empty() ? std::filesystem::temp_directory_path() : folder);
  Descriptor file(open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
  if (file.get() < 0) fail_with_errno(name.parent_path(), "make a scratch file there");
  unlink(name.c_str());
  return file;
}

void write_all(int descriptor, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno(path, "write it");
    if (written > 0) bytes.remove_prefix(written);
  }
}

MappedFile::MappedFile(const Path& path)
    : path_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor() < 0) fail_with_errno(path_, "open it");
  const mode_t mode = status_of(descriptor_, path_).st_mode;
  is_piped_ = path == "-" || S_ISFIFO(mode);
  if (!S_ISREG(mode) && !is_piped_) throw FileError(path_, "is not a regular file");
  if (!S_ISREG(mode) || lseek(descriptor(), 0, SEEK_CUR) != 0)
    descriptor_ = copy_of_pipe(descriptor(), path_);
  map();
}

MappedFile::MappedFile(Path path, Descriptor scratch)
    : path_(std::move(path)), descriptor_(std::move(scratch)) {
  map();
}

void MappedFile::map() {
  const auto size = static_cast<std::size_t>(status_of(descriptor_, path_).st_size);
  if (size == 0) throw FileError(path_, "the file is empty");
  void* const memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor(), 0);
  if (memory == MAP_FAILED) fail_with_errno(path_, "read it");
  bytes_ = {static_cast<const char*>(memory), size};
}

void MappedFile::check_not_shrunk() const {
  if (status_of(descriptor_, path_).st_size < std::ssize(bytes_))
    throw FileError(path_, "the file shrank while it was being read");
}

MappedFile::~MappedFile() {
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::load(const void* first, std::size_t count) const {
  constexpr int populate_read = 22;  // MADV_POPULATE_READ, which older headers lack.
  advise(first, count, populate_read);
}

void MappedFile::unload(const void* first, std::size_t count) const {
  // The kernel maps a page's neighbours with it, up to a huge page of them.
  constexpr std::ptrdiff_t margin = 2 << 20;
  const char* const begin = static_cast<const char*>(first) -
                            std::min(margin, static_cast<const char*>(first) - bytes_.data());
  advise(begin, static_cast<const char*>(first) + count - begin, MADV_DONTNEED);
}

OutputFile::OutputFile(const Path& path) : path_(path) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  int number = -1;
  if (path == "-") {
    number = dup(STDOUT_FILENO);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    number = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (exists && access(path.c_str(), W_OK) != 0) fail_with_errno(path, "write it");
    target_ = target_of(path);
    // A file with no name vanishes with the process, however that ends.
    number = open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (number < 0) {  // Network file systems have no such files.
      name_draft();
      number = open(draft_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
      if (number < 0) forget_draft();
    }
    if (number >= 0 && exists) fchmod(number, existing.st_mode);
  }
  if (number < 0) fail_with_errno(path, "write it");
  descriptor_ = Descriptor(number);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
  forget_draft();
}

void OutputFile::name_draft() {
  draft_ = draft_in(target_.parent_path());
  for (auto& draft : drafts) {
    if (const char* none = nullptr; draft.compare_exchange_strong(none, draft_.c_str())) return;
  }
}

void OutputFile::forget_draft() {
  for (auto& draft : drafts) {
    const char* own = draft_.c_str();
    draft.compare_exchange_strong(own, nullptr);
  }
  draft_.clear();
}

void remove_drafts() noexcept {
  for (const auto& draft : drafts) {
    if (const char* const name = draft) unlink(name);
  }
}

void OutputFile::check_room(double bytes, std::string_view what) const {
  struct statvfs disk{};
  if (target_.empty() || fstatvfs(descriptor(), &disk) != 0 || disk.f_blocks == 0) return;
  const double room = static_cast<double>(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) *
                      static_cast<double>(disk.f_frsize);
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
    if (fdatasync(descriptor()) != 0) fail_with_errno(path_, "write it");
  }
  if (draft_.empty()) {
    name_draft();
    const std::string self = concat("/proc/self/fd/", descriptor());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_with_errno(path_, "write it");
    }
  }
  if (rename(draft_.c_str(), target_.c_str()) != 0) fail_with_errno(path_, "write it");
  forget_draft();
}

}  // namespace gridlerp::io
