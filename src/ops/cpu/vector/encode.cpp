// Quantizes one group of a panel. Each lane is a row, so the search for a scale needs no sums across lanes.
#include "ops/cpu/vector/rotation.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

using quantized::Code;
using quantized::quad_size;

/// What the levels must approximate, [column, row].
struct alignas(line_bytes) Targets {
  std::array<float, group_size * panel_rows> values{};
};

HWY_INLINE Floats column_at(const float* targets, std::int64_t column) {
  return hn::Load(floats, targets + column * panel_rows);
}

void find_targets(const GroupToEncode& group, Targets& targets) {
  const quantized::Column* columns = group.columns + group.first_column;
  std::array<float, group_size> spare;
  alignas(line_bytes) std::array<float, group_size> factors;
  for (std::int64_t i = 0; i < group_size; i += lanes) {
    const Floats spreads = load_spreads(columns + i);
    const Floats factor = hn::Div(hn::Set(floats, 1.0F / group_size), spreads);  // H times H is 64.
    hn::Store(hn::IfThenZeroElse(hn::Eq(spreads, hn::Zero(floats)), factor), floats, &factors[i]);
  }
  for (std::int64_t row = 0; row * group.depth < std::ssize(group.rows); ++row) {
    const float* weights = whole_group(group.rows.subspan(row * group.depth, group.depth), group.first_column, spare);
    Floats values[group_vectors];  // NOLINT(modernize-avoid-c-arrays)
    INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
      const Floats centred = hn::Sub(hn::LoadU(floats, weights + v * lanes), load_means(columns + v * lanes));
      values[v] = hn::Mul(centred, hn::Load(floats, &factors[v * lanes]));
    }
    hadamard(values);
    for (std::int64_t v = 0; v < group_vectors; ++v) hn::StoreU(values[v], floats, &spare[v * lanes]);
    for (std::int64_t i = 0; i < group_size; ++i) targets.values[i * panel_rows + row] = spare[i];
  }
}

/// No scale is smaller, so that its inverse is finite.
constexpr float least_scale = 1e-30F;

constexpr float top_level(Code code) {
  return static_cast<float>(code == Code::q4 ? quantized::q4_levels[7] : (1 << (bits_of(code) - 1)) - 1);
}

static_assert(top_level(Code::q4) * 4 <= quantized::longest_strand, "16 levels of q4 or q5 need no check of length");

/// The positive level of q4 that is nearest to `size`, or its code.
template <bool as_code>
HWY_INLINE Floats nearest_q4(Floats size) {
  using quantized::q4_levels;
  Floats nearest = hn::Set(floats, as_code ? 0 : q4_levels[0]);
  INGOT_UNROLLED for (int i = 1; i < 8; ++i) {
    const auto is_beyond = hn::Gt(size, hn::Set(floats, static_cast<float>(q4_levels[i - 1] + q4_levels[i]) / 2));
    nearest = hn::IfThenElse(is_beyond, hn::Set(floats, static_cast<float>(as_code ? i : q4_levels[i])), nearest);
  }
  return nearest;
}

HWY_INLINE Floats largest_size(const float* targets) {
  Floats largest = hn::Set(floats, least_scale);
  for (std::int64_t i = 0; i < group_size; ++i) largest = hn::Max(largest, hn::Abs(column_at(targets, i)));
  return largest;
}

/// The least scale that keeps each level of q8, and each strand, within its bound.
Floats bounding_scale(const float* targets) {
  const Floats largest = largest_size(targets);
  const Floats inverse = hn::Div(hn::Set(floats, 1), largest);  // Squares could overflow, or be lost.
  Floats longest = hn::Zero(floats);
  for (std::int64_t strand = 0; strand < quantized::strands; ++strand) {
    Floats squares = hn::Zero(floats);
    for (std::int64_t run = 0; run < group_size; run += quantized::strand_period) {
      for (const std::int64_t place : {2 * strand, 2 * strand + 1}) {
        const Floats value = hn::Mul(column_at(targets, run + place), inverse);
        squares = hn::MulAdd(value, value, squares);
      }
    }
    longest = hn::Max(longest, squares);
  }
  const Floats by_strands = hn::Mul(hn::Sqrt(longest), hn::Set(floats, 1 / longest_unrounded_strand));
  return hn::Mul(largest, hn::Max(by_strands, hn::Set(floats, 1 / top_level(Code::q8))));
}

/// Tries the largest target at several places around the top level. For each it finds the levels, and then the scale
/// that fits those best. The error falls as (targets . levels)² / (levels . levels) rises.
template <Code code>
Floats searched_scale(const float* targets) {
  constexpr int tries = 8;
  constexpr float first_place = code == Code::q4 ? 0.84F : 0.93F;
  constexpr float step = code == Code::q4 ? 0.045F : 0.025F;
  const Floats largest = largest_size(targets);
  Floats best_fit = hn::Zero(floats);
  Floats best_scale = hn::Set(floats, least_scale);
  for (int attempt = 0; attempt < tries; ++attempt) {
    const float place = first_place + step * static_cast<float>(attempt);
    const Floats inverse = hn::Div(hn::Set(floats, place * top_level(code)), largest);
    Floats products = hn::Zero(floats);
    Floats squares = hn::Zero(floats);
    for (std::int64_t i = 0; i < group_size; ++i) {
      const Floats size = hn::Mul(hn::Abs(column_at(targets, i)), inverse);
      const Floats level =
          code == Code::q4 ? nearest_q4<false>(size) : hn::Min(hn::Round(size), hn::Set(floats, top_level(code)));
      products = hn::MulAdd(size, level, products);
      squares = hn::MulAdd(level, level, squares);
    }
    const Floats ratio = hn::Div(products, squares);
    const Floats fit = hn::Mul(hn::Mul(products, ratio), hn::Set(floats, 1 / (place * place)));
    const auto is_better = hn::Gt(fit, best_fit);
    best_scale = hn::IfThenElse(is_better, hn::Div(ratio, inverse), best_scale);
    best_fit = hn::IfThenElse(is_better, fit, best_fit);
  }
  return hn::Max(best_scale, hn::Set(floats, least_scale));
}

/// The codes of a quad, one to a byte.
template <Code code>
HWY_INLINE Words quad_codes(const float* targets, std::int64_t quad, Floats inverse_scale) {
  Words codes = hn::Zero(words);
  INGOT_UNROLLED for (std::int64_t i = quad_size - 1; i >= 0; --i) {
    const Floats value = hn::Mul(column_at(targets, quad * quad_size + i), inverse_scale);
    const Floats top = hn::Set(floats, top_level(code));
    const Floats unsigned_value =
        code == Code::q4
            ? hn::Add(nearest_q4<true>(hn::Abs(value)),
                      hn::IfThenElseZero(hn::Lt(value, hn::Zero(floats)), hn::Set(floats, 8)))
            : hn::Add(hn::Min(hn::Max(value, hn::Neg(top)), top), hn::Set(floats, quantized::zero_of(code)));
    codes = hn::Or(hn::ShiftLeft<8>(codes), hn::BitCast(words, nearest_integers(unsigned_value)));
  }
  return codes;
}

HWY_INLINE void store_line(Words codes, std::byte* lines, std::int64_t line) {
  hn::Store(codes, words, reinterpret_cast<std::uint32_t*>(lines + line * line_bytes));
}

template <Code code>
void store_codes(const float* targets, Floats inverse_scale, std::byte* lines) {
  constexpr std::int64_t nibble_lines = quantized::group_quads / 2;
  Words nibbles = hn::Zero(words);
  Words fifth_bits = hn::Zero(words);
  for (int quad = 0; quad < quantized::group_quads; ++quad) {
    const Words codes = quad_codes<code>(targets, quad, inverse_scale);
    if constexpr (code == Code::q8) {
      store_line(codes, lines, quad);
    } else {
      const Words low = hn::And(codes, hn::Set(words, 0x0F0F0F0FU));
      nibbles = quad % 2 == 0 ? low : hn::Or(nibbles, hn::ShiftLeft<4>(low));
      store_line(nibbles, lines, quad / 2);
    }
    if constexpr (code == Code::q5) {
      const Words bits = hn::ShiftLeftSame(hn::And(hn::ShiftRight<4>(codes), hn::Set(words, 0x01010101U)), quad % 8);
      fifth_bits = quad % 8 == 0 ? bits : hn::Or(fifth_bits, bits);
      store_line(fifth_bits, lines, nibble_lines + quad / 8);
    }
  }
}

template <Code code>
void encode_as(const Targets& targets, const GroupToEncode& group) {
  alignas(line_bytes) std::array<std::uint32_t, panel_rows> scales;
  for (std::int64_t row = 0; row < panel_rows; row += lanes) {
    const float* own = &targets.values[row];
    const Floats exact = code == Code::q8 ? bounding_scale(own) : searched_scale<code>(own);
    // To bf16: upward where it is a bound.
    const Words bits = hn::Add(hn::BitCast(words, exact), hn::Set(words, code == Code::q8 ? 0xFFFFU : 0x8000U));
    hn::Store(bits, words, &scales[row]);
    store_codes<code>(own, hn::Div(hn::Set(floats, 1), high_halves(bits)), group.lines + row * quad_size);
  }
  for (std::int64_t row = 0; row < panel_rows; ++row) {
    group.scales[row] = BFloat16::from_bits(static_cast<std::uint16_t>(scales[row] >> 16));
  }
}

}  // namespace

void encode_group(const GroupToEncode& group) {
  Targets targets;
  find_targets(group, targets);
  switch (group.code) {
    case Code::q4: encode_as<Code::q4>(targets, group); break;
    case Code::q5: encode_as<Code::q5>(targets, group); break;
    case Code::q8: encode_as<Code::q8>(targets, group); break;
  }
}

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
