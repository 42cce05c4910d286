#include "models/runner.hpp"

#include <numeric>

#include "runtime/fail.hpp"
#include "tensor/state.hpp"

namespace ingot::models {

Runner::Runner(const Model& model, Device device, Weights weights)
    : model_{&model}, device_{device}, caches_{.type = tensor::element_type_for(weights)} {}

void Runner::grow(std::int64_t capacity) {
  single_.reset();  // They hold the old caches, which can now be freed one by one.
  several_.reset();
  for (KvCache& cache : caches_.layers) cache = cache.grown(capacity);
  caches_.capacity = capacity;
  prepare(1);
}

Runner::Result Runner::run(std::span<const TokenId> tokens, std::int64_t first_position) {
  Pass& pass = pass_for(std::ssize(tokens));
  std::iota(pass.host_positions.begin(), pass.host_positions.end(), static_cast<std::int32_t>(first_position));
  pass.tokens.write(tokens);
  pass.positions.write(pass.host_positions);
  const std::span outputs = pass.program.run({pass.tokens, pass.positions});
  return {outputs[0], outputs[1]};
}

std::uint64_t Runner::cache_bytes() const {
  std::uint64_t bytes = 0;
  for (const KvCache& cache : caches_.layers) bytes += tensor::storage_of(detail::Access::state(cache)).bytes();
  return bytes;
}

Runner::Pass& Runner::pass_for(std::int64_t tokens) {
  std::optional<Pass>& pass = tokens == 1 ? single_ : several_;
  if (pass && pass->tokens.shape()[0] == tokens) return *pass;
  pass.reset();
  const DeviceScope scope{device_};
  const TensorSpec ids{{tokens}, ElementType::i32};
  const auto body = [this](std::span<const Tensor> inputs) { return record(inputs[0], inputs[1]); };
  return pass.emplace(Pass{Tensor::empty(ids.shape, ids.type), Tensor::empty(ids.shape, ids.type),
                           std::vector<std::int32_t>(tokens), Program{{ids, ids}, body}});
}

std::vector<Tensor> Runner::record(const Tensor& tokens, const Tensor& positions) {
  detail::Access::State<Context> state{.positions = positions, .caches = &caches_};
  auto context = detail::Access::make<Context>(state);
  const std::int64_t count = tokens.shape()[0];
  const Tensor hidden = model_->forward(tokens, context);
  require(hidden.shape().rank() == 2 && hidden.shape()[0] == count, "forward: it returned {} for {} tokens", hidden,
          count);
  const Tensor logits = model_->head(count == 1 ? hidden : slice(hidden, 0, count - 1, count));
  const std::int64_t vocabulary = model_->sizes().vocabulary;
  require(logits.shape() == Shape{1, vocabulary}, "head: it returned {} for a vocabulary of {}", logits, vocabulary);
  return {hidden, logits};
}

}  // namespace ingot::models
