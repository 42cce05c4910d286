#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "server/http/server.hpp"
#include "server/metrics.hpp"
#include "server/task.hpp"

namespace ingot::server {

/// Runs tasks on the engine, and keeps its queue within a limit. Any thread may use it.
class TaskRunner {
 public:
  /// `places` is the most replies that run or wait.
  TaskRunner(Engine& engine, Metrics& metrics, std::int64_t places)
      : engine_{&engine}, metrics_{&metrics}, places_{places} {}

  /// Throws ApiError if the queue is full, or what the engine throws.
  std::unique_ptr<PendingResponse> start(Task task, const std::string& cache_scope, Dialect dialect, Wake wake);

  /// Throws ApiError if the queue is full now.
  void require_room() const;

 private:
  class Run;

  void take_places(std::int64_t count);

  Engine* engine_;
  Metrics* metrics_;
  std::int64_t places_;
  std::atomic<std::int64_t> taken_ = 0;
  std::atomic<std::uint64_t> private_scopes_ = 0;
};

}  // namespace ingot::server
