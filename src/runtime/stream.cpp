#include <ingot/stream.hpp>
#include <utility>

#include "runtime/access.hpp"
#include "runtime/backend.hpp"
#include "runtime/fail.hpp"
#include "runtime/memory.hpp"
#include "runtime/queue.hpp"

namespace ingot {
namespace {

thread_local const StreamScope* innermost_scope = nullptr;

runtime::Range checked_range(const char* call, const Stream& stream, const Buffer& buffer) {
  if (buffer.device() != stream.device()) {
    fail(ErrorCode::invalid_argument, "{}: the buffer is on {} but the stream is on {}", call, buffer.device().id(),
         stream.device().id());
  }
  return runtime::range_of(buffer);
}

void require_same_size(std::uint64_t destination, std::uint64_t source) {
  require(destination == source, "copy: the destination has {} bytes but the source has {}", destination, source);
}

bool overlap(runtime::Range a, runtime::Range b) {
  return a.handle == b.handle && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

}  // namespace

struct Stream::State {
  Device device;
  std::unique_ptr<runtime::Queue> queue;
};

Stream::Stream(Device device)
    : state_{std::make_shared<State>(device, runtime::record_of(device).driver->open_queue(device.ordinal()))} {}

Stream Stream::current(Device device) {
  for (const StreamScope* scope = innermost_scope; scope; scope = scope->outer_) {
    if (scope->stream_.device() == device) return scope->stream_;
  }
  runtime::DeviceRecord& record = runtime::record_of(device);
  std::call_once(record.default_stream_opened, [&] { record.default_stream = std::make_unique<Stream>(device); });
  return *record.default_stream;
}

Device Stream::device() const noexcept { return state_->device; }

void Stream::upload(const Buffer& destination, std::span<const std::byte> source) const {
  const auto to = checked_range("copy", *this, destination);
  require_same_size(to.size, source.size());
  if (to.size > 0) state_->queue->upload(to, source);
}

void Stream::download(std::span<std::byte> destination, const Buffer& source) const {
  const auto from = checked_range("copy", *this, source);
  require_same_size(destination.size(), from.size);
  if (from.size > 0) state_->queue->download(destination, from);
}

void Stream::copy(const Buffer& destination, const Buffer& source) const {
  const auto to = checked_range("copy", *this, destination);
  const auto from = checked_range("copy", *this, source);
  require_same_size(to.size, from.size);
  require(!overlap(to, from), "copy: the destination and the source overlap");
  if (to.size > 0) state_->queue->copy(to, from);
}

void Stream::fill(const Buffer& destination, std::byte value) const {
  const auto to = checked_range("fill", *this, destination);
  if (to.size > 0) state_->queue->fill(to, value);
}

void Stream::wait() const { state_->queue->wait(); }

StreamScope::StreamScope(Stream stream) noexcept
    : stream_{std::move(stream)}, outer_{std::exchange(innermost_scope, this)} {}

StreamScope::~StreamScope() { innermost_scope = outer_; }

runtime::Queue& runtime::queue_of(const Stream& stream) { return *detail::Access::state(stream)->queue; }

}  // namespace ingot
