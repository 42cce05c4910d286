// One token's step of a convolution or of the delta rule. A lane is a channel, or a column of the state.
#include <algorithm>

#include "ops/cpu/tile_table.hpp"
#include "ops/cpu/vector/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

void convolve(const ConvolutionStep& given) {
  const ConvolutionStep step = given;  // A copy cannot alias the output.
  for_each_vector(step.count, [&step](auto tag, std::int64_t i) HWY_ATTR {
    auto sum = hn::Zero(tag);
    for (std::int64_t tap = 0; tap < step.width; ++tap) {
      auto input = hn::Zero(tag);
      if (tap + 1 == step.width) {
        input = hn::LoadU(tag, step.x + i);
      } else if (step.before) {
        input = hn::LoadU(tag, step.before + tap * step.stride + i);
      }
      sum = hn::MulAdd(input, hn::LoadU(tag, step.taps + tap * step.count + i), sum);
      if (tap > 0) hn::StoreU(input, tag, step.after + (tap - 1) * step.stride + i);
    }
    hn::StoreU(sum, tag, step.out + i);
  });
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
/// Each sum waits for its term before, so several vectors of columns go side by side.
template <int vectors, class Tag>
HWY_INLINE void step_columns(Tag tag, const DeltaStep& step, std::int64_t first) {
  constexpr std::int64_t columns = hn::MaxLanes(tag);
  const float* before = step.before + first;
  const auto decay = hn::Set(tag, step.decay);
  hn::Vec<Tag> corrections[vectors];
  hn::Vec<Tag> results[vectors];
  INGOT_UNROLLED for (int v = 0; v < vectors; ++v) corrections[v] = results[v] = hn::Zero(tag);
  for (std::int64_t row = 0; row < step.key_size; ++row) {
    const auto key = hn::Set(tag, step.key[row]);
    INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
      corrections[v] = hn::MulAdd(key, hn::LoadU(tag, before + row * step.value_size + v * columns), corrections[v]);
    }
  }
  INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
    const auto error = hn::NegMulAdd(corrections[v], decay, hn::LoadU(tag, step.value + first + v * columns));
    corrections[v] = hn::Mul(error, hn::Set(tag, step.rate));
  }
  for (std::int64_t row = step.key_size - 1; row >= 0; --row) {  // The latest rows are still in the nearest cache.
    const auto key = hn::Set(tag, step.key[row]);
    const auto query = hn::Set(tag, step.query[row]);
    INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
      const std::int64_t place = row * step.value_size + v * columns;
      const auto element = hn::MulAdd(key, corrections[v], hn::Mul(hn::LoadU(tag, before + place), decay));
      hn::StoreU(element, tag, step.after + first + place);
      results[v] = hn::MulAdd(query, element, results[v]);
    }
  }
  INGOT_UNROLLED for (int v = 0; v < vectors; ++v) hn::StoreU(results[v], tag, step.out + first + v * columns);
}
// NOLINTEND(modernize-avoid-c-arrays)

void delta_step(const DeltaStep& given) {
  constexpr int vectors = HWY_TARGET == HWY_AVX2 ? 4 : 8;  // Twice as many registers stay in use.
  DeltaStep step = given;                                  // A copy cannot alias the output.
  if (!step.before) {
    std::fill_n(step.after, step.key_size * step.value_size, 0.0F);
    step.before = step.after;
  }
  std::int64_t column = 0;
  for (; column + vectors * width <= step.value_size; column += vectors * width)
    step_columns<vectors>(wide, step, column);
  for_each_vector(step.value_size - column,
                  [&](auto tag, std::int64_t i) HWY_ATTR { step_columns<1>(tag, step, column + i); });
}

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

RecurrentKernels recurrent_kernels() { return {.convolve = convolve, .delta_step = delta_step}; }

}  // namespace ingot::cpu::INGOT_PATH
