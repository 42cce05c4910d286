#pragma once

#include <cstdint>
#include <ingot/generation.hpp>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "engine/runner.hpp"
#include "models/generation_config.hpp"

namespace ingot::engine {

/// One row of logits of the step that has just run.
struct StepRow {
  ScoredToken choice() const { return runner->choice(index, sampling[index]); }

  const Runner* runner;
  std::int64_t index;
  std::span<const SampleSettings> sampling{};  ///< Empty for a row of a draft, which the step has not sampled.
};

/// Turns a request's options, and the tokens so far, into the settings of the op that samples its next token. Where the
/// caller or a setting of the model's edits the logits, it fetches them and runs the op's kernel on the host.
class Chooser {
 public:
  /// All but the prompt must outlive it. Throws Error (invalid_argument) for a wrong option.
  Chooser(const models::LoadedModel& model, const models::GenerationSettings& settings, const GenerateOptions& options,
          std::span<const TokenId> prompt, std::span<const TokenId> end_tokens);

  /// Before the step. `grammar` is empty, or a mask. Nothing if the host will choose.
  std::optional<SampleSettings> describe(std::span<const TokenId> tokens, std::span<const std::uint32_t> grammar,
                                         std::vector<std::int32_t>& lists);

  /// For a row of a draft, in place of `describe` and after the step.
  void prepare(std::span<const TokenId> tokens, std::span<const std::uint32_t> grammar);

  /// After either.
  ScoredToken choose(const StepRow& row, std::span<const TokenId> tokens, bool is_last);

  /// So many more tokens allocate nothing.
  void reserve(std::int64_t tokens);

 private:
  ScoredToken choose_on_host(const StepRow& row, std::span<const TokenId> tokens, bool is_last);
  LogitChange& change_of(TokenId token);
  void count(TokenId token);

  const GenerateOptions* options_;
  const models::LogitRules* rules_;  ///< Null if there are none.
  models::LogitRules::Step step_;
  std::int64_t vocabulary_;
  SampleRow row_;
  bool is_on_host_;
  std::mt19937_64 random_;
  std::vector<LogitChange> changes_;
  std::vector<TokenId> written_;  ///< The distinct generated tokens, in rising order.
  std::vector<std::uint32_t> allowed_;
  std::vector<std::uint32_t> mask_;

  // For the host's choice.
  std::vector<float> logits_;
  std::vector<float> edited_;
  std::vector<float> scratch_;
  std::vector<std::int32_t> lists_;
};

}  // namespace ingot::engine
