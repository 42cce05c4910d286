#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <ingot/monitor.hpp>
#include <memory>

#include "server/http/server.hpp"
#include "server/json.hpp"

namespace ingot::server {

/// A call of the library that takes long, and gives a whole reply. The monitor cancels it when the client has left.
using Work = std::function<Json(const Monitor& monitor)>;

/// Runs each Work on a thread of its own, so that the workers stay free for other requests. Any thread may use it.
class Background {
 public:
  explicit Background(std::int64_t places) : places_{places} {}

  /// Throws ApiError if all places are taken, or if the work would hold too many bytes beside the others.
  std::unique_ptr<PendingResponse> start(Work work, std::size_t bytes, Wake wake);

 private:
  class Run;

  std::int64_t places_;
  std::atomic<std::int64_t> taken_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace ingot::server
