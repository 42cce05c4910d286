#include "ops/fusion.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

const tensor::Storage* key(const Tensor& value) { return &tensor::storage_of(value); }

bool same_value(const Tensor& a, const Tensor& b) { return key(a) == key(b) && a.shape() == b.shape(); }

/// A Linear with nothing after its products.
bool is_bare(const Node& node) {
  const auto* linear = std::get_if<Linear>(&node.op);
  return linear != nullptr && !node.outputs.empty() && !linear->activation && !node.inputs_of(*linear).residual;
}

const Tensor& x_of(const Node& linear) { return linear.inputs_of<Linear>().x; }

void append_products(Node& to, const Node& from) {
  to.inputs.insert(to.inputs.end(), from.inputs.begin() + Linear::first_product, from.inputs.end());
}

/// Rewrites nodes in place. One that has been absorbed is left without outputs.
class Fuser {
 public:
  Fuser(std::span<Node> nodes, std::span<const Tensor> kept) {
    for (const Tensor& result : kept) ++readers_[key(result)];
    for (Node& node : nodes) {
      for (const Tensor& input : node.inputs) {
        if (input) ++readers_[key(input)];
      }
      for (const Tensor& output : node.outputs) writers_[key(output)] = &node;
    }
  }

  /// Each pass shows it every node, in order.
  void reach(const Node& node) {
    if (!node.changes_in_place()) return;
    last_change_ = &node;
    first_products_.clear();
  }

  void absorb_activation(Node& node) {
    const auto* activate = std::get_if<Activate>(&node.op);
    if (!activate || activate->slope) return;
    const auto in = node.inputs_of(*activate);
    Node* gate = product_only_for(in.x);
    if (!gate) return;
    const bool gated = static_cast<bool>(in.factor);
    if (gated) {
      Node* up = product_only_for(in.factor);
      if (!up || !same_value(x_of(*gate), x_of(*up))) return;
      append_products(*gate, *up);
      up->outputs.clear();
    }
    replace(node, *gate, {activate->activation, gated});
  }

  void absorb_residual(Node& node) {
    const auto* binary = std::get_if<Binary>(&node.op);
    if (!binary || binary->kind != Binary::Kind::add) return;
    const auto in = node.inputs_of(*binary);
    if (in.a.shape() != in.b.shape()) return;
    for (const auto& [term, residual] : {std::tie(in.b, in.a), std::tie(in.a, in.b)}) {
      if (Node* product = product_only_for(term)) {
        product->inputs[Linear::residual_input] = residual;
        replace(node, *product, {});
        return;
      }
    }
  }

  /// Moves a product up to an earlier one of the same input, if its own weights are there from the start.
  void join_sibling(Node& node) {
    if (!is_bare(node)) return;
    const auto [earlier, is_first] = first_products_.try_emplace(key(x_of(node)), &node);
    Node& sibling = *earlier->second;
    const auto is_computed = [this](const Tensor& input) { return input && writers_.contains(key(input)); };
    if (is_first || !same_value(x_of(sibling), x_of(node)) ||
        std::any_of(node.inputs.begin() + Linear::first_product, node.inputs.end(), is_computed)) {
      return;
    }
    append_products(sibling, node);
    sibling.outputs.push_back(node.outputs.front());
    node.outputs.clear();
  }

 private:
  /// The bare product that writes `value`, if nothing else reads it.
  Node* product_only_for(const Tensor& value) {
    const auto writer = writers_.find(key(value));
    if (writer == writers_.end() || readers_[key(value)] != 1 || !is_bare(*writer->second)) return nullptr;
    if (last_change_ && writer->second < last_change_) return nullptr;
    return same_value(writer->second->outputs.front(), value) ? writer->second : nullptr;
  }

  /// The product takes its reader's place, where all of its new operands are ready.
  static void replace(Node& reader, Node& product, const Linear& op) {
    reader = {product.name, op, product.inputs, reader.outputs};
    product.outputs.clear();
  }

  std::unordered_map<const tensor::Storage*, int> readers_;
  std::unordered_map<const tensor::Storage*, Node*> writers_;
  std::unordered_map<const tensor::Storage*, Node*> first_products_;
  const Node* last_change_ = nullptr;
};

}  // namespace

std::vector<Node> fuse(std::vector<Node> nodes, std::span<const Tensor> kept) {
  Fuser fuser{nodes, kept};
  for (Node& node : nodes) {
    fuser.reach(node);
    fuser.absorb_activation(node);
    fuser.absorb_residual(node);
  }
  for (Node& node : nodes) {
    fuser.reach(node);
    fuser.join_sibling(node);
  }
  std::erase_if(nodes, [](const Node& node) { return node.outputs.empty(); });
  return nodes;
}

}  // namespace ingot::ops
