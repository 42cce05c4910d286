#include "quantizing/layerwise.hpp"

#include <algorithm>
#include <ingot/stream.hpp>
#include <ranges>
#include <unordered_set>

#include "ops/dispatch.hpp"
#include "ops/experts.hpp"
#include "ops/fusion.hpp"

namespace ingot::quantizing {
namespace {

using ops::Node;
using tensor::storage_of;

/// The nodes that lead to some results.
std::vector<Node> leading_to(std::span<const Tensor> results, std::span<const Node> nodes) {
  std::unordered_set<const tensor::Storage*> needed;
  for (const Tensor& result : results) needed.insert(&storage_of(result));
  std::vector<Node> leading;
  for (const Node& node : std::views::reverse(nodes)) {
    if (std::ranges::none_of(node.outputs, [&](const Tensor& output) { return needed.contains(&storage_of(output)); }))
      continue;
    leading.push_back(node);
    for (const Tensor& input : node.inputs) {
      if (input) needed.insert(&storage_of(input));
    }
  }
  std::ranges::reverse(leading);
  return leading;
}

/// The shares by which the results of the experts that a product chooses are summed, if they are known before it.
Tensor shares_of(const Node& product, std::span<const Node> nodes) {
  if (!product.is<ops::ExpertProduct>()) return {};
  const auto summing = std::ranges::find_if(nodes, [&](const Node& node) {
    return node.is<ops::ExpertProduct>() && node.inputs_of<ops::ExpertProduct>().shares &&
           &storage_of(ops::ids_of(node)) == &storage_of(ops::ids_of(product));
  });
  if (summing == nodes.end()) return {};
  const Tensor& shares = summing->inputs_of<ops::ExpertProduct>().shares;
  const auto makes_them = [&](const Node& node) {
    return std::ranges::any_of(node.outputs,
                               [&](const Tensor& own) { return &storage_of(own) == &storage_of(shares); });
  };
  return std::any_of(nodes.data(), &product, makes_them) ? shares : Tensor{};
}

}  // namespace

LayerwisePass::LayerwisePass(WorkingModel& model, Weights format, const Text& calibration, const Text& held_out)
    : model_{&model},
      format_{format},
      length_{held_out.length},
      tokens_{Tensor::zeros({batch_sequences * length_}, ElementType::i32)},
      head_input_{Tensor::zeros({length_, model.loaded().width})} {
  for (const Text* text : {&held_out, &calibration}) {
    for (std::int64_t first = 0; first < text->sequences(); first += batch_sequences) {
      const std::span own = std::span{text->tokens}.subspan(first * length_, batch_sequences * length_);
      batches_.push_back({Tensor::from(own, tokens_.shape()), text == &held_out});
    }
  }
  ops::Recording recording{Device::current()};
  hidden_ = model.forward(tokens_, batch_sequences);
  model.loaded().model->head(hidden_);
  nodes_ = recording.take_nodes();
  logits_ = model.loaded().model->head(head_input_);
  head_nodes_ = recording.take_nodes();

  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    for (const Tensor& input : nodes_[i].inputs) {
      if (input) last_reader_[&storage_of(input)] = i;
    }
  }
  last_reader_[&storage_of(hidden_)] = nodes_.size();
  carried_bytes_.resize(nodes_.size() + 1);
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    for (const Tensor& output : nodes_[i].outputs) {
      for (std::size_t later = i + 1; later <= last_reader_[&storage_of(output)]; ++later)
        carried_bytes_[later] += storage_of(output).bytes();
    }
  }
}

std::size_t LayerwisePass::end_of_part(std::size_t first) const {
  constexpr int most_matrices = 8;
  std::size_t best = nodes_.size();
  int matrices = 0;
  for (std::size_t i = first; i < nodes_.size() && matrices <= most_matrices; ++i) {
    if (matrices > 0 && (best == nodes_.size() || carried_bytes_[i] < carried_bytes_[best])) best = i;
    if (model_->matrix_of(nodes_[i])) ++matrices;
  }
  return best;
}

std::vector<Node> LayerwisePass::with_originals(std::span<const Node> nodes) const {
  std::vector<Node> changed{nodes.begin(), nodes.end()};
  for (Node& node : changed) {
    const Matrix* matrix = model_->matrix_of(node);
    if (!matrix) continue;
    const auto pack_one = [&](std::int64_t index) {
      return ops::pack_rows(matrix->original(index), format_, {}, Device::current());
    };
    const Shape& shape = matrix->working.shape();
    *std::ranges::find_if(node.inputs, [](const Tensor& input) { return input && tensor::layout_of(input); }) =
        shape.rank() == 2 ? pack_one(0) : ops::pack_stack(shape, pack_one);
  }
  return changed;
}

void LayerwisePass::run_batch(Batch& batch, ops::Plan* plan, std::span<const Tensor> carried_on,
                              std::size_t end) const {
  const Stream stream = Stream::current(Device::current());
  stream.copy(tokens_.buffer(), batch.tokens.buffer());
  for (const auto& [storage, value] : batch.carried) stream.copy(storage->buffer(), value);
  std::erase_if(batch.carried, [&](const auto& entry) { return last_reader_.at(entry.first) < end; });
  if (plan) plan->run();
  for (const Tensor& value : carried_on) {
    const Buffer& own = storage_of(value).buffer();
    stream.copy(batch.carried[&storage_of(value)] = Buffer{own.device(), own.size()}, own);
  }
  stream.wait();
}

void LayerwisePass::run_part(std::size_t first, std::size_t end, std::map<const Matrix*, Moments>& moments,
                             const std::function<void()>& pulse) {
  const std::span part = std::span{nodes_}.subspan(first, end - first);
  std::vector<Tensor> carried_on;
  std::vector<Tensor> kept;
  std::vector<const Node*> products;
  std::vector<Tensor> shares;
  for (const Node& node : part) {
    std::ranges::copy_if(node.outputs, std::back_inserter(carried_on),
                         [&](const Tensor& own) { return last_reader_.at(&storage_of(own)) >= end; });
    if (!model_->matrix_of(node) || node.is<ops::Embedding>()) continue;
    products.push_back(&node);
    kept.push_back(node.inputs.front());
    if (node.is<ops::ExpertProduct>()) kept.push_back(ops::ids_of(node));
    if (shares.emplace_back(shares_of(node, nodes_))) kept.push_back(shares.back());
  }
  kept.insert(kept.end(), carried_on.begin(), carried_on.end());
  for (const Tensor& value : kept) {
    if (!storage_of(value).has_memory()) storage_of(value).allocate();
  }
  std::optional<ops::Plan> plan;
  if (const std::vector<Node> needed = leading_to(kept, part); !needed.empty())
    plan.emplace(ops::fuse(with_originals(needed), kept), kept, Device::current());

  // Neighbouring products of one input, such as queries, keys and values, have the same moments.
  const auto repeats = [&](std::size_t i) {
    const auto x_of = [&](std::size_t own) { return &tensor::state_of(products[own]->inputs.front()); };
    return i > 0 && products[i]->is<ops::Linear>() && products[i - 1]->is<ops::Linear>() && x_of(i) == x_of(i - 1);
  };
  std::vector<Moments> of_products(products.size());
  for (Batch& batch : batches_) {
    run_batch(batch, plan ? &*plan : nullptr, carried_on, end);
    for (std::size_t i = 0; i < products.size() && !batch.is_held_out; ++i) {
      if (!repeats(i)) of_products[i].add(*products[i], shares[i]);
    }
    pulse();
  }
  for (std::size_t i = 0; i < products.size(); ++i) {
    if (repeats(i)) of_products[i] = of_products[i - 1];
    moments[model_->matrix_of(*products[i])].add(of_products[i]);
  }
}

void LayerwisePass::run(const std::function<void(const Matrix&, const Moments&)>& round,
                        const std::function<void()>& pulse) {
  std::map<const Matrix*, Moments> moments;
  std::vector<const Matrix*> waiting(model_->matrices().size());
  std::ranges::transform(model_->matrices(), waiting.begin(), [](const Matrix& matrix) { return &matrix; });
  for (std::size_t first = 0, end = 0; first < nodes_.size(); first = end) {
    end = end_of_part(first);
    run_part(first, end, moments, pulse);
    for (const Node& node : std::span{nodes_}.first(end)) {
      for (const Tensor& output : node.outputs) {
        if (last_reader_.at(&storage_of(output)) < end) storage_of(output).give_back();
      }
    }
    const auto is_over = [&](const Matrix* matrix) { return last_reader_[&storage_of(matrix->working)] < end; };
    for (const Matrix* matrix : waiting) {
      if (!is_over(matrix)) continue;
      round(*matrix, moments[matrix]);
      moments.erase(matrix);
    }
    std::erase_if(waiting, is_over);
  }
  std::erase_if(batches_, [](const Batch& batch) { return !batch.is_held_out; });
}

Tensor LayerwisePass::held_out_logits(std::int64_t sequence) {
  if (!head_) head_.emplace(with_originals(head_nodes_), std::span{&logits_, 1}, Device::current());
  const Buffer input = head_input_.buffer();
  const Buffer& of_batch = batches_[sequence / batch_sequences].carried.at(&storage_of(hidden_));
  Stream::current(Device::current())
      .copy(input, of_batch.slice(sequence % batch_sequences * input.size(), input.size()));
  head_->run();
  return logits_;
}

}  // namespace ingot::quantizing
