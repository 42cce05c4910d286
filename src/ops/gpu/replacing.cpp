#include "ops/gpu/replacing.hpp"

#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

using ops::Node;

class Replacer {
 public:
  explicit Replacer(std::span<Node> nodes) {
    for (Node& node : nodes) {
      for (const Tensor& input : node.inputs) {
        if (input) ++uses_[&tensor::storage_of(input)].readers;
      }
      uses_[&tensor::storage_of(node.outputs.front())].writer = &node;
    }
  }

  /// A node that is absorbed is left without outputs.
  void replace(Node& node, const Tuning& tuning, const Node* first_movable) {
    Replacement replacement{&tuning, node, std::vector<Node>(node.inputs.size()), tuning.workspace(node)};
    for (std::size_t i = 0; i < replacement.feeders.size(); ++i) {
      Node* feeder = writer_only_for(node.inputs[i]);
      if (!feeder || feeder < first_movable || !tuning.absorbs(*feeder, i)) continue;
      node.inputs[i] = {};
      node.inputs.insert(node.inputs.end(), feeder->inputs.begin(), feeder->inputs.end());
      node.outputs.insert(node.outputs.end(), feeder->outputs.begin(), feeder->outputs.end());
      replacement.feeders[i] = std::exchange(*feeder, {});
    }
    node.outputs.insert(node.outputs.end(), replacement.workspace.begin(), replacement.workspace.end());
    node.replacement = std::make_shared<const Replacement>(std::move(replacement));
  }

 private:
  struct Uses {
    Node* writer = nullptr;
    int readers = 0;
  };

  /// The node that writes just `value`, if nothing else reads it. One that has memory by now is kept for the caller.
  Node* writer_only_for(const Tensor& value) {
    if (!value || tensor::storage_of(value).has_memory()) return nullptr;
    const auto [writer, readers] = uses_[&tensor::storage_of(value)];
    if (!writer || readers != 1) return nullptr;
    const std::vector<Tensor>& results = (writer->replacement ? writer->replacement->node : *writer).outputs;
    return results.size() == 1 && results.front().shape() == value.shape() ? writer : nullptr;
  }

  std::unordered_map<const tensor::Storage*, Uses> uses_;
};

}  // namespace

void replace_hot_ops(std::vector<Node>& nodes, const Choice& choose) {
  std::optional<Replacer> replacer;
  const Node* first_movable = nodes.data();
  for (Node& node : nodes) {
    if (node.changes_in_place()) first_movable = &node + 1;
    const Tuning* tuning = choose(node);
    if (!tuning) continue;
    if (!replacer) replacer.emplace(nodes);
    replacer->replace(node, *tuning, first_movable);
  }
  std::erase_if(nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace ingot::gpu
