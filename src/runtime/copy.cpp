// Copies and fills, each sent to a queue that can reach its memory.
#include <cstring>
#include <ingot/stream.hpp>

#include "base/fail.hpp"
#include "runtime/capture.hpp"
#include "runtime/stream_state.hpp"

namespace ingot {
namespace {

using runtime::Queue;
using runtime::Range;
using runtime::range_of;
using StreamState = detail::Access::State<Stream>;

/// A span of up to this size is put aside, so that the caller need not wait. Two batches of this size are, at most.
constexpr std::uint64_t batch_bytes = std::uint64_t{16} << 20;

void require_same_size(std::uint64_t destination, std::uint64_t source) {
  require(destination == source, "copy: the destination has {} bytes but the source has {}", destination, source);
}

bool overlap(const Buffer& a, const Buffer& b) {
  const NativeBuffer first = a.native();
  const NativeBuffer second = b.native();
  return first.handle == second.handle && first.offset < second.offset + b.size() &&
         second.offset < first.offset + a.size();
}

/// The device that must do any copy of this buffer; the CPU where every device can.
Device keeper_of(const Buffer& buffer) { return buffer.memory() == Memory::host ? Device::cpu() : buffer.device(); }

void run_on(Device worker, StreamState& stream, const runtime::Command& command, StreamState::Buffers buffers) {
  if (worker == stream.device()) {
    stream.run(command, buffers);
  } else {
    stream.delegate(worker, runtime::label_of(command), buffers,
                    [&](Queue& queue, const auto& /*turn*/) { queue.submit(command); });
  }
}

/// Only the CPU's queue can know that it has nothing left to do; the caller then copies in its place.
bool copy_at_once(StreamState& stream, const Buffer& destination, std::span<const std::byte> source) {
  if (stream.device() != Device::cpu() || keeper_of(destination) != Device::cpu()) return false;
  bool is_clear = false;
  stream.submit(std::array{&destination}, [&](Queue& queue) {
    is_clear = queue.is_clear();
    if (!is_clear) return;
    std::byte* address = range_of(destination, Device::cpu()).host;
    stream.traced(queue, {"copy", "copy"}, [&] { std::memmove(address, source.data(), source.size()); });
  });
  return is_clear;
}

/// Waits only if uploads from more than a batch ago are still queued.
void make_room_to_stage(StreamState& stream, std::uint64_t bytes) {
  const std::scoped_lock lock{stream.staging_mutex};
  if (stream.staged_bytes + bytes > batch_bytes) {
    if (stream.earlier_batch) stream.earlier_batch->wait();
    stream.earlier_batch = stream.timeline->record().fence;
    stream.staged_bytes = 0;
  }
  stream.staged_bytes += bytes;
}

}  // namespace

void Stream::copy(const Buffer& destination, const Buffer& source) const {
  require_same_size(destination.size(), source.size());
  require(!overlap(destination, source), "copy: the destination and the source overlap");
  if (source.size() == 0) return;
  const Device to = keeper_of(destination);
  const Device from = keeper_of(source);
  if (to != from && to != Device::cpu() && from != Device::cpu()) {
    runtime::Capture::refuse(device(), "a copy between two devices");
    if (to.type() == from.type() && runtime::record_of(to).driver->connect(to.ordinal(), from.ordinal())) {
      run_on(device() == from ? from : to, *state_, runtime::Copy{range_of(destination, to), range_of(source, from)},
             std::array{&destination, &source});
      return;
    }
    const Buffer between = runtime::staging_buffer(from, source.size());
    copy(between, source);
    copy(destination, between);
    return;
  }
  const Device worker = to == Device::cpu() ? from : to;
  run_on(worker, *state_, runtime::Copy{range_of(destination, worker), range_of(source, worker)},
         std::array{&destination, &source});
}

void Stream::upload(const Buffer& destination, std::span<const std::byte> source) const {
  require_same_size(destination.size(), source.size());
  runtime::Capture::refuse(device(), "a copy from a span");
  if (source.empty() || copy_at_once(*state_, destination, source)) return;

  const Device worker = keeper_of(destination);
  if (source.size() <= batch_bytes) {
    make_room_to_stage(*state_, source.size());
    const Buffer staging = runtime::staging_buffer(worker, source.size());
    std::ranges::copy(source, staging.host().begin());
    copy(destination, staging);
    return;
  }
  const Range from{.size = source.size(), .host = const_cast<std::byte*>(source.data())};
  run_on(worker, *state_, runtime::Copy{range_of(destination, worker), from}, std::array{&destination});
  state_->timeline->record().fence->wait();
}

void Stream::download(std::span<std::byte> destination, const Buffer& source) const {
  require_same_size(destination.size(), source.size());
  runtime::Capture::refuse(device(), "a copy to a span");
  if (!destination.empty()) {
    const Device worker = keeper_of(source);
    const Range to{.size = destination.size(), .host = destination.data()};
    run_on(worker, *state_, runtime::Copy{to, range_of(source, worker)}, std::array{&source});
  }
  wait();
}

void Stream::fill(const Buffer& destination, std::byte value) const {
  if (destination.size() == 0) return;
  if (destination.memory() != Memory::host && destination.device() != device()) {
    fail(ErrorCode::invalid_argument, "fill: the buffer is on {} but the stream is on {}", destination.device().id(),
         device().id());
  }
  const Device worker = keeper_of(destination);
  run_on(worker, *state_, runtime::Fill{range_of(destination, worker), value}, std::array{&destination});
}

}  // namespace ingot
