#include "ops/gpu/backend.hpp"

#include <algorithm>
#include <utility>

#include "ops/gpu/lowering.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

using ops::Node;

constexpr std::uint64_t load_bytes = 16;

/// Only a view of a caller's buffer can start where the kernels' widest loads may not. It is copied into the arena.
void align_inputs(Node& node, std::vector<Node>& before) {
  for (Tensor& input : node.inputs) {
    if (!input || !tensor::storage_of(input).has_memory()) continue;
    if (tensor::storage_of(input).buffer().native().offset % load_bytes == 0) continue;
    const Tensor copy = tensor::placeholder(input.shape(), input.type(), input.device());
    before.push_back({"align", ops::Convert{}, {std::exchange(input, copy)}, {copy}});
  }
}

/// A kernel reads weights of one type, so a gated pair of two is taken apart again.
void split_mixed_pair(Node& node, std::vector<Node>& before) {
  const auto* linear = std::get_if<ops::Linear>(&node.op);
  if (!linear || !linear->gated || !linear->curve) return;
  const std::span pair = std::span{node.inputs}.subspan(ops::Linear::first_product);
  if (pair[0].type() == pair[2].type()) return;
  const auto product = [&](const Tensor& weights, const Tensor& bias) {
    Tensor out = tensor::placeholder(node.outputs[0].shape(), ElementType::f32, node.device());
    before.push_back({node.name, ops::Linear{}, {node.inputs[0], {}, weights, bias}, {out}});
    return out;
  };
  node = {
      "activate", ops::Activate{*linear->curve}, {product(pair[0], pair[1]), product(pair[2], pair[3])}, node.outputs};
}

class Backend final : public ops::Backend {
 public:
  std::uint64_t packed_bytes(const Shape& shape, ElementType type) const override {
    return storage_size(type, shape.count());
  }

  std::uint64_t cache_bytes(const KvCacheOptions& options) const override {
    const auto chunk_bytes = static_cast<std::int64_t>(storage_size(options.type, head_padding));
    return Shape{options.capacity, 2, options.heads, divide_up(options.head_size, head_padding), chunk_bytes}.count();
  }

  std::vector<Node> prepare(std::vector<Node> nodes) const override {
    std::vector<Node> prepared;
    for (Node& node : nodes) {
      align_inputs(node, prepared);
      split_mixed_pair(node, prepared);
      if (const auto* sum = std::get_if<ops::Sum>(&node.op)) node.outputs.push_back(sum_workspace(*sum, node.device()));
      if (std::holds_alternative<ops::Attention>(node.op)) node.outputs.push_back(attention_workspace(node));
      prepared.push_back(std::move(node));
    }
    return prepared;
  }

  std::unique_ptr<ops::Executable> compile(std::span<const Node> nodes) const override {
    if (nodes.empty()) return nullptr;
    auto steps = std::make_unique<Steps>(nodes.front().device());
    for (const Node& node : nodes) {
      if (std::ranges::all_of(node.outputs, [](const Tensor& output) { return output.shape().count() == 0; })) continue;
      std::visit([&](const auto& op) { lower(op, node, *steps); }, node.op);
    }
    return steps;
  }
};

}  // namespace

const ops::Backend& backend() {
  static const Backend instance;
  return instance;
}

}  // namespace ingot::gpu
