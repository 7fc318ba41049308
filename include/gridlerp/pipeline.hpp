// Live acquisition: frames of lines flow through a plan to a consumer, in order and in fixed
// memory.
#pragma once

#include <functional>
#include <memory>

#include "gridlerp/resample.hpp"

namespace gridlerp {

/// One result, as the consumer gets it.
struct Frame {
  /// Counted from 0, and the number of its first line.
  Index number = 0;
  Index first_line = 0;
  /// Lines by outputs. If it is on a GPU, it is ready for work on `stream`, which is the same for
  /// every frame.
  View result;
  Stream stream = nullptr;
  /// The same as `result.owner`. The memory is not used again while a copy of either is kept.
  std::shared_ptr<const void> owner;
};

/// Room for one frame's lines. Its `owner` keeps the memory from being freed with the ring.
using Buffer = View;

struct PipelineSetup {
  /// The most lines in a frame, and the type of their elements.
  Index lines = 0;
  DType dtype = DType::uint16;
  /// Unset, the first usable GPU, or else the CPU.
  std::optional<Device> device{};
  /// Whether results from a GPU come back to the host.
  bool to_host = false;
  /// The buffers in the ring.
  int depth = 4;
  /// Your own buffers in their place, such as a digitiser's. They are pinned while the pipeline
  /// lives, if their memory can be.
  std::vector<void*> buffers{};
  Index first_line = 0;
  /// Unset, the plan's default.
  std::optional<DType> out_dtype{};
};

/// A ring of pinned buffers in which upload, resampling and the consumer's work overlap.
///
/// The consumer runs on a thread of the pipeline's. If it throws, it gets no more frames, and every
/// later call here throws the same exception. Any number of threads may send frames.
class Pipeline {
 public:
  Pipeline(const Resampler& plan, const PipelineSetup& setup,
           std::function<void(const Frame&)> consumer);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  /// Closes. An exception of the consumer's that no call has thrown is printed.
  ~Pipeline();

  /// The ring's next buffer, to be filled. It waits while the ring is full. Several may be held.
  Buffer acquire();
  /// The same, or nothing if the ring is full.
  std::optional<Buffer> try_acquire();
  /// Sends the buffer that this thread has held longest: all its lines, or the first few. A thread
  /// that holds none may submit for another, if that one alone holds any.
  ///
  /// `positions` are this frame's own maps, as in `Call`. They are copied before the call returns
  /// or, if they are on the pipeline's GPU, after `stream` and with no wait.
  void submit(std::optional<Index> lines = {}, const std::optional<ConstView>& positions = {},
              Stream stream = nullptr);

  /// Copies host lines into the ring and submits them. Lines run along the last axis, or are flat.
  void push(const ConstView& lines, const std::optional<ConstView>& positions = {},
            Stream stream = nullptr);
  /// The same, or false if the ring is full.
  [[nodiscard]] bool try_push(const ConstView& lines,
                              const std::optional<ConstView>& positions = {},
                              Stream stream = nullptr);

  /// For the frames submitted from now on. Its lines must take as many elements as before.
  void set_plan(const Resampler& plan);

  /// Waits until the consumer, and its work on the stream, have finished the frames so far.
  void drain();
  /// Refuses new frames, also to threads that are waiting for room, and drains. The consumer may
  /// call it too, and then does not wait.
  void close();

  Device device() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gridlerp
