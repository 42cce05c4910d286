#pragma once

#include <ingot/ops.hpp>
#include <ingot/program.hpp>
#include <ingot/trace.hpp>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "conformance/ops/arrays.hpp"

namespace ingot::test {

/// A decoder layer like Llama's, with one cache head.
class Layer {
 public:
  Layer(std::int64_t tokens, std::int64_t head_size, ElementType type, std::optional<Weights> format = {},
        std::int64_t width = 16) {
    conformance::RandomTensors random;
    const auto matrix = [&](std::int64_t rows, std::int64_t columns) {
      const Tensor values = random.reals({rows, columns}, 0.3F);
      return format ? pack(values, *format) : convert(values, type);
    };
    const Tensor x = random.reals({tokens, width});
    const Tensor gain = random.reals({width});
    const Tensor rotations = random.reals({tokens, 2, head_size / 2});
    const Tensor into_head = matrix(head_size, width);
    const Tensor out_of_head = matrix(width, head_size);
    const Tensor square = matrix(width, width);
    std::vector<std::int32_t> numbers(tokens);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Tensor positions = conformance::indices(numbers);
    const KvCache cache{{round_up(tokens, 64), 1, head_size, type}};
    body_ = [=](std::span<const Tensor>) {
      Tensor normed = rms_norm(x, gain, 1e-5F);
      const auto head = [&] { return reshape(linear(normed, into_head), {tokens, 1, head_size}); };
      const Tensor mixed = attention(rope(head(), rotations), rope(head(), rotations), head(), positions, cache);
      const Tensor hidden = x + linear(reshape(mixed, {tokens, head_size}), out_of_head);
      normed = rms_norm(hidden, gain, 1e-5F);
      const Tensor gated = activate(linear(normed, square), linear(normed, square), Activation::swiglu);
      return std::vector{hidden + linear(gated, square)};
    };
  }

  struct Run {
    std::vector<std::string> kernels;  ///< In the order of their launches.
    std::vector<float> result;
  };

  /// Records it anew.
  Run run() const {
    Program program{{}, body_};
    const Trace trace;
    Run done{.result = program.run({})[0].to_vector()};
    const std::string json = trace.json();
    for (std::size_t end = 0; (end = json.find(R"(", "cat": "kernel")", end)) != std::string::npos; ++end) {
      const std::size_t start = json.rfind('"', end - 1) + 1;
      done.kernels.push_back(json.substr(start, end - start));
    }
    return done;
  }

 private:
  Program::Body body_;
};

}  // namespace ingot::test
