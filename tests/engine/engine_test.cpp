#include <atomic>
#include <cmath>
#include <condition_variable>
#include <future>
#include <ingot/chat.hpp>
#include <ingot/engine.hpp>
#include <ingot/memory_pool.hpp>
#include <latch>
#include <mutex>
#include <thread>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

class AnEngine : public testing::Test {
 protected:
  using Tokens = std::vector<TokenId>;

  static Request request_for(Tokens prompt, std::int64_t new_tokens) {
    return {.tokens = std::move(prompt), .generation = {.max_tokens = new_tokens, .end_tokens = Tokens{}}};
  }

  /// Holds the engine's thread, in the step after its first token, until the test lets it go.
  Reply blocking_reply(Engine& engine) {
    Request request = request_for({5}, 500);
    request.generation.on_mask = [this](const TokenMask& mask) {
      if (mask.tokens.size() != 2) return;
      is_blocked.count_down();
      may_go_on.wait();
    };
    Reply reply = engine.submit(request);
    is_blocked.wait();
    return reply;
  }

  ChatModelFolder folder;
  LanguageModel model = LanguageModel::load(folder.path(), {.device = Device::cpu(), .context = 600});
  std::latch is_blocked{1};
  std::latch may_go_on{1};
};

TEST_F(AnEngine, TellsOfEachTokenOnceItIsReady) {
  Engine engine{model, {.parallel = 1}};
  const Reply blocker = blocking_reply(engine);
  std::atomic<int> told = 0;
  Request request = request_for({7}, 5);
  request.on_token = [&told] { ++told; };
  Reply reply = engine.submit(request);
  EXPECT_FALSE(reply.is_ready());
  EXPECT_TRUE(blocker.is_ready());
  blocker.cancel();
  may_go_on.count_down();
  reply.wait();
  EXPECT_EQ(told, 5);
}

TEST_F(AnEngine, GivesEachOfSeveralRepliesTheNextSeed) {
  Engine engine{model};
  GenerateOptions options{.max_tokens = 8, .temperature = 2, .seed = 5};
  std::vector<Reply> replies = engine.submit({.prompt = "iron", .generation = options}, 3);
  options.seed = 7;
  EXPECT_EQ(replies.at(2).wait().tokens, model.generate("iron", options).tokens);
  EXPECT_NE(replies.at(1).wait().tokens, replies.at(2).wait().tokens);
}

TEST_F(AnEngine, CountsARequestAsFinishedOnceItIsWithdrawn) {
  Engine engine{model, {.parallel = 1}};
  const Reply blocker = blocking_reply(engine);
  engine.submit(request_for({7}, 5)).cancel();
  const EngineStatistics statistics = engine.statistics();
  may_go_on.count_down();
  EXPECT_EQ(std::pair(statistics.waiting, statistics.finished), (std::pair<std::int64_t, std::int64_t>{0, 1}));
}

TEST_F(AnEngine, PacesAPromptWithoutChangingAnyReply) {
  Engine engine{model, {.max_slowdown = 2}};
  Request long_prompt = request_for(Tokens(500, 9), 3);
  long_prompt.generation.logprobs = 1;
  Reply running = blocking_reply(engine);
  Reply reply = engine.submit(long_prompt);
  may_go_on.count_down();
  EXPECT_EQ(reply.wait().logprobs, model.generate(Tokens(500, 9), long_prompt.generation).logprobs);
  EXPECT_EQ(running.wait().tokens, model.generate({5}, request_for({}, 500).generation).tokens);
  EXPECT_THAT([&] { Engine(model, {.max_slowdown = 1}); }, fails(ErrorCode::invalid_argument, "max_slowdown"));
}

TEST_F(AnEngine, StreamsToManyThreadsWhatGenerateGives) {
  Engine engine{model, {.parallel = 3}};
  std::vector<std::future<void>> readers;
  readers.reserve(6);
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    readers.push_back(std::async(std::launch::async, [&, seed] {
      const GenerateOptions options{.max_tokens = 20, .temperature = 2, .seed = seed, .logprobs = 1};
      Reply reply = engine.submit({.prompt = "the iron", .generation = options});
      Generation streamed;
      for (const Token& token : reply) {
        streamed.text += token.text;
        streamed.logprobs.push_back(*token.logprobs);
      }
      const Generation expected = model.generate("the iron", options);
      EXPECT_EQ(streamed.text, expected.text);
      EXPECT_TRUE(streamed.logprobs == expected.logprobs);
      EXPECT_EQ(reply.wait().tokens, expected.tokens);
    }));
  }
}

TEST_F(AnEngine, AnswersMessagesAsAChatDoesAndContinuesALastOneOfTheAssistant) {
  Engine engine{model};
  const GenerateOptions options{.max_tokens = 8};
  Request request{.messages = {{"user", "one"}}, .generation = options};
  EXPECT_EQ(engine.submit(request).wait().text, Chat{model}.send("one", options).text);

  request.messages.push_back({"assistant", "the"});
  const Tokens begun = model.tokenizer().encode("<|im_start|>user\none<|im_end|>\n<|im_start|>assistant\nthe");
  EXPECT_EQ(engine.submit(request).wait().tokens, model.generate(begun, options).tokens);
  request.chat.continue_final_message = false;
  EXPECT_EQ(engine.submit(request).wait().tokens, (Chat{model, {request.messages}}.reply(options).tokens));
}

TEST_F(AnEngine, RefusesARequestAtOnceAndGoesOn) {
  Engine engine{model};
  const auto submitting = [&](const Request& request) { return [&engine, request] { return engine.submit(request); }; };
  EXPECT_THAT(submitting({}), fails(ErrorCode::invalid_argument, "has 0"));
  EXPECT_THAT(submitting({.prompt = "a", .tokens = Tokens{1}}), fails(ErrorCode::invalid_argument, "has 2"));
  EXPECT_THAT(submitting({.tokens = Tokens(601, 5)}), fails(ErrorCode::context_full, "601", "600"));
  EXPECT_THAT(submitting({.tokens = Tokens{99'999}}), fails(ErrorCode::invalid_argument, "99999"));
  EXPECT_THAT(submitting({.prompt = "a", .generation = {.top_p = 2}}), fails(ErrorCode::invalid_argument, "top_p"));
  EXPECT_THAT(submitting({.prompt = "a", .chat = {.tools = "[]"}}), fails(ErrorCode::invalid_argument, "tools"));
  EXPECT_EQ(engine.submit(request_for({5}, 2)).wait().tokens.size(), 2U);
  EXPECT_THAT([&] { Engine(model, {.parallel = 0}); }, fails(ErrorCode::invalid_argument, "parallel"));
  EXPECT_THAT([&] { Engine(model, {.step_tokens = 15}); }, fails(ErrorCode::invalid_argument, "step_tokens"));
}

TEST_F(AnEngine, LetsARequestFailAloneAfterTheTokensThatItHad) {
  Engine engine{model};
  Reply other = blocking_reply(engine);
  Request request = request_for({7}, 9);
  request.generation.on_logits = [](const TokenChoice& choice) {
    if (choice.tokens.size() == 3) choice.logits[4] = std::nanf("");
  };
  Reply failing = engine.submit(request);
  may_go_on.count_down();
  EXPECT_TRUE(failing.next() && failing.next());
  EXPECT_THAT([&] { failing.next(); }, fails(ErrorCode::invalid_argument, "nan"));
  EXPECT_EQ(other.wait().tokens, model.generate({5}, request_for({}, 500).generation).tokens);
}

TEST_F(AnEngine, CancelsARequestThatRunsOrWaits) {
  Engine engine{model, {.parallel = 1}};
  Reply running = blocking_reply(engine);
  std::atomic<int> ends = 0;
  Request request = request_for({7}, 9);
  request.on_end = [&ends] { ++ends; };
  Reply waiting = engine.submit(request);
  EXPECT_EQ(engine.statistics().waiting, 1);
  waiting.cancel();
  EXPECT_TRUE(waiting.has_ended() && !running.has_ended());
  EXPECT_THAT(waiting.wait().tokens, testing::IsEmpty());
  running.cancel();
  may_go_on.count_down();
  EXPECT_EQ(running.wait().tokens.size(), 2U);
  EXPECT_EQ(running.wait().finish_reason, FinishReason::caller);
  engine.submit(request).wait();
  EXPECT_EQ(ends, 2);
  EXPECT_EQ(engine.statistics().finished, 3);
  EXPECT_EQ(engine.statistics().held_cache_bytes, 0U);
}

TEST_F(AnEngine, ReportsToAMonitorOnTheReadersThread) {
  Engine engine{model, {.parallel = 1}};
  Cancellation cancellation;
  Request request = request_for({5}, 30);
  request.generation.monitor = {.on_progress =
                                    [&, reader = std::this_thread::get_id()](const Progress& progress) {
                                      EXPECT_EQ(std::this_thread::get_id(), reader);
                                      if (progress.stage == "generate") cancellation.cancel();
                                    },
                                .cancellation = &cancellation};
  EXPECT_THAT([&] { engine.submit(request).wait(); }, fails(ErrorCode::cancelled, "generate"));
}

TEST_F(AnEngine, FailsTheRepliesThatOutliveIt) {
  std::optional<Engine> engine{std::in_place, model, EngineOptions{.parallel = 1}};
  Request endless = request_for({5}, 590);
  endless.generation.on_mask = [](const TokenMask&) { std::this_thread::sleep_for(std::chrono::milliseconds{100}); };
  std::array replies{engine->submit(endless), engine->submit(endless)};
  engine.reset();
  for (Reply& reply : replies) EXPECT_THAT([&] { reply.wait(); }, fails(ErrorCode::cancelled, "destroyed"));
}

TEST_F(AnEngine, ReadsACommonPrefixOnceAndCountsIt) {
  Engine engine{model};
  std::vector<Reply> replies;
  for (TokenId i = 0; i < 12; ++i) {
    Tokens prompt(300, 9);
    prompt.insert(prompt.end(), 4, 20 + i);
    replies.push_back(engine.submit(request_for(prompt, 3)));
  }
  for (Reply& reply : replies) EXPECT_EQ(reply.wait().cached_tokens, &reply == replies.data() ? 0 : 300);
  const EngineStatistics statistics = engine.statistics();
  EXPECT_EQ(statistics.prompt_tokens, 12 * 304);
  EXPECT_EQ(statistics.cached_tokens, 11 * 300);
  EXPECT_EQ(statistics.generated_tokens, 12 * 3);
  EXPECT_EQ(statistics.read_tokens, 300 + 12 * (4 + 2));
}

TEST_F(AnEngine, WithASmallCacheHasAShorterContextThatOneRequestMayFill) {
  Engine engine{model, {.cache_bytes = model.info().cache_bytes / 5}};
  EXPECT_EQ(engine.statistics().context, 128);
  EXPECT_THAT([&] { return engine.submit(request_for(Tokens(129, 5), 1)); },
              fails(ErrorCode::context_full, "129", "128"));
  std::array replies{engine.submit(request_for({5}, 500)), engine.submit(request_for({6}, 100))};
  EXPECT_EQ(replies[0].wait().finish_reason, FinishReason::context_full);
  EXPECT_EQ(replies[0].wait().tokens.size(), 128U);
  EXPECT_EQ(replies[1].wait().tokens, model.generate({6}, request_for({}, 100).generation).tokens);
  EXPECT_LE(engine.statistics().cache_bytes, model.info().cache_bytes / 5);
}

TEST_F(AnEngine, FailsOnlyTheRequestThatTheMemoryNoLongerHolds) {
  Engine engine{model, {.parallel = 2, .step_tokens = 2}};
  Request brief = request_for({5, 6, 7}, 20);
  brief.generation.temperature = 2;
  brief.generation.seed = 2;
  const Tokens expected = engine.submit(brief).wait().tokens;
  MemoryPool{Device::cpu()}.trim();
  MemoryPool{Device::cpu()}.set_limit(0);
  std::array replies{engine.submit(brief), engine.submit(request_for(Tokens(500, 9), 1)), engine.submit(brief)};
  EXPECT_THAT([&] { replies[1].wait(); }, fails(ErrorCode::out_of_memory));
  EXPECT_NO_THROW(EXPECT_EQ(replies[0].wait().tokens, expected));
  EXPECT_NO_THROW(EXPECT_EQ(replies[2].wait().tokens, expected));
  MemoryPool{Device::cpu()}.set_limit({});
}

TEST_F(AnEngine, ServesSmallStepsAfterOneWhoseLogitsTheMemoryDidNotHold) {
  Engine engine{model, {.parallel = 2, .step_tokens = 2}};
  const Request brief = request_for({7, 8, 9}, 1);
  const Tokens expected = engine.submit(brief).wait().tokens;
  MemoryPool{Device::cpu()}.trim();
  MemoryPool{Device::cpu()}.set_limit(0);
  Request scored = brief;
  scored.generation.prompt_logprobs = 0;
  EXPECT_THAT([&] { engine.submit(scored).wait(); }, fails(ErrorCode::out_of_memory));
  EXPECT_NO_THROW(EXPECT_EQ(engine.submit(brief).wait().tokens, expected));
  MemoryPool{Device::cpu()}.set_limit({});
}

TEST_F(AnEngine, TellsOfAnEndWhileAReaderLooksAtTheReply) {
  Engine engine{model};
  std::mutex mutex;
  std::condition_variable has_news;
  Request request = request_for({5}, 3);
  request.on_end = [&] {
    const std::scoped_lock lock{mutex};
    has_news.notify_one();
  };
  const Reply reply = engine.submit(request);
  std::unique_lock lock{mutex};
  has_news.wait(lock, [&] { return reply.has_ended(); });
  EXPECT_EQ(engine.statistics().generated_tokens, 3);
}

TEST(Request, ReadsItsPromptAndOptionsFromJson) {
  const Request request = Request::parse(
      R"({"tokens": [4, 5], "logprobs": true, "top_logprobs": 3, "logit_bias": {"7": -2.5}, "seed": null,
          "presence_penalty": 1, "allowed_tokens": [7, 8], "end_tokens": [], "id": "a"})",
      "", {.max_tokens = 6, .seed = 2});
  const GenerateOptions& options = request.generation;
  EXPECT_THAT(request.tokens, testing::Optional(ElementsAre(4, 5)));
  EXPECT_EQ(std::tie(options.logprobs, options.presence_penalty, options.max_tokens, options.seed),
            std::tuple(3, 1.0, 6, 2U));
  EXPECT_THAT(options.logit_bias, ElementsAre(testing::Pair(7, -2.5F)));
  EXPECT_THAT(options.allowed_tokens, testing::Optional(ElementsAre(7, 8)));
  EXPECT_THAT(options.end_tokens, testing::Optional(testing::IsEmpty()));
  for (const auto& [json, cause] : {std::pair{"[]", "expected an object"},
                                    {R"({"prompt": "a", "tokens": [1]})", "found 2"},
                                    {R"({"prompt": 1})", "\"prompt\" is not a string"},
                                    {R"({"tokens": [1.5]})", "token ids"},
                                    {R"({"messages": []})", "empty"},
                                    {R"({"prompt": "", "logit_bias": {"a": 1}})", "logit_bias"}}) {
    EXPECT_THAT([text = json] { Request::parse(text, "line 3"); }, fails(ErrorCode::bad_file, "line 3", cause));
  }
  EXPECT_THAT([] { Request::parse(R"({"prompt": "", "max_token": 3})"); }, fails(ErrorCode::unsupported, "max_token"));
}

}  // namespace
}  // namespace ingot::test
