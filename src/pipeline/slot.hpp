// One place in a pipeline's ring: a frame's memory, and its journey through the device.
#pragma once

#include <algorithm>
#include <utility>

#include "backend.hpp"
#include "base/integer.hpp"
#include "gridlerp/pipeline.hpp"

namespace gridlerp {

inline Index bytes_of(const View& view) {
  return view.shape.elements() * size_of(view.dtype);
}

/// What the slots share. On a GPU each step has a stream, so that the steps of frames overlap.
struct PipelineParts {
  /// The setup names its device.
  PipelineParts(const PipelineSetup& setup, Index line_elements)
      : device(setup.device.value()),
        gpu(device.is_cuda() ? &gpu_backend(device.index()) : nullptr),
        frame_shape{setup.lines, line_elements},
        pitch(round_up(Shape{setup.lines, line_elements, size_of(setup.dtype)}.elements(),
                       Textures::alignment)) {
    const Shape ring{setup.depth, pitch};
    if (std::ranges::count(setup.buffers, nullptr) != 0)
      buffers = allocate(DType::uint8, ring, true);
    if (!device.is_cuda()) return;
    uploaded = Array(DType::uint8, ring, device);
    upload = gpu->new_stream();
    kernel = gpu->new_stream();
    result = gpu->lasting_stream();
  }

  /// New memory that the view owns. On the host it is pinned, if there is a GPU.
  View allocate(DType dtype, const Shape& shape, bool on_host) const {
    if (gpu == nullptr || !on_host) return Array(dtype, shape, device).view();
    View view(nullptr, dtype, shape);
    const std::shared_ptr<void> memory = gpu->allocate_pinned(bytes_of(view));
    view.data = memory.get();
    view.owner = memory;
    return view;
  }

  Device device;
  /// Null on the CPU.
  const GpuBackend* gpu;
  Shape frame_shape;
  /// Bytes from one frame to the next, in `uploaded` and in any `buffers`.
  Index pitch;
  /// The ring's own buffers, if the caller gave none.
  View buffers;
  Array uploaded;
  std::shared_ptr<CUstream_st> upload;
  std::shared_ptr<CUstream_st> kernel;
  /// The download's, or the consumer's.
  std::shared_ptr<CUstream_st> result;
};

class PipelineSlot {
 public:
  /// The setup and the parts must outlive the slot.
  PipelineSlot(const PipelineSetup& setup, PipelineParts& parts, int place)
      : setup_(setup),
        parts_(parts),
        buffer_(setup.buffers[place], setup.dtype, parts.frame_shape) {
    const bool is_own = buffer_.data == nullptr;
    if (is_own) buffer_.data = parts.buffers.slice(0, place, place + 1).data;
    buffer_.owner = parts.buffers.owner;
    if (parts.gpu == nullptr) return;
    const GpuBackend& gpu = *parts.gpu;
    if (!is_own) pin_ = gpu.pin(buffer_.data, bytes_of(buffer_));
    events_ = {gpu.new_event(), gpu.new_event(), gpu.new_event(), gpu.new_event(), gpu.new_event()};
    uploaded_ =
        View(static_cast<void*>(static_cast<char*>(parts.uploaded.data()) + place * parts.pitch),
             setup.dtype, buffer_.shape, parts.device);
  }

  const Buffer& buffer() const { return buffer_; }

  /// Makes room for the plan's results.
  void make_room(const Resampler& plan) {
    const DType dtype = setup_.out_dtype.value_or(plan.output_dtype(setup_.dtype));
    const Shape shape = plan.output_shape(buffer_.shape);
    const bool fits = dtype == result_.dtype && shape == result_.shape;
    if (!fits && downloads()) resampled_ = parts_.allocate(dtype, shape, false);
    const bool was_kept = std::exchange(is_result_kept_, false);
    if (!fits || result_.owner.use_count() > 1) {
      // A result that the consumer still keeps is left to it.
      result_ = parts_.allocate(dtype, shape, downloads());
    } else if (was_kept) {
      // Work that reads it may have been queued at any time until it was let go.
      for (const Stream reader : {parts_.result.get(), Stream()}) {
        events_->released->set(reader);
        events_->released->hold_up(parts_.kernel.get());
      }
    }
  }

  /// Keeps a copy of the next frame's own maps, if it has any.
  void take_maps(const std::optional<ConstView>& given, Stream stream) {
    maps_.reset();
    if (!given) return;
    const Index bytes = given->shape.elements() * size_of(given->dtype);
    const auto kept_in = [&](View& room, bool on_host) {
      if (room.data == nullptr || bytes_of(room) < bytes)
        room = parts_.allocate(DType::uint8, {bytes}, on_host);
      return View(room.data, given->dtype, given->shape, room.device);
    };
    const bool is_there = given->device == parts_.device;
    const View kept = kept_in(is_there ? maps_room_ : pinned_maps_, !is_there);
    copy(*given, kept, stream);
    maps_ = kept;
    if (!events_ || bytes == 0) return;
    if (!is_there) {
      maps_ = kept_in(maps_room_, false);
      stream = parts_.upload.get();
      parts_.gpu->transfer(kept.data, maps_room_.data, bytes, stream);
    }
    events_->mapped->set(stream);
    events_->mapped->hold_up(parts_.kernel.get());
  }

  /// Notes what the buffer now holds.
  void accept(const Resampler& plan, Index lines, Index number, Index first_line) {
    make_room(plan);
    plan_ = plan;
    frame_ = {number, first_line, result_.slice(0, 0, lines),
              downloads() ? nullptr : parts_.result.get(), result_.owner};
  }

  /// Queues one copy of the buffers from this one to `last`, which lie side by side.
  void upload_through(const PipelineSlot& last) const {
    const Index bytes = static_cast<char*>(last.buffer_.data) - static_cast<char*>(buffer_.data) +
                        bytes_of(last.buffer_.slice(0, 0, last.lines()));
    parts_.gpu->transfer(buffer_.data, uploaded_.data, bytes, parts_.upload.get());
    upload_end().set(parts_.upload.get());
    upload_end().hold_up(parts_.kernel.get());
  }

  /// After the upload: queues all else that needs no waiting.
  void start() const {
    const View out = downloads() ? resampled_.slice(0, 0, lines()) : frame_.result;
    plan_.value()(
        uploaded_.slice(0, 0, lines()), out,
        {.stream = parts_.kernel.get(), .first_line = frame_.first_line, .positions = maps_});
    events_->resampled->set(parts_.kernel.get());
    if (!downloads()) return;
    events_->resampled->hold_up(parts_.result.get());
    parts_.gpu->transfer(out.data, result_.data, bytes_of(out), parts_.result.get());
    events_->finished->set(parts_.result.get());
  }

  /// On the consumer's thread.
  void deliver(const std::function<void(const Frame&)>& consumer) {
    Frame frame = std::move(frame_);
    if (!events_) {
      plan_.value()(buffer_.slice(0, 0, frame.result.shape[0]), frame.result,
                    {.first_line = frame.first_line, .positions = maps_});
    } else if (downloads()) {
      events_->finished->wait();
    } else {
      events_->resampled->hold_up(frame.stream);
    }
    consumer(frame);
    if (!events_ || downloads()) return;
    frame = {};
    is_result_kept_ = result_.owner.use_count() > 1;
    events_->finished->set(parts_.result.get());
  }

  /// On a GPU, the end of the last copy that started at this slot.
  const Event& upload_end() const { return *events_.value().uploaded; }
  /// Whether the GPU has finished with the slot, after `deliver`.
  bool is_idle() const { return !events_ || events_->finished->is_reached(); }

  void wait_until_idle() const {
    if (events_) events_->finished->wait();
  }

 private:
  struct Events {
    std::unique_ptr<const Event> uploaded;
    std::unique_ptr<const Event> mapped;
    std::unique_ptr<const Event> resampled;
    std::unique_ptr<const Event> finished;
    std::unique_ptr<const Event> released;
  };

  bool downloads() const { return events_ && setup_.to_host; }
  Index lines() const { return frame_.result.shape[0]; }

  const PipelineSetup& setup_;
  const PipelineParts& parts_;
  std::optional<Events> events_;
  /// Keeps a buffer of the caller's pinned.
  std::shared_ptr<void> pin_;
  View buffer_;
  View uploaded_;
  /// The frame's own maps, and the memory for them on the device and on their way there.
  std::optional<ConstView> maps_;
  View maps_room_;
  View pinned_maps_;
  /// Only for results that go on to the host.
  View resampled_;
  View result_;
  /// On a GPU, whether the consumer held on to it after its call.
  bool is_result_kept_ = false;
  std::optional<Resampler> plan_;
  Frame frame_;
};

}  // namespace gridlerp
