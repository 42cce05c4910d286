#include <ingot/language_model.hpp>
#include <limits>

#include "support/allocations.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

using Tokens = std::vector<TokenId>;

/// Makes the model write these tokens, by masking all others.
GenerateOptions forcing(const Tokens& script) {
  return {.max_tokens = std::ssize(script), .on_logits = [script, next = 0](const TokenChoice& choice) mutable {
            std::ranges::fill(choice.logits, -std::numeric_limits<float>::infinity());
            choice.logits[script.at(next++)] = 0;
          }};
}

class Generate : public testing::Test {
 protected:
  LanguageModel load(const LoadOptions& options = {}) const { return LanguageModel::load(folder.path(), options); }

  Tokens sampled(GenerateOptions options) const {
    options.max_tokens = 12;
    options.end_tokens.emplace();
    return load().generate("iron", options).tokens;
  }

  ModelFolder folder;
};

TEST_F(Generate, StopsAtAnEndTokenOfEitherFile) {
  folder.patch("generation_config.json", {{"eos_token_id", {70, 80}}});
  for (const TokenId end : {1, 70, 80}) {
    const Generation result = load().generate("iron", forcing({66, end, 66}));
    EXPECT_THAT(result.tokens, ElementsAre(66, end));
    EXPECT_EQ(result.text, load().tokenizer().bytes(66));
    EXPECT_EQ(result.finish_reason, FinishReason::stop);
  }
}

TEST_F(Generate, StopsAtTheLimitOrTheEndOfTheContext) {
  const LanguageModel model = load({.context = 6});
  for (const auto& [limit, count, reason] :
       {std::tuple{0, 0U, FinishReason::length}, {3, 3U, FinishReason::length}, {4, 3U, FinishReason::context_full}}) {
    const Generation result = model.generate(Tokens{5, 6, 7, 8}, {.max_tokens = limit});
    EXPECT_EQ(result.tokens.size(), count);
    EXPECT_EQ(result.finish_reason, reason);
  }
}

TEST_F(Generate, TakesItsLimitFromTheModelByDefault) {
  folder.patch("generation_config.json", {{"max_length", 7}});
  EXPECT_EQ(load().generate(Tokens{5, 6, 7}).tokens.size(), 4U);
  folder.patch("generation_config.json", {{"max_new_tokens", 9}});
  EXPECT_EQ(load().generate(Tokens{5, 6, 7}).tokens.size(), 9U);
}

TEST_F(Generate, RefusesAPromptLongerThanTheContextBeforeAnyToken) {
  const auto run = [&] { load({.context = 6}).generate(Tokens(7, 5), {}, [](const Token&) { ADD_FAILURE(); }); };
  EXPECT_THAT(run, fails(ErrorCode::context_full, "7 tokens", "holds 6"));
}

TEST_F(Generate, TakesABracedPromptForTokens) {
  // A std::string_view would take these two for a null pointer and a length.
  EXPECT_EQ(load().generate({0, 5}, {.max_tokens = 3}).tokens, load().generate(Tokens{0, 5}, {.max_tokens = 3}).tokens);
}

TEST_F(Generate, AnEmptyPromptStartsFromTheStartToken) {
  EXPECT_EQ(load().generate("", {.max_tokens = 5}).tokens, load().generate(Tokens{0}, {.max_tokens = 5}).tokens);
  for (const char* file : {"config.json", "generation_config.json"}) folder.patch(file, {{"bos_token_id", nullptr}});
  EXPECT_THAT([&] { load().generate(""); }, fails(ErrorCode::invalid_argument, "empty"));
}

TEST_F(Generate, HoldsACharacterBackUntilItIsWhole) {
  const LanguageModel model = load();
  Tokens script = model.tokenizer().encode("🦀");
  ASSERT_GT(script.size(), 1U);
  std::vector<std::string> expected(script.size());
  expected.back() = "🦀";
  script.push_back(script.front());
  expected.emplace_back("\uFFFD");

  std::vector<std::string> pieces;
  const Generation result =
      model.generate("a", forcing(script), [&](const Token& token) { pieces.emplace_back(token.text); });
  EXPECT_EQ(pieces, expected);
  EXPECT_EQ(result.text, "🦀\uFFFD");
}

TEST_F(Generate, TheCallerCanStopOrCancelIt) {
  const LanguageModel model = load();
  const Generation stopped =
      model.generate("a", forcing({66, 67, 68}), [](Token& token) { token.stop = token.id == 67; });
  EXPECT_THAT(stopped.tokens, ElementsAre(66, 67));
  EXPECT_EQ(stopped.finish_reason, FinishReason::caller);

  Cancellation cancellation;
  const auto run = [&] {
    model.generate("a", {.monitor = {.cancellation = &cancellation}}, [&](const Token&) { cancellation.cancel(); });
  };
  EXPECT_THAT(run, fails(ErrorCode::cancelled, "generate"));
}

TEST_F(Generate, SamplesOnlyWhenTheCallerOrTheModelAsks) {
  const Tokens greedy = sampled({.temperature = 0});
  const Tokens hot = sampled({.temperature = 3, .top_k = 9, .seed = 1});
  EXPECT_NE(hot, greedy);
  EXPECT_NE(sampled({.top_p = 0.99, .seed = 1}), greedy);
  EXPECT_NE(sampled({.temperature = 100}), sampled({.temperature = 100}));
  folder.patch("generation_config.json", {{"temperature", 3}, {"top_k", 9}});
  EXPECT_EQ(sampled({.seed = 1}), greedy);
  folder.patch("generation_config.json", {{"do_sample", true}});
  EXPECT_EQ(sampled({.seed = 1}), hot);
  EXPECT_EQ(sampled({.temperature = 0}), greedy);
}

TEST_F(Generate, WritesOnlyWhatItsMaskAllows) {
  GenerateOptions options{.max_tokens = 4, .temperature = 9, .allowed_tokens = Tokens{40, 41, 42, 43, 44}};
  options.on_mask = [](const TokenMask& mask) { mask.allowed[1] &= 1U << (7 + mask.tokens.size()); };
  EXPECT_THAT(load().generate({5}, options).tokens, ElementsAre(40, 41, 42, 43));
  options.on_mask = [](const TokenMask& mask) { mask.allowed[1] = 0; };
  EXPECT_THAT([&] { load().generate({5}, options); }, fails(ErrorCode::invalid_argument, "masked"));
}

TEST_F(Generate, NamesAWrongPenaltyBiasMaskOrCount) {
  const auto with = [&](const GenerateOptions& options) { return [=, this] { load().generate({5}, options); }; };
  EXPECT_THAT(with({.presence_penalty = 1e30}), fails(ErrorCode::invalid_argument, "presence_penalty"));
  EXPECT_THAT(with({.logit_bias = {{437, 1.0F}}}), fails(ErrorCode::invalid_argument, "logit_bias", "437"));
  EXPECT_THAT(with({.allowed_tokens = Tokens{}}), fails(ErrorCode::invalid_argument, "allowed_tokens"));
  EXPECT_THAT(with({.prompt_logprobs = 21}), fails(ErrorCode::invalid_argument, "prompt_logprobs", "20"));
}

TEST_F(Generate, AllocatesNothingFromOneTokenToTheNextWithoutDrafts) {
  std::vector<std::uint64_t> counts;
  counts.reserve(300);
  const GenerateOptions options{
      .max_tokens = 300, .top_p = 0.9, .repetition_penalty = 1.1, .seed = 1, .end_tokens = Tokens{}};
  load({.draft = Draft::off}).generate("iron", options, [&](const Token&) { counts.push_back(allocation_count()); });
  ASSERT_EQ(counts.size(), 300U);
  EXPECT_EQ(counts.back(), counts.front());
}

}  // namespace
}  // namespace ingot::test
