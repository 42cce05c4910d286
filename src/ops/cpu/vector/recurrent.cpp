// One token's step of a convolution or of the delta rule. A lane is a channel, or a column of the state.
#include "ops/cpu/vector/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

void convolve(const ConvolutionStep& given) {
  const ConvolutionStep step = given;  // A copy cannot alias the output.
  for_each_vector(step.count, [&step](auto tag, std::int64_t i) HWY_ATTR {
    constexpr hn::RebindToSigned<decltype(tag)> indices;
    const auto rows = hn::Mul(hn::Iota(indices, 0), hn::Set(indices, static_cast<std::int32_t>(step.width)));
    auto sum = hn::Zero(tag);
    for (std::int64_t tap = 0; tap < step.width; ++tap) {
      auto input = hn::Zero(tag);
      if (tap + 1 == step.width) {
        input = hn::LoadU(tag, step.x + i);
      } else if (step.before) {
        input = hn::LoadU(tag, step.before + tap * step.stride + i);
      }
      sum = hn::MulAdd(input, hn::GatherIndex(tag, step.weight + i * step.width + tap, rows), sum);
      if (tap > 0) hn::StoreU(input, tag, step.after + (tap - 1) * step.stride + i);
    }
    hn::StoreU(sum, tag, step.out + i);
  });
}

void delta_step(const DeltaStep& given) {
  const DeltaStep step = given;  // A copy cannot alias the output.
  for_each_vector(step.value_size, [&step](auto tag, std::int64_t column) HWY_ATTR {
    const auto decayed = [&](std::int64_t row) HWY_ATTR {
      if (!step.before) return hn::Zero(tag);
      return hn::Mul(hn::LoadU(tag, step.before + row * step.value_size + column), hn::Set(tag, step.decay));
    };
    auto error = hn::LoadU(tag, step.value + column);
    for (std::int64_t row = 0; row < step.key_size; ++row) {
      error = hn::NegMulAdd(hn::Set(tag, step.key[row]), decayed(row), error);
    }
    const auto correction = hn::Mul(error, hn::Set(tag, step.rate));
    auto result = hn::Zero(tag);
    for (std::int64_t row = 0; row < step.key_size; ++row) {
      const auto element = hn::MulAdd(hn::Set(tag, step.key[row]), correction, decayed(row));
      hn::StoreU(element, tag, step.after + row * step.value_size + column);
      result = hn::MulAdd(hn::Set(tag, step.query[row]), element, result);
    }
    hn::StoreU(result, tag, step.out + column);
  });
}

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

RecurrentKernels recurrent_kernels() { return {.convolve = convolve, .delta_step = delta_step}; }

}  // namespace ingot::cpu::INGOT_PATH
