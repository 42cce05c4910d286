// The kernels over rows that losses, gradients and optimizers need.
#include <algorithm>
#include <limits>

#include "ops/cpu/vector/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

float maximum(std::span<const float> x) {
  auto maxima = hn::Set(wide, -std::numeric_limits<float>::infinity());
  std::size_t i = 0;
  for (; i + width <= x.size(); i += width) maxima = hn::Max(maxima, hn::LoadU(wide, &x[i]));
  float largest = hn::GetLane(hn::MaxOfLanes(wide, maxima));
  for (; i < x.size(); ++i) largest = std::max(largest, x[i]);
  return largest;
}

float exponentiate(std::span<const float> x, float shift, float scale, float* out) {
  return sum_of(std::ssize(x), [=, row = x.data()](auto tag, std::int64_t i) HWY_ATTR {
    const auto term = exponential(tag, hn::Sub(hn::LoadU(tag, row + i), hn::Set(tag, shift)));
    if (out) hn::StoreU(hn::Mul(term, hn::Set(tag, scale)), tag, out + i);
    return term;
  });
}

float sum_of_squares(std::span<const float> x) {
  return sum_of(std::ssize(x), [row = x.data()](auto tag, std::int64_t i) HWY_ATTR {
    const auto element = hn::LoadU(tag, row + i);
    return hn::Mul(element, element);
  });
}

// With n for the normalized row and h for its gradient, that of x is scale * (h - mean(h) - n * mean(h * n)). A norm
// that is not centred has no mean(h).
void norm_gradient(ops::Norm op, const NormGradientRow& given) {
  const NormGradientRow row = given;  // A copy cannot alias the output.
  const auto length = static_cast<float>(row.count);
  const Spread spread = spread_of(op, row.x, row.count);
  const auto n = [=](auto tag, std::int64_t i) HWY_ATTR { return normalized(tag, row.x + i, spread); };
  const auto h = [=](auto tag, std::int64_t i)
                     HWY_ATTR { return hn::Mul(hn::LoadU(tag, row.gradient + i), hn::LoadU(tag, row.weight + i)); };
  const auto product = [=](auto tag, std::int64_t i) HWY_ATTR { return hn::Mul(h(tag, i), n(tag, i)); };
  const float mean = op.centred ? sum_of(row.count, h) / length : 0;
  const float along = sum_of(row.count, product) / length;
  for_each_vector(row.count, [=](auto tag, std::int64_t i) HWY_ATTR {
    const auto rest = hn::NegMulAdd(n(tag, i), hn::Set(tag, along), hn::Sub(h(tag, i), hn::Set(tag, mean)));
    hn::StoreU(hn::Mul(hn::LoadU(tag, row.gradient + i), n(tag, i)), tag, row.of_weight + i);
    hn::StoreU(hn::Mul(rest, hn::Set(tag, spread.scale)), tag, row.of_x + i);
  });
}

/// Moves a running average in memory, and returns it.
template <class Tag, class Vector>
HWY_INLINE Vector move_average(Tag tag, float* average, float keeps, float takes, Vector sample) {
  const Vector moved = hn::MulAdd(hn::LoadU(tag, average), hn::Set(tag, keeps), hn::Mul(sample, hn::Set(tag, takes)));
  const Vector kept = hn::IfThenZeroElse(hn::Lt(hn::Abs(moved), hn::Set(tag, INGOT_LEAST_AVERAGE)), moved);
  hn::StoreU(kept, tag, average);
  return kept;
}

void update_by_adamw(const ops::Update op, const StepControls controls, const UpdateRun run) {
  const float decay = 1 - controls.learning_rate * op.weight_decay;
  for_each_vector(run.count, [=](auto tag, std::int64_t i) HWY_ATTR {
    const auto gradient = hn::Mul(hn::LoadU(tag, run.gradient + i), hn::Set(tag, controls.gradient_scale));
    const auto weight = hn::Mul(hn::LoadU(tag, run.weight + i), hn::Set(tag, decay));
    const auto mean = move_average(tag, run.mean + i, op.mean_keeps, op.mean_takes, gradient);
    const auto square =
        move_average(tag, run.square + i, op.square_keeps, op.square_takes, hn::Mul(gradient, gradient));
    const auto root = hn::MulAdd(hn::Sqrt(square), hn::Set(tag, controls.root_correction), hn::Set(tag, op.epsilon));
    hn::StoreU(hn::NegMulAdd(hn::Div(mean, root), hn::Set(tag, controls.step_size), weight), tag, run.weight + i);
  });
}

void update_by_sgd(const ops::Update op, const StepControls controls, const UpdateRun run) {
  for_each_vector(run.count, [=](auto tag, std::int64_t i) HWY_ATTR {
    const auto gradient = hn::Mul(hn::LoadU(tag, run.gradient + i), hn::Set(tag, controls.gradient_scale));
    const auto weight = hn::LoadU(tag, run.weight + i);
    auto direction = hn::MulAdd(weight, hn::Set(tag, op.weight_decay), gradient);
    if (run.mean) direction = move_average(tag, run.mean + i, op.mean_keeps, op.mean_takes, direction);
    hn::StoreU(hn::NegMulAdd(direction, hn::Set(tag, controls.learning_rate), weight), tag, run.weight + i);
  });
}

void update(const ops::Update& op, const StepControls& controls, const UpdateRun& run) {
  if (run.square) {
    update_by_adamw(op, controls, run);
  } else {
    update_by_sgd(op, controls, run);
  }
}

/// The finalizer of MurmurHash3.
HWY_INLINE Words scrambled(Words bits) {
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<16>(bits)), hn::Set(words, 0x85EBCA6BU));
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<13>(bits)), hn::Set(words, 0xC2B2AE35U));
  return hn::Xor(bits, hn::ShiftRight<16>(bits));
}

// Each lane is a key.
void dropout_factors(ops::AttentionDropout op, std::uint32_t state, std::span<float> factors) {
  using Rule = ops::AttentionDropout;
  Words states = hn::Add(hn::Set(words, state), hn::Mul(hn::Iota(words, 0), hn::Set(words, Rule::key_step)));
  for (std::size_t i = 0; i < factors.size(); i += lanes) {
    const Integers draws = hn::BitCast(integers, hn::ShiftRight<32 - Rule::bits>(scrambled(states)));
    const auto is_dropped = hn::RebindMask(floats, hn::Lt(draws, hn::Set(integers, op.threshold)));
    hn::StoreU(hn::IfThenZeroElse(is_dropped, hn::Set(floats, op.scale)), floats, &factors[i]);
    states = hn::Add(states, hn::Set(words, lanes * Rule::key_step));
  }
}

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

TrainingKernels training_kernels() {
  return {maximum, exponentiate, sum_of_squares, norm_gradient, update, dropout_factors};
}

}  // namespace ingot::cpu::INGOT_PATH
