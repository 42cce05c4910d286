#include "runtime/cuda/graph.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/warn.hpp"
#include "runtime/cuda/commands.hpp"

namespace ingot::cuda {
namespace {

/// What another thread causes if it synchronizes the whole context during a capture.
bool is_spoiled(CUresult status) { return status == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED; }

}  // namespace

Recorded::Recorded(Context& context, std::span<const runtime::Command> commands)
    : context_{context}, commands_{commands.begin(), commands.end()} {
  const auto is_pageable = [&](const runtime::Command& command) { return copies_pageable_memory(context, command); };
  if (std::ranges::any_of(commands_, is_pageable)) return;
  graph_ = capture();
  if (graph_) {
    instantiate();
  } else {
    warn(fmt::format("{}: CUDA gave up the capture of a Graph, so its steps are launched one by one", context.id));
  }
}

CUgraphExec Recorded::executable_for(const std::shared_ptr<const void>& queue) const {
  const std::scoped_lock lock{mutex_};
  const auto user = [](const Executable& executable) { return executable.queue.lock(); };
  auto found = std::ranges::find(executables_, queue, user);
  if (found == executables_.end()) found = std::ranges::find(executables_, nullptr, user);
  Executable& executable = found == executables_.end() ? instantiate() : *found;
  executable.queue = queue;
  return executable.handle.get();
}

/// On a stream of its own, and in the mode that forbids nothing to any thread: a library may allocate on first use.
Owned<CUgraph> Recorded::capture() const {
  const Owned<CUstream> stream = make_stream(context_);
  const ContextScope scope{context_};
  const RelaxedMode mode;
  context_.check(cu.begin_capture(stream.get(), CU_STREAM_CAPTURE_MODE_RELAXED), "capturing a graph");
  std::exception_ptr failure;
  try {
    for (const runtime::Command& command : commands_) enqueue(context_, stream.get(), command);
  } catch (...) {
    failure = std::current_exception();
  }
  CUgraph handle = nullptr;
  const CUresult status = cu.end_capture(stream.get(), &handle);
  Owned<CUgraph> graph{handle, {&context_}};
  if (is_spoiled(status)) return nullptr;
  if (failure) std::rethrow_exception(failure);
  context_.check(status, "capturing a graph");
  return graph;
}

Recorded::Executable& Recorded::instantiate() const {
  CUgraphExec handle = nullptr;
  context_.check(context_.call_beside_captures(cu.instantiate_graph, &handle, graph_.get(), 0ULL), "preparing a graph");
  return executables_.emplace_back(Executable{{handle, {&context_}}});
}

}  // namespace ingot::cuda
