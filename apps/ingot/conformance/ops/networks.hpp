#pragma once

#include <functional>
#include <ingot/program.hpp>

#include "conformance/ops/arrays.hpp"
#include "conformance/threads.hpp"

// Small networks to record as Programs.
namespace ingot::conformance {

using Inputs = std::span<const Tensor>;
using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(const Tensor&)>;

/// Functions of [rows, width]. Weights and inputs are small integers, so products are exact in any order of summation.
struct Fusions {
  static constexpr std::int64_t width = 7;

  struct Case {
    std::size_t steps;  ///< That are left after fusion.
    Function function;
  };

  std::function<Tensor(const Tensor&)> layer(std::int64_t columns, Weights format = Weights::bf16) {
    return [weight = pack(random.integers({columns, width}), format),
            bias = random.integers({columns})](const Tensor& x) { return linear(x, weight, bias); };
  }

  std::vector<Case> activations() {
    const auto up = layer(35);
    std::vector<Case> all;
    all.reserve(plain_activations.size());
    for (const Activation kind : plain_activations) {
      all.push_back({1, [=](const Tensor& x) { return Tensors{activate(up(x), kind)}; }});
    }
    return all;
  }

  std::vector<Case> gated_pairs() {
    const auto gate = layer(35, Weights::f32);
    const auto up = layer(35);
    std::vector<Case> all;
    all.reserve(gated_activations.size());
    for (const Activation kind : gated_activations) {
      all.push_back({1, [=](const Tensor& x) { return Tensors{activate(gate(x), up(x), kind)}; }});
    }
    return all;
  }

  std::vector<Case> residuals() {
    const auto biased = layer(width);
    const Tensor plain = random.integers({width, width});
    return {{1, [=](const Tensor& x) { return Tensors{x + biased(x)}; }},
            {1, [=](const Tensor& x) { return Tensors{linear(x, plain) + x}; }}};
  }

  std::vector<Case> late_residuals() {
    const auto function = [down = layer(width)](const Tensor& x) {
      const Tensor product = down(x);
      return Tensors{product + x * x};
    };
    return {{2, function}};
  }

  std::vector<Case> siblings() {
    const auto queries = layer(147);
    const auto keys = layer(1, Weights::f32);
    const Tensor values = random.integers({33, width});
    return {{1, [=](const Tensor& x) { return Tensors{queries(x), keys(x), linear(x, values)}; }}};
  }

  std::vector<Case> shared_products() {
    const auto up = layer(width);
    const auto returned = [=](const Tensor& x) {
      const Tensor product = up(x);
      return Tensors{product, activate(product, Activation::silu)};
    };
    const auto read_twice = [=](const Tensor& x) {
      const Tensor product = up(x);
      return Tensors{product + product};
    };
    return {{2, returned}, {2, read_twice}};
  }

  std::vector<Case> misfits() {
    using enum Activation;
    const auto up = layer(width);
    const Tensor row = random.integers({width});
    const Tensor plain = random.integers({width, width});
    return {{2, [=](const Tensor& x) { return Tensors{up(x) + row}; }},
            {2, [=](const Tensor& x) { return Tensors{up(x) * x}; }},
            {2, [=](const Tensor& x) { return Tensors{up(x) + x + x}; }},
            {2, [=](const Tensor& x) { return Tensors{activate(up(x), silu) + x}; }},
            {4, [=](const Tensor& x) { return Tensors{activate(up(x), up(x + x), swiglu)}; }},
            {3, [=](const Tensor& x) { return Tensors{up(x), linear(x, transpose(plain))}; }},
            {2, [=](const Tensor& x) { return Tensors{activate(reshape(up(x), {x.shape().count()}), silu)}; }}};
  }

  RandomTensors random;
};

/// One decoder layer between an embedding and its tied head.
class Decoding {
 public:
  Tensors step(const KvCache& cache, const Tensor& id, const Tensor& position) const {
    const Tensor x = embedding(table_, id);
    const Tensor normed = rms_norm(x, gain_, 1e-5F);
    const Tensor rotations = rope_rotations(position, frequencies_);
    const auto heads = [&](const Tensor& weight) { return reshape(linear(normed, weight), {1, 2, width / 2}); };
    const Tensor mixed =
        attention(rope(heads(first_), rotations), rope(heads(second_), rotations), heads(first_), position, cache);
    const Tensor hidden = x + reshape(mixed, {1, width});
    return {linear(activate(linear(hidden, first_), linear(hidden, second_), Activation::swiglu), table_)};
  }

  static KvCache new_cache() { return KvCache{{8, 2, width / 2, ElementType::bf16}}; }

  Program record_step() const {
    const TensorSpec index{{1}, ElementType::i32};
    return Program{{index, index}, [&](Inputs inputs) { return step(new_cache(), inputs[0], inputs[1]); }};
  }

 private:
  static constexpr std::int64_t width = 128;

  RandomTensors random_;
  CpuThreads threads_{3};
  Tensor table_ = pack(random_.reals({1001, width}), Weights::bf16);
  Tensor gain_ = random_.reals({width});
  Tensor frequencies_ = random_.reals({width / 4});
  Tensor first_ = pack(random_.reals({width, width}, 0.1F), Weights::bf16);
  Tensor second_ = random_.reals({width, width}, 0.1F);
};

}  // namespace ingot::conformance
