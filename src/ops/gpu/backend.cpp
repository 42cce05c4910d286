#include "ops/gpu/backend.hpp"

#include <algorithm>
#include <utility>

#include "ops/custom_op.hpp"
#include "ops/gpu/lowering.hpp"
#include "ops/gpu/twin_check.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

using ops::Node;

/// Only a view of a caller's buffer can start where the kernels' widest loads may not. It is copied into the arena.
void align_inputs(Node& node, std::vector<Node>& before) {
  if (node.changes_in_place() || node.is<ops::Convolution, ops::DeltaRule>()) return;  // They load single elements.
  for (Tensor& input : node.inputs) {
    if (!input || !tensor::storage_of(input).has_memory()) continue;
    if (tensor::storage_of(input).buffer().native().offset % load_bytes == 0) continue;
    const Tensor copy = tensor::placeholder(input.shape(), input.type(), input.device());
    before.push_back({"align", ops::Convert{}, {std::exchange(input, copy)}, {copy}});
  }
}

/// A product with one matrix becomes a Linear, which has the tuned forms, once its operands lie as that needs them.
void turn_into_linear(Node& node, std::vector<Node>& before) {
  const auto* product = std::get_if<ops::Matmul>(&node.op);
  if (!product) return;
  const auto in = node.inputs_of(*product);
  if (in.b.shape().rank() != 2) return;
  const auto made = [&](const ops::Op& op, const Tensor& x, const Shape& shape, ElementType type) {
    Tensor out = tensor::placeholder(shape, type, node.device());
    before.push_back({node.name, op, {x}, {out}});
    return out;
  };
  const auto transposed = [&](const Tensor& x) {
    const Shape& shape = x.shape();
    return made(ops::Copy{.strides = {1, shape[1]}, .swapped_axes = {{0, 1}}}, x, {shape[1], shape[0]}, x.type());
  };
  const Tensor x = product->a_transposed ? transposed(in.a) : in.a;
  Tensor weights = in.b;
  if (product->precision != weights.type())
    weights = made(ops::Convert{}, weights, weights.shape(), product->precision);
  if (!product->b_transposed) weights = transposed(weights);
  node = {node.name, ops::Linear{}, {x, {}, weights, in.bias}, node.outputs};
}

bool have_one_format(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && tensor::layout_of(a) == tensor::layout_of(b);
}

/// A kernel reads weights of one format, so a gated pair of two is taken apart again.
void split_mixed_pair(Node& node, std::vector<Node>& before) {
  const auto* linear = std::get_if<ops::Linear>(&node.op);
  if (!linear || !linear->gated || !linear->activation) return;
  const ops::ProductInputs gate = ops::product_of(node, 0);
  const ops::ProductInputs up = ops::product_of(node, 1);
  if (have_one_format(gate.weights, up.weights)) return;
  const auto product = [&](const ops::ProductInputs& in) {
    Tensor out = tensor::placeholder(node.outputs[0].shape(), ElementType::f32, node.device());
    before.push_back({node.name, ops::Linear{}, {node.inputs_of(*linear).x, {}, in.weights, in.bias}, {out}});
    return out;
  };
  node = {"activate", ops::Activate{*linear->activation}, {product(gate), product(up)}, node.outputs};
}

/// One launch serves a few joined products whose weights have one format. The node is left with the last such run.
void split_joined_products(Node& node, std::vector<Node>& before) {
  if (!node.is<ops::Linear>()) return;
  while (true) {
    const auto operands = node.inputs.begin() + ops::Linear::first_product;
    const std::ptrdiff_t most = std::min<std::ptrdiff_t>(std::ssize(node.outputs), MAX_PRODUCTS);
    std::ptrdiff_t count = 1;
    while (count < most && have_one_format(operands[2 * count], operands[0])) ++count;
    if (count == std::ssize(node.outputs)) return;
    const auto outputs = node.outputs.begin();
    before.push_back({node.name, node.op, {node.inputs.begin(), operands + 2 * count}, {outputs, outputs + count}});
    node.inputs.erase(operands, operands + 2 * count);
    node.outputs.erase(outputs, outputs + count);
  }
}

void add_workspace(Node& node) {
  if (const auto* sum = std::get_if<ops::Sum>(&node.op)) node.outputs.push_back(sum_workspace(*sum, node.device()));
  if (node.is<ops::Attention>()) node.outputs.push_back(attention_workspace(node));
  if (node.is<ops::ExpertProduct, ops::ExpertOuterProduct>()) add_expert_workspace(node);
  if (node.is<ops::Sample>()) std::ranges::move(sample_workspace(node), std::back_inserter(node.outputs));
}

}  // namespace

void lower(const ops::Custom& op, const Node& node, Steps& steps) { steps.add(ops::bind_custom(op, node)); }

void lower_node(const Node& node, Steps& steps) {
  if (std::ranges::all_of(node.outputs, [](const Tensor& output) { return output.shape().count() == 0; })) return;
  if (node.replacement) {
    node.replacement->tuning->lower(*node.replacement, steps);
  } else {
    std::visit([&](const auto& op) { lower(op, node, steps); }, node.op);
  }
}

std::uint64_t Backend::packed_bytes(const Shape& shape, ElementType type) const {
  return storage_size(type, shape.count());
}

std::uint64_t Backend::cache_bytes(const KvCacheOptions& options) const {
  const Shape head{round_up(options.head_size, head_padding), element_bits(options.type) / 8};
  return Shape{options.capacity, 2, options.heads, head.count() + (options.type == ElementType::i8 ? SCALE_BYTES : 0)}
      .count();
}

std::vector<Node> Backend::prepare(std::vector<Node> nodes) const {
  std::vector<Node> prepared;
  for (Node& node : nodes) {
    align_inputs(node, prepared);
    turn_into_linear(node, prepared);
    split_mixed_pair(node, prepared);
    split_joined_products(node, prepared);
    prepared.push_back(std::move(node));
  }
  replace_hot_ops(prepared, choose_);
  for (Node& node : prepared) {
    if (!node.replacement) add_workspace(node);
  }
  return prepared;
}

std::unique_ptr<ops::Executable> Backend::compile(std::span<const Node> nodes) const {
  if (nodes.empty()) return nullptr;
  auto steps = std::make_unique<Steps>(nodes.front().device());
  for (const Node& node : nodes) lower_node(node, *steps);
  return steps;
}

const ops::Backend& backend() {
  static const auto* const instance =  // Never destroyed, like the tunings.
      new Backend{[](const Node& node) { return first_trusted(tunings_for(node.device().type()), node); }};
  return *instance;
}

}  // namespace ingot::gpu
