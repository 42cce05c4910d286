#include "models/generate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ingot/language_model.hpp>
#include <ingot/sampler.hpp>

#include "models/device_chooser.hpp"
#include "models/loaded_model.hpp"
#include "models/sequence_state.hpp"
#include "runtime/fail.hpp"

namespace ingot {
namespace {

/// Room for this many new tokens is made at the start, so that most generations never pause to grow.
constexpr std::int64_t reserved_tokens = 512;
constexpr std::int64_t reserved_bytes_per_token = 16;

/// The limits where neither the caller nor the model names one. A model that thinks aloud needs the second.
constexpr std::int64_t usual_continuation_tokens = 512;
constexpr std::int64_t usual_reply_tokens = 4096;

/// Chooses the tokens that follow a sequence, once the caller has seen their logits. On a GPU the logits stay there
/// unless the caller asks.
class Chooser {
 public:
  Chooser(const LanguageModel& model, const SamplerOptions& sampling, const GenerateOptions& options,
          Sequence& sequence)
      : sampler_{sampling}, options_{&options}, sequence_{&sequence} {
    if (model.device() != Device::cpu() && !options.on_logits) on_device_.emplace(sequence, sampling);
  }

  TokenId first() { return on_device_ ? on_device_->first() : choose_on_host(); }

  /// Appends the token that was chosen last.
  TokenId after(TokenId last) {
    if (on_device_) return on_device_->after(last);
    sequence_->append(last);
    return choose_on_host();
  }

 private:
  TokenId choose_on_host() {
    std::span<const float> logits = sequence_->logits();
    if (options_->on_logits) {
      edited_.assign(logits.begin(), logits.end());
      options_->on_logits({edited_, sequence_->tokens()});
      logits = edited_;
    }
    return sampler_.sample(logits, sequence_->tokens());
  }

  Sampler sampler_;
  std::optional<models::DeviceChooser> on_device_;
  const GenerateOptions* options_;
  Sequence* sequence_;
  std::vector<float> edited_;
};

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
  return generate(tokenizer().encode(prompt), options, on_token);
}

Generation LanguageModel::generate(std::span<const TokenId> prompt, const GenerateOptions& options,
                                   const TokenCallback& on_token) const {
  Sequence sequence{*this};
  return models::generate(sequence, prompt, models::Text::continuation, options, on_token);
}

Generation Sequence::generate(std::span<const TokenId> tokens, const GenerateOptions& options,
                              const TokenCallback& on_token) {
  const std::vector<TokenId> copy{tokens.begin(), tokens.end()};  // They may be its own, which growing moves.
  Generation result = models::generate(*this, copy, models::Text::continuation, options, on_token);
  if (!result.tokens.empty() && size() < state_->owner.info().context) {
    state_->forget_logits();
    state_->tokens.push_back(result.tokens.back());
    ++state_->unread;
  }
  return result;
}

Generation models::generate(Sequence& sequence, std::span<const TokenId> tokens, Text kind,
                            const GenerateOptions& options, const TokenCallback& on_token) {
  auto& state = *detail::Access::state(sequence);
  const LanguageModel& model = state.owner;
  const GenerationConfig& defaults = detail::Access::state(model)->generation;
  if (sequence.size() == 0 && tokens.empty()) {
    require(!defaults.start_tokens.empty(), "the prompt is empty, and the model has no start token");
    tokens = std::span{defaults.start_tokens}.first(1);
  }
  const std::int64_t prompt_size = sequence.size() + std::ssize(tokens);
  const std::vector<TokenId>& end_tokens = options.end_tokens ? *options.end_tokens : defaults.end_tokens;
  const std::int64_t usual = kind == Text::reply ? usual_reply_tokens : usual_continuation_tokens;
  const std::int64_t max_tokens = options.max_tokens.value_or(defaults.max_tokens_after(prompt_size).value_or(usual));
  require(max_tokens >= 0, "max_tokens is {}, but must be 0 or more", max_tokens);
  model.info().require_fit(prompt_size, "the prompt");
  const std::int64_t room = model.info().context - prompt_size + 1;  // The last token is never read.
  if (!defaults.ignored.empty()) {
    options.monitor.warn(fmt::format("the model asks for generation settings that are not supported: {}",
                                     fmt::join(defaults.ignored, ", ")));
  }

  Chooser chooser{model, defaults.sampler_for(options), options, sequence};
  TokenDecoder decoder{model.tokenizer(), {.skip_special_tokens = true, .continues = kind == Text::continuation}};
  const std::int64_t limit = std::min(max_tokens, room);
  const std::int64_t reserved = std::clamp<std::int64_t>(limit, 1, reserved_tokens);
  Generation result{.finish_reason = max_tokens <= room ? FinishReason::length : FinishReason::context_full};
  result.tokens.reserve(reserved);
  result.text.reserve(reserved * reserved_bytes_per_token);
  if (const std::int64_t size = prompt_size + reserved - 1; size > state.runner.capacity()) state.grow_for(size);
  sequence.append(tokens, {.monitor = options.monitor});

  for (std::int64_t count = 1; count <= limit; ++count) {
    Token token{.id = count == 1 ? chooser.first() : chooser.after(result.tokens.back())};
    result.tokens.push_back(token.id);
    const bool is_end = std::ranges::count(end_tokens, token.id) > 0;
    const std::size_t written = result.text.size();
    if (!is_end) result.text += decoder.push(token.id);
    if (is_end || count == limit) result.text += decoder.finish();
    token.text = std::string_view{result.text}.substr(written);
    if (on_token) on_token(token);
    options.monitor.report({"generate", result.tokens.size(), static_cast<std::uint64_t>(limit)});
    if (is_end || token.stop) {
      result.finish_reason = is_end ? FinishReason::stop : FinishReason::caller;
      break;
    }
  }
  return result;
}

}  // namespace ingot
