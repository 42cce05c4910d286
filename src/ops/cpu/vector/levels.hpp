#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "ops/cpu/vector/dot.hpp"
#include "ops/cpu/vector/scales.hpp"

// The levels of a quantized panel as the dot products take them, from the planes of its codes.
HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

using quantized::group_quads;

inline constexpr int panels_per_integer_tile = vectors_per_panel == 1 ? max_integer_panels : 1;

/// For a format of blocks: the quads that short sums can gather from any codes and any x. With 0 there are none, and
/// the weights go to `add_wide_products`. Without short sums it is those of a block.
constexpr int quads_per_sum(const quantized::Format& format) {
  const bool has_table = format.levels == quantized::Levels::table;
  const int largest = has_table ? format.zero + std::ranges::max(format.table) : (1 << format.bits) - 1;
  const auto fitting = static_cast<int>(std::bit_floor(static_cast<unsigned>(32767 / (2 * 127 * largest))));
  const int of_block = format.block / static_cast<int>(quantized::quad_size);
  return has_short_sums ? std::min(fitting, of_block) : of_block;
}

constexpr bool is_taken_unsigned(const quantized::Format& format) {
  return takes_unsigned && (format.family == quantized::Family::rotated || quads_per_sum(format) > 0);
}

HWY_INLINE Integers broadcast_quad(const auto& x, std::int64_t quad) {
  std::int32_t four = 0;
  std::memcpy(&four, &x.levels[quad * quantized::quad_size], sizeof four);
  return hn::Set(integers, four);
}

/// Adds the bits that one plane has of a quad's codes. In an unrolled loop, the shift is a constant.
template <int bits, int width>
HWY_INLINE Words with_plane(Words codes, const std::byte* lines, int quad) {
  constexpr quantized::Plane plane{bits, width};
  if constexpr (plane.exists()) {
    const Words line =
        hn::Load(words, reinterpret_cast<const std::uint32_t*>(lines + plane.word_of(quad) * line_bytes));
    const int right = plane.shift_of(quad) - plane.first_bit();
    const Words moved = right >= 0 ? hn::ShiftRightSame(line, right) : hn::ShiftLeftSame(line, -right);
    const Words mask = hn::Set(words, plane.mask() << plane.first_bit());
    if constexpr (width == 8) return line;
    return plane.first_bit() == 0 ? hn::And(moved, mask) : hn::OrAnd(codes, mask, moved);
  } else {
    return codes;
  }
}

template <Code code>
HWY_INLINE Bytes levels_of(const std::byte* lines, int quad) {
  constexpr const quantized::Format& format = format_of(code);
  Words planes = with_plane<format.bits, 8>(hn::Zero(words), lines, quad);
  planes = with_plane<format.bits, 4>(planes, lines, quad);
  planes = with_plane<format.bits, 2>(planes, lines, quad);
  const Bytes codes = hn::BitCast(bytes, with_plane<format.bits, 1>(planes, lines, quad));
  const Bytes zero = hn::Set(bytes, format.zero);
  constexpr bool is_unsigned = is_taken_unsigned(format);
  if constexpr (format.levels == quantized::Levels::table) {
    const Bytes table = hn::LoadDup128(bytes, reinterpret_cast<const std::uint8_t*>(format.table.data()));
    return hn::TableLookupBytes(is_unsigned ? hn::Add(table, zero) : table, codes);
  } else {
    return is_unsigned ? codes : hn::Sub(codes, zero);
  }
}

template <Code code>
void unpack(const Layout& layout, const std::byte* panel, Interval groups, UnpackedGroup* out) {
  constexpr std::int64_t blocks = quantized::group_size / format_of(code).block;
  const PanelScales<code> scales{panel, layout};
  const std::byte* lines = panel + layout.lines_offset(groups.begin);
  for (std::int64_t group = groups.begin; group < groups.end; ++group, ++out, lines += Layout{code, 0}.group_bytes()) {
    for (std::int64_t v = 0; v < vectors_per_panel; ++v) {
      INGOT_UNROLLED for (std::int64_t block = 0; block < blocks; ++block) {
        const BlockScales own = scales.at(group * blocks + block, v);
        hn::Store(own.scales, floats, &out->scales[block * panel_rows + v * lanes]);
        if (format_of(code).has_offsets())
          hn::Store(own.offsets, floats, &out->offsets[block * panel_rows + v * lanes]);
      }
      INGOT_UNROLLED for (int quad = 0; quad < group_quads; ++quad) {
        hn::Store(levels_of<code>(lines + v * sizeof(Bytes), quad), bytes,
                  &out->levels[quad * line_bytes + v * sizeof(Bytes)]);
      }
    }
  }
}

/// The unpacked weights of a tile, group by group.
struct UnpackedWeights {
  explicit UnpackedWeights(const Tile& tile) : group{reinterpret_cast<const UnpackedGroup*>(tile.weights)} {}

  HWY_INLINE const UnpackedGroup& panel_of(int v) const { return group[v / vectors_per_panel * max_block_groups]; }
  HWY_INLINE Bytes levels(int v, int quad) const {
    return hn::Load(bytes, &panel_of(v).levels[quad * line_bytes + v % vectors_per_panel * sizeof(Bytes)]);
  }
  HWY_INLINE BlockScales scales(int v, int block) const {
    const std::size_t place = block * panel_rows + v % vectors_per_panel * std::size_t{lanes};
    return {hn::Load(floats, &panel_of(v).scales[place]), hn::Load(floats, &panel_of(v).offsets[place])};
  }
  HWY_INLINE void advance() { ++group; }

  const UnpackedGroup* group;
};

/// The same for one panel as it is stored.
template <Code code>
struct StoredWeights {
  explicit StoredWeights(const Tile& tile)
      : lines{tile.weights}, entries{tile.panel, *tile.layout}, group{tile.first_group} {}

  HWY_INLINE Bytes levels(int v, int quad) const { return levels_of<code>(lines + v * sizeof(Bytes), quad); }
  HWY_INLINE BlockScales scales(int v, int block) const {
    return entries.at(group * (quantized::group_size / format_of(code).block) + block, v);
  }
  HWY_INLINE void advance() {
    lines += Layout{code, 0}.group_bytes();
    ++group;
  }

  const std::byte* lines;
  PanelScales<code> entries;
  std::int64_t group;
};

/// Asks for the same group of the rows that follow, which the next tile takes.
template <int rows, class Input>
HWY_INLINE void prefetch_next_inputs(const Input* x) {
  INGOT_UNROLLED for (std::size_t line = 0; rows > max_prefetching_rows && line < rows * sizeof(Input);
                      line += line_bytes) {
    __builtin_prefetch(reinterpret_cast<const std::byte*>(x + rows) + line);
  }
}

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
