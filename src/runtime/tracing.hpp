#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/driver.hpp"

// How streams report to the Trace, if there is one.
namespace ingot::runtime {

struct Label {
  std::string_view category;  ///< A literal.
  std::string_view name;
};

/// Valid as long as the command's kernel is.
Label label_of(const Command& command);

bool is_tracing();

/// What a stream does between two of its fences. The default stream has the number 0.
void trace_work(Device device, int stream, Label label, std::shared_ptr<Fence> begin, std::shared_ptr<Fence> end);

/// The calling thread waits for a device for as long as this lives.
class HostWait {
 public:
  explicit HostWait(Device device);
  ~HostWait();
  HostWait(const HostWait&) = delete;
  HostWait& operator=(const HostWait&) = delete;

 private:
  Device device_;
  std::optional<std::chrono::steady_clock::time_point> begin_;
};

}  // namespace ingot::runtime
