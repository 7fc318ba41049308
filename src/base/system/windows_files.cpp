#include <windows.h>

#include <io.h>

#include <cerrno>

#include "base/system.hpp"

namespace gridlerp::os {
namespace {

/// The most that is asked of one read or write, whose count has 32 bits.
constexpr std::size_t most_bytes = 1 << 30;

/// Passes on a call's verdict, and sets errno if it failed.
bool check(bool went_well) {
  if (went_well) return true;
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH: errno = ENOENT; break;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: errno = EACCES; break;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE: errno = EBUSY; break;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: errno = EEXIST; break;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: errno = ENOSPC; break;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY: errno = ENOMEM; break;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA: errno = EPIPE; break;
    case ERROR_INVALID_NAME: errno = EINVAL; break;
    case ERROR_FILENAME_EXCED_RANGE: errno = ENAMETOOLONG; break;
    default: errno = EIO;
  }
  return false;
}

HANDLE handle_of(int file) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(file));
}

/// As on Linux, others may use the file, or rename it, while it is open.
int open_as(const Path& path, DWORD access, DWORD disposition, DWORD flags = 0) {
  const HANDLE handle =
      CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, disposition, flags, nullptr);
  if (!check(handle != INVALID_HANDLE_VALUE)) return -1;
  const int file = _open_osfhandle(reinterpret_cast<std::intptr_t>(handle), 0);
  if (file < 0) CloseHandle(handle);
  return file;
}

OVERLAPPED offset_of(std::optional<Index> place) {
  OVERLAPPED offset{};
  offset.Offset = static_cast<DWORD>(place.value_or(0));
  offset.OffsetHigh = static_cast<DWORD>(place.value_or(0) >> 32);
  return offset;
}

std::uint64_t join(DWORD high, DWORD low) {
  return std::uint64_t{high} << 32 | low;
}

}  // namespace

int open_to_read(const Path& path) {
  // With that flag a folder opens too, and can be told from a file.
  return open_as(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

int open_to_write(const Path& path) {
  return open_as(path, GENERIC_WRITE, OPEN_EXISTING);
}

int create_file(const Path& path) {
  return open_as(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW);
}

int create_scratch(const Path& path) {
  return open_as(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                 FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
}

int create_nameless(const Path& /*folder*/) {
  errno = ENOTSUP;
  return -1;
}

bool give_name(int /*file*/, const Path& /*path*/) {
  errno = ENOTSUP;
  return false;
}

int duplicate(int file) {
  return _dup(file);
}

void close_file(int file) {
  _close(file);
}

// These two go round the C library, which would change line ends.

Index read_some(int file, std::span<char> bytes, std::optional<Index> place) {
  OVERLAPPED offset = offset_of(place);
  DWORD done = 0;
  const auto count = static_cast<DWORD>(std::min(bytes.size(), most_bytes));
  if (ReadFile(handle_of(file), bytes.data(), count, &done, place ? &offset : nullptr)) return done;
  return check(GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE) ? 0 : -1;
}

Index write_some(int file, std::string_view bytes, std::optional<Index> place) {
  OVERLAPPED offset = offset_of(place);
  DWORD done = 0;
  const auto count = static_cast<DWORD>(std::min(bytes.size(), most_bytes));
  return check(WriteFile(handle_of(file), bytes.data(), count, &done, place ? &offset : nullptr))
             ? Index{done}
             : -1;
}

bool is_at_start(int file) {
  return _telli64(file) == 0;
}

bool flush(int file) {
  return check(FlushFileBuffers(handle_of(file)));
}

std::optional<FileStatus> status_of(int file) {
  const DWORD type = GetFileType(handle_of(file));
  if (type != FILE_TYPE_DISK) return FileStatus{.is_pipe = type == FILE_TYPE_PIPE};
  // A file that Wine inherits has a size, but nothing else to tell.
  BY_HANDLE_FILE_INFORMATION about{};
  LARGE_INTEGER size{};
  const bool is_known = GetFileInformationByHandle(handle_of(file), &about);
  if (!check(GetFileSizeEx(handle_of(file), &size) || is_known)) return std::nullopt;
  return FileStatus{
      .is_regular = (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0,
      .bytes = size.QuadPart,
      .identity = {about.dwVolumeSerialNumber, join(about.nFileIndexHigh, about.nFileIndexLow)}};
}

std::optional<FileStatus> status_of(const Path& path) {
  // Opening a named pipe would use up its connection.
  if (path.native().starts_with(LR"(\\.\pipe\)")) return FileStatus{.is_pipe = true};
  const int file = open_as(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (file < 0) return std::nullopt;
  const std::optional<FileStatus> status = status_of(file);
  close_file(file);
  return status;
}

bool is_terminal(int file) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(file), &mode);
}

bool may_write(const Path& path) {
  constexpr int write_access = 2;
  return _waccess(path.c_str(), write_access) == 0;
}

void copy_permissions(const Path& /*from*/, int /*to*/) {}

std::optional<double> free_bytes(const Path& folder) {
  ULARGE_INTEGER bytes{};
  if (!check(GetDiskFreeSpaceExW((folder / "").c_str(), &bytes, nullptr, nullptr)))
    return std::nullopt;
  return static_cast<double>(bytes.QuadPart);
}

bool rename_file(const Path& from, const Path& to) {
  return check(MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING));
}

bool remove_file(const wchar_t* path) {
  return check(DeleteFileW(path));
}

const char* map_file(int file, std::size_t bytes) {
  const HANDLE mapping = CreateFileMappingW(handle_of(file), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (!check(mapping != nullptr)) return nullptr;
  const void* const memory = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, bytes);
  check(memory != nullptr);
  CloseHandle(mapping);
  return static_cast<const char*>(memory);
}

void unmap_file(std::string_view mapped) {
  UnmapViewOfFile(mapped.data());
}

void load_pages(std::string_view mapped) {
  WIN32_MEMORY_RANGE_ENTRY range{const_cast<char*>(mapped.data()), mapped.size()};
  PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
}

void unload_pages(std::string_view mapped) {
  // Unlocking pages that are not locked takes them out of the working set.
  VirtualUnlock(const_cast<char*>(mapped.data()), mapped.size());
}

}  // namespace gridlerp::os
