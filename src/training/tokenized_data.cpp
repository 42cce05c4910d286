#include "training/tokenized_data.hpp"

#include <cstdlib>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "models/generation_config.hpp"
#include "training/data_file.hpp"
#include "training/document_encoder.hpp"
#include "training/trainable_state.hpp"

namespace ingot::training {

TokenizedData::TokenizedData(const TrainableModel& model, const TrainingOptions& options) : tokens_{options.out} {
  const models::ModelFolder& folder = detail::Access::state(model)->folder;
  if (hub::is_encoder_type(folder.config().text("model_type"))) {
    folder.config().refuse("model_type",
                           "training on text only for models that predict the next token; an encoder takes a loss of "
                           "your own, through TrainableModel");
  }
  const Tokenizer tokenizer = Tokenizer::load(folder.path());
  start_tokens_.assign(tokenizer.start_tokens().begin(), tokenizer.start_tokens().end());
  const std::int64_t vocabulary = model.sizes().vocabulary;
  auto generation = models::GenerationConfig::read(folder.source(), folder.config());
  generation.add_tokens_of(tokenizer);
  std::vector<TokenId>& ends = generation.end_tokens;
  std::erase_if(ends, [&](TokenId token) { return token >= vocabulary; });
  const auto store = [&](std::span<const TokenId> tokens) {
    for (const TokenId token : tokens) {
      if (token < vocabulary) continue;
      fail(ErrorCode::bad_file, "{}: the tokenizer gives the token {}, but the model has only {}",
           folder.path().string(), token, vocabulary);
    }
    tokens_.append(tokens);
  };

  DocumentEncoder encoder{tokenizer, ends, store};
  leeway_ = read_passages(options.data, options.monitor, [&](const Passage& passage) {
    encoder.add(passage.text);
    if (passage.is_record) encoder.finish(/*is_record=*/true);
  });
  encoder.finish(/*is_record=*/false);
}

bool TokenizedData::could_have_counted(std::int64_t count) const {
  return count > 0 && std::abs(count - tokens_.size()) <= leeway_;
}

}  // namespace ingot::training
