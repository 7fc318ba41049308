// What the engines ask of a device. A call finds its back end once, with `backend_of`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "gridlerp/math/lattice.hpp"
#include "gridlerp/types/device.hpp"

namespace gridlerp {

struct AdjointPass;
struct AxisPass;
struct CopyPass;
struct Footprint;
struct FusedPass;
struct LinePass;
struct PlanePass;
struct PointPass;
struct ReducePass;
struct RepairPass;
struct SumPass;
struct VotePass;
class Weights;

/// A pass that is ready to run, on any arrays that are laid out and aligned as those it was planned
/// for. The weights that it was planned with must outlive it.
struct Launch {
  using Run = std::function<void(const char* in, char* out, Stream)>;

  /// Arrays whose addresses agree modulo this are aligned alike.
  static constexpr Index alignment = 32;

  Launch(std::pair<const char*, Run> routed) : route(routed.first), run(std::move(routed.second)) {}

  /// Null for a step that is no choice among kernels.
  const char* route;
  Run run;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// On the host, null if there is no room.
  virtual std::shared_ptr<void> allocate(Index bytes) const = 0;
  /// The same for the work that is queued on `stream` until it is dropped. It does not wait.
  virtual std::shared_ptr<void> scratch(Index bytes, Stream stream) const = 0;
  /// Refuses an address that the device cannot reach, which would crash the program or ruin CUDA.
  virtual void check_reachable(const void* address, Stream stream, std::string_view name) const = 0;
  virtual void copy(const CopyPass& pass, Stream stream) const = 0;

  virtual void synchronize(Stream stream) const = 0;
  virtual bool is_capturing(Stream stream) const = 0;
  /// Calls `work` with a new stream and waits for that alone, even while another is being captured.
  virtual void on_own_stream(const std::function<void(Stream)>& work) const = 0;

  /// Does everything for these weights that could make a later call allocate or wait.
  virtual void prepare(const Weights& weights) const = 0;
  virtual Footprint footprint(const Weights& weights) const = 0;
  virtual Launch plan(const AxisPass& pass, const Weights& weights) const = 0;
  /// Nothing if the windows fit no tile.
  virtual std::optional<Launch> plan(const PlanePass& pass, const Weights& y,
                                     const Weights& x) const = 0;
  virtual Launch plan(const FusedPass& pass) const = 0;
  virtual Launch plan(const RepairPass& pass) const = 0;
  virtual Launch plan(const VotePass& pass) const = 0;

  virtual void prepare_points(Method method) const = 0;
  virtual void run(const PointPass& pass, Stream stream) const = 0;
  /// The most memory that the cell layout of so much data may take. The user's arrays come first.
  virtual Index room_for_cells(Index data_bytes) const = 0;
  virtual void lay_out_cells(const Lattice<max_point_rank>& lattice, int rank, Index count,
                             float* cells, Stream stream) const = 0;

  virtual void prepare_lines() const = 0;
  virtual void run(const LinePass& pass, Stream stream) const = 0;
  virtual void run(const SumPass& pass, Stream stream) const = 0;

  virtual void run(const AdjointPass& pass, Stream stream) const = 0;
  virtual void run(const ReducePass& pass, Stream stream) const = 0;
};

/// A point in a stream's work. Until it has been set, it counts as reached.
class Event {
 public:
  virtual ~Event() = default;

  virtual void set(Stream stream) const = 0;
  /// Makes `stream` wait for it.
  virtual void hold_up(Stream stream) const = 0;
  virtual bool is_reached() const = 0;
  virtual void wait() const = 0;
};

/// Texture objects that together cover an array, however large.
class Textures {
 public:
  /// The bytes that the rows of a texture of one or two axes must start on.
  static constexpr Index alignment = 512;

  virtual ~Textures() = default;

  virtual void run(const PointPass& pass, Stream stream) const = 0;
  /// Keeps them until the work that `stream` now holds is done, without waiting for it.
  virtual void outlast(Stream stream) const = 0;
  /// The one texture object, or zero if it takes several.
  virtual unsigned long long only_object() const = 0;
  /// The memory that they hold for themselves.
  virtual Index bytes() const = 0;
};

/// What only a GPU has.
class GpuBackend : public Backend {
 public:
  /// A shorter copy from the host does not fill the bus.
  static constexpr Index efficient_copy_bytes = 4 << 20;

  /// Queues a copy between any two places, one of them on this GPU.
  virtual void transfer(const void* from, void* to, Index bytes, Stream stream) const = 0;
  virtual Index free_bytes() const = 0;
  virtual std::shared_ptr<void> allocate_pinned(Index bytes) const = 0;
  /// Pins the caller's memory for as long as the result lives, unless it is pinned already or
  /// cannot be, as a mapped file's cannot.
  virtual std::shared_ptr<void> pin(void* memory, Index bytes) const = 0;

  /// Makes it the calling thread's current device.
  virtual void make_current() const = 0;
  virtual std::shared_ptr<CUstream_st> new_stream() const = 0;
  /// A stream that is never destroyed, only lent again. PyTorch's allocators go back to the stream
  /// that a tensor was used on whenever it is freed.
  virtual std::shared_ptr<CUstream_st> lasting_stream() const = 0;
  virtual std::unique_ptr<const Event> new_event() const = 0;

  /// Whether textures can be made of the samples of `pass` as they lie. If not, a copy that has its
  /// carried axes first and rows that start on `Textures::alignment` will do.
  virtual bool suits_textures(const PointPass& pass) const = 0;
  /// For three axes this copies the samples, after `stream`; otherwise they must outlive the
  /// result.
  virtual std::shared_ptr<const Textures> make_textures(const PointPass& pass,
                                                        Stream stream) const = 0;
};

/// The CPU has one for each instruction set.
const Backend& cpu_backend();
/// Throws a DeviceError that says why, if gridlerp cannot use that GPU.
const GpuBackend& gpu_backend(int index);
/// False in a process that has not loaded the driver. It takes a few nanoseconds.
bool may_have_gpu_memory();
/// The GPU whose own memory `address` is in, where the host cannot reach it. In a process that has
/// not loaded the driver, this takes a few nanoseconds.
std::optional<int> gpu_holding(const void* address);

inline const Backend& backend_of(Device device) {
  return device.is_cuda() ? gpu_backend(device.index()) : cpu_backend();
}

/// Numbers the devices from 0, for what is kept for each.
inline int number_of(Device device) {
  return device.is_cuda() ? 1 + device.index() : 0;
}

}  // namespace gridlerp
