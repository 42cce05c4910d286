#include "runtime/cpu/driver.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <ingot/bytes.hpp>
#include <mutex>

#include "runtime/cpu/host.hpp"
#include "runtime/cpu/workers.hpp"
#include "runtime/memory.hpp"
#include "runtime/queue.hpp"

namespace ingot::cpu {
namespace {

using runtime::Range;

constexpr std::uint64_t huge_page_bytes = std::uint64_t{2} << 20;

std::byte* address_of(Range range) { return static_cast<std::byte*>(range.handle) + range.offset; }

/// Does its work on the submitting thread, before the call returns.
class Queue final : public runtime::Queue {
 public:
  void upload(Range destination, std::span<const std::byte> source) override {
    const std::scoped_lock lock{order_};
    std::memcpy(address_of(destination), source.data(), source.size());
  }

  void download(std::span<std::byte> destination, Range source) override {
    const std::scoped_lock lock{order_};
    std::memcpy(destination.data(), address_of(source), source.size);
  }

  void copy(Range destination, Range source) override { upload(destination, {address_of(source), source.size}); }

  void fill(Range destination, std::byte value) override {
    const std::scoped_lock lock{order_};
    std::memset(address_of(destination), std::to_integer<int>(value), destination.size);
  }

  void wait() override { const std::scoped_lock lock{order_}; }

  void run(std::span<const Task> tasks) {
    const std::scoped_lock lock{order_};
    Workers::shared().run(tasks);
  }

 private:
  std::mutex order_;
};

class Driver final : public runtime::Driver {
 public:
  std::vector<Capabilities> discover() override {
    return {{.name = processor_name(),
             .total_memory = usable_memory(),
             .compute_units = usable_cores(),
             .unified_memory = true,
             .fp64 = true,
             .instruction_sets = instruction_sets()}};
  }

  std::uint64_t free_memory(int /*ordinal*/) override { return available_memory(); }

  void* allocate(int /*ordinal*/, std::uint64_t bytes) override {
    const std::uint64_t alignment = bytes < huge_page_bytes ? cpu_simd_alignment : huge_page_bytes;
    void* memory = nullptr;
    if (::posix_memalign(&memory, alignment, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
    if (bytes >= huge_page_bytes) ::madvise(memory, bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void free(int /*ordinal*/, void* handle, std::uint64_t /*bytes*/) noexcept override { std::free(handle); }

  std::unique_ptr<runtime::Queue> open_queue(int /*ordinal*/) override { return std::make_unique<Queue>(); }
};

}  // namespace

std::unique_ptr<runtime::Driver> open_driver() { return std::make_unique<Driver>(); }

std::byte* address_of(const Buffer& buffer) { return address_of(runtime::range_of(buffer)); }

void submit(const Stream& stream, std::span<const Task> tasks) {
  static_cast<Queue&>(runtime::queue_of(stream)).run(tasks);
}

}  // namespace ingot::cpu
