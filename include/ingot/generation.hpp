#pragma once

#include <cstdint>
#include <functional>
#include <ingot/grammar.hpp>
#include <ingot/monitor.hpp>
#include <ingot/sampler.hpp>
#include <ingot/tokenizer.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// A model's call of a tool.
struct ToolCall {
  std::string id{};  ///< A fresh one, of nine letters and digits.
  std::string name{};
  std::string arguments{};   ///< A JSON object that obeys the tool's schema, if the call is complete.
  bool is_complete = false;  ///< It is not if the reply was cut off within it.

  bool operator==(const ToolCall&) const = default;
};

/// What one token adds to a call. The first piece of each call has its id and name, and no other piece does.
struct ToolCallPiece {
  std::int64_t index = 0;  ///< Among the reply's calls.
  std::string id{};
  std::string name{};
  std::string arguments{};
};

enum class ToolChoice {
  automatic,  ///< The model answers, or calls tools.
  none,       ///< It sees the tools, but cannot call one.
  required,   ///< It calls at least one, and writes no answer.
};

/// A generated token, valid during its callback. A reply has its reasoning first, then its text, then its calls.
struct Token {
  TokenId id = 0;
  /// Whole UTF-8 characters. What may yet become a character, a stop string or a marker comes with a later token.
  std::string_view text{};
  bool stop = false;                      ///< The callback may set it, to make this token the last.
  const ScoredToken* logprobs = nullptr;  ///< If GenerateOptions asks for them.
  std::string_view reasoning{};
  std::span<const ToolCallPiece> tool_calls{};
};

using TokenCallback = std::function<void(Token&)>;

/// The choice of the next token, valid during its callback.
struct TokenChoice {
  std::span<float> logits{};          ///< The callback may change them; minus infinity masks a token.
  std::span<const TokenId> tokens{};  ///< The prompt, and what has been generated.
};

/// Which tokens may come next, valid during its callback.
struct TokenMask {
  /// A bit for each token, from the lowest of the first word on. The callback clears those of the tokens that may not.
  std::span<std::uint32_t> allowed{};
  std::span<const TokenId> tokens{};  ///< The prompt, and what has been generated.
};

/// What is not set comes from the model's generation_config.json, and else is as in transformers: greedy, and with a
/// top_k of 50 when sampling. Setting a temperature above 0, top_k, top_p or min_p turns sampling on.
/// SamplerOptions describes the sampling. A setting of that file which Ingot lacks is an Error (unsupported), unless
/// `model_settings` is false or, for a kind of search such as `num_beams`, a temperature is set.
struct GenerateOptions {
  std::optional<std::int64_t> max_tokens{};  ///< New ones. If the model names no limit: 512, or 4096 in a Chat.
  std::optional<double> temperature{};
  std::optional<std::int64_t> top_k{};
  std::optional<double> top_p{};
  std::optional<double> min_p{};
  std::optional<double> repetition_penalty{};
  std::optional<std::uint64_t> seed{};  ///< A fresh one by default. It does not turn sampling on.
  /// If unset, all that the model's files name. For none, set an empty vector.
  std::optional<std::vector<TokenId>> end_tokens{};
  /// Sampling is then on the host, so on a GPU it costs a copy of the logits for each token.
  std::function<void(const TokenChoice&)> on_logits{};
  Monitor monitor{};                 ///< Stages "prompt" and "generate".
  std::vector<std::string> stop{};   ///< The text ends before the first of these, or of the model's `stop_strings`.
  bool keep_special_tokens = false;  ///< The text spells those that do not end it.
  bool model_settings = true;        ///< If false, only the start and end tokens come from generation_config.json.
  /// Subtracted from the logit of each token that has been generated: the first once, and the second for each time.
  std::optional<double> presence_penalty{};
  std::optional<double> frequency_penalty{};
  std::map<TokenId, float> logit_bias{};                 ///< Added to these tokens' logits.
  std::optional<std::vector<TokenId>> allowed_tokens{};  ///< No other is written, not even an end token.
  /// Before each token. Unlike `on_logits`, it leaves the logits on their device.
  std::function<void(const TokenMask&)> on_mask{};
  /// Scores each new token, and reports this many of the likeliest beside it, up to `max_top_logprobs`.
  std::optional<std::int64_t> logprobs{};
  /// The same for the prompt's tokens after the first. The prompt is then read whole, whatever is cached.
  std::optional<std::int64_t> prompt_logprobs{};
  bool decode = true;  ///< If false, and there is no stop string, the text stays empty and no tokenizer is needed.
  /// The text is held to it, and obeys it if it ends by itself. Reasoning may precede it, and calls may replace it.
  std::optional<Grammar> grammar{};
  /// If false, the text of a reply to messages is all that the model wrote, with its reasoning and its calls.
  bool split_reply = true;
  ToolChoice tool_choice = ToolChoice::automatic;
  std::string required_tool{};      ///< If it is not empty, the reply is one call of the tool of this name.
  bool parallel_tool_calls = true;  ///< If false, a reply has at most one call.
};

/// Later releases may add more.
enum class FinishReason {
  stop,          ///< The model wrote an end token or a stop string.
  length,        ///< `max_tokens` were written, or the model's `max_time` has passed.
  context_full,  ///< No further token fits the context.
  caller,        ///< The callback set `stop`, or the Reply was cancelled.
  tool_calls,    ///< The model ended its turn after calling tools.
};

/// The enumerator's own name.
std::string_view to_string(FinishReason reason) noexcept;

struct Generation {
  std::string text{};             ///< The tokens' texts, joined, up to any stop string.
  std::vector<TokenId> tokens{};  ///< New ones only. An end token is among them, but has no text.
  FinishReason finish_reason = FinishReason::length;
  std::int64_t prompt_tokens = 0;
  std::int64_t cached_tokens = 0;  ///< Those of the prompt's that did not have to be read.
  std::vector<ScoredToken> logprobs{};
  std::vector<ScoredToken> prompt_logprobs{};
  std::string reasoning{};  ///< What the model thought aloud before its text.
  std::int64_t reasoning_tokens = 0;
  std::vector<ToolCall> tool_calls{};
  std::string stop_string{};         ///< The one that ended the text, if one did.
  std::int64_t drafted_tokens = 0;   ///< Guesses that the model checked; how many depends on measured times.
  std::int64_t accepted_tokens = 0;  ///< Those of them that were right, each of which spared a step.
};

}  // namespace ingot
