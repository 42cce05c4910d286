#include <ingot/buffer.hpp>

#include "base/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/buffer_state.hpp"
#include "runtime/stream_state.hpp"

namespace ingot {

Buffer::State::~State() {
  if (pool) {
    pool->give_back(std::move(block), bytes);
  } else {
    block->wait();
  }
}

Buffer::Buffer(Device device, std::uint64_t bytes, Memory memory)
    : Buffer{runtime::current_stream(device), bytes, memory} {}

Buffer::Buffer(const Stream& stream, std::uint64_t bytes, Memory memory)
    : device_{stream.device()}, memory_{memory}, size_{bytes} {
  const auto& owner = *detail::Access::state(stream);
  runtime::Pool& pool = owner.record->pool(memory);
  // The host may write its memory at once, out of any stream's order.
  if (bytes > 0) state_ = std::make_shared<State>(pool, bytes, memory == Memory::host ? nullptr : owner.timeline.get());
}

Buffer Buffer::wrap(Device device, void* native_handle, std::uint64_t bytes, std::shared_ptr<const void> owner) {
  require(native_handle != nullptr, "Buffer::wrap: the handle is null");
  const runtime::Allocation wrapped = runtime::record_of(device).driver->wrap(device.ordinal(), native_handle, bytes);
  return {std::make_shared<State>(wrapped, bytes, std::move(owner)), device, Memory::device, bytes};
}

Buffer Buffer::slice(std::uint64_t offset, std::uint64_t bytes) const {
  require(offset <= size_ && bytes <= size_ - offset, "slice: {} bytes from offset {} do not fit a buffer of {}", bytes,
          offset, size_);
  Buffer part = *this;
  part.offset_ += offset;
  part.size_ = bytes;
  return part;
}

NativeBuffer Buffer::native() const noexcept {
  if (!state_) return {};
  const runtime::Allocation& allocation = state_->block->allocation;
  return {memory_ == Memory::host ? allocation.host : allocation.handle, state_->block->offset + offset_};
}

void* Buffer::host_address(std::size_t element_bytes, std::size_t element_alignment) const {
  require(memory_ == Memory::host, "host: the buffer is not host memory; copy it through a Stream");
  require(size_ % element_bytes == 0 && offset_ % element_alignment == 0,
          "host: {} bytes from offset {} are not whole, aligned elements of {} bytes", size_, offset_, element_bytes);
  return runtime::range_of(*this, device_).host;
}

runtime::Range runtime::range_of(const Buffer& buffer, Device device) {
  const auto& state = detail::Access::state(buffer);
  if (!state || buffer.size() == 0) return {};
  const Allocation& allocation = state->block->allocation;
  const std::uint64_t offset = state->block->offset + detail::Access::offset(buffer);
  const bool is_own = buffer.device() == device && buffer.memory() != Memory::host;
  return {is_own ? allocation.handle : nullptr, offset, buffer.size(),
          allocation.host ? allocation.host + offset : nullptr};
}

Buffer runtime::staging_buffer(Device device, std::uint64_t bytes) {
  auto state = std::make_shared<detail::Access::State<Buffer>>(record_of(device).staging_pool, bytes, nullptr);
  return detail::Access::make<Buffer>(std::move(state), device, Memory::host, bytes);
}

}  // namespace ingot
