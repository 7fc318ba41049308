#include "base/memory.hpp"

#include <utility>

#include "base/system.hpp"

namespace gridlerp {
namespace {

thread_local const std::shared_ptr<MemoryAccount>* open_account = nullptr;
thread_local const ScratchAllocator* scratch_allocator = nullptr;
std::atomic<OutOfMemoryHandler> out_of_memory_handler{nullptr};

}  // namespace

ScratchScope::ScratchScope(ScratchAllocator allocate)
    : allocate_(std::move(allocate)), outer_(std::exchange(scratch_allocator, &allocate_)) {}

ScratchScope::~ScratchScope() {
  scratch_allocator = outer_;
}

std::shared_ptr<void> borrow_scratch(Index bytes, Device device, Stream stream) {
  if (scratch_allocator == nullptr || !*scratch_allocator) return nullptr;
  return (*scratch_allocator)(bytes, device, stream);
}

void set_out_of_memory_handler(OutOfMemoryHandler handler) {
  out_of_memory_handler = handler;
}

void prefer_huge_pages(void* memory, std::size_t bytes) {
  os::advise_huge_pages(memory, static_cast<Index>(bytes));
}

bool reclaim_memory(Device device) {
  const OutOfMemoryHandler handler = out_of_memory_handler;
  if (handler != nullptr) handler(device);
  return handler != nullptr;
}

MemoryAccount::Scope::Scope(const std::shared_ptr<MemoryAccount>& account)
    : outer_(std::exchange(open_account, &account)) {}

MemoryAccount::Scope::~Scope() {
  const MemoryAccount* const closed = std::exchange(open_account, outer_)->get();
  if (closed != nullptr && closed != current().get()) closed->after_growth_();
}

std::shared_ptr<MemoryAccount> MemoryAccount::current() {
  return open_account == nullptr ? nullptr : *open_account;
}

void MemoryAccount::charge(Index bytes) {
  if (open_account != nullptr && *open_account) (*open_account)->bytes_ += bytes;
}

}  // namespace gridlerp
