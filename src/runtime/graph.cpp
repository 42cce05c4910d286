#include <algorithm>
#include <array>
#include <atomic>
#include <ingot/graph.hpp>
#include <utility>

#include "base/fail.hpp"
#include "runtime/capture.hpp"
#include "runtime/stream_state.hpp"

namespace ingot {
namespace runtime {
namespace {

thread_local Capture* open_capture = nullptr;
std::atomic<std::uint64_t> captures_made{0};

}  // namespace

Capture::Capture(Device device) : device_{device}, number_{++captures_made} {
  require(open_capture == nullptr, "Graph: this thread is already recording another");
  open_capture = this;
}

Capture::~Capture() { open_capture = nullptr; }

Capture* Capture::of(Device device) { return open_capture && open_capture->device_ == device ? open_capture : nullptr; }

void Capture::refuse(Device device, std::string_view what) {
  require(of(device) == nullptr, "Graph: it cannot hold {}", what);
}

void Capture::refuse_other_device(Device device) {
  if (!open_capture || open_capture->device_ == device) return;
  fail(ErrorCode::invalid_argument, "Graph: one for {} cannot hold work of {}", open_capture->device_.id(),
       device.id());
}

void Capture::add(const Command& command, std::span<const Buffer* const> buffers) {
  for (const Buffer* buffer : buffers) buffers_.push_back(*buffer);
  commands_.push_back(command);
}

void Capture::add(const detail::Access::State<Graph>& graph) {
  buffers_.insert(buffers_.end(), graph.buffers.begin(), graph.buffers.end());
  for (const auto& word : graph.fault_words) watch(word);
  auto clearing = std::ssize(graph.fault_words);  // Left out, since they would hide a fault of an earlier run in here.
  for (const GraphPart& part : graph.parts) {
    if (part.commands) {
      commands_.insert(commands_.end(), part.commands->begin() + std::exchange(clearing, 0), part.commands->end());
    } else {
      end_part();
      parts_.push_back(part);
    }
  }
}

void Capture::watch(const std::shared_ptr<const FaultWord>& word) {
  if (std::ranges::find(fault_words_, word) != fault_words_.end()) return;
  fault_words_.push_back(word);
  buffers_.push_back(word->buffer);
}

FaultReport Capture::take_faults() {
  clear_fault_words_first();
  FaultReport report{device_, std::exchange(fault_words_, {})};
  for (const Copy& copy : report.copies()) add(copy, std::array{&report.buffer()});
  return report;
}

std::shared_ptr<const detail::Access::State<Graph>> Capture::finish() {
  clear_fault_words_first();
  end_part();
  return std::make_shared<const detail::Access::State<Graph>>(device_, std::move(parts_), std::move(buffers_),
                                                              std::move(fault_words_));
}

/// Only a GPU has such words, and its Graphs have one part.
void Capture::clear_fault_words_first() {
  for (const auto& word : fault_words_) {
    commands_.insert(commands_.begin(), Fill{range_of(word->buffer, device_), std::byte{0}});
  }
}

void Capture::end_part() {
  if (commands_.empty()) return;
  const auto commands = std::make_shared<const std::vector<Command>>(std::exchange(commands_, {}));
  GraphPart part{.whole = record_of(device_).driver->prepare(device_.ordinal(), *commands),
                 .submit_step = [commands](Queue& queue, std::size_t step) { queue.submit((*commands)[step]); },
                 .commands = commands};
  for (const Command& command : *commands) part.labels.push_back(label_of(command));
  parts_.push_back(std::move(part));
}

}  // namespace runtime

Graph::State::State(Device of, std::vector<runtime::GraphPart> in_order, std::vector<Buffer> used,
                    runtime::FaultWords words)
    : device{of}, parts{std::move(in_order)}, buffers{std::move(used)}, fault_words{std::move(words)} {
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
  const auto replay = [&](runtime::Queue& queue) {
    for (const runtime::GraphPart& part : recorded.parts) {
      if (!runtime::is_tracing()) {
        queue.replay(part.whole);
        continue;
      }
      for (std::size_t step = 0; step < part.labels.size(); ++step) {
        state_->traced(queue, part.labels[step], [&] { part.submit_step(queue, step); });
      }
    }
  };
  if (recorded.fault_words.empty()) {
    state_->submit(recorded.buffer_list, replay);
  } else {
    state_->submit_and_report(recorded.buffer_list, recorded.fault_words, replay);
  }
}

}  // namespace ingot
