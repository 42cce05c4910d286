#include "ops/recomputation.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <span>
#include <unordered_map>
#include <utility>

#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

/// A result of the forward pass.
struct ForwardResult {
  std::size_t writer;
  std::size_t last_reader;  ///< Within that pass.
  bool is_kept = false;
  std::shared_ptr<tensor::Storage> copy{};  ///< Once it has been computed again.
};

class Recomputer {
 public:
  Recomputer(std::vector<Node> nodes, const Tensor& loss) : nodes_{std::move(nodes)} {
    for (; find(loss) == nullptr; ++forward_) {
      for (const Tensor& input : nodes_[forward_].inputs) {
        if (ForwardResult* result = find(input)) result->last_reader = forward_;
      }
      for (const Tensor& output : nodes_[forward_].outputs) {
        if (!tensor::storage_of(output).has_memory())
          results_.try_emplace(&tensor::storage_of(output), ForwardResult{forward_, forward_});
      }
    }
  }

  std::vector<Node> rewrite() && {
    choose_kept();
    rewritten_.assign(nodes_.begin(), nodes_.begin() + static_cast<std::ptrdiff_t>(forward_));
    for (const Node& node : std::span{nodes_}.subspan(forward_)) rewritten_.push_back(reading_copies(node));
    return std::move(rewritten_);
  }

 private:
  ForwardResult* find(const Tensor& value) {
    const auto found = value ? results_.find(&tensor::storage_of(value)) : results_.end();
    return found == results_.end() ? nullptr : &found->second;
  }

  /// The first node of each segment but the first. A segment's bytes are the geometric mean of all bytes and those
  /// that a cut keeps, which makes their sum least. Near that size it ends where least is alive, as between layers.
  std::vector<std::size_t> cuts() const {
    std::vector<double> written(forward_ + 1);  // Before each node, like the next.
    std::vector<double> alive(forward_ + 1);
    for (const auto& [storage, result] : results_) {
      const auto bytes = static_cast<double>(storage->bytes());
      written[result.writer + 1] += bytes;
      alive[result.writer + 1] += bytes;
      alive[result.last_reader + 1] -= bytes;
    }
    std::partial_sum(written.begin(), written.end(), written.begin());
    std::partial_sum(alive.begin(), alive.end(), alive.begin());
    std::vector<double> sorted = alive;
    std::ranges::sort(sorted);
    const double segment = std::sqrt(written.back() * std::max(1.0, sorted[forward_ / 4]));

    const auto first_after = [&](double bytes) { return std::ranges::upper_bound(written, bytes) - written.begin(); };
    std::vector<std::size_t> starts;
    for (double start = 0;;) {
      const std::ptrdiff_t earliest = first_after(start + segment / 2);
      const std::ptrdiff_t end = first_after(std::min(start + 3 * segment / 2, written.back() - segment / 2));
      if (earliest >= first_after(written.back() - segment / 2)) return starts;
      starts.push_back(std::min_element(alive.begin() + earliest, alive.begin() + std::max(end, earliest + 1)) -
                       alive.begin());
      start = written[starts.back()];
    }
  }

  void choose_kept() {
    const std::vector<std::size_t> starts = cuts();
    for (auto& [storage, result] : results_) {
      const auto next = std::ranges::upper_bound(starts, result.writer);
      result.is_kept = next == starts.end() || *next <= result.last_reader;  // The last segment is needed at once.
    }
    for (const Node& node : nodes_) {
      const auto has_memory = [](const Tensor& output) { return tensor::storage_of(output).has_memory(); };
      if (!node.changes_in_place() && std::ranges::none_of(node.outputs, has_memory)) continue;
      for (const Tensor& output : node.outputs) {
        if (ForwardResult* result = find(output)) result->is_kept = true;
      }
    }
  }

  Node reading_copies(Node node) {
    for (Tensor& input : node.inputs) {
      const ForwardResult* result = find(input);
      if (!result || result->is_kept) continue;
      if (!result->copy) repeat(nodes_[result->writer]);
      input = moved_to(input, result->copy);
    }
    return node;
  }

  void repeat(const Node& original) {
    Node node = reading_copies(original);
    for (Tensor& output : node.outputs) {
      const tensor::Storage& storage = tensor::storage_of(output);
      ForwardResult& result = results_.at(&storage);
      result.copy = std::make_shared<tensor::Storage>(storage.device(), storage.bytes());
      output = moved_to(output, result.copy);
    }
    rewritten_.push_back(std::move(node));
  }

  static Tensor moved_to(const Tensor& view, std::shared_ptr<tensor::Storage> storage) {
    tensor::State state = tensor::state_of(view);
    state.storage = std::move(storage);
    return tensor::make(std::move(state));
  }

  std::vector<Node> nodes_;
  std::size_t forward_ = 0;  ///< How many of them are the forward pass.
  std::unordered_map<const tensor::Storage*, ForwardResult> results_;
  std::vector<Node> rewritten_;
};

}  // namespace

std::vector<Node> with_recomputation(std::vector<Node> nodes, const Tensor& loss) {
  return Recomputer{std::move(nodes), loss}.rewrite();
}

}  // namespace ingot::ops
