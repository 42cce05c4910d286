#include "training/conversations.hpp"

#include <numeric>

namespace ingot::training {

Conversations::Conversations(const TokenizedData& data, bool holds_out)
    : data_{&data}, held_out_{holds_out ? usual_held_out(std::ssize(data.conversations())) : 0} {}

ExampleSize Conversations::size_of(std::int64_t example) const {
  const StoredConversation& stored = data_->conversations()[example];
  return {std::reduce(stored.lengths.begin(), stored.lengths.end()) - std::ssize(stored.lengths), stored.labels};
}

std::int64_t Conversations::longest() const {
  std::int64_t most = 0;
  for (std::int64_t i = 0; i < trained(); ++i) most = std::max(most, size_of(i).inputs);
  return most;
}

void Conversations::append(std::int64_t example, Batch& batch) const {
  const StoredConversation& stored = data_->conversations()[example];
  std::int64_t first = stored.first;
  for (const std::int64_t length : stored.lengths) {
    MarkedTokens tokens(length);
    data_->tokens().read(first, tokens);
    first += length;
    batch.lengths.push_back(length - 1);
    for (std::int64_t i = 1; i < length; ++i) {
      if (tokens[i] >= 0) {
        batch.rows.push_back(static_cast<std::int32_t>(batch.inputs.size()));
        batch.labels.push_back(tokens[i]);
      }
      batch.inputs.push_back(token_in(tokens[i - 1]));
    }
  }
}

Batch Conversations::largest_batch(std::int64_t count) const {
  std::vector<std::int64_t> order(trained());
  std::iota(order.begin(), order.end(), 0);
  const auto largest = [&](std::int64_t ExampleSize::* measure, const auto& take) {
    std::ranges::partial_sort(order, order.begin() + std::min(count, trained()), std::greater{},
                              [&](std::int64_t example) { return size_of(example).*measure; });
    for (std::int64_t i = 0; i < count; ++i) take(order[i % trained()]);
  };
  Batch batch{.seeds = {0}};
  std::int64_t labels = 0;
  largest(&ExampleSize::inputs, [&](std::int64_t example) { append(example, batch); });
  largest(&ExampleSize::labels, [&](std::int64_t example) { labels += size_of(example).labels; });
  batch.labels.resize(labels);
  batch.rows.resize(labels);
  return batch;
}

}  // namespace ingot::training
