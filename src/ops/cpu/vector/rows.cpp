// The kernels over rows that a forward pass needs.
#include "ops/cpu/vector/rows.hpp"

#include "ops/cpu/tile_table.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

template <class Tag, class Vector>
HWY_INLINE Vector sigmoid(Tag tag, Vector x) {
  const Vector one = hn::Set(tag, 1.0F);
  const Vector tail = exponential(tag, hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(tag)), tail, one), hn::Add(one, tail));
}

/// Each activation is x * gate(x), so its slope is gate(x) + x * gate'(x).
template <class Vector>
struct Gate {
  Vector value;
  Vector slope;
};

/// The normal distribution, by formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7 of it.
template <class Tag, class Vector>
HWY_INLINE Gate<Vector> normal_gate(Tag tag, Vector x) {
  constexpr float inverse_root_two = 1 / std::numbers::sqrt2_v<float>;
  const Vector one = hn::Set(tag, 1.0F);
  const Vector bell = exponential(tag, hn::Mul(hn::Mul(x, x), hn::Set(tag, -0.5F)));
  const Vector t = hn::Div(one, hn::MulAdd(hn::Abs(x), hn::Set(tag, 0.3275911F * inverse_root_two), one));
  // Explicit multiply-adds, since a compiler would fuse those of whole vectors but not those of single elements.
  Vector series = hn::Zero(tag);
  for (const float coefficient : {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    series = hn::MulAdd(series, t, hn::Set(tag, coefficient / 2));
  }
  series = hn::Mul(series, t);
  return {hn::IfThenElse(hn::Lt(x, hn::Zero(tag)), hn::Mul(series, bell), hn::NegMulAdd(series, bell, one)),
          hn::Mul(bell, hn::Set(tag, std::numbers::inv_sqrtpi_v<float> * inverse_root_two))};
}

/// sigmoid(linear * x + cubic * x³). Since (1 + tanh(u)) / 2 is sigmoid(2u), the tanh form of GELU is one of these.
template <class Tag, class Vector>
HWY_INLINE Gate<Vector> logistic_gate(Tag tag, Vector x, float linear, float cubic) {
  const Vector square = hn::Min(hn::Mul(x, x), hn::Set(tag, 1e6F));  // The gate is flat long before this overflows.
  const Vector value = sigmoid(tag, hn::Mul(x, hn::MulAdd(square, hn::Set(tag, cubic), hn::Set(tag, linear))));
  const Vector inner_slope = hn::MulAdd(square, hn::Set(tag, 3 * cubic), hn::Set(tag, linear));
  return {value, hn::Mul(hn::NegMulAdd(value, value, value), inner_slope)};
}

template <ops::ActivationFunction activation, class Tag, class Vector>
HWY_INLINE Gate<Vector> gate_of(Tag tag, Vector x) {
  if constexpr (activation == ops::ActivationFunction::gelu) {
    return normal_gate(tag, x);
  } else if constexpr (activation == ops::ActivationFunction::gelu_tanh) {
    constexpr float scale = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
    return logistic_gate(tag, x, scale, scale * 0.044715F);
  } else if constexpr (activation == ops::ActivationFunction::relu) {
    return {hn::IfThenElseZero(hn::Gt(x, hn::Zero(tag)), hn::Set(tag, 1.0F)), hn::Zero(tag)};
  } else {
    const Vector value = sigmoid(tag, x);
    return {value, hn::NegMulAdd(value, value, value)};
  }
}

template <ops::ActivationFunction activation>
void activate_with(bool slope, const float* x, const float* factor, float* out, std::int64_t count) {
  for_each_vector(count, [=](auto tag, std::int64_t i) HWY_ATTR {
    const auto input = hn::LoadU(tag, x + i);
    const auto gate = gate_of<activation>(tag, input);
    auto result = slope ? hn::MulAdd(input, gate.slope, gate.value) : hn::Mul(input, gate.value);
    if constexpr (activation == ops::ActivationFunction::relu) {  // An infinity times 0 would be a NaN.
      result = slope ? gate.value : hn::IfThenZeroElse(hn::Lt(input, hn::Zero(tag)), input);
    }
    hn::StoreU(factor ? hn::Mul(result, hn::LoadU(tag, factor + i)) : result, tag, out + i);
  });
}

void activate(ops::Activate op, const float* x, const float* factor, float* out, std::int64_t count) {
  using enum ops::ActivationFunction;
  switch (op.activation) {
    case gelu: activate_with<gelu>(op.slope, x, factor, out, count); break;
    case gelu_tanh: activate_with<gelu_tanh>(op.slope, x, factor, out, count); break;
    case silu: activate_with<silu>(op.slope, x, factor, out, count); break;
    case relu: activate_with<relu>(op.slope, x, factor, out, count); break;
  }
}

void add_scaled(const float* x, float factor, float* total, std::int64_t count) {
  for_each_vector(count, [=](auto tag, std::int64_t i) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::LoadU(tag, x + i), hn::Set(tag, factor), hn::LoadU(tag, total + i)), tag, total + i);
  });
}

void norm(ops::Norm op, const float* x, const float* weight, const float* bias, float* out, std::int64_t count) {
  const Spread spread = spread_of(op, x, count);
  for_each_vector(count, [=](auto tag, std::int64_t i) HWY_ATTR {
    const auto scaled = normalized(tag, x + i, spread);
    const auto shift = bias ? hn::LoadU(tag, bias + i) : hn::Zero(tag);
    hn::StoreU(hn::MulAdd(scaled, hn::LoadU(tag, weight + i), shift), tag, out + i);
  });
}

void rotate(const float* x, const float* rotation, float* out, std::int64_t half) {
  for_each_vector(half, [=](auto tag, std::int64_t i) HWY_ATTR {
    const auto first = hn::LoadU(tag, x + i);
    const auto second = hn::LoadU(tag, x + half + i);
    const auto cosine = hn::LoadU(tag, rotation + i);
    const auto sine = hn::LoadU(tag, rotation + half + i);
    hn::StoreU(hn::NegMulAdd(second, sine, hn::Mul(first, cosine)), tag, out + i);
    hn::StoreU(hn::MulAdd(first, sine, hn::Mul(second, cosine)), tag, out + half + i);
  });
}

void raise_reference(RunningSoftmax& running, float maximum, std::span<float> mixed) {
  if (running.sum > 0) {
    const float shrink = hn::GetLane(exponential(single, hn::Set(single, running.reference - maximum)));
    running.sum *= shrink;
    for_each_vector(std::ssize(mixed), [shrink, sums = mixed.data()](auto tag, std::int64_t i) HWY_ATTR {
      hn::StoreU(hn::Mul(hn::LoadU(tag, sums + i), hn::Set(tag, shrink)), tag, sums + i);
    });
  }
  running.reference = maximum;
}

void softmax_step(RunningSoftmax& running, std::span<float> scores, std::span<float> mixed) {
  // The reference moves only for a much larger score. That is rare, so the weights need not wait for the maximum.
  constexpr float headroom = 8;
  auto maxima = hn::Set(wide, running.reference);
  for (std::size_t i = 0; i < scores.size(); i += width) maxima = hn::Max(maxima, hn::LoadU(wide, &scores[i]));
  if (!hn::AllFalse(wide, hn::Gt(maxima, hn::Set(wide, running.reference + headroom)))) {
    raise_reference(running, hn::GetLane(hn::MaxOfLanes(wide, maxima)), mixed);
  }
  const float reference = running.reference;
  running.sum += sum_of(std::ssize(scores), [reference, row = scores.data()](auto tag, std::int64_t i) HWY_ATTR {
    const auto weight = exponential(tag, hn::Sub(hn::LoadU(tag, row + i), hn::Set(tag, reference)));
    hn::StoreU(weight, tag, row + i);
    return weight;
  });
}

void merge_softmax(RunningSoftmax& total, std::span<float> mixed, RunningSoftmax part, const float* part_mixed) {
  if (total.sum == 0) {
    total = part;
    std::copy_n(part_mixed, mixed.size(), mixed.data());
    return;
  }
  if (part.reference > total.reference) raise_reference(total, part.reference, mixed);
  const float weight = hn::GetLane(exponential(single, hn::Set(single, part.reference - total.reference)));
  total.sum += weight * part.sum;
  add_scaled(part_mixed, weight, mixed.data(), std::ssize(mixed));
}

// A greater score is rare, so whole runs are passed over by one comparison, which a NaN fails too.
std::int64_t likeliest(std::span<const float> scores) {
  constexpr std::int64_t run = 4 * width;
  float maximum = -std::numeric_limits<float>::infinity();
  std::int64_t best = 0;
  const std::int64_t count = std::ssize(scores);
  for (std::int64_t first = 0; first < count; first += run) {
    if (first + run <= count) {
      const auto is_no_greater = [&](std::int64_t v) HWY_ATTR {
        return hn::Le(hn::LoadU(wide, &scores[first + v * width]), hn::Set(wide, maximum));
      };
      const auto all =
          hn::And(hn::And(is_no_greater(0), is_no_greater(1)), hn::And(is_no_greater(2), is_no_greater(3)));
      if (hn::AllTrue(wide, all)) continue;
    }
    for (std::int64_t i = first; i < std::min(first + run, count); ++i) {
      if (scores[i] <= maximum) continue;
      if (!std::isfinite(scores[i])) return i;
      maximum = scores[i];
      best = i;
    }
  }
  return best;
}

void widen_levels(std::span<const std::byte> levels, const std::byte* upcoming, BFloat16* out) {
  constexpr hn::Rebind<std::int8_t, decltype(floats)> codes;
  constexpr hn::Rebind<hwy::bfloat16_t, decltype(floats)> narrow;
  for (std::size_t first = 0; first < levels.size(); first += line_bytes / 2) {
    prefetch_lines(upcoming + first, 1);
    INGOT_UNROLLED for (std::size_t i = 0; i < line_bytes / 2; i += lanes) {
      const auto own = hn::LoadU(codes, reinterpret_cast<const std::int8_t*>(&levels[first + i]));
      hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(floats, hn::PromoteTo(integers, own))), narrow,
                 reinterpret_cast<hwy::bfloat16_t*>(out + first + i));
    }
  }
}

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

Kernels load_kernels() {
  QuantizedKernels quantized;
  set_integer_kernels(quantized);
  set_small_float_kernels(quantized);
  return {.f32_tiles = f32_tiles(),
          .bf16_tiles = bf16_tiles(),
          .widen_levels = widen_levels,
          .transpose_words = transpose_words,
          .training = training_kernels(),
          .recurrent = recurrent_kernels(),
          .quantized = quantized,
          .rotate_group = rotate_group,
          .encode_group = encode_group,
          .activate = activate,
          .add_scaled = add_scaled,
          .norm = norm,
          .rotate = rotate,
          .softmax_step = softmax_step,
          .merge_softmax = merge_softmax,
          .likeliest = likeliest};
}

}  // namespace ingot::cpu::INGOT_PATH
