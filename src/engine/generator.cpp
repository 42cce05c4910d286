#include "engine/generator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "ops/sampling.hpp"

namespace ingot {
namespace engine {
namespace {

/// Room for this many new tokens is made at the start, so that most generations never pause to grow.
constexpr std::int64_t usual_reserved_tokens = 512;

/// The limits where neither the caller nor the model names one. A model that thinks aloud needs the second.
constexpr std::int64_t usual_continuation_tokens = 512;
constexpr std::int64_t usual_reply_tokens = 4096;

const models::GenerationSettings& settings_for(const LanguageModel& model, const GenerateOptions& options) {
  static const models::GenerationSettings usual;
  const models::GenerationSettings& settings =
      options.model_settings ? models::loaded(model).generation.settings : usual;
  settings.require_supported(options);
  return settings;
}

SequenceState& with_checked_prompt(SequenceState& sequence, const LanguageModel& model, std::int64_t context) {
  if (sequence.tokens.empty()) {
    const std::vector<TokenId>& start_tokens = models::loaded(model).generation.start_tokens;
    require(!start_tokens.empty(), "the prompt is empty, and the model has no start token");
    sequence.tokens.push_back(start_tokens.front());
  }
  model.info().require_fit(sequence.size(), "the prompt");
  if (sequence.size() > context) {
    ingot::fail(ErrorCode::context_full, "the prompt has {} tokens, but the memory for the cache holds {}",
                sequence.size(), context);
  }
  check_tokens(sequence.tokens, model.info());
  return sequence;
}

std::vector<TokenId> end_tokens_of(const LanguageModel& model, const GenerateOptions& options, const TextKind& kind) {
  if (options.end_tokens) return *options.end_tokens;
  std::vector<TokenId> tokens = models::loaded(model).generation.end_tokens;
  if (kind.end_of_turn && std::ranges::count(tokens, *kind.end_of_turn) == 0) tokens.push_back(*kind.end_of_turn);
  return tokens;
}

std::int64_t max_tokens_of(const models::GenerationSettings& settings, const GenerateOptions& options,
                           const TextKind& kind, std::int64_t prompt_size) {
  const std::int64_t usual = kind.is_reply ? usual_reply_tokens : usual_continuation_tokens;
  const std::int64_t most =
      options.max_tokens ? *options.max_tokens : settings.max_tokens_after(prompt_size).value_or(usual);
  require(most >= 0, "max_tokens is {}, but must be 0 or more", most);
  return most;
}

}  // namespace

void check_tokens(std::span<const TokenId> tokens, const ModelInfo& info) {
  for (const TokenId token : tokens) {
    require(token >= 0 && token < info.vocabulary,
            "the token id {} is outside the model's vocabulary of {}; is the tokenizer its own?", token,
            info.vocabulary);
  }
}

Generator::Generator(const LanguageModel& model, SequenceState& sequence, const GenerateOptions& options,
                     const TextKind& kind, std::int64_t context)
    : settings_{&settings_for(model, options)},
      sequence_{&with_checked_prompt(sequence, model, context)},
      options_{&options},
      end_tokens_{end_tokens_of(model, options, kind)},
      max_tokens_{max_tokens_of(*settings_, options, kind, sequence.size())},
      limit_{std::min(max_tokens_, context - sequence.size() + 1)},  // The last token is never read.
      vocabulary_{model.info().vocabulary},
      chooser_{models::loaded(model), *settings_, options, sequence.tokens, end_tokens_},
      form_{kind.form ? kind.form : std::make_shared<const reply::Form>(reply::Setting{}, options)},
      result_{.finish_reason = limit_ == max_tokens_ ? FinishReason::length : FinishReason::context_full,
              .prompt_tokens = sequence.size()} {
  prepare_text(model, kind.continues);
  chooser_.reserve(reserved_tokens());
  result_.tokens.reserve(reserved_tokens());
  sequence.prompt_size = sequence.size();
  sequence.history_size =
      kind.opening_tokens > 0 ? std::max<std::int64_t>(0, sequence.size() - kind.opening_tokens) : 0;
  sequence.first_logits = options.prompt_logprobs ? 0 : sequence.size() - 1;
  sequence.generator = this;
}

void Generator::prepare_text(const LanguageModel& model, bool continues) {
  const reply::Form& form = *form_;
  const bool splits = options_->split_reply && options_->decode &&
                      (form.reasoning != nullptr || form.headers != nullptr || !form.tools.empty());
  if (!form.grammars.empty() || splits) markers_ = form.marker_tokens(model.tokenizer());
  if (!form.grammars.empty()) {
    constraint_.emplace(form, model.tokenizer(), grammar::MatcherOptions{end_tokens_, markers_, continues},
                        vocabulary_);
    if (constraint_->is_exhausted()) {
      limit_ = 0;
      result_.finish_reason = FinishReason::stop;
    }
  }
  if (splits) parser_.emplace(form);

  // The model's own stop strings would cut a text that its grammar has not ended.
  const auto model_stop = form.has_free_text() ? std::span{settings_->stop_strings} : std::span<const std::string>{};
  if (!options_->decode && options_->stop.empty() && model_stop.empty()) return;
  text_.emplace(model.tokenizer(), GeneratedTextOptions{.continues = continues,
                                                        .keep_special_tokens = options_->keep_special_tokens,
                                                        .stop = options_->stop,
                                                        .model_stop = model_stop,
                                                        .markers = markers_,
                                                        .parser = parser_ ? &*parser_ : nullptr,
                                                        .reserved_tokens = reserved_tokens()});
  text_->follow(sequence_->tokens);
}

std::int64_t Generator::reserved_tokens() const { return std::clamp<std::int64_t>(limit_, 1, usual_reserved_tokens); }

std::optional<SampleSettings> Generator::describe(std::int64_t position, std::vector<std::int32_t>& lists) noexcept
    try {
  if (!start_) start_ = Clock::now();
  if (position + 1 < result_.prompt_tokens) {
    return ops::settings_of({.logprobs = options_->prompt_logprobs, .given = sequence_->tokens[position + 1]},
                            vocabulary_, lists);
  }
  if (limit_ == 0) return std::nullopt;
  return chooser_.describe(sequence_->tokens, mask(), lists);
} catch (...) {
  fail(std::current_exception());
  return std::nullopt;
}

void Generator::take(std::int64_t position, const StepRow& row) noexcept try {
  if (is_done_) return;
  if (position + 1 < result_.prompt_tokens) {
    result_.prompt_logprobs.push_back(row.choice());
  } else if (limit_ == 0) {
    is_done_ = true;
  } else {
    choose(row);
  }
} catch (...) {
  fail(std::current_exception());
}

void Generator::take_drafted(const StepRow& row) noexcept try {
  ++result_.accepted_tokens;
  chooser_.prepare(sequence_->tokens, mask());
  choose(row);
} catch (...) {
  fail(std::current_exception());
}

void Generator::guess(std::int64_t most) {
  guesses_.look_up(sequence_->tokens, constraint_ ? constraint_->forced_tokens() : std::vector<TokenId>{},
                   std::min(most, limit_ - std::ssize(result_.tokens) - 1));
  if (constraint_ && !guesses_.all().empty() && !constraint_->allows(guesses_.all().front().token)) guesses_.clear();
}

bool Generator::take_guess(TokenLogprob guess, bool is_first) {
  if (guess.token >= vocabulary_ || (is_first && constraint_ && !constraint_->allows(guess.token))) return false;
  if (is_first) guesses_.clear();
  if (guesses_.is_full()) return false;
  guesses_.add_from_model(guess.token, std::exp(guess.logprob));
  return true;
}

void Generator::choose(const StepRow& row) {
  append(chooser_.choose(row, sequence_->tokens, /*is_last=*/std::ssize(result_.tokens) + 1 == max_tokens_));
}

void Generator::append(ScoredToken choice) {
  Token token{.id = choice.token};
  sequence_->tokens.push_back(token.id);
  result_.tokens.push_back(token.id);
  guesses_.observe(token.id);
  if (options_->logprobs) token.logprobs = &result_.logprobs.emplace_back(std::move(choice));

  const bool is_end = std::ranges::count(end_tokens_, token.id) > 0;
  const std::chrono::duration<double> time = Clock::now() - start_.value_or(Clock::now());
  const bool is_out_of_time = settings_->max_time && time.count() > *settings_->max_time;
  if (constraint_ && !is_end) constraint_->accept(token.id);
  const bool has_ended = is_end || (constraint_ && constraint_->is_exhausted());
  is_done_ = has_ended || is_out_of_time || std::ssize(result_.tokens) == limit_;
  if (text_) {
    if (!is_end) text_->push(token.id);
    if (is_done_) text_->finish();
    token.text = text_->take_new();
  }
  if (has_ended || (text_ && text_->has_stopped())) {
    is_done_ = true;
    result_.finish_reason = FinishReason::stop;
    if (text_) result_.stop_string = text_->stop_string();
  } else if (is_out_of_time) {
    result_.finish_reason = FinishReason::length;
  }
  if (parser_) parser_->take_parts(token);
  if (!has_calls()) token.tool_calls = {};
  if (has_ended && has_calls()) result_.finish_reason = FinishReason::tool_calls;
  token_ = token;
}

void Generator::stop() {
  if (result_.finish_reason != FinishReason::stop && result_.finish_reason != FinishReason::tool_calls)
    result_.finish_reason = FinishReason::caller;
  is_done_ = true;
}

void Generator::fail(std::exception_ptr failure) {
  if (!failure_) failure_ = std::move(failure);
  is_done_ = true;
}

Message Generator::message() const {
  const Message text = text_ ? text_->message() : Message{"assistant"};
  return parser_ ? parser_->message(text) : text;
}

Generation Generator::finish() {
  if (failure_) std::rethrow_exception(failure_);
  if (text_) result_.text = text_->text();
  if (parser_) {
    result_.reasoning = parser_->reasoning();
    result_.reasoning_tokens = parser_->reasoning_tokens();
    if (has_calls()) result_.tool_calls = parser_->calls();
  }
  result_.cached_tokens = std::max<std::int64_t>(sequence_->cached, 0);
  return std::move(result_);
}

}  // namespace engine

std::string_view to_string(FinishReason reason) noexcept {
  switch (reason) {
    case FinishReason::stop: return "stop";
    case FinishReason::length: return "length";
    case FinishReason::context_full: return "context_full";
    case FinishReason::caller: return "caller";
    case FinishReason::tool_calls: return "tool_calls";
  }
  return "unknown";
}

}  // namespace ingot
