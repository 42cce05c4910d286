#include <ingot/stream.hpp>
#include <utility>

#include "base/fail.hpp"
#include "runtime/capture.hpp"
#include "runtime/cpu/queue.hpp"
#include "runtime/stream_state.hpp"

namespace ingot {
namespace {

using detail::Access;
using runtime::Queue;

thread_local const Access::State<StreamScope>* innermost_scope = nullptr;
std::atomic<int> streams_made{0};

std::unique_ptr<Queue> open_queue(Device device, void* native_handle = nullptr) {
  return runtime::record_of(device).driver->open_queue(device.ordinal(), native_handle);
}

}  // namespace

Stream::State::State(runtime::DeviceRecord& of, std::unique_ptr<Queue> queue, bool counted)
    : record{&of},
      timeline{std::make_shared<runtime::Timeline>(std::move(queue), !counted)},
      is_counted{counted},
      number{counted ? ++streams_made : 0} {
  if (!is_counted || ++record->streams <= record->capabilities.max_streams) return;
  --record->streams;
  fail(ErrorCode::unsupported, "{}: it has {} streams already, which is its max_streams", device().id(),
       record->capabilities.max_streams);
}

Stream::State::~State() {
  timeline->close();
  if (is_counted) --record->streams;
}

void Stream::State::run(const runtime::Command& command, Buffers buffers) {
  if (runtime::Capture* capture = runtime::Capture::of(device())) {
    capture->add(command, buffers);
  } else {
    submit(buffers, [&](Queue& queue) { traced(queue, runtime::label_of(command), [&] { queue.submit(command); }); });
  }
}

void Stream::State::delegate(Device other, runtime::Label label, Buffers buffers, const Delegated& work) {
  runtime::Capture::refuse(device(), "work that the host or another device does");
  submit(buffers, [&](Queue& queue) {
    auto found = std::ranges::find(delegates, other, [](const auto& entry) { return entry.first; });
    if (found == delegates.end()) found = delegates.emplace(delegates.end(), other, open_queue(other));
    Queue& helper = *found->second;
    timeline->seal();
    traced(queue, label, [&] {
      const auto turn = queue.record();
      helper.wait_for(turn);
      work(helper, turn);
      const runtime::Milestone done{helper.record()};
      helper.forget_failure();
      queue.wait_for(done.fence);
      timeline->inherit(done);
    });
  });
}

void Stream::State::follow(const runtime::Use& use) {
  if (use.timeline == timeline) return;
  if (const auto fence = use.timeline->fence_after(use.ticket)) {
    submit({}, [&](Queue& queue) { traced(queue, {"wait", "reused memory"}, [&] { queue.wait_for(fence); }); });
  }
}

Stream::Stream(Device device) : state_{std::make_shared<State>(runtime::record_of(device), open_queue(device), true)} {}

Stream Stream::wrap(Device device, void* native_handle) {
  if (device.type() == DeviceType::cpu) fail(ErrorCode::unsupported, "Stream::wrap: the CPU has no native streams");
  require(native_handle != nullptr, "Stream::wrap: the handle is null");
  return Stream{std::make_shared<State>(runtime::record_of(device), open_queue(device, native_handle), true)};
}

const Stream& runtime::current_stream(Device device) {
  for (const auto* scope = innermost_scope; scope; scope = scope->outer) {
    if (scope->stream.device() == device) return scope->stream;
  }
  DeviceRecord& record = record_of(device);
  std::call_once(record.default_stream_opened, [&] {
    auto queue =
        device.type() == DeviceType::cpu ? std::make_unique<cpu::Queue>(/*immediate=*/true) : open_queue(device);
    auto state = std::make_shared<Access::State<Stream>>(record, std::move(queue), false);
    record.default_stream = std::make_unique<Stream>(Access::make<Stream>(std::move(state)));
  });
  return *record.default_stream;
}

Stream runtime::uncounted_stream(Device device) {
  return Access::make<Stream>(std::make_shared<Access::State<Stream>>(record_of(device), open_queue(device), false));
}

Stream Stream::current(Device device) { return runtime::current_stream(device); }

Device Stream::device() const noexcept { return state_->device(); }

void Stream::call(std::function<void()> function) const {
  require(function != nullptr, "call: the function is empty");
  runtime::Capture::refuse(device(), "a call");
  constexpr runtime::Label label{"host", "call"};
  if (device().type() == DeviceType::cpu) {
    state_->submit({}, [&](Queue& queue) {
      state_->timeline->seal();
      state_->traced(queue, label, [&] { static_cast<cpu::Queue&>(queue).call(std::move(function)); });
    });
    return;
  }
  state_->delegate(Device::cpu(), label, {}, [&](Queue& queue, const std::shared_ptr<runtime::Fence>& turn) {
    static_cast<cpu::Queue&>(queue).call([turn, function = std::move(function)] {
      if (!turn->failure()) function();  // What it would read was never written.
    });
  });
}

void Stream::native(const std::vector<Buffer>& buffers, const std::function<void(const NativeCall&)>& function) const {
  require(function != nullptr, "native: the function is empty");
  runtime::Capture::refuse(device(), "a native call");
  std::vector<const Buffer*> list;
  std::vector<NativeBuffer> handles;
  for (const Buffer& buffer : buffers) {
    require(buffer.device() == device() || buffer.memory() == Memory::host,
            "native: a buffer is on {} but the stream is on {}", buffer.device().id(), device().id());
    list.push_back(&buffer);
    handles.push_back(buffer.native());
  }
  state_->submit(list, [&](Queue& queue) {
    state_->timeline->seal();
    if (device().type() == DeviceType::cpu) queue.record()->wait();
    state_->traced(queue, {"kernel", "native"},
                   [&] { queue.lend([&](void* handle) { function({device().native(), handle, handles}); }); });
    queue.record();  // Which starts that work.
  });
}

void Stream::wait() const {
  runtime::Capture::refuse(device(), "a wait of the host");
  const runtime::HostWait span{device()};
  state_->timeline->wait();
}

StreamScope::StreamScope(Stream stream) noexcept : state_{std::move(stream), std::exchange(innermost_scope, &state_)} {}

StreamScope::~StreamScope() { innermost_scope = state_.outer; }

}  // namespace ingot
