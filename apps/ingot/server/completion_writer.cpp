#include <algorithm>

#include "server/choice_writer.hpp"
#include "server/shapes.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

std::int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

/// A choice's text and log-probabilities, since they were last taken. Offsets count characters from the prompt's start.
class ScoredText {
 public:
  ScoredText(const Tokenizer& tokenizer, std::string prompt, std::vector<TokenId> tokens)
      : tokenizer_{&tokenizer},
        prompt_{std::move(prompt)},
        prompt_tokens_{std::move(tokens)},
        decoder_{tokenizer, {.skip_special_tokens = true, .continues = true}},
        offset_{count_characters(prompt_)} {}

  /// `scores` are those of the prompt's tokens after the first, if they were asked for.
  void echo(const std::vector<ScoredToken>& scores) {
    text_ = prompt_;
    TokenDecoder decoder{*tokenizer_};
    std::int64_t offset = 0;
    for (std::size_t i = 0; i < prompt_tokens_.size() && i <= scores.size(); ++i) {
      add_entry(prompt_tokens_[i], i == 0 ? nullptr : &scores[i - 1], std::min(offset, offset_));
      const bool was_added = offset == 0 && tokenizer_->is_special(prompt_tokens_[i]) &&
                             !prompt_.starts_with(tokenizer_->bytes(prompt_tokens_[i]));
      if (!was_added) offset += count_characters(decoder.push(prompt_tokens_[i]));
    }
  }

  void add_text(std::string_view text) { text_ += text; }

  void add_score(const ScoredToken& score) {
    add_entry(score.token, &score, offset_);
    offset_ += count_characters(decoder_.push(score.token));
  }

  std::string take_text() { return std::exchange(text_, {}); }

  Json take_logprobs() {
    return {{"tokens", std::exchange(spellings_, {})},
            {"token_logprobs", std::exchange(logprobs_, {})},
            {"text_offset", std::exchange(offsets_, {})},
            {"top_logprobs", std::exchange(tops_, {})}};
  }

 private:
  void add_entry(TokenId token, const ScoredToken* score, std::int64_t offset) {
    spellings_.emplace_back(spelling(*tokenizer_, token));
    offsets_.emplace_back(offset);
    logprobs_.push_back(score ? Json(finite_logprob(score->logprob)) : Json{});
    Json& top = tops_.emplace_back();
    if (!score) return;
    for (const TokenLogprob& other : score->top)
      top.emplace(spelling(*tokenizer_, other.token), finite_logprob(other.logprob));
    top.emplace(spelling(*tokenizer_, token), finite_logprob(score->logprob));
  }

  const Tokenizer* tokenizer_;
  std::string prompt_;
  std::vector<TokenId> prompt_tokens_;
  TokenDecoder decoder_;
  std::int64_t offset_;
  std::string text_;
  Json::array_t spellings_;
  Json::array_t logprobs_;
  Json::array_t offsets_;
  Json::array_t tops_;
};

class CompletionWriter final : public ChoiceWriter {
 public:
  CompletionWriter(Body& body, const Served& served, const Task& task, const std::vector<std::string>& texts)
      : ChoiceWriter{{"cmpl-", "text_completion", "text_completion"},
                     body,
                     served,
                     texts.size() * task.choices_per_prompt},
        echoes_{body["echo"].flag()},
        has_logprobs_{task.prompts.front().generation.logprobs.has_value()},
        streams_tokens_{is_streamed() && !(echoes_ && has_logprobs_)} {
    for (std::size_t index = 0; index < choice_count(); ++index) {
      const std::size_t prompt = index / task.choices_per_prompt;
      choices_.emplace_back(served.model.tokenizer(), texts[prompt],
                            task.prompts[prompt].tokens.value_or(std::vector<TokenId>{}));
      if (echoes_ && streams_tokens_) choices_.back().add_text(texts[prompt]);
    }
  }

  bool is_quick() const override { return streams_tokens_; }

  void add(std::size_t choice, const Token& token) override {
    if (!streams_tokens_ || (token.text.empty() && !token.logprobs)) return;
    choices_[choice].add_text(token.text);
    if (token.logprobs) choices_[choice].add_score(*token.logprobs);
    emit_chunk(take_choice(choice, nullptr));
  }

  void end(std::size_t choice, const Generation& result) override {
    if (!streams_tokens_) {
      if (echoes_) choices_[choice].echo(result.prompt_logprobs);
      choices_[choice].add_text(result.text);
      for (const ScoredToken& score : result.logprobs) choices_[choice].add_score(score);
    }
    end_choice(choice, take_choice(choice, finish_name(result)));
  }

 private:
  Json take_choice(std::size_t index, const Json& reason) {
    return {{"index", index},
            {"text", choices_[index].take_text()},
            {"finish_reason", reason},
            {"logprobs", has_logprobs_ ? choices_[index].take_logprobs() : Json{}}};
  }

  bool echoes_;
  bool has_logprobs_;
  bool streams_tokens_;  ///< The prompt's log-probabilities come first, and are known only at the end.
  std::vector<ScoredText> choices_;
};

}  // namespace

std::unique_ptr<ReplyWriter> completion_writer(Body& body, const Served& served, const Task& task,
                                               const std::vector<std::string>& prompts) {
  return std::make_unique<CompletionWriter>(body, served, task, prompts);
}

}  // namespace ingot::server
