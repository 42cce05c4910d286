#include "ops/cpu/workloads.hpp"

#include <array>

#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "ops/cpu/product.hpp"
#include "runtime/cpu/driver.hpp"

namespace ingot::cpu {
namespace {

Graph ceiling_graph(Task task, std::vector<Buffer> buffers) {
  task.name = "ceiling";
  return make_graph({std::move(task)}, std::move(buffers));
}

const TileKernels& tiles_of_format(Weights format) {
  const Kernels& path = kernels();
  if (format != Weights::f32 && format != Weights::bf16) return path.quantized[quantized::Code::q8].tiles;
  return format == Weights::bf16 && path.narrow ? path.dot_tiles : path.f32_tiles;
}

}  // namespace

std::optional<Workload> arithmetic_workload(Weights format) {
  const auto keep_busy = tiles_of_format(format).keep_busy;
  if (!keep_busy) return std::nullopt;
  constexpr std::int64_t rounds = std::int64_t{1} << 18;
  const int pieces = 8 * cpu_threads();
  return Workload{ceiling_graph({pieces, [=](const Piece& /*piece*/) { keep_busy(rounds); }}, {}),
                  static_cast<double>(2 * keep_busy(rounds).multiplications * pieces)};
}

Workload reading_workload(const Buffer& memory) {
  constexpr std::int64_t depth = 1024;
  const Panels weights{address_of(memory), ElementType::f32, depth};
  const std::int64_t panels = static_cast<std::int64_t>(memory.size()) / weights.panel_bytes;
  const auto read_panel = [weights, x = std::vector(depth, 1.0F)](std::int64_t panel) {
    std::array<float, panel_rows> out{};
    multiply({{x.data()}, weights.from(panel * panel_rows, 0), {}, {out.data()}, 1, panel_rows, depth});
  };
  return {ceiling_graph(for_each(panels, weights.panel_bytes, read_panel), {memory}),
          static_cast<double>(memory.size())};
}

}  // namespace ingot::cpu
