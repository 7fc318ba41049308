// All that the library and the command ask of the operating system. `system/` has it for each.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gridlerp/math/portable.hpp"

namespace gridlerp::os {

/// What Linux's control groups allow a process, as in a container or a batch job.
struct CgroupLimits {
  /// More than any machine has, yet safe to add.
  static constexpr Index none = Index{1} << 61;

  Index cores = none;
  Index memory = none;
  Index swap = none;
  Index memory_and_swap = none;

  /// On a machine with that much of each.
  Index usable_bytes(Index all_memory, Index all_swap) const {
    return std::min(std::min(memory, all_memory) + std::min(swap, all_swap), memory_and_swap);
  }
};

/// The tightest over this process's groups and all their parents, of versions 1 and 2. /proc and
/// the groups' mounts are looked for under `root`.
CgroupLimits read_cgroup_limits(const std::string& root = "");

/// The cores in the affinity mask, or fewer if a control group's quota allows fewer.
int usable_cores();

/// Aligned to a cache line at least. Null if there is no room.
void* allocate(Index bytes);
void deallocate(void* memory);
/// Asks for huge pages under any memory that is large enough, where the system has them to give.
void advise_huge_pages(void* memory, Index bytes);

/// Differs between a process and its forked child, which has none of its threads.
int fork_count();
/// Any of the three may be null. Says whether they were registered.
bool around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// A steady clock that ticks every few milliseconds, and takes a few nanoseconds to read.
std::chrono::nanoseconds coarse_time();

/// The names of NVIDIA's libraries.
extern const char* const cuda_driver;
extern const char* const nvml;

/// A shared library, which then stays loaded; or null.
void* load_library(const char* name);
/// The same if the process has loaded it already. It opens no file otherwise.
void* loaded_library(const char* name);
void* find_symbol(void* library, const char* name);

template <class Function>
bool find_function(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(find_symbol(library, name));
  return function != nullptr;
}

// Files go by the C library's descriptors. A call that fails sets errno, and gives -1, false or
// nothing.

using Path = std::filesystem::path;

constexpr int standard_input = 0;
constexpr int standard_output = 1;
constexpr int standard_error = 2;

int open_to_read(const Path& path);
/// For a pipe or a device.
int open_to_write(const Path& path);
/// These three make a new file, to read and write. A scratch file vanishes once it is closed.
int create_file(const Path& path);
int create_scratch(const Path& path);
/// This one vanishes unless it is given a name. Not every file system has such files.
int create_nameless(const Path& folder);
bool give_name(int file, const Path& path);
int duplicate(int file);
void close_file(int file);

/// Each may do only some of the bytes, and says how many. Without a `place` they go in order, but
/// the two ways do not mix on one file.
Index read_some(int file, std::span<char> bytes, std::optional<Index> place = {});
Index write_some(int file, std::string_view bytes, std::optional<Index> place = {});
bool is_at_start(int file);
/// Returns once the disk has the bytes.
bool flush(int file);

struct FileStatus {
  bool is_regular = false;
  bool is_pipe = false;
  Index bytes = 0;
  /// The same for all the names of a file.
  std::array<std::uint64_t, 2> identity{};
};
std::optional<FileStatus> status_of(int file);
std::optional<FileStatus> status_of(const Path& path);
bool is_terminal(int file);
bool may_write(const Path& path);
/// On Windows a new file takes those of its folder instead.
void copy_permissions(const Path& from, int to);
/// What this process may still write to the disk that holds `folder`.
std::optional<double> free_bytes(const Path& folder);

/// In one step, and in place of any file at `to`.
bool rename_file(const Path& from, const Path& to);
/// A signal handler may call it.
bool remove_file(const Path::value_type* path);

/// The first `bytes` of a file, to read only.
const char* map_file(int file, std::size_t bytes);
void unmap_file(std::string_view mapped);
/// Reads mapped pages now, or takes them out of this process's memory. Both are only advice.
void load_pages(std::string_view mapped);
void unload_pages(std::string_view mapped);

// For a program, and not a library.

/// Makes UTF-8 the encoding of names and of the terminal, and gives the arguments in it.
std::vector<std::string> start_program(int count, char** arguments);
/// `clean_up` runs, as a signal handler, before the process is ended from outside. If a mapped page
/// cannot be read it runs too, and then the process prints `lost_page` and exits with 1.
void on_sudden_end(void (*clean_up)(), const char* lost_page);

}  // namespace gridlerp::os
