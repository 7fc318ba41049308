// The thread pool, plans shared between threads, and the cache of plans.
#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "base/interrupt.hpp"
#include "cpu/thread_pool.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/child.hpp"

namespace gridlerp::test {
namespace {

GRIDLERP_ON_EACH_BACKEND(SharedPlan);

class Threads : public testing::Test {
 protected:
  void TearDown() override { set_num_threads(0); }

  Random random{1};
  Array data = noise(random, DType::uint16, {301, 1500});
  Resampler plan{polynomial_positions({0, 1300, 199}, 1400), 1500, {.method = Method::cubic}};
};

TEST_F(Threads, TheCountDoesNotChangeTheBits) {
  set_num_threads(1);
  const Array alone = plan(data);
  for (const int count : {2, 3, 16}) {
    set_num_threads(count);
    EXPECT_EQ(num_threads(), count);
    EXPECT_TRUE(same_bits(plan(data), alone));
  }
}

TEST_F(Threads, AForkedChildHasAWorkingPool) {
  set_num_threads(4);
  const Array expected = plan(data);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(same_bits(plan(data), expected) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Threads, EveryItemRunsOnceAndAnExceptionReachesTheCaller) {
  set_num_threads(4);
  std::vector<std::atomic<int>> visits(1000);
  cpu::parallel_for(1000, 1 << 20, [&](Index begin, Index end) {
    for (Index item = begin; item < end; ++item) ++visits[item];
  });
  EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), 1000);
  const auto fail_late = [](Index /*begin*/, Index end) {
    if (end > 900) throw ValueError("late");
  };
  EXPECT_EQ(error_of([&] { cpu::parallel_for(1000, 1 << 20, fail_late); }), "late");
}

/// Stops the thread's call at the given poll.
class StopsAt final : Interrupter {
 public:
  explicit StopsAt(int polls) : polls_left_(polls) {}

 private:
  void poll() override {
    if (--polls_left_ == 0) throw Interrupted();
  }

  int polls_left_;
};

TEST_F(Threads, AnInterruptTakesEveryThreadOutOfItsRange) {
  in_child([] {
    set_num_threads(3);
    const auto caller = std::this_thread::get_id();
    for (const bool caller_finishes : {false, true}) {
      std::atomic<int> helpers = 0;
      const auto work = [&](Index /*begin*/, Index /*end*/) {
        const bool is_caller = std::this_thread::get_id() == caller;
        if (!is_caller) ++helpers;
        while (helpers < 2) std::this_thread::yield();
        while (!is_caller || !caller_finishes) check_interrupt();
      };
      const StopsAt interrupter(3);
      EXPECT_THROW(cpu::parallel_for(3, 1 << 20, work), Interrupted);
    }
  });
}

TEST_F(Threads, APlanThatWasInterruptedIsStillRight) {
  const Options options{.method = Method::lanczos};
  const Array expected = resize(data, {100, 9000}, options);
  for (int polls = 1; polls < 6; ++polls) {
    clear_plan_cache();
    const StopsAt interrupter(polls);
    EXPECT_THROW(resize(data, {100, 9000}, options), Interrupted);
    EXPECT_TRUE(same_bits(resize(data, {100, 9000}, options), expected));
  }
}

TEST_P(SharedPlan, ManyThreadsMayMakeTheFirstCallAtOnce) {
  Random random(2);
  const Array data = noise(random, DType::int16, {200, 999});
  const std::vector<double> map = polynomial_positions({0, 900, 98}, 1000);
  const Array expected = Resampler(map, 999)(data);
  const Array placed = copy_to(device(), data);
  const Resampler plan(map, 999);
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&] {
      EXPECT_TRUE(same_bits(plan(placed), expected));
      EXPECT_TRUE(same_bits(resample(placed, map), expected));
    });
  }
}

TEST(PlanCache, IsKeyedOnContentsAndBounded) {
  clear_plan_cache();
  const std::vector<float> line = {0, 10, 20, 30};
  std::vector<double> map = {0.5};
  resample(line, map);
  resample(line, std::vector{0.5F});
  EXPECT_EQ(plan_cache_info().hits, 1);
  map[0] = 1.5;
  EXPECT_THAT(values_of(resample(line, map)), testing::ElementsAre(15));
  EXPECT_THAT(values_of(resample(line, map, {.method = Method::nearest})),
              testing::ElementsAre(20));
  EXPECT_EQ(plan_cache_info().misses, 3);
  for (int step = 0; step < 100; ++step) resample(line, std::vector{step / 50.0});
  EXPECT_EQ(plan_cache_info().plans, 32);
  clear_plan_cache();
  EXPECT_EQ(plan_cache_info().bytes, 0);
}

TEST(PlanCache, ReportsWhatItHoldsAndStaysWithinItsLimit) {
  if (is_sanitized) GTEST_SKIP() << "a sanitizer has a heap of its own";
  const auto heap = [] {
    const struct mallinfo2 used = mallinfo2();
    return static_cast<double>(used.uordblks + used.hblkhd);
  };
  Random random(3);
  const Array data = noise(random, DType::float32, {16, 32});
  Array maps(DType::float64, {1'280'000});
  clear_plan_cache();
  const double before = heap();
  for (int call = 0; call < 6; ++call) {
    for (double& position : maps.values<double>()) position = uniform(random, 0, 31);
    resample(data, maps.view().slice(0, 0, maps.view().shape[0] - call));
    const auto reported = static_cast<double>(plan_cache_info().bytes);
    EXPECT_NEAR(heap() - before, reported, 0.1 * reported);
    EXPECT_LE(heap() - before, 256 << 20);
  }
  EXPECT_GT(plan_cache_info().plans, 0);
  clear_plan_cache();
}

TEST(InstructionSets, AnUnknownOneListsTheChoices) {
  EXPECT_THAT(error_of([] { set_instruction_set("mmx"); }),
              testing::HasSubstr(instruction_sets().back()));
}

}  // namespace
}  // namespace gridlerp::test
