// Products with quantized weights in plain loops, for a processor whose vectors Ingot does not know. An UnpackedGroup
// holds signed levels here, row by row.
#include <algorithm>

#include "ops/cpu/paths.hpp"
#include "ops/cpu/tile_table.hpp"

namespace ingot::cpu::portable {
namespace {

using quantized::Code;
using quantized::group_size;
using quantized::Layout;

using PanelTotals = std::array<float, panel_rows>;

template <Code code>
void unpack(const Layout& layout, const std::byte* panel, Interval groups, UnpackedGroup* out) {
  for (std::int64_t group = groups.begin; group < groups.end; ++group, ++out) {
    const auto* scales = reinterpret_cast<const BFloat16*>(panel + Layout::scales_offset(group));
    const std::byte* lines = panel + layout.lines_offset(group);
    for (std::int64_t row = 0; row < panel_rows; ++row) {
      out->scales[row] = static_cast<float>(scales[row]);
      for (std::int64_t i = 0; i < group_size; ++i) {
        out->levels[row * group_size + i] = static_cast<std::uint8_t>(quantized::level_at(code, lines, row, i));
      }
    }
  }
}

void add_group(PanelTotals& totals, const InputGroup& x, const UnpackedGroup& weights) {
  for (std::int64_t row = 0; row < panel_rows; ++row) {
    int sum = 0;
    for (std::int64_t i = 0; i < group_size; ++i) {
      sum += static_cast<std::int8_t>(weights.levels[row * group_size + i]) * x.levels[i];
    }
    totals[row] += static_cast<float>(sum) * weights.scales[row] * x.scale;
  }
}

void multiply_rows(const Tile& tile, std::int64_t rows) {
  const auto* x = static_cast<const InputGroup*>(tile.x);
  const auto* weights = reinterpret_cast<const UnpackedGroup*>(tile.weights);
  for (std::int64_t row = 0; row < rows; ++row) {
    PanelTotals totals{};
    if (tile.addend) std::copy_n(tile.addend + row * tile.addend_stride, panel_rows, totals.begin());
    for (float& total : totals) total += x[row].shift;
    for (std::int64_t group = 0; group < tile.depth; ++group) {
      add_group(totals, x[group * tile.x_stride + row], weights[group]);
    }
    std::ranges::copy(totals, tile.out + row * tile.out_stride);
  }
}

template <int rows, int /*panels*/>
struct IntegerProduct {
  static void run(const Tile& tile) { multiply_rows(tile, rows); }
};

}  // namespace

IntegerKernels integer_kernels() {
  return {.round_input = round_input,
          .tiles = tile_table<IntegerProduct, 1>(nullptr),
          .unpack = {unpack<Code::q4>, unpack<Code::q5>, unpack<Code::q8>}};
}

}  // namespace ingot::cpu::portable
