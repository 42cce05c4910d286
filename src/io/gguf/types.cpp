// Each reader's comment lists the fields of its block. `d` is an f16 scale.
#include "io/gguf/types.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/fail.hpp"

namespace ingot::gguf {
namespace {

using Bytes = const std::uint8_t*;

/// Cuts each run of `run` bytes into its slices of `width` bits, from the lowest up, which give `run` codes each. The
/// slices become the codes' bits from `shift` on.
template <int count, int run, int width, int shift = 0>
void spread(Bytes bytes, std::uint8_t* codes) {
  constexpr int slices = 8 / width;
  for (int first = 0; first < count; first += run * slices, bytes += run) {
    std::array<std::uint8_t, run> own;  // A copy cannot alias the codes.
    std::copy_n(bytes, run, own.begin());
    for (int slice = 0; slice < slices; ++slice) {
      std::uint8_t* out = codes + first + static_cast<std::ptrdiff_t>(slice) * run;
      for (int i = 0; i < run; ++i) {
        out[i] = static_cast<std::uint8_t>((shift == 0 ? 0 : out[i]) | (own[i] >> slice * width & ((1 << width) - 1))
                                                                           << shift);
      }
    }
  }
}

/// Those of 32 codes, which are the bits of four bytes in order.
void add_fifth_bits(Bytes bits, std::uint8_t* codes) {
  constexpr std::uint64_t ones = 0x0101010101010101U;
  for (std::size_t i = 0; i < 4; ++i) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, codes + 8 * i, sizeof eight);
    const std::uint64_t own_bits = bits[i] * ones & 0x8040201008040201U;
    eight |= ((own_bits + 0x7F * ones) & 0x80 * ones) >> 3;
    std::memcpy(codes + 8 * i, &eight, sizeof eight);
  }
}

/// d, and an f16 that the multipliers of the offsets take away.
void copy_scale_and_minimum(Bytes halves, const BlockTarget& target) {
  std::memcpy(target.span_entry, halves, 4);
  target.span_entry[3] ^= std::byte{0x80};
}

/// d, perhaps an f16 offset, perhaps the fifth bits, and the nibbles.
template <int entry_bytes, bool has_fifth_bits>
void read_small_block(Bytes block, const BlockTarget& target) {
  std::memcpy(target.span_entry, block, entry_bytes);
  spread<32, 16, 4>(block + entry_bytes + (has_fifth_bits ? 4 : 0), target.codes);
  if (has_fifth_bits) add_fifth_bits(block + entry_bytes, target.codes);
}

/// d and 32 signed bytes.
void read_q8_0(Bytes block, const BlockTarget& target) {
  std::memcpy(target.span_entry, block, 2);
  std::transform(block + 2, block + 34, target.codes,
                 [](std::uint8_t level) { return static_cast<std::uint8_t>(level ^ 0x80); });
}

/// 16 pairs of nibbles, 64 bytes of codes, d and the minimum.
void read_q2_k(Bytes block, const BlockTarget& target) {
  std::memcpy(target.block_entries, block, 16);
  spread<256, 32, 2>(block + 16, target.codes);
  copy_scale_and_minimum(block + 80, target);
}

/// Multipliers of 6 bits, which have 32 added.
template <std::size_t count>
void store_centred(const std::array<std::uint8_t, count>& multipliers, const BlockTarget& target) {
  std::ranges::transform(multipliers, target.block_entries,
                         [](std::uint8_t own) { return static_cast<std::byte>(own - 32); });
}

/// The third bits, 64 bytes of the low ones, the low and the high bits of 16 multipliers, and d.
void read_q3_k(Bytes block, const BlockTarget& target) {
  spread<256, 32, 2>(block + 32, target.codes);
  spread<256, 32, 1, 2>(block, target.codes);
  std::array<std::uint8_t, 16> multipliers{};
  spread<16, 8, 4>(block + 96, multipliers.data());
  spread<16, 4, 2, 4>(block + 104, multipliers.data());
  store_centred(multipliers, target);
  std::memcpy(target.span_entry, block + 108, 2);
}

/// d, the minimum, 12 bytes with 8 pairs of 6 bits, perhaps the fifth bits, and the nibbles. The last four pairs have
/// their low bits in the last four of those bytes, and their high ones on top of the first four pairs.
template <bool has_fifth_bits>
void read_q4_k(Bytes block, const BlockTarget& target) {
  copy_scale_and_minimum(block, target);
  Bytes pairs = block + 4;
  for (std::size_t i = 0; i < 4; ++i) {
    for (std::size_t side = 0; side < 2; ++side) {
      const std::uint8_t early = pairs[4 * side + i];
      target.block_entries[2 * i + side] = static_cast<std::byte>(early & 63);
      target.block_entries[8 + 2 * i + side] =
          static_cast<std::byte>((pairs[8 + i] >> 4 * side & 15) | early >> 6 << 4);
    }
  }
  spread<256, 32, 4>(block + (has_fifth_bits ? 48 : 16), target.codes);
  if (has_fifth_bits) spread<256, 32, 1, 4>(block + 16, target.codes);
}

/// The nibbles, 64 bytes of the high bits, 16 signed multipliers, and d.
void read_q6_k(Bytes block, const BlockTarget& target) {
  spread<256, 64, 4>(block, target.codes);
  spread<256, 32, 2, 4>(block + 128, target.codes);
  std::memcpy(target.block_entries, block + 192, 16);
  std::memcpy(target.span_entry, block + 208, 2);
}

/// d, the high and the low bits of 8 multipliers, and the nibbles.
void read_iq4_xs(Bytes block, const BlockTarget& target) {
  std::memcpy(target.span_entry, block, 2);
  std::array<std::uint8_t, 8> multipliers{};
  spread<8, 1, 4>(block + 4, multipliers.data());
  spread<8, 1, 2, 4>(block + 2, multipliers.data());
  store_centred(multipliers, target);
  spread<256, 16, 4>(block + 8, target.codes);
}

using quantized::Code;

constexpr auto types = std::to_array<Type>({
    {0, "F32", 1, 4, ElementType::f32},
    {1, "F16", 1, 2, ElementType::f16},
    {30, "BF16", 1, 2, ElementType::bf16},
    {2, "Q4_0", 32, 18, {}, Code::q4_0, read_small_block<2, false>},
    {3, "Q4_1", 32, 20, {}, Code::q4_1, read_small_block<4, false>},
    {6, "Q5_0", 32, 22, {}, Code::q5_0, read_small_block<2, true>},
    {7, "Q5_1", 32, 24, {}, Code::q5_1, read_small_block<4, true>},
    {8, "Q8_0", 32, 34, {}, Code::q8_0, read_q8_0},
    {10, "Q2_K", 256, 84, {}, Code::q2_k, read_q2_k},
    {11, "Q3_K", 256, 110, {}, Code::q3_k, read_q3_k},
    {12, "Q4_K", 256, 144, {}, Code::q4_k, read_q4_k<false>},
    {13, "Q5_K", 256, 176, {}, Code::q5_k, read_q4_k<true>},
    {14, "Q6_K", 256, 210, {}, Code::q6_k, read_q6_k},
    {20, "IQ4_NL", 32, 18, {}, Code::iq4_nl, read_small_block<2, false>},
    {23, "IQ4_XS", 256, 136, {}, Code::iq4_xs, read_iq4_xs},
    {39, "MXFP4", 32, 17, {}, Code::mxfp4, read_small_block<1, false>},
});

constexpr auto other_types = std::to_array<std::pair<std::uint32_t, std::string_view>>(
    {{9, "Q8_1"},   {15, "Q8_K"},  {16, "IQ2_XXS"},  {17, "IQ2_XS"},   {18, "IQ3_XXS"},  {19, "IQ1_S"},
     {21, "IQ3_S"}, {22, "IQ2_S"}, {24, "I8"},       {25, "I16"},      {26, "I32"},      {27, "I64"},
     {28, "F64"},   {29, "IQ1_M"}, {31, "Q4_0_4_4"}, {32, "Q4_0_4_8"}, {33, "Q4_0_8_8"}, {34, "TQ1_0"},
     {35, "TQ2_0"}, {40, "NVFP4"}, {41, "Q1_0"},     {42, "Q2_0"},     {43, "F8_E4M3"}});

}  // namespace

const Type& supported_type(std::uint32_t id, std::string_view owner) {
  if (const auto* found = std::ranges::find(types, id, &Type::id); found != types.end()) return *found;
  const auto* other = std::ranges::find(other_types, id, [](const auto& type) { return type.first; });
  std::array<std::string_view, types.size()> names;
  std::ranges::transform(types, names.begin(), &Type::name);
  fail(ErrorCode::unsupported, "{} has the type {}, which is not supported; Ingot reads {}", owner,
       other == other_types.end() ? fmt::format("number {}", id) : std::string{other->second}, fmt::join(names, ", "));
}

quantized::EncodedRows read_blocks(const Type& type, std::span<const std::byte> rows, std::int64_t depth) {
  const quantized::Layout layout{type.code, depth};
  const quantized::Format& format = layout.format();
  const std::int64_t blocks = depth / type.weights;
  const std::int64_t entries_bytes = type.weights / format.block * format.block_entry_bytes();
  quantized::EncodedRows encoded{layout, std::ssize(rows) / (blocks * type.bytes)};
  std::vector<std::uint8_t> codes(layout.groups * quantized::group_size);
  const auto* block = reinterpret_cast<Bytes>(rows.data());
  for (std::int64_t row = 0; row < encoded.count; ++row) {
    BlockTarget target{codes.data(), encoded.spans_of(row).data(), encoded.blocks_of(row).data()};
    for (std::int64_t i = 0; i < blocks; ++i, block += type.bytes) {
      type.read_block(block, target);
      target = {target.codes + type.weights, target.span_entry + format.span_entry_bytes(),
                target.block_entries + entries_bytes};
    }
    encoded.set_codes(row, codes);
  }
  return encoded;
}

}  // namespace ingot::gguf
