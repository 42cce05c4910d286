#include <algorithm>
#include <atomic>
#include <ingot/graph.hpp>
#include <utility>

#include "runtime/capture.hpp"
#include "runtime/fail.hpp"
#include "runtime/stream_state.hpp"

namespace ingot {
namespace runtime {
namespace {

thread_local Capture* capture = nullptr;
std::atomic<std::uint64_t> captures_made{0};

}  // namespace

Capture::Capture(Device device) : device_{device}, number_{++captures_made} {
  require(capture == nullptr, "Graph: this thread is already recording another");
  capture = this;
}

Capture::~Capture() { capture = nullptr; }

Capture* Capture::of(Device device) { return capture && capture->device_ == device ? capture : nullptr; }

void Capture::refuse(Device device, std::string_view what) {
  require(of(device) == nullptr, "Graph: it cannot hold {}", what);
}

void Capture::refuse_other_device(Device device) {
  if (!capture || capture->device_ == device) return;
  fail(ErrorCode::invalid_argument, "Graph: one for {} cannot hold work of {}", capture->device_.id(), device.id());
}

void Capture::add(const Command& command, std::span<const Buffer* const> buffers) {
  for (const Buffer* buffer : buffers) buffers_.push_back(*buffer);
  commands_.push_back(command);
}

void Capture::add(const detail::Access::State<Graph>& graph) {
  end_part();
  buffers_.insert(buffers_.end(), graph.buffers.begin(), graph.buffers.end());
  parts_.insert(parts_.end(), graph.parts.begin(), graph.parts.end());
}

std::shared_ptr<const detail::Access::State<Graph>> Capture::finish() {
  end_part();
  return std::make_shared<const detail::Access::State<Graph>>(device_, std::move(parts_), std::move(buffers_));
}

void Capture::end_part() {
  if (commands_.empty()) return;
  GraphPart part{record_of(device_).driver->prepare(device_.ordinal(), commands_)};
  for (const Command& command : commands_) part.labels.push_back(label_of(command));
  part.submit_step = [commands = std::exchange(commands_, {})](Queue& queue, std::size_t step) {
    queue.submit(commands[step]);
  };
  parts_.push_back(std::move(part));
}

}  // namespace runtime

Graph::State::State(Device of, std::vector<runtime::GraphPart> in_order, std::vector<Buffer> used)
    : device{of}, parts{std::move(in_order)}, buffers{std::move(used)} {
  const auto allocation = [](const Buffer& buffer) { return detail::Access::state(buffer).get(); };
  std::ranges::sort(buffers, {}, allocation);
  buffers.erase(std::ranges::unique(buffers, {}, allocation).begin(), buffers.end());
  for (const Buffer& buffer : buffers) buffer_list.push_back(&buffer);
}

Graph::Graph(Device device, const std::function<void()>& body) {
  require(body != nullptr, "Graph: the body is empty");
  runtime::Capture capture{device};
  body();
  state_ = capture.finish();
}

Device Graph::device() const noexcept { return state_->device; }

void Stream::run(const Graph& graph) const {
  const auto& recorded = *detail::Access::state(graph);
  if (recorded.device != device()) {
    fail(ErrorCode::invalid_argument, "run: the Graph is for {} but the stream is on {}", recorded.device.id(),
         device().id());
  }
  if (runtime::Capture* capture = runtime::Capture::of(device())) {
    capture->add(recorded);
    return;
  }
  state_->submit(recorded.buffer_list, [&](runtime::Queue& queue) {
    for (const runtime::GraphPart& part : recorded.parts) {
      if (!runtime::is_tracing()) {
        queue.replay(part.whole);
        continue;
      }
      for (std::size_t step = 0; step < part.labels.size(); ++step) {
        state_->traced(queue, part.labels[step], [&] { part.submit_step(queue, step); });
      }
    }
  });
}

}  // namespace ingot
