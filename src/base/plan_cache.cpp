#include "base/plan_cache.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/memory.hpp"
#include "base/system.hpp"
#include "gridlerp/cache.hpp"

namespace gridlerp {
namespace {

constexpr Index most_plans = 32;
constexpr Index most_bytes = 256 << 20;

struct Entry {
  std::string key;
  std::shared_ptr<const void> plan;
  std::shared_ptr<const MemoryAccount> account;

  Index bytes() const { return heap_bytes(sizeof(Entry)) + heap_bytes_of(key) + account->bytes(); }
};

struct Cache {
  std::mutex mutex;
  /// The most recently used first.
  std::list<Entry> entries;
  Index hits = 0;
  Index misses = 0;

  Index bytes() const {
    Index sum = 0;
    for (const Entry& entry : entries) sum += entry.bytes();
    return sum;
  }
};

/// Never destroyed, as CUDA may shut down before its plans could be freed.
Cache& cache() {
  static auto* const instance = new Cache;
  return *instance;
}

// Held across fork(), so that the child never finds it locked by a thread that it lacks.
[[maybe_unused]] const bool fork_handlers = os::around_fork(
    [] { cache().mutex.lock(); }, [] { cache().mutex.unlock(); }, [] { cache().mutex.unlock(); });

std::shared_ptr<const void> find(const std::string& key) {
  auto& [mutex, entries, hits, misses] = cache();
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::find(entries, key, &Entry::key);
  ++(found == entries.end() ? misses : hits);
  if (found == entries.end()) return nullptr;
  entries.splice(entries.begin(), entries, found);
  return found->plan;
}

/// After a plan has been added, or has grown.
void trim() {
  std::list<Entry> evicted;  // Freed after the lock is released, since freeing may wait for a GPU.
  std::list<Entry>& entries = cache().entries;
  const std::scoped_lock lock(cache().mutex);
  while (std::ssize(entries) > most_plans || cache().bytes() > most_bytes) {
    const auto too_large = std::ranges::find_if(
        entries, [](const Entry& entry) { return entry.bytes() > most_bytes; });
    evicted.splice(evicted.end(), entries,
                   too_large == entries.end() ? std::prev(entries.end()) : too_large);
  }
}

}  // namespace

PlanCacheInfo plan_cache_info() {
  const std::scoped_lock lock(cache().mutex);
  return {std::ssize(cache().entries), cache().bytes(), cache().hits, cache().misses};
}

void clear_plan_cache() {
  std::list<Entry> evicted;
  const std::scoped_lock lock(cache().mutex);
  evicted.swap(cache().entries);
  cache().hits = cache().misses = 0;
}

PlanKey::PlanKey(std::string_view operation, const Options& options) : bytes_(operation) {
  // Binding every member makes a new option fail to compile until it is part of the key.
  const auto& [method, boundary, fill, nodata, dtype, a, radius, min_valid, order, ends] = options;
  add(method.size());
  for (int axis = 0; axis < method.size(); ++axis) add(method.along(axis));
  add(boundary);
  add(fill);
  add(nodata);
  add(dtype);
  add(a);
  add(radius);
  add(min_valid);
  add(order);
  add(ends);
}

void PlanKey::add(const Scalar& value) {
  // A long double has padding bytes, so it goes in as two doubles.
  for (const long double part : {value.real(), value.imag()}) {
    const auto leading = static_cast<double>(part);
    add(leading);
    add(static_cast<double>(part - leading));
  }
}

std::shared_ptr<const void> find_or_build(
    const PlanKey& key, const std::function<std::shared_ptr<const void>()>& build) {
  if (auto found = find(key.bytes())) return found;
  const auto account = std::make_shared<MemoryAccount>(trim);
  const MemoryAccount::Scope charged(account);
  std::shared_ptr<const void> plan = build();
  if (std::ssize(key.bytes()) + account->bytes() > most_bytes) return plan;
  const std::scoped_lock lock(cache().mutex);  // Released before `charged` ends, which trims.
  if (std::ranges::count(cache().entries, key.bytes(), &Entry::key) == 0)
    cache().entries.push_front({key.bytes(), plan, account});
  return plan;
}

}  // namespace gridlerp
