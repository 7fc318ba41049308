// Runs jobs inside XLA's programs, on its own stream and without the GIL.
#include <map>
#include <mutex>

#include "python/bindings/job.hpp"

namespace gridlerp::python {
namespace {

/// What is used of version 0.1 of the binary interface of XLA's FFI, which later ones extend.
namespace ffi {

/// How every struct starts.
struct Head {
  std::size_t size;
  void* extension = nullptr;
};

struct Version {
  Head head{sizeof(Version)};
  int major = 0, minor = 1;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

/// An extension of a frame, by which XLA asks a handler what it is.
struct Question {
  static constexpr int for_metadata = 1;

  std::size_t size;
  int kind;
  void* next;
  Metadata* metadata;
};

struct Failure {
  Head head{sizeof(Failure)};
  const char* message;
  int code;
};
constexpr int invalid_argument = 3;
constexpr int resource_exhausted = 8;
constexpr int internal = 13;

template <class Answer>
struct Query {
  Head head{sizeof(Query)};
  void* context;
  Answer answer{};
};

/// A function returns null or an error.
struct Api {
  Head head;
  Version version;
  const void* internals;
  void* (*make_error)(Failure* failure);
  std::array<void*, 3> unused;
  void* (*stream)(Query<Stream>* query);
  std::array<void*, 12> also_unused;
  void* (*device)(Query<std::int32_t>* query);
};

struct Buffer {
  Head head;
  int dtype;
  void* data;
  std::int64_t rank;
  const std::int64_t* shape;
};

struct Buffers {
  Head head;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* items;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Attributes {
  Head head;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* items;
};

struct Frame {
  Head head;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
};

/// By XLA's numbers.
constexpr std::array<std::string_view, 19> dtypes{
    "",       "bool",      "int8",     "int16",   "int32",     "int64",   "uint8",
    "uint16", "uint32",    "uint64",   "float16", "float32",   "float64", "",
    "",       "complex64", "bfloat16", "",        "complex128"};

}  // namespace ffi

/// A program may run at any time, so these are never freed.
struct Jobs {
  std::mutex mutex;
  std::map<std::string, Job, std::less<>> by_name;
};

Jobs& jobs() {
  static auto* const all = new Jobs;
  return *all;
}

const Job& job_of(const ffi::Attributes& attributes) {
  const auto& name = *static_cast<const ffi::Text*>(attributes.items[0]);
  const std::scoped_lock lock(jobs().mutex);
  const auto found = jobs().by_name.find(std::string_view(name.data, name.size));
  if (found == jobs().by_name.end())
    throw ValueError("the program was lowered in another process; trace it again in this one");
  return found->second;
}

View view_of(const ffi::Buffer& buffer, Device device) {
  Shape shape;
  for (const Index size : std::span(buffer.shape, buffer.rank)) shape.push_back(size);
  return {buffer.data, parse_dtype(ffi::dtypes.at(buffer.dtype)), shape, device};
}

void* execute(const ffi::Frame& frame, bool is_on_gpu) {
  ffi::Query<Stream> stream{.context = frame.context};
  ffi::Query<std::int32_t> gpu{.context = frame.context, .answer = -1};
  if (is_on_gpu) {
    if (void* const error = frame.api->stream(&stream)) return error;
    if (void* const error = frame.api->device(&gpu)) return error;
  }
  const Device device = device_of(gpu.answer);
  std::vector<ConstView> arrays;
  for (const ffi::Buffer* buffer : std::span(frame.arguments.items, frame.arguments.count))
    arrays.emplace_back(view_of(*buffer, device));
  job_of(frame.attributes)(arrays, view_of(*frame.results.items[0], device), stream.answer);
  return nullptr;
}

template <bool is_on_gpu>
void* handle(const ffi::Frame* frame) {
  const auto* const question = static_cast<const ffi::Question*>(frame->head.extension);
  if (question != nullptr && question->kind == ffi::Question::for_metadata) {
    question->metadata->version = {};
    question->metadata->traits = 0;
    return nullptr;
  }
  const auto failed = [&](const std::exception& error, int code) {
    ffi::Failure failure{.message = error.what(), .code = code};
    return frame->api->make_error(&failure);
  };
  try {
    return execute(*frame, is_on_gpu);
  } catch (const MemoryError& error) {
    return failed(error, ffi::resource_exhausted);
  } catch (const DeviceError& error) {
    return failed(error, ffi::internal);
  } catch (const std::exception& error) {
    return failed(error, ffi::invalid_argument);
  }
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.def("xla_handler", [](bool is_on_gpu) {
    return nb::capsule(reinterpret_cast<void*>(is_on_gpu ? handle<true> : handle<false>));
  });
  module.def("add_xla_job", [](const std::string& name, const Job& job) {
    const std::scoped_lock lock(jobs().mutex);
    jobs().by_name.try_emplace(name, job);
  });
}

}  // namespace gridlerp::python
