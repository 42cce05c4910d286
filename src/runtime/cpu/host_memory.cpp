#include "runtime/cpu/host_memory.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <functional>
#include <ingot/bytes.hpp>

#include "base/arithmetic.hpp"
#include "base/sanitizers.hpp"

namespace ingot::cpu {
namespace {

constexpr std::uint64_t huge_page_bytes = std::uint64_t{2} << 20;
constexpr std::uint64_t slab_bytes = 16 * huge_page_bytes;
static_assert(runtime::Reservation::step % cpu_simd_alignment == 0);

/// Under AddressSanitizer none does, so that it sees each buffer's ends.
bool shares_pages(std::uint64_t bytes) {
  return !INGOT_ADDRESS_SANITIZER && bytes >= huge_page_bytes / 32 && bytes < 2 * huge_page_bytes;
}

std::byte* from_system(std::uint64_t bytes) {
  void* memory = nullptr;
  if (::posix_memalign(&memory, bytes < huge_page_bytes ? cpu_simd_alignment : huge_page_bytes, bytes) != 0)
    return nullptr;
#ifdef MADV_HUGEPAGE
  if (bytes >= huge_page_bytes) ::madvise(memory, bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(memory);
}

}  // namespace

std::byte* HostMemory::allocate(std::uint64_t bytes) {
  std::byte* shared = shares_pages(bytes) ? cut(round_up(bytes, runtime::Reservation::step)) : nullptr;
  return shared ? shared : from_system(bytes);
}

void HostMemory::free(std::byte* memory) noexcept {
  const std::scoped_lock lock{mutex_};
  const auto next = slabs_.upper_bound(memory);
  const auto slab = next == slabs_.begin() ? slabs_.end() : std::prev(next);
  if (slab != slabs_.end() && std::less{}(memory, slab->first + slab_bytes)) {
    auto& [space, sizes] = slab->second;
    const auto buffer = sizes.extract(memory - slab->first);
    space.mend(buffer.key(), buffer.mapped());
    if (!sizes.empty()) return;
    memory = slabs_.extract(slab).key();
  }
  std::free(memory);
}

std::byte* HostMemory::cut(std::uint64_t bytes) {
  const std::scoped_lock lock{mutex_};
  for (;;) {
    for (auto& [start, slab] : slabs_) {
      const std::optional<std::uint64_t> offset = slab.space.cut(bytes);
      if (offset) return start + slab.sizes.emplace(*offset, bytes).first->first;
    }
    std::byte* start = from_system(slab_bytes);
    if (!start) return nullptr;
    slabs_.emplace(start, Slab{{{start, start}, slab_bytes}});
  }
}

}  // namespace ingot::cpu
