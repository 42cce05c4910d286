#include "tensor/formats/layout.hpp"

#include <cmath>
#include <cstring>

#include "tensor/formats/rotation.hpp"

namespace ingot::quantized {
namespace {

using Quads = std::array<std::uint32_t, group_quads>;

/// Element `index` of an array of unsigned numbers of this many bytes.
std::uint32_t entry_at(const std::byte* entries, std::int64_t bytes, std::int64_t index) {
  std::uint32_t entry = 0;
  for (std::int64_t i = 0; i < bytes; ++i) entry |= std::to_integer<std::uint32_t>(entries[index * bytes + i]) << 8 * i;
  return entry;
}

template <class Float>
float value_of(std::uint32_t bits) {
  return static_cast<float>(Float::from_bits(static_cast<Float::Bits>(bits)));
}

template <int width>
void store_plane(int bits, const Quads& quads, std::byte* words) {
  const Plane plane{bits, width};
  if (!plane.exists()) return;
  std::array<std::uint32_t, std::size_t{2} * width> packed{};
  for (int quad = 0; quad < group_quads; ++quad) {
    packed[quad * width / 8] |= ((quads[quad] >> plane.first_bit()) & plane.mask()) << plane.shift_of(quad);
  }
  std::memcpy(words + plane.word_of(0) * quad_size, packed.data(), sizeof packed);
}

template <int width>
void load_plane(int bits, const std::byte* words, Quads& quads) {
  const Plane plane{bits, width};
  if (!plane.exists()) return;
  std::array<std::uint32_t, std::size_t{2} * width> packed{};
  std::memcpy(packed.data(), words + plane.word_of(0) * quad_size, sizeof packed);
  for (int quad = 0; quad < group_quads; ++quad) {
    quads[quad] |= ((packed[quad * width / 8] >> plane.shift_of(quad)) & plane.mask()) << plane.first_bit();
  }
}

BlockScale span_scale(const Format& format, std::uint32_t entry) {
  switch (format.span_entry) {
    case SpanEntry::none: return {};
    case SpanEntry::e8m0: return {std::ldexp(1.0F, static_cast<int>(entry) - 128)};
    case SpanEntry::bf16: return {value_of<BFloat16>(entry)};
    case SpanEntry::f16: return {value_of<Float16>(entry)};
    case SpanEntry::f16_and_offset: return {value_of<Float16>(entry), value_of<Float16>(entry >> 16)};
    case SpanEntry::f32: return {std::bit_cast<float>(entry)};
    case SpanEntry::f32_and_zero: break;
  }
  const auto scale = std::bit_cast<float>(entry & ~0xFFU);
  return {scale, scale * static_cast<float>(format.zero - static_cast<int>(entry & 0xFFU))};
}

void read_levels(const Layout& layout, const std::byte* panel, std::int64_t row, std::int64_t group,
                 std::span<float, group_size> levels) {
  const Format& format = layout.format();
  if (format.family != Family::floats) {
    std::ranges::copy(levels_at(layout, panel, row, group), levels.begin());
    return;
  }
  const std::byte* codes = panel + layout.lines_offset(group);
  for (std::int64_t i = 0; i < group_size; ++i) {
    const std::uint32_t code = entry_at(codes, format.bits / 8, i * panel_rows + row);
    // E5M2 is the high byte of an f16.
    levels[i] =
        format.levels == Levels::e4m3 ? value_of<Float8E4M3>(code) : value_of<Float16>(code << (16 - format.bits));
  }
}

}  // namespace

void split_into_planes(int bits, const GroupCodes& codes, std::byte* words) {
  const auto quads = std::bit_cast<Quads>(codes);
  store_plane<8>(bits, quads, words);
  store_plane<4>(bits, quads, words);
  store_plane<2>(bits, quads, words);
  store_plane<1>(bits, quads, words);
}

GroupCodes join_planes(int bits, const std::byte* words) {
  Quads quads{};
  load_plane<8>(bits, words, quads);
  load_plane<4>(bits, words, quads);
  load_plane<2>(bits, words, quads);
  load_plane<1>(bits, words, quads);
  return std::bit_cast<GroupCodes>(quads);
}

std::array<std::int8_t, group_size> levels_at(const Layout& layout, const std::byte* panel, std::int64_t row,
                                              std::int64_t group) {
  const Format& format = layout.format();
  const std::byte* first = panel + layout.lines_offset(group) + row * quad_size;
  std::array<std::byte, group_size> words{};
  for (std::int64_t word = 0; word < std::int64_t{2} * format.bits; ++word)
    std::memcpy(&words[word * quad_size], first + word * line_bytes, quad_size);
  std::array<std::int8_t, group_size> levels{};
  std::ranges::transform(join_planes(format.bits, words.data()), levels.begin(), [&format](std::uint8_t code) {
    return format.levels == Levels::table ? format.table[code] : static_cast<std::int8_t>(code - format.zero);
  });
  return levels;
}

BlockScale scale_at(const Layout& layout, const std::byte* panel, std::int64_t row, std::int64_t block) {
  const Format& format = layout.format();
  const std::byte* of_span = panel + layout.span_offset(block * format.block >> layout.span_shift);
  const BlockScale span = span_scale(format, entry_at(of_span, format.span_entry_bytes(), row));
  if (format.block_entry == BlockEntry::none) return span;
  const std::uint32_t entry = entry_at(panel + layout.block_offset(block), format.block_entry_bytes(), row);
  if (format.block_entry == BlockEntry::byte) return {span.scale * static_cast<float>(static_cast<std::int8_t>(entry))};
  const int half = format.block_entry == BlockEntry::two_bytes ? 8 : 4;
  return {span.scale * static_cast<float>(entry & ((1U << half) - 1)), span.offset * static_cast<float>(entry >> half)};
}

void restore_row(const Layout& layout, const std::byte* matrix, std::int64_t row, std::span<float> weights) {
  const std::byte* panel = matrix + layout.panel_offset(row / panel_rows);
  const std::int64_t block = layout.format().block;
  for (std::int64_t group = 0; group < layout.groups; ++group) {
    const std::int64_t first = group * group_size;
    std::array<float, group_size> values{};
    read_levels(layout, panel, row % panel_rows, group, values);
    if (layout.is_rotated()) hadamard(values);
    for (std::int64_t start = 0; start < group_size; start += block) {
      const auto [scale, offset] = scale_at(layout, panel, row % panel_rows, (first + start) / block);
      for (float& value : std::span{values}.subspan(start, block)) value = scale * value + offset;
    }
    for (std::int64_t i = 0; layout.is_rotated() && i < group_size; ++i) {
      const Column& column = reinterpret_cast<const Column*>(matrix)[first + i];
      values[i] = static_cast<float>(column.mean) + values[i] * static_cast<float>(column.spread);
    }
    std::copy_n(values.begin(), std::min(group_size, std::ssize(weights) - first), weights.begin() + first);
  }
}

}  // namespace ingot::quantized
