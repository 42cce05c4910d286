#include <algorithm>
#include <bit>
#include <chrono>
#include <ingot/ceilings.hpp>
#include <ingot/stream.hpp>

#include "ops/cpu/workloads.hpp"

namespace ingot {
namespace {

/// How often `work` ends in a second, by its fastest run.
template <class Work>
double best_rate(const Stream& stream, const Work& work) {
  constexpr int runs = 5;
  double best = 0;
  for (int run = 0; run < runs; ++run) {
    stream.wait();
    const auto start = std::chrono::steady_clock::now();
    work();
    stream.wait();
    best = std::max(best, 1 / std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count());
  }
  return best;
}

double amount_per_second(const Stream& stream, const std::optional<cpu::Workload>& workload) {
  return workload ? workload->amount * best_rate(stream, [&graph = workload->graph, &stream] { stream.run(graph); })
                  : 0;
}

}  // namespace

Ceilings measure_ceilings(Weights format, Device device) {
  constexpr std::uint64_t beyond_caches = std::uint64_t{512} << 20;
  const Buffer memory{device, std::min(beyond_caches, std::bit_floor(device.capabilities().total_memory / 16))};
  const Stream stream = Stream::current(device);
  stream.fill(memory, std::byte{0x3C});
  if (device == Device::cpu()) {
    return {amount_per_second(stream, cpu::arithmetic_workload(format)),
            amount_per_second(stream, cpu::reading_workload(memory))};
  }
  const std::uint64_t half = memory.size() / 2;
  const auto copy = [&] { stream.copy(memory.slice(half, half), memory.slice(0, half)); };
  return {.bytes_per_second = static_cast<double>(memory.size()) * best_rate(stream, copy)};
}

}  // namespace ingot
