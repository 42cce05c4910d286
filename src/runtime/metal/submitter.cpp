#include "runtime/metal/submitter.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>
#include <variant>

#include "base/fail.hpp"

namespace ingot::metal {
namespace {

/// The system's watchdog ends a command buffer that runs for too long. The limit on threads is
/// about one layer of a long prompt.
constexpr int max_open_commands = 48;
constexpr double max_open_threads = 1 << 22;
constexpr std::size_t max_submitted = 4;

/// With one command buffer running and one ready, the open one can go on gathering.
constexpr std::size_t enough_submitted = 2;

constexpr std::uint64_t staging_bytes = std::uint64_t{16} << 20;

double volume_of(Size3 size) {
  return static_cast<double>(size.x) * static_cast<double>(size.y) * static_cast<double>(size.z);
}

bool has_come(const Signal& signal) { return signal.event->signaledValue() >= signal.value; }

bool has_ended(const MTL::CommandBuffer& buffer) { return buffer.status() >= MTL::CommandBufferStatusCompleted; }

std::exception_ptr failure_of(const Context& context, const MTL::CommandBuffer& buffer) {
  if (buffer.status() != MTL::CommandBufferStatusError) return nullptr;
  const NS::Error* error = buffer.error();
  const bool lacks_memory =
      error != nullptr && error->code() == static_cast<NS::Integer>(MTL::CommandBufferErrorOutOfMemory);
  return std::make_exception_ptr(Error{lacks_memory ? ErrorCode::out_of_memory : ErrorCode::device_lost,
                                       fmt::format("{}: queued work failed: {}", context.id, message_of(error))});
}

/// Null for the memory of a card.
std::byte* host_address_of(const runtime::Range& range) {
  if (range.host || buffer_of(range)->storageMode() != MTL::StorageModeShared) return range.host;
  return static_cast<std::byte*>(buffer_of(range)->contents()) + range.offset;
}

/// In seconds, on the clock of a command buffer's times.
double now() { return NS::ProcessInfo::processInfo()->systemUptime(); }

}  // namespace

Submitter::Submitter(Context& context, MTL::CommandQueue& queue, bool is_callers, std::function<void()> on_completion)
    : context_{context},
      queue_{queue},
      is_callers_{is_callers},
      on_completion_{std::move(on_completion)},
      encoder_{context},
      events_(max_submitted) {
  for (auto& event : events_)
    event = Owned<MTL::SharedEvent>{context.made(context.device->newSharedEvent(), "an event")};
}

template <class Command>
void Submitter::encode(const Command& command, double threads) {
  encoder_.encode(open(), command);
  open_threads_ += threads;
  if (++open_commands_ == max_open_commands || open_threads_ >= max_open_threads) commit();
}

void Submitter::run(const runtime::Command& command) {
  if (const auto* launch = std::get_if<runtime::Launch>(&command)) {
    encode(*launch, volume_of(launch->groups) * volume_of(launch->group_size));
  } else if (const auto* fill = std::get_if<runtime::Fill>(&command)) {
    encode(*fill);
  } else {
    const auto& [to, from] = std::get<runtime::Copy>(command);
    const runtime::Copy copy{context_.allocator.with_buffer(to), context_.allocator.with_buffer(from)};
    const bool has_buffers = copy.destination.handle != nullptr && copy.source.handle != nullptr;
    has_buffers ? encode(copy) : copy_on_host(copy);
  }
}

/// No wait can be put in front of what the caller has encoded, so the host waits.
void Submitter::run(MTL::CommandBuffer& lent) {
  drain();
  if (lent.status() >= MTL::CommandBufferStatusCommitted) {
    lent.waitUntilCompleted();
    fail(ErrorCode::invalid_argument, "native: the function must leave the MTLCommandBuffer uncommitted");
  }
  open_ = retain(&lent);
  commit();
}

void Submitter::record(const std::shared_ptr<Fence>& fence) {
  try {
    if (is_callers_) open();
  } catch (const Error&) {
    add_failure(std::current_exception());
  }
  commit();
  if (submitted_.empty()) advance_clock(now());
  std::vector<Signal> signals(submitted_.size());
  std::ranges::transform(submitted_, signals.begin(), &Submitted::end);
  fence->set_signals(std::move(signals));
  after_committed_work([this, fence] { fence->finish(failure_, clock_); });
}

/// The GPU waits only for work that is committed. Metal fails a command buffer that waits for about five seconds.
void Submitter::wait_for(const std::shared_ptr<runtime::Fence>& fence) {
  if (fence->done()) return;
  commit();
  if (const auto* own = dynamic_cast<const Fence*>(fence.get()); own && own->is_of(context_)) {
    if (!own->has_signals()) drain();  // What holds up the other queue may be a fence of this one.
    std::ranges::copy(own->wait_for_signals(), std::back_inserter(awaited_));
    if (try_to_open()) {
      open_follows_.push_back(fence);
      return;
    }
  }
  drain();
  fence->wait();
}

void Submitter::add_failure(const std::exception_ptr& failure) {
  after_committed_work([this, failure] {
    if (!failure_) failure_ = failure;
  });
}

void Submitter::forget_failure() {
  commit();
  after_committed_work([this] { failure_ = nullptr; });
}

void Submitter::keep_going() {
  while (!submitted_.empty() && has_ended(*submitted_.front().buffer)) retire_oldest();
  if (submitted_.size() < enough_submitted) commit();
}

void Submitter::drain() {
  commit();
  while (!submitted_.empty()) retire_oldest();
}

/// One side is memory that Metal does not know. Only a blit is sure to follow the caller's own work on the other.
void Submitter::copy_on_host(const runtime::Copy& copy) {
  drain();
  std::byte* to = host_address_of(copy.destination);
  const std::byte* from = host_address_of(copy.source);
  if (to != nullptr && from != nullptr && !is_callers_) {
    std::memcpy(to, from, copy.source.size);
  } else {
    copy_through_staging(copy);
  }
}

void Submitter::copy_through_staging(const runtime::Copy& copy) {
  const auto& [to, from] = copy;
  const std::uint64_t step = std::min(to.size, staging_bytes);
  const Owned<MTL::Buffer> staging{
      context_.made(context_.device->newBuffer(step, MTL::ResourceStorageModeShared), "a staging buffer")};
  for (std::uint64_t done = 0; done < to.size; done += step) {
    const std::uint64_t size = std::min(step, to.size - done);
    const auto part_of = [&](const runtime::Range& side) {
      return side.handle ? runtime::Range{side.handle, side.offset + done, size}
                         : runtime::Range{staging.get(), 0, size};
    };
    if (!from.handle) std::memcpy(staging->contents(), from.host + done, size);
    encode(runtime::Copy{part_of(to), part_of(from)});
    drain();
    if (!to.handle) std::memcpy(to.host + done, staging->contents(), size);
  }
}

bool Submitter::try_to_open() {
  if (open_) return true;
  if (submitted_.size() == max_submitted) retire_oldest();
  open_ = retain(queue_.commandBuffer());
  if (!open_) return false;
  std::erase_if(awaited_, has_come);
  for (const auto& [event, value] : awaited_) open_->encodeWait(event.get(), value);
  return true;
}

MTL::CommandBuffer& Submitter::open() {
  try_to_open();
  return *context_.made(open_.get(), "a command buffer");
}

void Submitter::commit() {
  if (!open_) return;
  encoder_.end();
  ++committed_;
  const Signal end{events_[committed_ % events_.size()], committed_};
  open_->encodeSignalEvent(end.event.get(), end.value);
  open_->addCompletedHandler(MTL::HandlerFunction{[end, notify = on_completion_](MTL::CommandBuffer* buffer) {
    const AutoreleasePool pool;
    // A failed command buffer signals nothing, and those that wait for it would hang.
    if (buffer->status() == MTL::CommandBufferStatusError) end.event->setSignaledValue(end.value);
    notify();
  }});
  open_commands_ = 0;
  open_threads_ = 0;
  submitted_.push_back({std::move(open_), end, std::exchange(open_follows_, {})});
  submitted_.back().buffer->commit();
}

void Submitter::retire_oldest() {
  Submitted oldest = std::move(submitted_.front());
  submitted_.pop_front();
  oldest.buffer->waitUntilCompleted();  // Its times are set only then, whatever its status says.
  if (!failure_) failure_ = failure_of(context_, *oldest.buffer);
  const double end = oldest.buffer->GPUEndTime();
  advance_clock(end > 0 ? end : now());  // One that never reached the GPU has no time.
  oldest.buffer.reset();
  // Their work has run, but their own threads may not know yet, and no later fence may be done before them.
  for (const auto& fence : oldest.follows) fence->wait();
  for (const auto& action : oldest.actions) action();
}

void Submitter::after_committed_work(std::function<void()> action) {
  submitted_.empty() ? action() : submitted_.back().actions.push_back(std::move(action));
}

void Submitter::advance_clock(double seconds) {
  clock_ = std::max(clock_, std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>{seconds}));
}

}  // namespace ingot::metal
