#include "training/dataset.hpp"

#include <fmt/format.h>

#include "training/conversations.hpp"
#include "training/windows.hpp"

namespace ingot::training {
namespace {

std::unique_ptr<const Examples> examples_of(const TokenizedData& data, std::int64_t window, bool holds_out) {
  if (data.conversations().empty()) return std::make_unique<Windows>(data, window, holds_out);
  return std::make_unique<Conversations>(data, holds_out);
}

}  // namespace

Dataset::Dataset(const TrainableModel& model, const TrainingOptions& options)
    : data_{model, options, options.data},
      context_{options.context.value_or(data_.conversations().empty() ? usual_window(data_, model.sizes().context)
                                                                      : model.sizes().context)},
      examples_{examples_of(data_, context_, /*holds_out=*/!options.eval)} {
  if (!options.eval) return;
  // The length of a text's windows is no limit for a conversation.
  TrainingOptions reading = options;
  reading.context = data_.conversations().empty() ? model.sizes().context : context_;
  const TokenizedData& eval = eval_data_.emplace(model, reading, *options.eval);
  const std::int64_t longest = data_.conversations().empty() ? context_ : std::min<std::int64_t>(context_, 512);
  eval_examples_ = examples_of(eval, std::clamp<std::int64_t>(eval.tokens().size() - 1, 1, longest), false);
}

Selection Dataset::held_out() const {
  if (eval_examples_) return {eval_examples_.get(), 0, eval_examples_->trained()};
  return {examples_.get(), examples_->trained(), examples_->held_out()};
}

Selection Dataset::sample() const {
  const std::int64_t all = examples_->trained();
  const std::int64_t count = std::min(all, std::clamp<std::int64_t>(512 / examples_->size_of(0).labels, 4, 32));
  return {examples_.get(), 0, count, all / count};
}

std::string Dataset::description() const {
  return data_.description() + (eval_data_ ? fmt::format(", and {} held out", eval_data_->description()) : "");
}

}  // namespace ingot::training
