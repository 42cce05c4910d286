#include "ops/cpu/backend.hpp"

#include <algorithm>
#include <utility>

#include "ops/cpu/cache_layout.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "ops/custom_op.hpp"
#include "ops/packing.hpp"
#include "runtime/cpu/driver.hpp"
#include "tensor/state.hpp"

namespace ingot::cpu {
namespace {

using ops::Node;

Graph graph_of(std::span<const Node> nodes) {
  const auto is_empty = [](const Tensor& output) { return output.shape().count() == 0; };
  Tasks tasks;
  std::vector<Buffer> buffers;
  for (const Node& node : nodes) {
    if (std::ranges::all_of(node.outputs, is_empty)) continue;  // Its operands may have no address.
    const std::size_t first = tasks.size();
    std::visit([&](const auto& op) { lower(op, node, tasks); }, node.op);
    for (Task& task : std::span{tasks}.subspan(first)) task.name = node.name;
    for (const auto* operands : {&node.inputs, &node.outputs}) {
      for (const Tensor& operand : *operands) {
        if (operand) buffers.push_back(tensor::storage_of(operand).buffer());
      }
    }
  }
  return make_graph(std::move(tasks), std::move(buffers));
}

class Executable final : public ops::Executable {
 public:
  explicit Executable(std::span<const Node> nodes) : graph_{graph_of(nodes)} {}

  void run(const Stream& stream) override { stream.run(graph_); }

 private:
  Graph graph_;
};

class Backend final : public ops::Backend {
 public:
  std::uint64_t packed_bytes(const Shape& shape, ElementType type) const override {
    const Shape padded{divide_up(shape[0], panel_rows), divide_up(shape[1], line_depth(type)), line_bytes};
    return padded.count();
  }

  std::uint64_t cache_bytes(const KvCacheOptions& options) const override { return CacheLayout::bytes_for(options); }

  bool is_invariant() const override { return true; }

  bool multiplies_by_packed_bf16() const override { return kernels().transpose_panel != nullptr; }

  std::vector<Node> prepare(std::vector<Node> nodes) const override {
    std::vector<Node> prepared;
    for (Node& node : nodes) {
      if (node.is<ops::Attention>()) node.outputs.push_back(attention_workspace(node));
      if (node.is<ops::Sample>()) node.outputs.push_back(sample_workspace(node));
      if (node.is<ops::Matmul>()) node.outputs.push_back(matmul_workspace(node));
      if (node.is<ops::ExpertProduct, ops::ExpertOuterProduct>()) add_expert_workspace(node);
      if (node.is<ops::Linear>()) {
        pack_plain_weights(node, prepared);
        add_linear_workspace(node);
      }
      prepared.push_back(std::move(node));
    }
    return prepared;
  }

  std::unique_ptr<ops::Executable> compile(std::span<const Node> nodes) const override {
    return std::make_unique<Executable>(nodes);
  }

 private:
  /// Weights in the plain layout may change, so they are packed into the arena just before each use.
  static void pack_plain_weights(Node& linear, std::vector<Node>& before) {
    for (std::size_t i = ops::Linear::first_product; i < linear.inputs.size(); i += 2) {
      Tensor& weight = linear.inputs[i];
      if (weight.is_packed()) continue;
      const Tensor packed = ops::packed_matrix(weight.shape(), weight.type(), weight.device());
      before.push_back({"pack", ops::Pack{}, {std::exchange(weight, packed)}, {packed}});
    }
  }
};

}  // namespace

const ops::Backend& backend() {
  static const Backend instance;
  return instance;
}

void lower(const ops::Custom& op, const Node& node, Tasks& tasks) {
  const Graph graph{node.device(), [&] { ops::bind_custom(op, node)(Stream::current(node.device())); }};
  std::ranges::move(tasks_of(graph), std::back_inserter(tasks));
}

std::byte* bytes_of(const Tensor& tensor) { return tensor ? address_of(tensor::storage_of(tensor).buffer()) : nullptr; }

int pieces_for(std::int64_t items, std::int64_t elements) {
  constexpr std::int64_t least_elements = 8192;
  constexpr std::int64_t pieces_per_thread = 4;
  const std::int64_t most = std::min(items, cpu_threads() * pieces_per_thread);
  return static_cast<int>(std::max<std::int64_t>(1, std::min(most, items * elements / least_elements)));
}

}  // namespace ingot::cpu
