#pragma once

#include <ingot/device.hpp>
#include <latch>
#include <thread>
#include <vector>

namespace ingot::conformance {

/// Sets the size of the CPU's pool until the scope ends.
class CpuThreads {
 public:
  explicit CpuThreads(int threads) { set_cpu_threads(threads); }
  ~CpuThreads() { set_cpu_threads(outer_); }
  CpuThreads(const CpuThreads&) = delete;
  CpuThreads& operator=(const CpuThreads&) = delete;

 private:
  int outer_ = cpu_threads();
};

/// Calls `body(index)` on `count` new threads, which start together, and waits for them.
template <class Body>
void run_together(int count, const Body& body) {
  std::latch start{count};
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      body(index);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace ingot::conformance
