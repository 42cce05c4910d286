#include <ingot/engine.hpp>
#include <ingot/sequence.hpp>
#include <random>

#include "engine/drafting/draft_model.hpp"
#include "engine/drafting/lookup.hpp"
#include "engine/generator.hpp"
#include "engine/hybrid.hpp"
#include "models/dictation.hpp"
#include "support/environment.hpp"
#include "support/errors.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

class Drafts : public testing::Test {
 protected:
  using Tokens = std::vector<TokenId>;

  static Tokens counting(TokenId first, TokenId end, Tokens before = {}) {
    for (TokenId token = first; token < end; ++token) before.push_back(token);
    return before;
  }

  static Tokens tokens_of(const engine::Guesses& guesses) {
    Tokens tokens(guesses.all().size());
    std::ranges::transform(guesses.all(), tokens.begin(), &engine::Guesses::Guess::token);
    return tokens;
  }

  static LanguageModel load(const ModelFolder& own, std::optional<Drafting> draft = {}) {
    return LanguageModel::load(own.path(), {.device = Device::cpu(), .context = 270, .draft = std::move(draft)});
  }

  ModelFolder folder;
};

TEST_F(Drafts, LookupTakesTheLongestRepetitionAndThenTheOneWhereACopyLeftOff) {
  const auto found = [](const Tokens& tokens, std::int64_t resume) {
    const engine::Repetition repetition = engine::find_repetition(tokens, resume);
    return std::pair{repetition.next, repetition.length};
  };
  using Place = std::pair<std::int64_t, std::int64_t>;
  EXPECT_EQ(found({1, 2, 3}, 99).second, 0);
  EXPECT_EQ(found({1, 2, 7, 2, 8, 1, 2}, 99), Place(2, 2));
  EXPECT_EQ(found({2, 7, 2, 8, 2, 9, 5, 2}, 99), Place(5, 1));
  EXPECT_EQ(found({2, 7, 2, 8, 2, 9, 5, 2}, 2), Place(3, 1));
}

TEST_F(Drafts, GuessesFollowAGrammarAndThenARepetitionThatAgreesWithIt) {
  engine::Guesses guesses;
  guesses.look_up(Tokens{1, 2, 3, 4, 1}, {}, 6);
  EXPECT_THAT(tokens_of(guesses), ElementsAre(2, 3, 4, 1, 2, 3));
  guesses.look_up(Tokens{1, 2, 3, 4, 1}, Tokens{2, 3}, 3);
  EXPECT_THAT(tokens_of(guesses), ElementsAre(2, 3, 4));
  guesses.look_up(Tokens{1, 2, 3, 4, 1}, Tokens{8, 9}, 3);
  EXPECT_THAT(tokens_of(guesses), ElementsAre(8, 9));
}

TEST_F(Drafts, AKindOfGuessIsTrustedAsFarAsItHasBeenRight) {
  for (const TokenId written : {2, 9}) {
    engine::Guesses guesses;
    for (int i = 0; i < 60; ++i) {
      guesses.observe(written);
      guesses.look_up(Tokens{5, 1, 2, 5, 1}, {}, 1);
    }
    EXPECT_NEAR(guesses.all().front().chance, written == 2 ? 1 : 0, 0.1);
  }
}

TEST_F(Drafts, CostsFollowTheMeasuredTimesAndNotAnOddOne) {
  for (const double per_row : {0.02, 0.9}) {
    engine::StepCosts costs{1, 0.1};
    for (int step = 0; step < 200; ++step) {
      const std::int64_t rows = step % 2 == 0 ? 1 : 8;
      const double delay = step % 67 == 0 ? 50 : 1;
      costs.record(rows, delay * 0.01 * (1 + per_row * static_cast<double>(rows - 1)));
    }
    EXPECT_NEAR(costs.cost(8) / costs.cost(1) / (1 + 7 * per_row), 1, 0.05);
    EXPECT_NEAR(costs.seconds(1), 0.01, 0.001);
  }
}

TEST_F(Drafts, ACopyTakesFewStepsAndNewTextIsNotGuessed) {
  const Tokens text = counting(10, 106);
  for (const bool copies : {true, false}) {
    Engine engine{load(folder)};
    const Tokens script = copies ? text : counting(110, 206);
    const Generation result = engine.submit({.tokens = text, .generation = dictating(script)}).wait();
    const EngineStatistics counts = engine.statistics();
    EXPECT_EQ(result.tokens, script);
    EXPECT_EQ(result.accepted_tokens > 50, copies);
    EXPECT_EQ(result.drafted_tokens, result.accepted_tokens);
    EXPECT_EQ(counts.steps, 96 - result.accepted_tokens);
    EXPECT_EQ(counts.generated_tokens, 96);
    EXPECT_EQ(counts.drafted_tokens, result.drafted_tokens);
    EXPECT_EQ(counts.accepted_tokens, result.accepted_tokens);
  }
  EXPECT_EQ(load(folder, Draft::off).generate(text, dictating(text)).drafted_tokens, 0);
}

TEST_F(Drafts, WhatAGrammarForcesIsGuessedThoughItIsNew) {
  const std::string text = "the quick brown fox jumps over 13 lazy dogs";
  const LanguageModel model = load(folder);
  GenerateOptions options = dictating(model.tokenizer().encode(text, {.add_special_tokens = false}));
  options.grammar = Grammar::choice({text});
  const Generation result = model.generate({5}, options);
  EXPECT_EQ(result.text, text);
  EXPECT_GT(2 * result.accepted_tokens, std::ssize(result.tokens));
}

TEST_F(Drafts, CallbacksTakeTurnsAsWithoutADraftAndMayEndTheReplyWithinOne) {
  for (const char* name : {"llama", "gemma3", "hybrid"}) {
    SCOPED_TRACE(name);
    const ModelFolder own = any_model_folder(name);
    const Tokens text = counting(10, 60, counting(10, 110));
    Sequence sequence{load(own)};
    std::string calls;
    GenerateOptions options = dictating(counting(60, 110));
    options.on_mask = [&](const TokenMask& /*mask*/) { calls += 'm'; };
    const Generation result = sequence.generate(text, options, [&](Token& token) {
      calls += 't';
      token.stop = token.id == 63;
    });
    EXPECT_EQ(calls, "mtmtmtmt");
    EXPECT_GT(result.drafted_tokens, result.accepted_tokens);
    Sequence plain{load(own, Draft::off)};
    plain.append(counting(60, 64, text));
    for (Sequence* each : {&sequence, &plain}) each->append(7);
    EXPECT_TRUE(std::ranges::equal(sequence.logits(), plain.logits()));
  }
}

TEST_F(Drafts, AStopStringEndsTheTextWithinADraft) {
  const LanguageModel model = load(folder);
  const Tokens text = model.tokenizer().encode("tin, lead, zinc and iron; gold", {.add_special_tokens = false});
  GenerateOptions options = dictating(text);
  options.stop = {"nd ir"};
  Tokens prompt = text;
  prompt.insert(prompt.end(), text.begin(), text.end());
  const Generation result = model.generate(prompt, options);
  EXPECT_EQ(result.text, "tin, lead, zinc a");
  EXPECT_GT(result.accepted_tokens, 0);
}

TEST_F(Drafts, ADraftModelGuessesWhatItWouldWriteHoweverManyGuessesWereWrong) {
  std::mt19937 random{3};  // NOLINT(bugprone-random-generator-seed): predictable on purpose
  for (const char* name : {"llama", "gemma3", "hybrid"}) {
    SCOPED_TRACE(name);
    const LanguageModel model = load(any_model_folder(name), Draft::off);
    engine::DraftModel small{models::loaded(model), engine::CoreSettings::for_one_sequence(models::loaded(model))};
    const GenerateOptions greedy{.max_tokens = 5, .end_tokens = Tokens{}, .model_settings = false};
    engine::SequenceState reply{.tokens = counting(10, 60)};
    engine::Generator generator{model, reply, greedy, {}, 270};
    while (reply.size() < 200) {
      std::vector<const engine::SequenceState*> asking{&reply};
      generator.guess(4);
      small.follow(std::array{engine::Chunk{&reply}}, asking);
      for (int round = 0; round < 4; ++round) small.guess(asking);
      Tokens expected = model.generate(reply.tokens, greedy).tokens;
      expected.pop_back();
      ASSERT_EQ(tokens_of(generator.guesses()), expected) << reply.size();
      expected.resize(random() % 5);
      expected.push_back(static_cast<TokenId>(random() % 200));
      std::ranges::copy(expected, std::back_inserter(reply.tokens));
    }
  }
}

TEST_F(Drafts, ADraftModelSparesStepsWhereLookupCannot) {
  const GenerateOptions options{.max_tokens = 3, .end_tokens = Tokens{}, .model_settings = false, .logprobs = 2};
  const ModelFolder wide{"llama", {{"hidden_size", 256}, {"intermediate_size", 256}}};  // So q8 is much smaller.
  const auto generate = [&](Drafting draft) {
    const LoadOptions loading{
        .device = Device::cpu(), .weights = Weights::f32, .random_weights = true, .draft = std::move(draft)};
    return LanguageModel::load(wide.path(), loading).generate({5, 6, 7}, options);
  };
  const Generation drafted = generate(wide.path());
  EXPECT_TRUE(drafted.logprobs == generate(Draft::off).logprobs);
  EXPECT_GT(drafted.accepted_tokens, generate(Draft::lookup).accepted_tokens);
}

TEST_F(Drafts, ADraftModelMustHaveTheSameTokens) {
  const ModelFolder other{"mistral"};
  EXPECT_THAT([&] { load(folder, other.path()); }, fails(ErrorCode::invalid_argument, "draft model", "tokenizer"));
}

TEST_F(Drafts, AreOnByDefaultOnlyWhereTheyChangeNoBit) {
  const Tokens text = counting(10, 14, counting(10, 20));
  for (const Device device : Device::enumerate()) {
    for (const auto& [path, is_invariant] : {std::pair{"portable", false}, {"invariant", true}}) {
      const ScopedVariable chosen{"INGOT_GPU_PATH", path};
      const LanguageModel model = LanguageModel::load(folder.path(), {.device = device});
      EXPECT_EQ(model.generate(text, dictating({14, 15, 16, 17})).accepted_tokens > 0,
                device == Device::cpu() || is_invariant)
          << device.id() << ' ' << path;
    }
  }
}

}  // namespace
}  // namespace ingot::test
