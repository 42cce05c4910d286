#pragma once

#include <exception>
#include <ingot/stream.hpp>
#include <mutex>

#include "ops/cpu/lowering.hpp"
#include "runtime/cpu/driver.hpp"

namespace ingot::cpu {

/// Calls `body(i)` for each i in [0, items) on all threads, after the work of the CPU's current stream, and waits.
/// If any call throws, so does this, with the exception of the first such item.
template <class Body>
void run_in_parallel(std::string_view name, std::int64_t items, const Body& body) {
  std::mutex mutex;
  std::exception_ptr failure;
  std::int64_t failed_item = items;
  Task task = for_each_block(items, [&](std::int64_t item, std::byte* /*scratch*/) {
    try {
      body(item);
    } catch (...) {
      const std::scoped_lock lock{mutex};
      if (item < failed_item) failure = std::current_exception();
      failed_item = std::min(item, failed_item);
    }
  });
  task.name = name;
  const Stream stream = Stream::current(Device::cpu());
  stream.run(make_graph({std::move(task)}, {}));
  stream.wait();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ingot::cpu
