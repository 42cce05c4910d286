// Training on conversations. The expected losses are those of tests/reference/chat_training.py.
#include "models/devices.hpp"
#include "models/trainer.hpp"
#include "training/dialogue_encoder.hpp"

namespace ingot::test {
namespace {

template <class Base>
class ChatTrainer : public Base {
 protected:
  /// The tiny model's own end token is the quotation mark.
  ChatTrainer() {
    for (const char* file : {"config.json", "generation_config.json"}) model_.patch(file, {{"eos_token_id", 361}});
  }

  TrainingResult run() const {
    std::filesystem::remove_all(options_.out);
    return train(TrainableModel::load(model_.path(), loading_), options_);
  }

  void expect_losses_of_peft() const {
    const Json expected = read_json(chats_ / "expected.json");
    const TrainingResult result = run();
    ASSERT_EQ(result.steps.size(), expected.at("losses").size());
    for (const TrainingStep& step : result.steps) EXPECT_NEAR(step.loss, expected["losses"][step.step - 1], 1e-3);
    EXPECT_NEAR(result.steps.back().held_out_loss.value_or(0), expected["held_out_loss"], 1e-3);
  }

  void use(const std::string& data) { write_file(options_.data = scratch_ / "data.jsonl", data); }

  const std::filesystem::path chats_ = data_path("training/chats");
  ModelFolder model_{"qwen2"};
  TemporaryFolder scratch_;
  TrainableModelOptions loading_{.weights = Weights::f32, .adapter = chats_};
  TrainingOptions options_{.data = chats_ / "trained.jsonl",
                           .out = scratch_ / "out",
                           .steps = 20,
                           .learning_rate = 0.01,
                           .warmup_steps = 4,
                           .eval = chats_ / "held_out.jsonl"};
};

class TrainingOnChats : public ChatTrainer<testing::Test> {
 protected:
  DeviceScope scope_{Device::cpu()};
};

using ChatsOnADevice = ChatTrainer<OnEveryDevice>;
INSTANTIATE_ON_EVERY_DEVICE(ChatsOnADevice);

TEST_P(ChatsOnADevice, StartWithTheLossOfPeft) {
  options_.steps = options_.warmup_steps = 1;
  options_.recompute = true;
  EXPECT_NEAR(run().steps.at(0).loss, read_json(chats_ / "expected.json")["losses"][0], 1e-3);
}

TEST_F(TrainingOnChats, HasTheLossesOfPeftHoweverAStepIsSplit) {
  expect_losses_of_peft();
  options_.batch = 1;
  options_.accumulate = 4;
  expect_losses_of_peft();
}

TEST_F(TrainingOnChats, SavesAnAdapterThatGoesOnWhereItEnded) {
  const float last = run().steps.back().held_out_loss.value_or(0);
  EXPECT_EQ(read_json(options_.out / "adapter_config.json").at("use_rslora"), true);
  loading_.adapter = options_.out;
  options_.resume = true;
  EXPECT_THAT([&] { train(TrainableModel::load(model_.path(), loading_), options_); },
              fails(ErrorCode::bad_file, "another output folder"));
  options_.out = scratch_ / "further";
  EXPECT_EQ(run().first_held_out_loss, last);
}

TEST_F(TrainingOnChats, ResumesWithTheSameBytesButNotWithOtherHeldOutData) {
  options_.batch = 3;
  options_.save_every = 5;
  run();
  const auto whole = files_of(options_.out);
  std::filesystem::remove_all(options_.out);
  Cancellation stop;
  options_.monitor.cancellation = &stop;
  const auto go_on = [&] {
    train(TrainableModel::load(model_.path(), loading_), options_, [&](const TrainingStep& step) {
      if (step.step == 7) stop.cancel();
    });
  };
  EXPECT_THAT(go_on, fails(ErrorCode::cancelled, "holds step 7"));
  options_.monitor.cancellation = nullptr;
  options_.resume = true;
  go_on();
  EXPECT_TRUE(files_of(options_.out) == whole);
  options_.eval = options_.data;
  EXPECT_THAT(go_on, fails(ErrorCode::invalid_argument, "held out"));
}

TEST_F(TrainingOnChats, ResumesThoughTheTemplateWritesTheTime) {
  loading_ = {.lora = LoraOptions{2}};
  write_file(model_ / "chat_template.jinja", "{{ strftime_now('%H') }}" + read_file(chats_ / "chat_template.jinja"));
  options_.steps = options_.warmup_steps = 1;
  const auto in_zone = [](const char* zone) {
    ::setenv("TZ", zone, 1);
    ::tzset();
  };
  in_zone("UTC0");
  run();
  in_zone("UTC-7");
  options_.steps = 2;
  options_.resume = true;
  EXPECT_EQ(train(TrainableModel::load(model_.path(), loading_), options_).steps.size(), 2);
}

TEST_F(TrainingOnChats, RefusesDropsOrCutsWhatIsTooLong) {
  const std::string fitting = R"({"prompt": "a", "completion": "b"})";
  use(fitting);
  options_.steps = options_.warmup_steps = options_.batch = 1;
  const std::int64_t inputs = run().steps.at(0).tokens;
  use(fitting + "\n\n" + Json{{"prompt", "a"}, {"completion", counting_text(30)}}.dump());
  options_.context = 60;
  options_.batch = 2;
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::context_full, "line 3", "holds 60"));
  options_.too_long = TooLong::drop;
  EXPECT_EQ(run().steps.at(0).tokens, 2 * inputs);
  options_.too_long = TooLong::cut;
  EXPECT_EQ(run().steps.at(0).tokens, inputs + 59);
  options_.context = 5;
  EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "no conversation is left"));
}

TEST_F(TrainingOnChats, MeasuresHeldOutConversationsWholeBesideShortWindowsOfText) {
  options_.steps = options_.warmup_steps = 1;
  const std::optional<float> expected = run().first_held_out_loss;
  write_file(options_.data = scratch_ / "data.txt", counting_text(30));
  options_.context = 8;
  EXPECT_EQ(run().first_held_out_loss, expected);
}

TEST_F(TrainingOnChats, LearnsTheRepliesOfARecordThatAlsoHasItsText) {
  options_.steps = options_.warmup_steps = options_.batch = 1;
  const std::string chat = R"("messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]})";
  use('{' + chat);
  const float expected = run().steps.at(0).loss;
  use(R"({"text": "user: a, assistant: b", )" + chat);
  EXPECT_EQ(run().steps.at(0).loss, expected);
}

TEST_F(TrainingOnChats, NamesTheLineOfABadRecord) {
  const auto calling = [](const std::string& calls) {
    return R"({"prompt": "a", "completion": [{"role": "assistant", "tool_calls": )" + calls + "}]}";
  };
  for (const auto& [record, cause] : std::map<std::string, std::string>{
           {R"({"text": "a"})", "mixes"},
           {R"({"messages": "a"})", "not a list"},
           {R"({"messages": [{"from": "human"}]})", "message 1 has no \"role\""},
           {R"({"messages": [{"role": "user", "content": "a"}]})", "teaches nothing"},
           {R"({"prompt": "a", "completion": [{"role": "assistant", "text": "b"}]})", "message 2 has no \"content\""},
           {R"({"prompt": "a", "completion": [{"role": "assistant", "weight": 0.5}]})", "not 0 or 1"},
           {R"({"prompt": "a", "completion": [{"role": "assistant", "content": {"metal": "tin"}}]})", "neither text"},
           {R"({"prompt": "a", "completion": [{"role": "assistant", "content": [{"type": "tool_use"}]}]})", "neither"},
           {calling(R"("[]")"), "no list"},
           {calling(R"([{"function": {"arguments": {}}}])"), "no \"name\""},
           {calling(R"([{"function": {"name": "f", "arguments": "{'a': 1}"}}])"), "no JSON object"},
           {calling(R"([{"name": "f", "arguments": "\"{}\""}])"), "no JSON object"},
           {R"({"prompt": "a", "completion": "b", "tools": 3})", "\"tools\""}}) {
    use(R"({"prompt": "a", "completion": "b"})" + ('\n' + record));
    EXPECT_THAT([&] { run(); }, fails(ErrorCode::bad_file, "line 2", cause));
    EXPECT_FALSE(exists(options_.out));
  }
}

TEST_F(Train, GivesTheSameBytesWhenItRecomputesActivations) {
  for (const std::optional<LoraOptions> lora : {std::optional<LoraOptions>{}, std::optional{LoraOptions{2}}}) {
    loading_.lora = lora;
    options_.recompute = false;
    const auto kept = results_on("data.txt", counting_text(60));
    options_.recompute = true;
    EXPECT_TRUE(results_on("data.txt", counting_text(60)) == kept);
  }
}

/// Each sequence's text, with the tokens that count in braces.
std::vector<std::string> learned(const std::string& record, const std::string& source,
                                 const std::filesystem::path& family = "qwen") {
  const Tokenizer tokenizer = Tokenizer::load(data_path("tokenizers") / family);
  const TokenId end = tokenizer.find("<|endoftext|>").value_or(2);
  training::DialogueEncoder encoder{
      tokenizer, source.empty() ? std::nullopt : std::optional{ChatTemplate{source}}, {end}};
  std::vector<std::string> texts;
  for (const training::MarkedTokens& sequence : encoder.encode(record, "line 1", 1000)) {
    std::string text;
    bool counts = false;
    for (const TokenId token : sequence) {
      if (std::exchange(counts, token >= 0) != (token >= 0)) text += counts ? '{' : '}';
      text += tokenizer.bytes(training::token_in(token));
    }
    texts.push_back(text + '}');
  }
  return texts;
}

constexpr auto two_exchanges = R"({"messages": [{"role": "user", "content": "a"},
  {"role": "assistant", "content": "b", "reasoning_content": "x"}, {"role": "user", "content": "c"},
  {"role": "assistant", "content": "d", "reasoning_content": "y"}]})";

TEST(LearnedTokens, AreTheRepliesUpToWhereGenerationWouldStop) {
  const std::string source =
      "{% for m in messages %}{{ m.role[0] }}:{{ m.content }}<|im_end|> {% endfor %}"
      "{{ 'a:' if add_generation_prompt else eos_token }}";
  EXPECT_THAT(learned(two_exchanges, source),
              testing::ElementsAre("u:a<|im_end|> a:{b<|im_end|>} u:c<|im_end|> a:{d<|im_end|>}"));
  EXPECT_THAT(learned(R"({"prompt": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"},
                          {"role": "user", "content": "c"}], "completion": "d", "tools": null})",
                      source),
              testing::ElementsAre("u:a<|im_end|> a:b<|im_end|> u:c<|im_end|> a:{d<|im_end|>}"));
  EXPECT_THAT(
      learned(R"({"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b", "weight": 0},
                          {"role": "user", "content": "c"}, {"role": "assistant", "content": "<|im_end|>d"}]})",
              source),
      testing::ElementsAre("u:a<|im_end|> a:b<|im_end|> u:c<|im_end|> a:{<|im_end|>d<|im_end|>}"));
}

TEST(LearnedTokens, FollowThePromptThatAChatWouldGiveEachReply) {
  EXPECT_THAT(
      learned(two_exchanges,
              "{% for m in messages %}{{ m.role[0] }}:{{ m.reasoning_content if loop.last }}{{ m.content }}"
              "<|im_end|>{% endfor %}{{ 'a:' if add_generation_prompt }}"),
      testing::ElementsAre("u:a<|im_end|>a:{xb<|im_end|>}", "u:a<|im_end|>a:b<|im_end|>u:c<|im_end|>a:{yd<|im_end|>}"));
  EXPECT_THAT(
      learned(R"({"prompt": "a", "completion": "b"})",
              "{% for m in messages %}{{ '!' if loop.last and m.role == 'user' }}{{ m.role[0] }}:{{ m.content }}"
              "<|im_end|>{% endfor %}{{ 'a:<think></think>' if add_generation_prompt }}"),
      testing::ElementsAre("!u:a<|im_end|>a:<think></think>{b<|im_end|>}"));
}

TEST(LearnedTokens, CloseTheReasoningThatThePromptOpens) {
  const std::string source =
      "{% for m in messages %}{{ m.role[0] }}:{{ m.content.split('</think>')[-1] }}<|im_end|>"
      "{% endfor %}{{ 'a:<think>' if add_generation_prompt }}";
  for (const auto& [reply, thought] :
       std::map<std::string, std::string>{{R"("b")", ""},
                                          {R"("<think>x</think>b")", "x"},
                                          {R"("b", "reasoning_content": "y")", "y"},
                                          {R"("b", "reasoning": "z")", "z"},
                                          {R"([{"type": "text", "text": "<think>w</think>b"}])", "w"}}) {
    EXPECT_THAT(learned(R"({"prompt": "a", "completion": [{"role": "assistant", "content": )" + reply + "}]}", source),
                testing::ElementsAre("u:a<|im_end|>a:<think>{" + thought + "</think>\n\nb<|im_end|>}"));
  }
}

TEST(LearnedTokens, GoOnPastTheEndOfAMessageWithAHeader) {
  const ModelFolder model{"qwen2"};
  Json added = read_json(model / "tokenizer.json").at("added_tokens");
  for (const char* spelling : {"<|end|>", "<|call|>"}) {
    Json token = added.front();
    token.update({{"id", added.back().at("id").get<int>() + 1}, {"content", spelling}});
    added.push_back(token);
  }
  model.patch("tokenizer.json", {{"added_tokens", added}});
  model.patch("tokenizer_config.json", {{"added_tokens_decoder", nullptr}});
  EXPECT_THAT(learned(R"({"prompt": "a", "completion": [{"role": "assistant", "thinking": "x",
                          "tool_calls": [{"function": {"name": "f", "arguments": {}}}]}]})",
                      read_file(data_path("chat/call_formats/harmony.jinja")), model.path()),
              testing::ElementsAre(testing::ContainsRegex(R"(assistant\{.*x<\|end\|>.*functions.f.*<\|call\|>\}$)")));
}

TEST(LearnedTokens, AreTheCompletionAndAnEndWithoutATemplate) {
  EXPECT_THAT(learned(R"({"prompt": "in th", "completion": "e end"})", ""),
              testing::ElementsAre("in th{e end<|endoftext|>}"));
  EXPECT_THAT(learned(R"({"prompt": "a", "completion": " b"})", "", "mistral"), testing::ElementsAre("<s> a{ b</s>}"));
  EXPECT_THAT(learned(R"({"prompt": "a", "completion": "<|endoftext|>b"})", ""),
              testing::ElementsAre("a{<|endoftext|>b<|endoftext|>}"));
  EXPECT_THAT([] { learned(two_exchanges, ""); }, fails(ErrorCode::bad_file, "line 1", "no chat template"));
}

}  // namespace
}  // namespace ingot::test
