#include "training/tokenized_data.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "models/generation_config.hpp"
#include "models/loader.hpp"
#include "tensor/split_mix.hpp"
#include "training/data_file.hpp"
#include "training/document_encoder.hpp"
#include "training/trainable_state.hpp"

namespace ingot::training {

class TokenizedData::Reader {
 public:
  Reader(TokenizedData& data, const TrainableModel& model, const TrainingOptions& options)
      : data_{data},
        model_{*detail::Access::state(model)},
        options_{options},
        vocabulary_{model.sizes().vocabulary},
        limit_{options.context.value_or(model.sizes().context)},
        tokenizer_{Tokenizer::load(model_.adapter.value_or(model_.folder.path()), model_.folder.path())} {}

  void read() {
    data_.start_tokens_.assign(tokenizer_.start_tokens().begin(), tokenizer_.start_tokens().end());
    DocumentEncoder documents{tokenizer_, end_tokens(), [this](std::span<const TokenId> tokens) { store(tokens); }};
    std::optional<bool> has_conversations;
    data_.leeway_ = read_passages(data_.file_, options_.monitor, [&](const Passage& passage) {
      const bool is_conversation = passage.kind == Passage::Kind::conversation;
      if (std::exchange(has_conversations, is_conversation) == !is_conversation) {
        fail(ErrorCode::bad_file, R"({}: the data mixes conversations with records that have a "text")", passage.place);
      }
      if (is_conversation) {
        add_conversation(passage);
        return;
      }
      documents.add(passage.text);
      if (passage.kind == Passage::Kind::document) documents.finish(/*is_record=*/true);
    });
    documents.finish(/*is_record=*/false);
    report_losses();
  }

 private:
  std::vector<TokenId> end_tokens() const {
    auto generation = models::GenerationConfig::read(model_.folder.source(), model_.folder.config(), model_.adapter);
    generation.add_tokens_of(tokenizer_);
    std::erase_if(generation.end_tokens, [&](TokenId token) { return token >= vocabulary_; });
    return generation.end_tokens;
  }

  void store(std::span<const TokenId> tokens) {
    for (const TokenId token : tokens) {
      if (token_in(token) < vocabulary_) continue;
      fail(ErrorCode::bad_file, "{}: the tokenizer gives the token {}, but the model has only {}",
           model_.folder.path().string(), token_in(token), vocabulary_);
    }
    data_.tokens_.append(tokens);
  }

  void add_conversation(const Passage& record) {
    DialogueEncoder& encoder =
        dialogues_
            ? *dialogues_
            : dialogues_.emplace(tokenizer_, models::load_template(model_.folder.path(), model_.adapter), end_tokens());
    std::vector<MarkedTokens> sequences = encoder.encode(record.text, record.place, limit_);
    if (std::ssize(sequences.back()) > limit_) shorten(sequences, record.place);
    if (sequences.empty()) return;
    StoredConversation& stored = data_.conversations_.emplace_back(StoredConversation{.first = data_.tokens_.size()});
    std::uint64_t& digest = data_.digest_of_conversations_;
    digest = digest_of(io::parse_json(record.text, record.place).dump(), digest);
    for (const MarkedTokens& sequence : sequences) {
      store(sequence);
      stored.lengths.push_back(std::ssize(sequence));
      for (const TokenId token : sequence) {
        if (token < 0) continue;
        ++stored.labels;
        digest = split_mix(digest, token);
      }
    }
  }

  void shorten(std::vector<MarkedTokens>& sequences, std::string_view place) {
    MarkedTokens& last = sequences.back();
    if (options_.too_long == TooLong::refuse) {
      fail(ErrorCode::context_full, "{}: the conversation reaches {} tokens, but the context holds {}", place,
           last.size(), limit_);
    }
    last.resize(limit_);
    while (!last.empty() && last.back() < 0) last.pop_back();
    if (last.empty()) sequences.pop_back();
    if (options_.too_long == TooLong::drop) sequences.clear();
    ++(sequences.empty() ? dropped_ : cut_);
  }

  void report_losses() const {
    const std::string file = data_.file_.string();
    if (dropped_ > 0 && data_.conversations_.empty())
      fail(ErrorCode::bad_file, "{}: no conversation is left within the context of {} tokens", file, limit_);
    if (dropped_ + cut_ == 0) return;
    options_.monitor.warn(fmt::format("{}: to fit {} tokens, {} of {} conversations were dropped and {} cut", file,
                                      limit_, dropped_, dropped_ + std::ssize(data_.conversations_), cut_));
  }

  TokenizedData& data_;
  const detail::Access::State<TrainableModel>& model_;
  const TrainingOptions& options_;
  std::int64_t vocabulary_;
  std::int64_t limit_;
  Tokenizer tokenizer_;
  std::optional<DialogueEncoder> dialogues_;  ///< Text needs no template, and so trains whatever that is like.
  std::int64_t dropped_ = 0;
  std::int64_t cut_ = 0;
};

TokenizedData::TokenizedData(const TrainableModel& model, const TrainingOptions& options, std::filesystem::path file)
    : file_{std::move(file)}, tokens_{options.out} {
  const Config& config = detail::Access::state(model)->folder.config();
  if (hub::is_encoder_type(config.text("model_type"))) {
    config.refuse("model_type",
                  "training on text only for models that predict the next token; an encoder takes a loss of your own, "
                  "through TrainableModel");
  }
  Reader{*this, model, options}.read();
}

std::string TokenizedData::description() const {
  if (conversations_.empty()) return fmt::format("{} tokens with the digest {:016x}", tokens_.size(), tokens_.digest());
  return fmt::format("{} conversations with the digest {:016x}", conversations_.size(), digest_of_conversations_);
}

bool TokenizedData::could_have_counted(std::int64_t count) const {
  return count > 0 && conversations_.empty() && std::abs(count - tokens_.size()) <= leeway_;
}

}  // namespace ingot::training
