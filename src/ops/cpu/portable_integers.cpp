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

void unpack(const Layout& layout, const std::byte* panel, Interval groups, UnpackedGroup* out) {
  const std::int64_t blocks = group_size / layout.format().block;
  for (std::int64_t group = groups.begin; group < groups.end; ++group, ++out) {
    for (std::int64_t row = 0; row < panel_rows; ++row) {
      std::ranges::copy(levels_at(layout, panel, row, group), &out->levels[row * group_size]);
      for (std::int64_t block = 0; block < blocks; ++block) {
        const quantized::BlockScale own = scale_at(layout, panel, row, group * blocks + block);
        out->scales[block * panel_rows + row] = own.scale;
        out->offsets[block * panel_rows + row] = own.offset;
      }
    }
  }
}

/// Over a block of `size` columns.
float scaled_sum(const auto& x, const UnpackedGroup& weights, std::int64_t row, std::int64_t block, std::int64_t size) {
  int sum = 0;
  for (std::int64_t i = block * size; i < (block + 1) * size; ++i) {
    sum += static_cast<std::int8_t>(weights.levels[row * group_size + i]) * x.levels[i];
  }
  return static_cast<float>(sum) * weights.scales[block * panel_rows + row];
}

void add_group(PanelTotals& totals, const InputGroup& x, const UnpackedGroup& weights, std::int64_t /*size*/) {
  for (std::int64_t row = 0; row < panel_rows; ++row) {
    totals[row] += x.shift;
    totals[row] += scaled_sum(x, weights, row, 0, group_size) * x.scale;
  }
}

void add_group(PanelTotals& totals, const InputBlocks& x, const UnpackedGroup& weights, std::int64_t size) {
  for (std::int64_t row = 0; row < panel_rows; ++row) {
    for (std::int64_t block = 0; block * size < group_size; ++block) {
      totals[row] += scaled_sum(x, weights, row, block, size) * x.scales[block * size / InputBlocks::half] +
                     weights.offsets[block * panel_rows + row] * x.sums[block];
    }
  }
}

template <class Input>
void multiply_rows(const Tile& tile, std::int64_t rows) {
  const auto* x = static_cast<const Input*>(tile.x);
  const auto* weights = reinterpret_cast<const UnpackedGroup*>(tile.weights);
  for (std::int64_t row = 0; row < rows; ++row) {
    PanelTotals totals{};
    if (tile.addend) std::copy_n(tile.addend + row * tile.addend_stride, panel_rows, totals.begin());
    for (std::int64_t group = 0; group < tile.depth; ++group) {
      add_group(totals, x[group * tile.x_stride + row], weights[group], tile.layout->format().block);
    }
    std::ranges::copy(totals, tile.out + row * tile.out_stride);
  }
}

template <class Input>
struct Plain {
  template <int rows, int /*panels*/>
  struct Product {
    static void run(const Tile& tile) { multiply_rows<Input>(tile, rows); }
  };
};

}  // namespace

void set_integer_kernels(QuantizedKernels& kernels) {
  const FormatKernels rotated{round_input, unpack, tile_table<Plain<InputGroup>::Product, 1>(nullptr)};
  const FormatKernels blocks{round_blocks, unpack, tile_table<Plain<InputBlocks>::Product, 1>(nullptr)};
  kernels.set<quantized::Family::rotated>([&]<Code>() { return rotated; });
  kernels.set<quantized::Family::blocks>([&]<Code>() { return blocks; });
}

}  // namespace ingot::cpu::portable
