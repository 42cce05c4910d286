#include "models/generate.hpp"

#include <algorithm>
#include <chrono>
#include <ingot/language_model.hpp>

#include "base/fail.hpp"
#include "models/chooser.hpp"
#include "models/generated_text.hpp"
#include "models/loaded_model.hpp"
#include "models/sequence_state.hpp"

namespace ingot {
namespace {

/// Room for this many new tokens is made at the start, so that most generations never pause to grow.
constexpr std::int64_t reserved_tokens = 512;

/// The limits where neither the caller nor the model names one. A model that thinks aloud needs the second.
constexpr std::int64_t usual_continuation_tokens = 512;
constexpr std::int64_t usual_reply_tokens = 4096;

std::vector<TokenId> end_tokens_of(const models::GenerationConfig& config, const GenerateOptions& options,
                                   const models::Reply* reply) {
  if (options.end_tokens) return *options.end_tokens;
  std::vector<TokenId> tokens = config.end_tokens;
  if (reply && reply->end_of_turn && std::ranges::count(tokens, *reply->end_of_turn) == 0) {
    tokens.push_back(*reply->end_of_turn);
  }
  return tokens;
}

class Deadline {
 public:
  explicit Deadline(std::optional<double> seconds) : seconds_{seconds} {}

  bool has_passed() const {
    return seconds_ && std::chrono::duration<double>(Clock::now() - start_).count() > *seconds_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<double> seconds_;
  Clock::time_point start_ = Clock::now();
};

/// None while the text goes on.
std::optional<FinishReason> reason_to_finish(bool has_ended, bool is_out_of_time, const Token& token) {
  if (has_ended) return FinishReason::stop;
  if (token.stop) return FinishReason::caller;
  return is_out_of_time ? std::optional{FinishReason::length} : std::nullopt;
}

}  // namespace

std::string_view to_string(FinishReason reason) noexcept {
  switch (reason) {
    case FinishReason::stop: return "stop";
    case FinishReason::length: return "length";
    case FinishReason::context_full: return "context_full";
    case FinishReason::caller: return "caller";
  }
  return "unknown";
}

Generation LanguageModel::generate(std::string_view prompt, const GenerateOptions& options,
                                   const TokenCallback& on_token) const {
  return generate(tokenizer().encode_prompt(prompt, {.context = info().context}), options, on_token);
}

Generation LanguageModel::generate(std::span<const TokenId> prompt, const GenerateOptions& options,
                                   const TokenCallback& on_token) const {
  Sequence sequence{*this};
  return models::generate(sequence, prompt, options, on_token);
}

Generation Sequence::generate(std::span<const TokenId> tokens, const GenerateOptions& options,
                              const TokenCallback& on_token) {
  const std::vector<TokenId> copy{tokens.begin(), tokens.end()};  // They may be its own, which growing moves.
  Generation result = models::generate(*this, copy, options, on_token);
  if (!result.tokens.empty() && size() < state_->owner.info().context) {
    state_->forget_logits();
    state_->tokens.push_back(result.tokens.back());
    ++state_->unread;
  }
  return result;
}

Generation models::generate(Sequence& sequence, std::span<const TokenId> tokens, const GenerateOptions& options,
                            const TokenCallback& on_token, Reply* reply) {
  static const GenerationSettings usual_settings;
  auto& state = *detail::Access::state(sequence);
  const LanguageModel& model = state.owner;
  const GenerationConfig& config = detail::Access::state(model)->generation;
  const GenerationSettings& settings = options.model_settings ? config.settings : usual_settings;
  settings.require_supported(options);
  const Deadline deadline{settings.max_time};
  if (sequence.size() == 0 && tokens.empty()) {
    require(!config.start_tokens.empty(), "the prompt is empty, and the model has no start token");
    tokens = std::span{config.start_tokens}.first(1);
  }
  const std::int64_t prompt_size = sequence.size() + std::ssize(tokens);
  model.info().require_fit(prompt_size, "the prompt");
  const std::int64_t usual = reply ? usual_reply_tokens : usual_continuation_tokens;
  const std::int64_t max_tokens =
      options.max_tokens ? *options.max_tokens : settings.max_tokens_after(prompt_size).value_or(usual);
  require(max_tokens >= 0, "max_tokens is {}, but must be 0 or more", max_tokens);
  const std::int64_t room = model.info().context - prompt_size + 1;  // The last token is never read.
  const std::int64_t limit = std::min(max_tokens, room);
  const std::int64_t reserved = std::clamp<std::int64_t>(limit, 1, reserved_tokens);

  const std::vector<TokenId> end_tokens = end_tokens_of(config, options, reply);
  Chooser chooser{sequence, settings, options, end_tokens};
  GeneratedText text{model.tokenizer(),
                     {.continues = reply == nullptr,
                      .keep_special_tokens = options.keep_special_tokens,
                      .stop = options.stop,
                      .model_stop = settings.stop_strings,
                      .reserved_tokens = reserved}};
  Generation result{.finish_reason = max_tokens <= room ? FinishReason::length : FinishReason::context_full};
  result.tokens.reserve(reserved);
  if (const std::int64_t size = prompt_size + reserved - 1; size > state.runner.capacity()) state.grow_for(size);
  sequence.append(tokens, {.monitor = options.monitor});
  text.follow(sequence.tokens());

  for (std::int64_t count = 1; count <= limit; ++count) {
    Token token{.id = chooser.next(/*is_last=*/count == max_tokens)};
    result.tokens.push_back(token.id);
    const bool is_end = std::ranges::count(end_tokens, token.id) > 0;
    const bool is_out_of_time = deadline.has_passed();
    if (!is_end) text.push(token.id);
    if (is_end || is_out_of_time || count == limit) text.finish();
    token.text = text.take_new();
    if (on_token) on_token(token);
    options.monitor.report({"generate", result.tokens.size(), static_cast<std::uint64_t>(limit)});
    if (const auto reason = reason_to_finish(is_end || text.has_stopped(), is_out_of_time, token)) {
      result.finish_reason = *reason;
      break;
    }
  }
  result.text = text.text();
  if (reply) reply->message = text.message();
  return result;
}

}  // namespace ingot
