// Everything that gridlerp throws. Each message names the cause and, where there is one, the mend.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace gridlerp {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument has a value, a shape or a place that the call cannot use.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An argument has an element type that the call cannot use.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// The GPU asked for is absent or unusable, or CUDA reported a failure.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or does not hold what it should.
class FileError : public Error {
 public:
  FileError(const std::string& path, std::string_view problem)
      : Error(std::string(path).append(": ").append(problem)) {}
  /// For a `std::filesystem::path`, which on Windows does not convert.
  template <class Path>
    requires requires(const Path& path) { path.string(); }
  FileError(const Path& path, std::string_view problem) : FileError(path.string(), problem) {}
};

/// An allocation failed, on the host or on a GPU. The program can go on.
class MemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace gridlerp
