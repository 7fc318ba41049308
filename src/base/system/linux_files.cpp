#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/system.hpp"

namespace gridlerp::os {
namespace {

FileStatus status_from(const struct stat& status) {
  return {S_ISREG(status.st_mode),
          S_ISFIFO(status.st_mode),
          status.st_size,
          {status.st_dev, status.st_ino}};
}

/// A kernel that does not know the advice does no harm.
void advise(std::string_view mapped, int advice) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(mapped.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(mapped.data()) - lead, mapped.size() + lead, advice);
}

}  // namespace

int open_to_read(const Path& path) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

int open_to_write(const Path& path) {
  return open(path.c_str(), O_WRONLY | O_CLOEXEC);
}

int create_file(const Path& path) {
  return open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
}

int create_scratch(const Path& path) {
  const int file = open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (file >= 0) unlink(path.c_str());
  return file;
}

int create_nameless(const Path& folder) {
  return open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
}

bool give_name(int file, const Path& path) {
  const std::string self = "/proc/self/fd/" + std::to_string(file);
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

int duplicate(int file) {
  return dup(file);
}

void close_file(int file) {
  close(file);
}

Index read_some(int file, std::span<char> bytes, std::optional<Index> place) {
  return place ? pread(file, bytes.data(), bytes.size(), *place)
               : read(file, bytes.data(), bytes.size());
}

Index write_some(int file, std::string_view bytes, std::optional<Index> place) {
  return place ? pwrite(file, bytes.data(), bytes.size(), *place)
               : write(file, bytes.data(), bytes.size());
}

bool is_at_start(int file) {
  return lseek(file, 0, SEEK_CUR) == 0;
}

bool flush(int file) {
  return fdatasync(file) == 0;
}

std::optional<FileStatus> status_of(int file) {
  struct stat status{};
  return fstat(file, &status) == 0 ? std::optional(status_from(status)) : std::nullopt;
}

std::optional<FileStatus> status_of(const Path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status_from(status)) : std::nullopt;
}

bool is_terminal(int file) {
  return isatty(file) != 0;
}

bool may_write(const Path& path) {
  return access(path.c_str(), W_OK) == 0;
}

void copy_permissions(const Path& from, int to) {
  struct stat status{};
  if (stat(from.c_str(), &status) == 0) fchmod(to, status.st_mode);
}

std::optional<double> free_bytes(const Path& folder) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  return static_cast<double>(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) *
         static_cast<double>(disk.f_frsize);
}

bool rename_file(const Path& from, const Path& to) {
  return rename(from.c_str(), to.c_str()) == 0;
}

bool remove_file(const char* path) {
  return unlink(path) == 0;
}

const char* map_file(int file, std::size_t bytes) {
  const void* const memory = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<const char*>(memory);
}

void unmap_file(std::string_view mapped) {
  munmap(const_cast<char*>(mapped.data()), mapped.size());
}

void load_pages(std::string_view mapped) {
  constexpr int populate_read = 22;  // MADV_POPULATE_READ, which older headers lack.
  advise(mapped, populate_read);
}

void unload_pages(std::string_view mapped) {
  advise(mapped, MADV_DONTNEED);
}

}  // namespace gridlerp::os
