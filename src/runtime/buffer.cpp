#include <ingot/buffer.hpp>
#include <ingot/bytes.hpp>

#include "runtime/access.hpp"
#include "runtime/backend.hpp"
#include "runtime/fail.hpp"
#include "runtime/memory.hpp"

namespace ingot {
namespace {

// A system that overcommits grants any request and kills the process later, so large ones are checked first.
constexpr std::uint64_t checked_bytes = std::uint64_t{32} << 20;

[[noreturn]] void fail_out_of_memory(Device device, std::uint64_t bytes, std::string_view purpose) {
  fail(ErrorCode::out_of_memory, "{}: out of memory: {} needs {} ({} bytes) and {} is free", device.id(), purpose,
       format_bytes(bytes), bytes, format_bytes(device.free_memory()));
}

}  // namespace

struct Buffer::State {
  State(Device device, std::uint64_t size)
      : record{runtime::record_of(device)}, ordinal{device.ordinal()}, bytes{size} {
    if (bytes >= checked_bytes) runtime::require_free_memory(device, bytes, "a buffer");
    handle = record.driver->allocate(ordinal, bytes);
    if (!handle) fail_out_of_memory(device, bytes, "a buffer");

    const std::uint64_t in_use = record.bytes_in_use += bytes;
    std::uint64_t peak = record.peak_bytes;
    while (peak < in_use && !record.peak_bytes.compare_exchange_weak(peak, in_use)) {
    }
  }

  ~State() {
    record.driver->free(ordinal, handle, bytes);
    record.bytes_in_use -= bytes;
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  runtime::DeviceRecord& record;
  int ordinal;
  std::uint64_t bytes;
  void* handle = nullptr;
};

Buffer::Buffer(Device device, std::uint64_t bytes)
    : state_{bytes > 0 ? std::make_shared<State>(device, bytes) : nullptr}, device_{device}, size_{bytes} {}

Buffer Buffer::slice(std::uint64_t offset, std::uint64_t bytes) const {
  require(offset <= size_ && bytes <= size_ - offset, "slice: {} bytes from offset {} do not fit a buffer of {}", bytes,
          offset, size_);
  Buffer part = *this;
  part.offset_ += offset;
  part.size_ = bytes;
  return part;
}

runtime::Range runtime::range_of(const Buffer& buffer) {
  const auto& state = detail::Access::state(buffer);
  return state ? Range{state->handle, detail::Access::offset(buffer), buffer.size()} : Range{};
}

void runtime::require_free_memory(Device device, std::uint64_t bytes, std::string_view purpose) {
  if (bytes > device.free_memory()) fail_out_of_memory(device, bytes, purpose);
}

}  // namespace ingot
