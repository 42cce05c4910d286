// Ops that treat each row, or each element, on its own.
#include <algorithm>
#include <cmath>

#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "tensor/axes.hpp"
#include "tensor/split_mix.hpp"

namespace ingot::cpu {

void lower(const ops::Norm& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* x = data_of(in.x);
  const float* weight = data_of(in.weight);
  const float* bias = data_of(in.bias);
  float* out = data_of(node.outputs[0]);
  const std::int64_t width = in.x.shape()[-1];
  tasks.push_back(for_each(row_count(in.x.shape()), width, [=, norm = kernels().norm](std::int64_t row) {
    norm(op, x + row * width, weight, bias, out + row * width, width);
  }));
}

void lower(const ops::NormGradient& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* x = data_of(in.x);
  const float* weight = data_of(in.weight);
  const float* gradient = data_of(in.gradient);
  float* of_x = data_of(node.outputs[0]);
  float* of_weight = data_of(node.outputs[1]);
  const Shape& shape = in.x.shape();
  const std::int64_t width = shape[-1];
  tasks.push_back(for_each(row_count(shape), width, [=, pass = kernels().training.norm_gradient](std::int64_t row) {
    const std::int64_t start = row * width;
    pass(op.norm, {x + start, weight, gradient + start, of_x + start, of_weight + start, width});
  }));
}

void lower(const ops::Dropout& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* x = data_of(in.x);
  const auto* seeds = data_of<std::uint64_t>(in.seeds);
  float* out = data_of(node.outputs[0]);
  const std::int64_t count = in.x.shape().count();
  const std::int64_t length = count / in.seeds.shape().count();
  tasks.push_back(for_each_part_of_row(count, length, [=](std::int64_t part, Interval within) {
    const std::uint64_t state = split_mix(seeds[part], op.salt);
    for (std::int64_t i = within.begin; i < within.end; ++i) {
      const float factor = op.scale * static_cast<float>(split_mix(state, i) >= op.threshold);
      out[part * length + i] = x[part * length + i] * factor;
    }
  }));
}

void lower(const ops::Function& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const auto value_at = [op](float x) {
    switch (op.kind) {
      case ops::Function::Kind::exp: return std::exp(x);
      case ops::Function::Kind::log: return std::log(x);
      case ops::Function::Kind::sqrt: return std::sqrt(x);
      case ops::Function::Kind::tanh: return std::tanh(x);
      case ops::Function::Kind::softplus: return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
      case ops::Function::Kind::clamp: return std::clamp(x, op.low, op.high);
      case ops::Function::Kind::sigmoid: break;
    }
    return 1 / (1 + std::exp(-x));
  };
  const float* x = data_of(in.x);
  float* out = data_of(node.outputs[0]);
  tasks.push_back(for_each_run(in.x.shape().count(), [=](Interval run) {
    std::transform(x + run.begin, x + run.end, out + run.begin, value_at);
  }));
}

void lower(const ops::Activate& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* x = data_of(in.x);
  const float* factor = data_of(in.factor);
  float* out = data_of(node.outputs[0]);
  tasks.push_back(for_each_run(in.x.shape().count(), [=, activate = kernels().activate](Interval run) {
    activate(op, x + run.begin, factor ? factor + run.begin : nullptr, out + run.begin, run.size());
  }));
}

void lower(const ops::RopeRotations& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  constexpr std::int64_t cost_of_a_sine = 16;
  const auto* positions = data_of<std::int32_t>(in.positions);
  const float* frequencies = data_of(in.frequencies);
  float* out = data_of(node.outputs[0]);
  const std::int64_t half = in.frequencies.shape()[0];
  tasks.push_back(for_each(in.positions.shape()[0], half * cost_of_a_sine, [=](std::int64_t token) {
    float* cosines = out + token * 2 * half;
    for (std::int64_t i = 0; i < half; ++i) {
      // In f32, as in the training of the models, although far positions lose precision by it.
      const float angle = static_cast<float>(positions[token]) * frequencies[i];
      cosines[i] = std::cos(angle);
      cosines[half + i] = std::sin(angle);
    }
  }));
}

void lower(const ops::Rope& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* x = data_of(in.x);
  const float* rotations = data_of(in.rotations);
  float* out = data_of(node.outputs[0]);
  const Shape& shape = in.x.shape();
  const std::int64_t heads = shape[1];
  const std::int64_t size = shape[2];
  const std::int64_t rotated = 2 * in.rotations.shape()[2];
  tasks.push_back(for_each(shape[0], heads * size, [=, rotate = kernels().rotate](std::int64_t token) {
    for (std::int64_t head = token * heads; head < (token + 1) * heads; ++head) {
      rotate(x + head * size, rotations + token * rotated, out + head * size, rotated / 2);
      std::copy(x + head * size + rotated, x + (head + 1) * size, out + head * size + rotated);
    }
  }));
}

}  // namespace ingot::cpu
