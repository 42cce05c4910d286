#include <ingot/stream.hpp>

#include "base/fail.hpp"
#include "runtime/capture.hpp"
#include "runtime/stream_state.hpp"

namespace ingot {
namespace {

const runtime::Milestone& milestone_of(const detail::Access::State<Event>& event) {
  require(event.recording == 0, "the event was recorded in a Graph, and means nothing outside it");
  return event.milestone;
}

}  // namespace

bool Event::done() const { return !state_ || milestone_of(*state_).fence->done(); }

void Event::wait() const {
  if (!state_) return;
  const runtime::HostWait span{state_->device};
  milestone_of(*state_).wait();
}

std::chrono::duration<double> Event::since(const Event& start) const {
  require(state_ && start.state_ && state_->device == start.state_->device,
          "since: both events must have been recorded on one device");
  start.wait();
  wait();
  return state_->milestone.fence->time() - start.state_->milestone.fence->time();
}

Event Stream::record() const {
  const runtime::Capture* capture = runtime::Capture::of(device());
  Event event;
  detail::Access::state(event) = std::make_shared<const detail::Access::State<Event>>(
      capture ? detail::Access::State<Event>{device(), {}, capture->number()}
              : detail::Access::State<Event>{device(), state_->timeline->record()});
  return event;
}

void Stream::wait(const Event& event) const {
  const auto& awaited = detail::Access::state(event);
  if (!awaited) return;
  if (const runtime::Capture* capture = runtime::Capture::of(device())) {
    require(awaited->recording == capture->number(), "Graph: it cannot wait for an event from outside it");
    return;  // A replay keeps the order of submission, in which the event's work came first.
  }
  const runtime::Milestone& milestone = milestone_of(*awaited);
  state_->submit({}, [&](runtime::Queue& queue) {
    state_->timeline->seal();
    state_->traced(queue, {"wait", "event"}, [&] { queue.wait_for(milestone.fence); });
    state_->timeline->inherit(milestone);
  });
}

}  // namespace ingot
