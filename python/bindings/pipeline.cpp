#include "gridlerp/types/message.hpp"
#include "python/bindings/bindings.hpp"

namespace gridlerp::python {
namespace {

/// Python's side of the pipeline. It is referred to only while it has frames to come, so that the
/// collector can free a cycle through it, but never under a frame. The GIL guards all of it.
class Consumer {
 public:
  explicit Consumer(nb::handle callable) : callable_(callable) {}

  bool is_busy() const { return frames_ > 0 && !has_failed_; }
  bool is_calling() const { return calling == this; }

  void expect(Index more_frames, bool fails = false) {
    const bool was_busy = is_busy();
    frames_ += more_frames;
    has_failed_ |= fails;
    if (is_busy() && !was_busy) callable_.inc_ref();
    if (was_busy && !is_busy()) or_sleep_at_exit([&] { Py_DecRef(callable_.ptr()); });
  }

  /// The callable returns False once it has failed, and keeps the exception for the producer.
  void deliver(const Frame& frame) {
    const HeldGil held;
    calling = this;
    const bool fails = !nb::cast<bool>(call(callable_, frame.number, frame.first_line,
                                            Lent{frame.result, frame.owner},
                                            reinterpret_cast<StreamHandle>(frame.stream)));
    expect(-1, fails);
    if (fails) throw Error("the consumer failed");
  }

 private:
  static inline thread_local const Consumer* calling = nullptr;

  nb::handle callable_;
  Index frames_ = 0;
  bool has_failed_ = false;
};

/// Never destroyed, as that would wait for their consumers.
std::vector<std::shared_ptr<Pipeline>>& abandoned() {
  static auto* const pipelines = new std::vector<std::shared_ptr<Pipeline>>;
  return *pipelines;
}

/// A pipeline that can be ended before Python lets go of it.
class Handle {
 public:
  Handle(const Resampler& plan, Index lines, std::string_view dtype, std::optional<int> device,
         bool to_host, int depth, const std::vector<View>& buffers, Index first_line,
         nb::handle consumer)
      : consumer_(std::make_shared<Consumer>(consumer)) {
    PipelineSetup setup{.lines = lines,
                        .dtype = parse_dtype(dtype),
                        .to_host = to_host,
                        .depth = depth,
                        .first_line = first_line};
    if (device) setup.device = device_of(*device);
    for (const View& buffer : buffers) {
      if (buffer.dtype != setup.dtype || !is_dense(buffer) || buffer.byte_swapped ||
          buffer.shape.elements() < Shape{lines, plan.line_elements()}.elements()) {
        fail("each of buffers must be a C-ordered ", dtype, " array with room for ", lines,
             " lines of ", plan.line_elements());
      }
      setup.buffers.push_back(buffer.data);
    }
    const ReleasedGil released;
    pipeline_ = std::make_shared<Pipeline>(
        plan, setup, [shared = consumer_](const Frame& frame) { shared->deliver(frame); });
  }

  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  ~Handle() {
    if (!consumer_->is_busy()) {
      release();
      return;
    }
    // Its closing was interrupted, and nothing is to wait for the consumer again.
    consumer_->expect(1);
    abandoned().push_back(std::move(pipeline_));
  }

  /// Runs `call` without the GIL, on a share that outlasts any `close` meanwhile.
  template <class Call>
  auto use(Call call) const {
    std::shared_ptr<Pipeline> share = pipeline_;
    if (!share) fail("the pipeline is closed");
    const ReleasedGil released;
    return call(*std::shared_ptr(std::move(share)));
  }

  std::optional<Lent> acquire(bool waits) const {
    return use([&](Pipeline& pipeline) -> std::optional<Lent> {
      const std::optional<Buffer> buffer = waits ? pipeline.acquire() : pipeline.try_acquire();
      if (!buffer) return std::nullopt;
      return Lent{*buffer, buffer->owner};
    });
  }

  /// `call` says whether it has sent a frame.
  template <class Call>
  bool send(Call call) const {
    consumer_->expect(1);
    try {
      if (use(call)) return true;
    } catch (...) {
      consumer_->expect(-1);
      throw;
    }
    consumer_->expect(-1);
    return false;
  }

  /// False on the consumer's thread, which cannot wait for the end.
  bool close() {
    if (!pipeline_) return true;
    try {
      use([](Pipeline& pipeline) { pipeline.close(); });
    } catch (const std::exception&) {
      consumer_->expect(0, true);
      release();
      throw;
    }
    if (consumer_->is_calling()) return false;
    release();
    return true;
  }

 private:
  void release() {
    std::shared_ptr<Pipeline> last = std::move(pipeline_);
    if (!last) return;
    const ReleasedGil released;
    last.reset();
  }

  std::shared_ptr<Consumer> consumer_;
  std::shared_ptr<Pipeline> pipeline_;
};

}  // namespace

void bind_pipeline(nb::module_& module) {
  nb::class_<Handle>(module, "Pipeline")
      .def(nb::init<const Resampler&, Index, std::string_view, std::optional<int>, bool, int,
                    const std::vector<View>&, Index, nb::handle>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg())
      .def("acquire", &Handle::acquire)
      .def(
          "submit",
          [](const Handle& self, Index lines, const std::optional<View>& positions,
             StreamHandle stream) {
            self.send([&](Pipeline& pipeline) {
              pipeline.submit(lines, positions, stream_of(stream));
              return true;
            });
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def(
          "push",
          [](const Handle& self, const View& lines, bool waits,
             const std::optional<View>& positions, StreamHandle stream) {
            return self.send([&](Pipeline& pipeline) {
              if (waits) pipeline.push(lines, positions, stream_of(stream));
              return waits || pipeline.try_push(lines, positions, stream_of(stream));
            });
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("set_plan",
           [](const Handle& self, const Resampler& plan) {
             self.use([&](Pipeline& pipeline) { pipeline.set_plan(plan); });
           })
      .def("drain",
           [](const Handle& self) { self.use([](Pipeline& pipeline) { pipeline.drain(); }); })
      .def("device",
           [](const Handle& self) {
             return self.use([](Pipeline& pipeline) { return name_of(pipeline.device()); });
           })
      .def("close", &Handle::close);
}

}  // namespace gridlerp::python
