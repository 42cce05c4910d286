#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <ingot/chat_template.hpp>
#include <ingot/generation.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "engine/chooser.hpp"
#include "engine/constraint.hpp"
#include "engine/drafting/guesses.hpp"
#include "engine/generated_text.hpp"
#include "engine/sequence_state.hpp"
#include "text/reply/reply_parser.hpp"

namespace ingot::engine {

/// What kind of text follows a prompt.
struct TextKind {
  bool is_reply = false;  ///< A reply may be longer than a continuation.
  /// Whether it goes on from words that are there. If not, it loses the space that a tokenizer puts before a first
  /// word.
  bool continues = true;
  std::optional<TokenId> end_of_turn;       ///< One more of the model's end tokens.
  std::shared_ptr<const reply::Form> form;  ///< For the same options. Null for a text with no template.
  std::int64_t opening_tokens = 0;  ///< Those at the prompt's end that open the reply, which the history may not keep.
};

/// Throws Error (invalid_argument) for an id outside the vocabulary.
void check_tokens(std::span<const TokenId> tokens, const ModelInfo& info);

/// Continues a sequence, whose tokens are the prompt: it describes each row of logits to the step, takes the results,
/// appends the chosen token, and knows when to stop.
class Generator {
 public:
  /// All must outlive it. The sequence may reach `context` tokens, and an empty one gets the model's start token.
  /// Throws Error for a prompt or an option that cannot be followed.
  Generator(const LanguageModel& model, SequenceState& sequence, const GenerateOptions& options, const TextKind& kind,
            std::int64_t context);
  ~Generator() { sequence_->generator = nullptr; }
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;

  /// The most tokens that it will write, and how many of them allocate nothing.
  std::int64_t limit() const { return limit_; }
  std::int64_t reserved_tokens() const;

  // The step calls these three. They throw nothing: a failure ends this sequence alone, and `finish` throws it.

  std::optional<SampleSettings> describe(std::int64_t position, std::vector<std::int32_t>& lists) noexcept;
  void take(std::int64_t position, const StepRow& row) noexcept;
  void take_drafted(const StepRow& row) noexcept;

  /// Guesses up to `most` tokens by lookup and by the grammar, and fewer near the limit.
  void guess(std::int64_t most);

  /// A draft model's next guess; its first replaces the others. Returns false if it is of no use.
  bool take_guess(TokenLogprob guess, bool is_first);

  const Guesses& guesses() const { return guesses_; }
  void count_drafted(std::int64_t tokens) { result_.drafted_tokens += tokens; }

  /// The token of the last row, once. It is valid until the next.
  std::optional<Token> new_token() { return std::exchange(token_, std::nullopt); }

  bool is_done() const { return is_done_; }

  /// Ends the text at the caller's wish, unless the model has ended it.
  void stop();
  void fail(std::exception_ptr failure);

  /// Once it is done.
  Generation finish();
  Message message() const;

 private:
  using Clock = std::chrono::steady_clock;

  void prepare_text(const LanguageModel& model, bool continues);
  std::span<const std::uint32_t> mask() const {
    return constraint_ ? constraint_->mask() : std::span<const std::uint32_t>{};
  }
  void choose(const StepRow& row);
  void append(ScoredToken choice);

  /// A stop string outranks a call that began in the same token.
  bool has_calls() const { return parser_ && !parser_->calls().empty() && result_.stop_string.empty(); }

  const models::GenerationSettings* settings_;
  SequenceState* sequence_;
  const GenerateOptions* options_;
  std::vector<TokenId> end_tokens_;
  std::int64_t max_tokens_;
  std::int64_t limit_;
  std::int64_t vocabulary_;
  Chooser chooser_;
  Guesses guesses_;
  std::shared_ptr<const reply::Form> form_;
  std::vector<TokenId> markers_;
  std::optional<Constraint> constraint_;
  std::optional<reply::ReplyParser> parser_;
  std::optional<GeneratedText> text_;
  std::optional<Clock::time_point> start_;  ///< Of the first step with logits, so that waiting does not count.
  std::optional<Token> token_;
  Generation result_;
  bool is_done_ = false;
  std::exception_ptr failure_;
};

}  // namespace ingot::engine
