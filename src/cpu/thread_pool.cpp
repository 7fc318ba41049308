#include "cpu/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <fstream>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/integer.hpp"
#include "core/message.hpp"
#include "cpu/tuning.hpp"
#include "gridlerp/cpu.hpp"

namespace gridlerp {
namespace {

std::atomic<int> chosen_threads{0};

/// The cores in the affinity mask, or fewer if the container's quota allows fewer.
int usable_cores() {
  static const Index quota_cores = [] {
    Index quota = 0;
    Index period = 0;
    std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
    return quota > 0 && period > 0 ? divide_up(quota, period) : Index{CPU_SETSIZE};
  }();
  cpu_set_t mask;
  const Index cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                          ? CPU_COUNT(&mask)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(std::clamp<Index>(cores, 1, quota_cores));
}

struct Job {
  const std::function<void(Index, Index)>& work;
  Index count;
  Index step;
  int helpers_wanted;
  int helpers_active = 0;
  std::atomic<Index> next{0};
  std::atomic_flag failed{};
  std::exception_ptr failure{};

  void take_ranges() noexcept {
    try {
      for (Index begin = next.fetch_add(step); begin < count; begin = next.fetch_add(step)) {
        work(begin, std::min(begin + step, count));
      }
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
      next = count;
    }
  }
};

/// Never destroyed: its threads sleep until the process ends.
class Pool {
 public:
  void run(Job& job) {
    std::unique_lock lock(mutex_);
    grow_to(job.helpers_wanted);
    open_jobs_.push_back(&job);
    const int helpers = job.helpers_wanted;
    lock.unlock();
    for (int helper = 0; helper < helpers; ++helper) job_opened_.notify_one();
    job.take_ranges();
    lock.lock();
    std::erase(open_jobs_, &job);
    helper_left_.wait(lock, [&] { return job.helpers_active == 0; });
  }

 private:
  void grow_to(int threads) {
    try {
      for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // The system has no more threads to give, and the job finishes on those there are.
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      job_opened_.wait(lock, [&] { return !open_jobs_.empty(); });
      Job& job = *open_jobs_.front();
      if (--job.helpers_wanted == 0) open_jobs_.erase(open_jobs_.begin());
      ++job.helpers_active;
      lock.unlock();
      job.take_ranges();
      lock.lock();
      if (--job.helpers_active == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  int threads_ = 0;
};

std::atomic<Pool*> current_pool{nullptr};

// A forked child has none of the pool's threads and may find its lock held, so it starts anew.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

int num_threads() {
  const int chosen = chosen_threads;
  return chosen > 0 ? chosen : usable_cores();
}

void set_num_threads(int count) {
  if (count < 0) fail("the thread count is ", count, "; use 1 or more, or 0 for the default");
  chosen_threads = count;
}

void cpu::parallel_for(Index count, Index item_cost,
                       const std::function<void(Index, Index)>& work) {
  const Index smallest_step = divide_up(tuning::smallest_share, std::max<Index>(item_cost, 1));
  const Index shares = count / smallest_step;
  const Index threads = shares < 2 ? 1 : std::min<Index>(shares, num_threads());
  if (threads == 1) {
    if (count > 0) work(0, count);
    return;
  }
  const Index step = std::max(smallest_step, divide_up(count, threads * tuning::ranges_per_thread));
  Job job{work, count, step, static_cast<int>(threads - 1)};
  pool().run(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace gridlerp
