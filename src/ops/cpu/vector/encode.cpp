// Quantizes one group of a panel. Each lane is a row, so the search for a scale needs no sums across lanes.
#include <limits>

#include "ops/cpu/vector/rotation.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

using quantized::Code;
using quantized::quad_size;

HWY_INLINE Floats column_at(const float* targets, std::int64_t column) {
  return hn::Load(floats, targets + column * panel_rows);
}

/// No scale is smaller, so that its inverse is finite.
constexpr float least_scale = 1e-30F;

constexpr bool has_table(Code code) { return format_of(code).levels == quantized::Levels::table; }

/// The codes of a table's positive levels. The negative ones follow in the same order.
constexpr int half_of_codes(Code code) { return 1 << (format_of(code).bits - 1); }

constexpr float top_level(Code code) {
  const int top = half_of_codes(code) - 1;
  return static_cast<float>(has_table(code) ? format_of(code).table[top] : top);
}

/// Whether 16 levels can be too long for a strand.
constexpr bool needs_bound(Code code) { return top_level(code) * 4 > quantized::longest_strand; }

/// The level that is nearest to `size`, which is not negative; for a table, perhaps its code instead.
template <Code code, bool as_code = false>
HWY_INLINE Floats nearest_size(Floats size) {
  if constexpr (has_table(code)) {
    constexpr quantized::Table table = format_of(code).table;
    Floats nearest = hn::Set(floats, as_code ? 0 : table[0]);
    constexpr int sizes = half_of_codes(code);
    INGOT_UNROLLED for (int i = 1; i < sizes; ++i) {
      const auto is_beyond = hn::Gt(size, hn::Set(floats, static_cast<float>(table[i - 1] + table[i]) / 2));
      nearest = hn::IfThenElse(is_beyond, hn::Set(floats, static_cast<float>(as_code ? i : table[i])), nearest);
    }
    return nearest;
  } else {
    return hn::Min(hn::Round(size), hn::Set(floats, top_level(code)));
  }
}

template <Code code>
HWY_INLINE Floats nearest_level(Floats value) {
  return hn::CopySignToAbs(nearest_size<code>(hn::Abs(value)), value);
}

HWY_INLINE Floats largest_size(const float* targets) {
  Floats largest = hn::Set(floats, least_scale);
  for (std::int64_t i = 0; i < group_size; ++i) largest = hn::Max(largest, hn::Abs(column_at(targets, i)));
  return largest;
}

/// The square of the length of the longest strand, once it is multiplied by `factor`.
Floats longest_strand_square(const float* targets, Floats factor) {
  Floats longest = hn::Zero(floats);
  for (std::int64_t strand = 0; strand < quantized::strands; ++strand) {
    Floats squares = hn::Zero(floats);
    for (std::int64_t run = 0; run < group_size; run += quantized::strand_period) {
      for (const std::int64_t place : {2 * strand, 2 * strand + 1}) {
        const Floats value = hn::Mul(column_at(targets, run + place), factor);
        squares = hn::MulAdd(value, value, squares);
      }
    }
    longest = hn::Max(longest, squares);
  }
  return longest;
}

/// The least scale that keeps each level, and each strand, within its bound.
Floats bounding_scale(const float* targets, float top) {
  const Floats largest = largest_size(targets);
  const Floats inverse = hn::Div(hn::Set(floats, 1), largest);  // Squares could overflow, or be lost.
  const Floats longest = hn::Sqrt(longest_strand_square(targets, inverse));
  const Floats by_strands = hn::Mul(longest, hn::Set(floats, 1 / longest_unrounded_strand));
  return hn::Mul(largest, hn::Max(by_strands, hn::Set(floats, 1 / top)));
}

/// Tries the largest target at several places around the top level. For each it finds the levels, and then the scale
/// that fits those best. The error falls as (targets . levels)² / (levels . levels) rises.
template <Code code>
Floats searched_scale(const float* targets) {
  constexpr int tries = 8;
  constexpr float first_place = std::array{0.8F, 0.84F, 0.93F, 0.95F}[format_of(code).bits - 3];
  constexpr float step = std::array{0.07F, 0.045F, 0.025F, 0.012F}[format_of(code).bits - 3];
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
      const Floats level = nearest_size<code>(size);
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

HWY_INLINE Floats to_bf16(Floats scale, bool upward) {
  return high_halves(hn::Add(hn::BitCast(words, scale), hn::Set(words, upward ? 0xFFFFU : 0x8000U)));
}

template <Code code>
Floats plain_scale(const float* targets) {
  if constexpr (needs_bound(code)) {
    return to_bf16(bounding_scale(targets, top_level(code)), /*upward=*/true);
  } else {
    return to_bf16(searched_scale<code>(targets), /*upward=*/false);
  }
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
/// A scale for the rows of one vector, with their levels in the places of their targets.
struct Rounding {
  Floats scale;
  Targets levels;
};

/// Each column of a try waits for the one before, so this many tries go side by side.
constexpr int parallel_tries = 4;

/// Rounds with each scale, passing each error on. Costs are in units of the square of `unit`.
template <Code code>
void round_with_feedback(const float* targets, const GroupFeedback& feedback, Floats unit,
                         Rounding (&tries)[parallel_tries], Floats (&costs)[parallel_tries]) {
  Floats errors[group_size][parallel_tries];  // In steps of the try's scale.
  Floats inverses[parallel_tries];
  INGOT_UNROLLED for (int t = 0; t < parallel_tries; ++t) {
    inverses[t] = hn::Div(hn::Set(floats, 1), tries[t].scale);
    costs[t] = hn::Zero(floats);
  }
  for (std::int64_t column = group_size - 1; column >= 0; --column) {
    Floats own[parallel_tries];
    Floats aims[parallel_tries];
    INGOT_UNROLLED for (int t = 0; t < parallel_tries; ++t) aims[t] = own[t] =
        hn::Mul(column_at(targets, column), inverses[t]);
    for (std::int64_t later = group_size - 1; later > column; --later) {
      const Floats share = hn::Set(floats, feedback.shares[column * group_size + later]);
      INGOT_UNROLLED for (int t = 0; t < parallel_tries; ++t) aims[t] = hn::MulAdd(errors[later][t], share, aims[t]);
    }
    INGOT_UNROLLED for (int t = 0; t < parallel_tries; ++t) {
      const Floats level = nearest_level<code>(aims[t]);
      const Floats change = hn::Sub(aims[t], level);
      hn::Store(level, floats, &tries[t].levels.values[column * panel_rows]);
      errors[column][t] = hn::Sub(own[t], level);
      costs[t] = hn::MulAdd(hn::Mul(change, change), hn::Set(floats, feedback.costs[column]), costs[t]);
    }
  }
  INGOT_UNROLLED for (int t = 0; t < parallel_tries; ++t) {
    const Floats size = hn::Div(tries[t].scale, unit);
    costs[t] = hn::Mul(costs[t], hn::Mul(size, size));
  }
}

/// Tries scales around that of the plain rounding, which stays only where every try has a strand that is too long.
template <Code code>
void improve_by_feedback(const float* targets, const GroupFeedback& feedback, Rounding& best) {
  constexpr int rounds = 4;
  constexpr float first_factor = needs_bound(code) ? 0.97F : 0.93F;
  constexpr float step = has_table(code) ? 0.016F : 0.012F;
  constexpr float longest = quantized::longest_strand;
  const Floats plain = best.scale;
  Floats least_cost = hn::Set(floats, std::numeric_limits<float>::max());
  Rounding tries[parallel_tries]{best, best, best, best};  // A default constructor would lack the target attribute.
  Floats costs[parallel_tries];
  for (int round = 0; round < rounds; ++round) {
    for (int t = 0; t < parallel_tries; ++t) {
      const float factor = first_factor + step * static_cast<float>(round * parallel_tries + t);
      tries[t].scale = to_bf16(hn::Mul(plain, hn::Set(floats, factor)), /*upward=*/false);
    }
    round_with_feedback<code>(targets, feedback, plain, tries, costs);
    for (int t = 0; t < parallel_tries; ++t) {
      const float* levels = tries[t].levels.values.data();
      auto is_better = hn::Lt(costs[t], least_cost);
      if constexpr (needs_bound(code)) {
        const Floats square = longest_strand_square(levels, hn::Set(floats, 1));
        is_better = hn::And(is_better, hn::Le(square, hn::Set(floats, longest * longest)));
      }
      least_cost = hn::IfThenElse(is_better, costs[t], least_cost);
      best.scale = hn::IfThenElse(is_better, tries[t].scale, best.scale);
      for (std::int64_t i = 0; i < group_size; ++i) {
        const Floats level = hn::IfThenElse(is_better, column_at(levels, i), column_at(best.levels.values.data(), i));
        hn::Store(level, floats, &best.levels.values[i * panel_rows]);
      }
    }
  }
}

/// The codes of a quad, one to a byte. Its values are rounded to levels.
template <Code code>
HWY_INLINE Words quad_codes(const float* values, std::int64_t quad, Floats factor) {
  Words codes = hn::Zero(words);
  INGOT_UNROLLED for (std::int64_t i = quad_size - 1; i >= 0; --i) {
    const Floats value = hn::Mul(column_at(values, quad * quad_size + i), factor);
    const Floats own =
        has_table(code)
            ? hn::Add(nearest_size<code, true>(hn::Abs(value)),
                      hn::IfThenElseZero(hn::Lt(value, hn::Zero(floats)), hn::Set(floats, half_of_codes(code))))
            : hn::Add(nearest_level<code>(value), hn::Set(floats, format_of(code).zero));
    codes = hn::Or(hn::ShiftLeft<8>(codes), hn::BitCast(words, nearest_integers(own)));
  }
  return codes;
}

template <Code code>
void store_codes(const float* values, Floats factor, std::byte* lines) {
  constexpr int bits = format_of(code).bits;
  Words planes[2 * bits];
  for (Words& word : planes) word = hn::Zero(words);
  for (int quad = 0; quad < quantized::group_quads; ++quad) {
    const Words codes = quad_codes<code>(values, quad, factor);
    INGOT_UNROLLED for (const int width : quantized::plane_widths) {
      const quantized::Plane plane{bits, width};
      if (!plane.exists()) continue;
      const Words part = hn::And(hn::ShiftRightSame(codes, plane.first_bit()), hn::Set(words, plane.mask()));
      planes[plane.word_of(quad)] = hn::Or(planes[plane.word_of(quad)], hn::ShiftLeftSame(part, plane.shift_of(quad)));
    }
  }
  for (int line = 0; line < 2 * bits; ++line) {
    hn::Store(planes[line], words, reinterpret_cast<std::uint32_t*>(lines + line * line_bytes));
  }
}
// NOLINTEND(modernize-avoid-c-arrays)

/// Returns the scales, and leaves what the levels stand for in place of the targets.
template <Code code>
Floats encode_with_feedback(float* targets, const GroupFeedback& feedback, std::byte* lines) {
  Rounding best{plain_scale<code>(targets)};
  float* levels = best.levels.values.data();
  for (std::int64_t i = 0; i < group_size; ++i) {
    hn::Store(nearest_level<code>(hn::Div(column_at(targets, i), best.scale)), floats, levels + i * panel_rows);
  }
  improve_by_feedback<code>(targets, feedback, best);
  store_codes<code>(levels, hn::Set(floats, 1), lines);
  for (std::int64_t i = 0; i < group_size; ++i) {
    hn::Store(hn::Mul(column_at(levels, i), best.scale), floats, targets + i * panel_rows);
  }
  return best.scale;
}

template <Code code>
void encode_as(const GroupToEncode& group) {
  alignas(line_bytes) std::array<float, panel_rows> scales;
  for (std::int64_t row = 0; row < panel_rows; row += lanes) {
    float* own = &group.targets->values[row];
    std::byte* lines = group.lines + row * quad_size;
    const Floats scale =
        group.feedback ? encode_with_feedback<code>(own, *group.feedback, lines) : plain_scale<code>(own);
    if (!group.feedback) store_codes<code>(own, hn::Div(hn::Set(floats, 1), scale), lines);
    hn::Store(scale, floats, &scales[row]);
  }
  for (std::int64_t row = 0; row < panel_rows; ++row) {
    group.scales[row] =
        BFloat16::from_bits(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(scales[row]) >> 16));
  }
}

}  // namespace

void rotate_group(const GroupToRotate& group, Targets& targets) {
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
    dither_padding(values, group.depth - group.first_column);
    hadamard(values);
    for (std::int64_t v = 0; v < group_vectors; ++v) hn::StoreU(values[v], floats, &spare[v * lanes]);
    for (std::int64_t i = 0; i < group_size; ++i) targets.values[i * panel_rows + row] = spare[i];
  }
}

void encode_group(const GroupToEncode& group) {
  using enum Code;
  constexpr std::array by_code{encode_as<q3>, encode_as<q4>, encode_as<q5>,
                               encode_as<q6>, encode_as<q7>, encode_as<q8>};
  static_assert(by_code.size() == quantized::rotated_codes.size());
  by_code[static_cast<std::size_t>(group.code)](group);
}

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
