#include <algorithm>
#include <bit>
#include <chrono>
#include <ingot/ceilings.hpp>
#include <ingot/stream.hpp>

#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "ops/cpu/product.hpp"
#include "runtime/cpu/driver.hpp"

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

double best_cpu_rate(cpu::Task task, std::vector<Buffer> buffers) {
  task.name = "ceiling";
  const Graph graph = cpu::make_graph({std::move(task)}, std::move(buffers));
  const Stream stream = Stream::current(Device::cpu());
  return best_rate(stream, [&] { stream.run(graph); });
}

const cpu::TileKernels& tiles_for(Weights format) {
  const cpu::Kernels& path = cpu::kernels();
  if (format == Weights::q8 || format == Weights::q4) return path.integers.tiles;
  return format == Weights::bf16 && path.dot_tiles.panels > 0 ? path.dot_tiles : path.f32_tiles;
}

double cpu_arithmetic(Weights format) {
  const auto keep_busy = tiles_for(format).keep_busy;
  if (!keep_busy) return 0;
  constexpr std::int64_t rounds = std::int64_t{1} << 18;
  const int pieces = 8 * cpu_threads();
  const auto operations = static_cast<double>(2 * keep_busy(rounds).multiplications * pieces);
  return operations * best_cpu_rate({pieces, [=](const cpu::Piece& /*piece*/) { keep_busy(rounds); }}, {});
}

/// Each piece reads one stream, as a product with a single row of x does.
double cpu_bandwidth(const Buffer& memory) {
  constexpr std::int64_t depth = 1024;
  const cpu::Panels weights{cpu::address_of(memory), ElementType::f32, depth};
  const std::int64_t panels = static_cast<std::int64_t>(memory.size()) / weights.panel_bytes;
  const auto read_panel = [weights, x = std::vector(depth, 1.0F)](std::int64_t panel) {
    std::array<float, cpu::panel_rows> out{};
    cpu::multiply({{x.data()}, weights.from(panel * cpu::panel_rows, 0), {}, {out.data()}, 1, cpu::panel_rows, depth});
  };
  return static_cast<double>(memory.size()) *
         best_cpu_rate(cpu::for_each(panels, weights.panel_bytes, read_panel), {memory});
}

}  // namespace

Ceilings measure_ceilings(Weights format, Device device) {
  constexpr std::uint64_t beyond_caches = std::uint64_t{512} << 20;
  const Buffer memory{device, std::min(beyond_caches, std::bit_floor(device.capabilities().total_memory / 16))};
  const Stream stream = Stream::current(device);
  stream.fill(memory, std::byte{0x3C});
  if (device == Device::cpu()) return {cpu_arithmetic(format), cpu_bandwidth(memory)};
  const std::uint64_t half = memory.size() / 2;
  const auto copy = [&] { stream.copy(memory.slice(half, half), memory.slice(0, half)); };
  return {.bytes_per_second = static_cast<double>(memory.size()) * best_rate(stream, copy)};
}

}  // namespace ingot
