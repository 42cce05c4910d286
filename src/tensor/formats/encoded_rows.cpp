#include "tensor/formats/encoded_rows.hpp"

#include <cstring>

#include "tensor/formats/rotation.hpp"

namespace ingot::quantized {
namespace {

/// Whether an element has every bit of `mask`. With no early exit, compilers vectorise it.
template <class Bits>
bool any_has(std::span<const std::byte> elements, Bits mask) {
  Bits found = 0;
  for (std::size_t i = 0; i < elements.size() / sizeof(Bits); ++i) {
    Bits bits = 0;
    std::memcpy(&bits, elements.data() + i * sizeof bits, sizeof bits);
    found |= static_cast<Bits>((bits & mask) == mask);
  }
  return found != 0;
}

constexpr std::uint16_t f16_exponent = 0x7C00;

bool are_finite(std::span<const std::byte> entries, SpanEntry kind) {
  switch (kind) {
    case SpanEntry::none: return true;
    case SpanEntry::e8m0: return !any_has<std::uint8_t>(entries, 0xFF);
    case SpanEntry::bf16: return !any_has<std::uint16_t>(entries, 0x7F80);
    case SpanEntry::f16:
    case SpanEntry::f16_and_offset: return !any_has(entries, f16_exponent);
    case SpanEntry::f32:
    case SpanEntry::f32_and_zero: break;
  }
  return !any_has<std::uint32_t>(entries, 0x7F800000);
}

void set_entry(std::span<std::byte> entries, std::int64_t bytes, std::int64_t index, std::uint32_t entry) {
  for (std::int64_t i = 0; i < bytes; ++i) entries[index * bytes + i] = static_cast<std::byte>(entry >> 8 * i);
}

}  // namespace

EncodedRows::EncodedRows(const Layout& rows_layout, std::int64_t rows)
    : layout{rows_layout},
      count{rows},
      codes(rows * layout.code_bytes()),
      span_entries(rows * layout.spans() * layout.format().span_entry_bytes()),
      block_entries(rows * layout.blocks() * layout.format().block_entry_bytes()) {}

void EncodedRows::set_codes(std::int64_t row, std::span<const std::uint8_t> whole_groups) {
  const int bits = layout.format().bits;
  std::byte* words = codes_of(row).data();
  for (std::int64_t group = 0; group < layout.groups; ++group) {
    GroupCodes own;
    std::copy_n(&whole_groups[group * group_size], group_size, own.begin());
    split_into_planes(bits, own, words + group * group_size * bits / 8);
  }
}

void EncodedRows::set_span(std::int64_t row, std::int64_t span, std::uint32_t entry) {
  set_entry(span_entries, layout.format().span_entry_bytes(), row * layout.spans() + span, entry);
}

void EncodedRows::set_block(std::int64_t row, std::int64_t block, std::uint32_t entry) {
  set_entry(block_entries, layout.format().block_entry_bytes(), row * layout.blocks() + block, entry);
}

void EncodedRows::place(std::int64_t first, const EncodedRows& other) {
  std::ranges::copy(other.codes, codes_of(first).data());
  std::ranges::copy(other.span_entries, spans_of(first).data());
  std::ranges::copy(other.block_entries, blocks_of(first).data());
}

bool EncodedRows::is_finite() const {
  const Levels levels = layout.format().levels;
  if (levels == Levels::f16 && any_has(codes, f16_exponent)) return false;
  if (levels == Levels::e5m2 && any_has<std::uint8_t>(codes, f16_exponent >> 8)) return false;
  if (levels == Levels::e4m3 && any_has<std::uint8_t>(codes, 0x7F)) return false;
  return are_finite(span_entries, layout.format().span_entry);
}

bool EncodedRows::has_short_strands() const {
  const Format& format = layout.format();
  if (format.bits < 7) return true;  // Even 16 of their largest level keep to it.
  int longest = 0;
  for (std::size_t first = 0; first < codes.size(); first += group_size * format.bits / 8) {
    const GroupCodes group = join_planes(format.bits, &codes[first]);
    std::array<std::uint16_t, group_size> squares{};
    for (int i = 0; i < group_size; ++i)
      squares[i] = static_cast<std::uint16_t>((group[i] - format.zero) * (group[i] - format.zero));
    std::array<int, strand_period> sums{};
    for (int run = 0; run < group_size; run += strand_period) {
      for (int i = 0; i < strand_period; ++i) sums[i] += squares[run + i];
    }
    for (int i = 0; i < strand_period; i += 2) longest = std::max(longest, sums[i] + sums[i + 1]);
  }
  return longest <= longest_strand * longest_strand;
}

}  // namespace ingot::quantized
