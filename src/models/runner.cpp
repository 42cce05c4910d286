#include "models/runner.hpp"

#include <algorithm>
#include <ingot/stream.hpp>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "tensor/state.hpp"

namespace ingot::models {
namespace {

/// A GPU's kernels read an operand in place if it starts at a multiple of 16 bytes.
std::int64_t first_position_word(std::int64_t tokens) { return round_up(tokens, std::int64_t{4}); }

/// Unlike the op `slice`, it shares the memory.
Tensor part_of(const Tensor& words, std::int64_t first, std::int64_t count) {
  constexpr std::int64_t word_bytes = sizeof(std::int32_t);
  const Tensor part = tensor::placeholder({count}, words.type(), words.device());
  const Buffer& whole = tensor::storage_of(words).buffer();
  tensor::storage_of(part).borrow(tensor::DryRun::active() ? whole
                                                           : whole.slice(first * word_bytes, count * word_bytes));
  return part;
}

}  // namespace

Runner::Runner(const Model& model, Device device, Weights weights)
    : model_{&model}, device_{device}, caches_{tensor::element_type_for(weights), max_chunk()} {}

void Runner::grow(std::int64_t capacity) {
  single_.reset();  // They hold the old caches, which can now be freed one by one.
  several_.reset();
  caches_.grow(capacity);
  prepare(1);
}

Runner::Result Runner::run(std::span<const TokenId> tokens, std::int64_t first_position) {
  Pass& pass = pass_for(std::ssize(tokens));
  write_inputs(pass.host_inputs, tokens, first_position);
  pass.inputs.write(pass.host_inputs);
  return pass.run();
}

std::int64_t Runner::input_words(std::int64_t tokens) { return first_position_word(tokens) + tokens; }

void Runner::write_inputs(std::span<std::int32_t> inputs, std::span<const TokenId> tokens,
                          std::int64_t first_position) {
  std::ranges::copy(tokens, inputs.begin());
  const std::span positions = inputs.last(tokens.size());
  std::iota(positions.begin(), positions.end(), static_cast<std::int32_t>(first_position));
}

Runner::Result Runner::run_one(const Buffer& inputs) {
  Pass& pass = pass_for(1);
  Stream::current(device_).copy(pass.inputs.buffer(), inputs);
  return pass.run();
}

Runner::Result Runner::Pass::run() {
  const std::span outputs = program.run({});
  return {outputs[0], outputs[1]};
}

Runner::Pass& Runner::pass_for(std::int64_t tokens) {
  std::optional<Pass>& pass = tokens == 1 ? single_ : several_;
  if (pass && pass->tokens == tokens) return *pass;
  pass.reset();
  const DeviceScope scope{device_};
  const Tensor inputs = Tensor::empty({input_words(tokens)}, ElementType::i32);
  const auto body = [&](std::span<const Tensor> /*none*/) {
    return record(part_of(inputs, 0, tokens), part_of(inputs, first_position_word(tokens), tokens));
  };
  return pass.emplace(Pass{tokens, inputs, std::vector<std::int32_t>(input_words(tokens)), Program{{}, body}});
}

Runner::Matrices Runner::matrices() {
  const DeviceScope scope{device_};
  const Tensor index = Tensor::empty({1}, ElementType::i32);
  ops::Recording recording{device_};
  const auto take_matrices = [&recording] {
    std::vector<Tensor> found;
    for (const ops::Node& node : recording.take_nodes()) {
      if (node.is<ops::Linear>()) found.push_back(ops::product_of(node, 0).weights);
    }
    return found;
  };
  const Tensor hidden = forward(index, index);
  std::vector<Tensor> layers = take_matrices();
  model_->head(hidden);
  return {std::move(layers), take_matrices()};
}

Tensor Runner::forward(const Tensor& tokens, const Tensor& positions) {
  detail::Access::State<Context> state{.positions = positions, .caches = &caches_};
  auto context = detail::Access::make<Context>(state);
  return model_->forward(tokens, context);
}

std::vector<Tensor> Runner::record(const Tensor& tokens, const Tensor& positions) {
  const std::int64_t count = tokens.shape()[0];
  const Tensor hidden = forward(tokens, positions);
  require(hidden.shape().rank() == 2 && hidden.shape()[0] == count, "forward: it returned {} for {} tokens", hidden,
          count);
  const Tensor logits = model_->head(count == 1 ? hidden : slice(hidden, 0, count - 1, count));
  const std::int64_t vocabulary = model_->sizes().vocabulary;
  require(logits.shape() == Shape{1, vocabulary}, "head: it returned {} for a vocabulary of {}", logits, vocabulary);
  return {hidden, logits};
}

}  // namespace ingot::models
