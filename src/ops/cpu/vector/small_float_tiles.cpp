// Products with weights of f16 or 8-bit floats, which lie column by column. A tile widens them to f32 as it goes, and
// x stays f32.
#include <limits>

#include "ops/cpu/vector/rotation.hpp"
#include "ops/cpu/vector/scales.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

/// The bits of an E4M3 in their places of an f16 stand for its value over this.
constexpr float e4m3_factor = 256;

template <quantized::Levels levels>
HWY_INLINE Floats load_small_floats(const std::byte* column, std::int64_t v) {
  if constexpr (levels == quantized::Levels::f16) {
    return load_halves(column, v);
  } else {
    constexpr hn::Rebind<std::int8_t, decltype(floats)> codes;
    constexpr hn::RebindToSigned<decltype(halves)> shorts;
    const auto bits = hn::PromoteTo(shorts, hn::LoadU(codes, reinterpret_cast<const std::int8_t*>(column) + v * lanes));
    const auto moved = levels == quantized::Levels::e5m2 ? hn::ShiftLeft<8>(bits)
                                                         : hn::AndNot(hn::Set(shorts, 0x4000), hn::ShiftLeft<7>(bits));
    return hn::PromoteTo(floats, hn::BitCast(halves, moved));
  }
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
template <Code code>
struct SmallFloats {
  static constexpr quantized::Format format = format_of(code);
  static constexpr std::int64_t column_bytes = panel_rows * format.bits / 8;

  template <int rows, int panels>
  struct Product {
    static constexpr int vectors = panels * vectors_per_panel;

    static HWY_INLINE void add_block(Floats (&totals)[rows][vectors], const Tile& tile, const InputFloats* x,
                                     std::int64_t block, const std::byte* lines) {
      Floats scales[vectors];
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
        const PanelScales<code> entries{tile.panel + v / vectors_per_panel * tile.panel_bytes, *tile.layout};
        scales[v] = entries.at(block, v % vectors_per_panel).scales;
        if (format.levels == quantized::Levels::e4m3) scales[v] = hn::Mul(scales[v], hn::Set(floats, e4m3_factor));
      }
      const std::int64_t first = block * format.block % group_size;
      for (std::int64_t i = first; i < first + format.block; ++i) {
        INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
          const std::byte* column = lines + v / vectors_per_panel * tile.panel_bytes + i * column_bytes;
          Floats weights = load_small_floats<format.levels>(column, v % vectors_per_panel);
          if (format.span_entry != quantized::SpanEntry::none) weights = hn::Mul(weights, scales[v]);
          INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
            totals[row][v] = hn::MulAdd(weights, hn::Set(floats, x[row][i]), totals[row][v]);
          }
        }
      }
    }

    static void run(const Tile& given) {
      constexpr std::int64_t blocks = group_size / format.block;
      const Tile tile = given;  // A copy cannot alias the output.
      const auto* x = static_cast<const InputFloats*>(tile.x);
      Floats totals[rows][vectors];
      start_totals(totals, tile);
      for (std::int64_t group = 0; group < tile.depth; ++group, x += tile.x_stride) {
        const std::byte* lines = tile.weights + group * group_size * column_bytes;
        for (int p = 0; tile.upcoming_bytes > 0 && p < panels; ++p) {  // The same of the next tile.
          prefetch_lines(lines + (panels + p) * tile.panel_bytes, group_size * column_bytes);
        }
        for (std::int64_t block = 0; block < blocks; ++block) {
          add_block(totals, tile, x, (tile.first_group + group) * blocks + block, lines);
        }
      }
      store_totals(totals, tile);
    }
  };
};
// NOLINTEND(modernize-avoid-c-arrays)

void copy_input(std::span<const float> x, const quantized::Format& /*format*/, const std::byte* /*matrix*/, void* out,
                std::int64_t stride) {
  InputFloats spare;
  for (std::int64_t first = 0; first < std::ssize(x); first += group_size) {
    std::copy_n(whole_group(x, first, spare), group_size,
                static_cast<InputFloats*>(out)[first / group_size * stride].begin());
  }
}

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

void set_small_float_kernels(QuantizedKernels& kernels) {
  kernels.set<quantized::Family::floats>([]<Code code>() {
    constexpr int panels = vectors_per_panel == 1 ? 2 : 1;
    return FormatKernels{.round_input = copy_input,
                         .stored_tiles = tile_table < SmallFloats<code>::template Product,
                         panels,
                         lanes == 1 ? 1 : 2 > (nullptr),
                         .most_stored_rows = std::numeric_limits<std::int64_t>::max()};
  });
}

}  // namespace ingot::cpu::INGOT_PATH
