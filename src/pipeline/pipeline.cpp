#include "gridlerp/pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>

#include "base/arguments.hpp"
#include "base/interrupt.hpp"
#include "base/overlap.hpp"
#include "base/system.hpp"
#include "gridlerp/types/message.hpp"
#include "pipeline/slot.hpp"

namespace gridlerp {
namespace {

/// Unlike a `std::thread::id`, it is never used again.
Index thread_number() {
  static std::atomic<Index> count = 0;
  thread_local const Index number = count++;
  return number;
}

void check_buffers(const PipelineSetup& setup, Index line_elements) {
  std::vector<View> checked;
  for (void* const memory : setup.buffers) {
    if (memory == nullptr) continue;
    const View buffer(memory, setup.dtype, {setup.lines, line_elements});
    if (gpu_holding(memory)) fail("a buffer of the pipeline is on a GPU, but must be on the host");
    if (std::ranges::any_of(checked, [&](const View& other) { return overlap(buffer, other); }))
      fail("two of buffers share memory, so one frame would overwrite another; give each its own");
    checked.push_back(buffer);
  }
}

/// Those that come with a frame.
struct OwnMaps {
  const std::optional<ConstView>& positions;
  Stream stream;

  /// Here a fault reaches the producer, and does not end the pipeline.
  void check(const Resampler& plan, const PipelineSetup& setup, Index lines) const {
    if (!positions) return;
    const Shape& shape = positions->shape;
    if (shape.rank() > 2 || (shape.rank() == 2 && (shape[0] == 0 || lines % shape[0] != 0)))
      fail("positions has shape ", to_string(shape), ", but needs a row for each of the frame's ",
           lines, " lines");
    const ConstView none(nullptr, setup.dtype, {0, plan.line_elements()});
    plan(none,
         View(nullptr, setup.out_dtype.value_or(plan.output_dtype(setup.dtype)),
              plan.output_shape(none.shape)),
         {.stream = stream, .positions = positions});
  }
};

}  // namespace

/// A slot goes from `free_` to a producer, to the consumer, and back. Frames are numbered as they
/// are submitted. The counts only rise, and `consumed <= started <= submitted`.
class Pipeline::State {
 public:
  State(const Resampler& plan, PipelineSetup setup, std::function<void(const Frame&)> consumer)
      : setup_(std::move(setup)),
        consumer_(std::move(consumer)),
        line_elements_(plan.line_elements()),
        plan_(plan),
        next_line_(setup_.first_line) {
    if (!setup_.buffers.empty()) setup_.depth = static_cast<int>(setup_.buffers.size());
    if (setup_.lines < 1)
      fail("lines is ", setup_.lines, ", but a frame must have room for at least one");
    if (setup_.depth < 1)
      fail("depth is ", setup_.depth, ", but the ring needs at least one buffer");
    if (!consumer_) fail("the pipeline has no consumer");
    if (!setup_.device) setup_.device = first_usable_device();
    set_plan(plan);
    check_buffers(setup_, line_elements_);
    const bool has_own_buffers = setup_.buffers.empty();
    setup_.buffers.resize(setup_.depth);
    parts_.emplace(setup_, line_elements_);
    if (device().is_cuda() && has_own_buffers) {
      frames_a_copy_ = std::clamp<Index>(GpuBackend::efficient_copy_bytes / parts_->pitch, 1,
                                         std::max(setup_.depth / 2, 1));
    }
    for (int place = 0; place < setup_.depth; ++place) {
      slots_.emplace_back(setup_, *parts_, place).make_room(plan);
      free_.push_back(place);
    }
    places_.resize(setup_.depth);
    thread_ = std::thread([this] { serve(); });
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    refuse_new_frames();
    thread_.join();
    try {
      for (const auto& stream : {parts_->upload, parts_->kernel, parts_->result})
        synchronize(device(), stream.get());
      if (failure_ && !is_failure_known_) std::rethrow_exception(failure_);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "gridlerp: a pipeline stopped at frame %lld: %s\n",
                   static_cast<long long>(consumed_), error.what());
    } catch (...) {
      std::fprintf(stderr, "gridlerp: a pipeline stopped at frame %lld\n",
                   static_cast<long long>(consumed_));
    }
  }

  Device device() const { return setup_.device.value_or(Device()); }

  /// A forked child has the ring but not its thread, and may find its locks held.
  bool is_inherited() const { return fork_count_ != os::fork_count(); }
  bool is_consumers_thread() const { return std::this_thread::get_id() == thread_.get_id(); }

  std::optional<Buffer> acquire(bool waits) {
    const std::optional<int> place = take_slot(waits);
    if (!place) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    held_.push_back({*place, thread_number()});
    return slots_[*place].buffer();
  }

  void submit(std::optional<Index> lines, const OwnMaps& maps) {
    refuse_child();
    const std::scoped_lock in_turn(submitting_);
    std::unique_lock lock(mutex_);
    check_open();
    const int place = place_to_submit();
    check_count(lines.value_or(setup_.lines));
    lock.unlock();
    send(place, lines.value_or(setup_.lines), maps);
  }

  bool push(const ConstView& data, const OwnMaps& maps, bool waits) {
    check_input(data, nullptr, "the frame");
    if (data.dtype != setup_.dtype)
      fail<TypeError>("the frame is ", name_of(data.dtype), ", but the pipeline is for ",
                      name_of(setup_.dtype));
    if (data.device.is_cuda())
      fail("the frame is on ", name_of(data.device), " already; call the plan on it");
    const int rank = data.shape.rank();
    if (rank == 0 || (rank == 1 ? data.shape[0] % line_elements_ != 0
                                : data.shape[rank - 1] != line_elements_)) {
      fail("the frame has shape ", to_string(data.shape), ", but the plan's lines take ",
           line_elements_, " elements each");
    }
    const Index lines = data.shape.elements() / line_elements_;
    check_count(lines);
    refuse_child();
    if (const std::scoped_lock lock(mutex_); held_by(thread_number()) != 0)
      fail("a buffer is still held; submit it before pushing");
    const std::optional<int> place = take_slot(waits);
    if (!place) return false;
    or_give_back(*place, [&] {
      copy(data, View(slots_[*place].buffer().data, data.dtype, data.shape));
      const std::scoped_lock in_turn(submitting_);
      send(*place, lines, maps);
    });
    return true;
  }

  void set_plan(const Resampler& plan) {
    refuse_child();
    if (plan.line_elements() != line_elements_) {
      fail("the new plan's lines take ", plan.line_elements(),
           " elements, but the pipeline's take ", line_elements_);
    }
    plan.check_types(setup_.dtype, setup_.out_dtype.value_or(plan.output_dtype(setup_.dtype)));
    plan.prepare(device());
    Resampler other = plan;  // The old one may be freed here, which is too slow for the lock.
    update([&] { std::swap(plan_, other); });
  }

  void drain() {
    refuse_child();
    refuse_consumer("drain");
    std::unique_lock lock(mutex_);
    const Index end = submitted_;
    wait_interruptibly(changed_, lock, [&] { return consumed_ >= end || failure_; });
    throw_any_failure();
    lock.unlock();
    if (!device().is_cuda()) return;
    // The consumer's stream waits for the other two.
    const auto drained = parts_->gpu->new_event();
    drained->set(parts_->result.get());
    drained->wait();
  }

  void close() {
    if (is_inherited()) return;
    refuse_new_frames();
    if (!is_consumers_thread()) drain();
  }

 private:
  struct Held {
    int place;
    Index thread;
  };

  template <class Change>
  void update(Change change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  void refuse_new_frames() {
    const std::scoped_lock in_turn(submitting_);
    update([&] { is_closed_ = true; });
  }

  /// The slot that has been free longest, once the GPU has finished with it.
  std::optional<int> take_slot(bool waits) {
    refuse_child();
    if (waits) refuse_consumer("push or acquire");
    std::unique_lock lock(mutex_);
    check_open();
    if (waits) {
      if (held_by(thread_number()) == setup_.depth) {
        fail("all ", setup_.depth,
             " buffers are held already; submit one before acquiring another");
      }
      wait_interruptibly(changed_, lock, [&] { return !free_.empty() || failure_ || is_closed_; });
      check_open();
    } else if (free_.empty() || !slots_[free_.front()].is_idle()) {
      return std::nullopt;
    }
    const int place = free_.front();
    free_.pop_front();
    lock.unlock();
    or_give_back(place, [&] { slots_[place].wait_until_idle(); });
    return place;
  }

  /// Does `work`, or else frees the slot again.
  template <class Work>
  void or_give_back(int place, Work work) try {
    work();
  } catch (...) {
    update([&] { free_.push_front(place); });
    throw;
  }

  Index held_by(Index thread) const { return std::ranges::count(held_, thread, &Held::thread); }

  int place_to_submit() const {
    if (held_.empty()) fail("no buffer is held; acquire one before submitting");
    const auto own = std::ranges::find(held_, thread_number(), &Held::thread);
    if (own != held_.end()) return own->place;
    if (held_by(held_.front().thread) != std::ssize(held_)) {
      fail("this thread holds no buffer, and several others do; submit each on the thread that ",
           "acquired it");
    }
    return held_.front().place;
  }

  /// Makes a slot the next frame. The caller holds `submitting_`.
  void send(int place, Index lines, const OwnMaps& maps) {
    std::unique_lock lock(mutex_);
    check_open();
    const Resampler plan = plan_;
    lock.unlock();
    maps.check(plan, setup_, lines);
    slots_[place].take_maps(maps.positions, maps.stream);
    slots_[place].accept(plan, lines, submitted_, next_line_);
    place_of(submitted_) = place;
    const bool can_wait = submitted_ + 1 - started_ < frames_a_copy_ && place + 1 != setup_.depth &&
                          latest_upload_ != nullptr && !latest_upload_->is_reached();
    if (!can_wait) start_up_to(submitted_ + 1);
    next_line_ += lines;
    update([&] {
      std::erase_if(held_, [&](const Held& held) { return held.place == place; });
      ++submitted_;
    });
  }

  int& place_of(Index frame) { return places_[frame % setup_.depth]; }

  /// Starts the frames that have not been. The caller holds `submitting_`.
  void start_up_to(Index end) {
    if (!device().is_cuda()) started_ = end;
    while (started_ < end) {
      const int first = place_of(started_);
      const Index most = std::min(end - started_, frames_a_copy_);
      int count = 1;
      while (count < most && place_of(started_ + count) == first + count) ++count;
      slots_[first].upload_through(slots_[first + count - 1]);
      latest_upload_ = &slots_[first].upload_end();
      for (int place = first; place < first + count; ++place, ++started_) slots_[place].start();
    }
  }

  /// On the consumer's thread, for a frame that was left to wait for the bus.
  void start_next() {
    std::unique_lock in_turn(submitting_);
    if (started_ > consumed_) return;
    const Event* const latest = latest_upload_;
    in_turn.unlock();
    latest->wait();
    in_turn.lock();
    if (started_ == consumed_) start_up_to(submitted_);
  }

  void check_count(Index lines) const {
    if (lines < 1 || lines > setup_.lines)
      fail("the frame has ", lines, " lines, but must have from 1 to ", setup_.lines);
  }

  void refuse_consumer(std::string_view call) const {
    if (is_consumers_thread())
      fail("the consumer cannot call ", call, ", which would wait for itself");
  }

  void throw_any_failure() {
    is_failure_known_ = failure_ != nullptr;
    if (failure_) std::rethrow_exception(failure_);
  }

  void check_open() {
    throw_any_failure();
    if (is_closed_) fail("the pipeline is closed");
  }

  void refuse_child() const {
    if (is_inherited())
      fail("the pipeline belongs to the process that this one was forked from; make a new one");
  }

  void serve() try {
    if (device().is_cuda()) parts_->gpu->make_current();
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return consumed_ < submitted_ || is_closed_; });
      if (consumed_ == submitted_) return;
      lock.unlock();
      if (started_ == consumed_) start_next();
      const int place = place_of(consumed_);
      slots_[place].deliver(consumer_);
      update([&] {
        ++consumed_;
        free_.push_back(place);
      });
    }
  } catch (...) {
    update([&] { failure_ = std::current_exception(); });
  }

  PipelineSetup setup_;
  std::function<void(const Frame&)> consumer_;
  Index line_elements_;
  std::optional<PipelineParts> parts_;
  std::deque<PipelineSlot> slots_;
  const int fork_count_ = os::fork_count();

  std::mutex submitting_;
  /// The slot of each frame in flight.
  std::vector<int> places_;
  /// Each copy leaves the bus idle for a moment. So while it is busy, small frames wait, and up to
  /// this many then go as one.
  Index frames_a_copy_ = 1;
  const Event* latest_upload_ = nullptr;
  std::atomic<Index> started_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  Resampler plan_;
  Index next_line_;
  std::deque<int> free_;
  /// Acquired and not yet submitted, the oldest first.
  std::vector<Held> held_;
  Index submitted_ = 0;
  Index consumed_ = 0;
  std::exception_ptr failure_;
  bool is_failure_known_ = false;
  bool is_closed_ = false;
  std::thread thread_;
};

Pipeline::Pipeline(const Resampler& plan, const PipelineSetup& setup,
                   std::function<void(const Frame&)> consumer)
    : state_(std::make_unique<State>(plan, setup, std::move(consumer))) {}

Pipeline::~Pipeline() {
  if (state_->is_inherited()) {
    [[maybe_unused]] const State* const left_alone = state_.release();
  } else if (state_->is_consumers_thread()) {
    // A thread cannot wait for itself.
    std::thread([state = std::move(state_)]() mutable { state.reset(); }).detach();
  }
}

Buffer Pipeline::acquire() {
  return state_->acquire(true).value();
}
std::optional<Buffer> Pipeline::try_acquire() {
  return state_->acquire(false);
}
void Pipeline::submit(std::optional<Index> lines, const std::optional<ConstView>& positions,
                      Stream stream) {
  state_->submit(lines, {positions, stream});
}
void Pipeline::push(const ConstView& lines, const std::optional<ConstView>& positions,
                    Stream stream) {
  state_->push(lines, {positions, stream}, true);
}
bool Pipeline::try_push(const ConstView& lines, const std::optional<ConstView>& positions,
                        Stream stream) {
  return state_->push(lines, {positions, stream}, false);
}
void Pipeline::set_plan(const Resampler& plan) {
  state_->set_plan(plan);
}
void Pipeline::drain() {
  state_->drain();
}
void Pipeline::close() {
  state_->close();
}
Device Pipeline::device() const {
  return state_->device();
}

}  // namespace gridlerp
