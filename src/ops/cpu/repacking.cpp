#include "ops/cpu/repacking.hpp"

#include <cstring>

#include "ops/cpu/kernels.hpp"

namespace ingot::cpu {
namespace {

/// A part of a panel: [elements of a row, 16].
struct Region {
  std::vector<std::byte> quantized::EncodedRows::* rows;
  std::int64_t offset;
  std::int64_t elements;
  std::int64_t element_bytes;
};

std::array<Region, 3> regions_of(const quantized::Layout& layout) {
  using quantized::EncodedRows;
  const quantized::Format& format = layout.format();
  const std::int64_t unit = format.family == quantized::Family::floats ? format.bits / 8 : quantized::quad_size;
  return {{{&EncodedRows::span_entries, layout.span_offset(0), layout.spans(), format.span_entry_bytes()},
           {&EncodedRows::block_entries, layout.block_offset(0), layout.blocks(), format.block_entry_bytes()},
           {&EncodedRows::codes, layout.lines_offset(0), layout.code_bytes() / unit, unit}}};
}

template <std::int64_t size>
void transpose_elements(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride, std::int64_t rows,
                        std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      std::memcpy(static_cast<std::byte*>(out) + (column * out_stride + row) * size,
                  static_cast<const std::byte*>(x) + (row * x_stride + column) * size, size);
    }
  }
}

TransposeWords* transposer_of(const Region& region) {
  if (region.element_bytes == quantized::quad_size) return kernels().transpose_words;
  return region.element_bytes == 1 ? transpose_elements<1> : transpose_elements<2>;
}

}  // namespace

void place_in_panels(const quantized::EncodedRows& rows, std::byte* panels) {
  const quantized::Layout& layout = rows.layout;
  for (std::int64_t first = 0; first < rows.count; first += panel_rows, panels += layout.panel_bytes()) {
    const std::int64_t count = std::min(panel_rows, rows.count - first);
    std::fill_n(panels, count < panel_rows ? layout.panel_bytes() : layout.lines_offset(0), std::byte{0});
    for (const Region& region : regions_of(layout)) {
      if (region.element_bytes == 0) continue;
      const std::byte* own = (rows.*region.rows).data() + first * region.elements * region.element_bytes;
      transposer_of(region)(own, region.elements, panels + region.offset, panel_rows, count, region.elements);
    }
  }
}

quantized::EncodedRows take_from_panels(const quantized::Layout& layout, const std::byte* panels, std::int64_t rows) {
  quantized::EncodedRows encoded{layout, rows};
  for (std::int64_t first = 0; first < rows; first += panel_rows, panels += layout.panel_bytes()) {
    for (const Region& region : regions_of(layout)) {
      if (region.element_bytes == 0) continue;
      std::byte* own = (encoded.*region.rows).data() + first * region.elements * region.element_bytes;
      transposer_of(region)(panels + region.offset, panel_rows, own, region.elements, region.elements,
                            std::min(panel_rows, rows - first));
    }
  }
  return encoded;
}

}  // namespace ingot::cpu
