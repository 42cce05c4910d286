#include "support/allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define INGOT_SANITIZED_HEAP
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define INGOT_SANITIZED_HEAP
#endif
#endif

namespace {

std::atomic<std::uint64_t> allocations{0};

}  // namespace

std::uint64_t ingot::test::allocation_count() { return allocations; }

#ifdef INGOT_SANITIZED_HEAP

// A sanitizer needs its own operator new, and calls this from it and from malloc.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*address*/, std::size_t /*bytes*/) {
  allocations.fetch_add(1, std::memory_order_relaxed);
}

#else

// The standard library's array and nothrow forms call these.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  void* address = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  if (::posix_memalign(&address, boundary, std::max<std::size_t>(bytes, 1)) != 0) throw std::bad_alloc{};
  return address;
}

void* operator new(std::size_t bytes) { return operator new(bytes, std::align_val_t{1}); }

void operator delete(void* address) noexcept { std::free(address); }
void operator delete(void* address, std::size_t /*bytes*/) noexcept { std::free(address); }
void operator delete(void* address, std::align_val_t /*alignment*/) noexcept { std::free(address); }
void operator delete(void* address, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(address);
}

#endif
