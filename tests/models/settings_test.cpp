// What a model's files say about generating, and where a text ends.
#include <ingot/chat.hpp>
#include <ingot/trainable_model.hpp>
#include <random>

#include "models/devices.hpp"
#include "models/dictation.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

using GenerationSetting = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(GenerationSetting);

// settings.json is written by tests/reference/generation_settings.py, which checks that each changes the tokens.
TEST_P(GenerationSetting, GivesTheTokensOfTransformers) {
  const Json reference = read_json(data_path("models/settings.json"));
  ASSERT_FALSE(reference.at("cases").empty());
  for (const Json& entry : reference.at("cases")) {
    const ModelFolder folder;
    folder.patch("generation_config.json", entry.at("settings"));
    const auto model = LanguageModel::load(folder.path(), {.weights = Weights::f32});
    const GenerateOptions options{.max_tokens = reference.at("new_tokens").get<std::int64_t>()};
    EXPECT_EQ(Json(model.generate(entry.at("prompt").get<std::vector<TokenId>>(), options).tokens), entry.at("tokens"))
        << entry.at("settings");
  }
}

class ModelSettings : public testing::Test {
 protected:
  using Ids = std::vector<TokenId>;

  LanguageModel load() const { return LanguageModel::load(folder.path(), {.device = Device::cpu()}); }

  void set(const Json& settings) const { write_file(folder / "generation_config.json", settings.dump()); }

  Ids ids(std::string_view text) const { return Tokenizer::load(folder.path()).encode(text); }

  /// Whether the model's text ends with this token.
  static bool ends_at(const LanguageModel& model, TokenId token) {
    return model.generate("a", dictating({66, token, 66})).tokens.size() == 2;
  }

  ChatModelFolder folder;
  const TokenId start_of_turn = ids("<|im_start|>").front();
  const TokenId end_of_turn = ids("<|im_end|>").front();
};

TEST_F(ModelSettings, ThatIngotLacksAreRefusedByNameUnlessTurnedOff) {
  const Ids usual = load().generate("a", {.max_tokens = 4}).tokens;
  const Json lacking = Json::parse(R"({"num_beams": 4, "penalty_alpha": 0.6, "dola_layers": "high", "constraints": [1],
      "force_words_ids": [[5]], "guidance_scale": 1.5, "num_return_sequences": 2, "token_healing": true,
      "watermarking_config": {"bias": 2}})");
  for (const auto& [name, value] : lacking.items()) {
    set({{name, value}});
    const LanguageModel model = load();
    EXPECT_THAT([&] { model.generate("a"); }, fails(ErrorCode::unsupported, "generation_config.json", name));
    EXPECT_EQ(model.generate("a", {.max_tokens = 4, .model_settings = false}).tokens, usual);
  }
  set({{"num_beams", 4}});
  EXPECT_EQ(load().generate("a", {.max_tokens = 4, .temperature = 0}).tokens, usual);
}

TEST_F(ModelSettings, ThatChangeNoTokenAreAccepted) {
  const Ids usual = load().generate("a", {.max_tokens = 4}).tokens;
  write_file(folder / "generation_config.json", R"({"num_beams": 1, "length_penalty": 2.0, "early_stopping": true,
      "guidance_scale": 1.0, "typical_p": 0.5, "suppress_tokens": [], "bad_words_ids": null, "max_time": Infinity,
      "min_length": 0.0, "force_words_ids": [],
      "prompt_lookup_num_tokens": 5, "cache_implementation": "static", "renormalize_logits": true})");
  EXPECT_EQ(load().generate("a", {.max_tokens = 4}).tokens, usual);
}

TEST_F(ModelSettings, ThatAreMalformedAreNamed) {
  const Json malformed = Json::parse(R"({"bad_words_ids": [5], "sequence_bias": [[[], 1.0]], "stop_strings": [""],
      "exponential_decay_length_penalty": [1], "encoder_repetition_penalty": 0, "suppress_tokens": "a"})");
  for (const auto& [name, value] : malformed.items()) {
    set({{name, value}});
    const LanguageModel model = load();
    EXPECT_THAT([&] { model.generate("a"); }, fails(ErrorCode::bad_file, "generation_config.json", name));
    EXPECT_EQ(model.generate("a", {.max_tokens = 1, .model_settings = false}).tokens.size(), 1U);
  }
}

TEST_F(ModelSettings, RefuseAPromptThatFillsMaxLengthUnlessTheCallerSetsALimit) {
  set({{"max_length", 2}});
  EXPECT_THAT([&] { load().generate({5, 6}); }, fails(ErrorCode::invalid_argument, "max_length", "2 tokens"));
  EXPECT_EQ(load().generate({5, 6}, {.max_tokens = 3}).tokens.size(), 3U);
}

TEST_F(ModelSettings, ComeFromConfigJsonWhereThereIsNoOtherFile) {
  std::filesystem::remove(folder / "generation_config.json");
  folder.patch("config.json", {{"max_length", 5}, {"forced_eos_token_id", 77}});
  EXPECT_THAT(load().generate({5, 6}).tokens, testing::ElementsAre(testing::_, testing::_, 77));
}

TEST_F(ModelSettings, OfAnAdapterReplaceThoseOfItsModel) {
  const TemporaryFolder adapter;
  TrainableModel::load(folder.path(), {.lora = LoraOptions{2}}).save(adapter.path());
  write_file(adapter / "generation_config.json", R"({"max_new_tokens": 3, "eos_token_id": 70})");
  const auto model = LanguageModel::load(folder.path(), {.adapter = adapter.path()});
  EXPECT_EQ(model.generate("a").tokens.size(), 3U);
  EXPECT_TRUE(ends_at(model, 70));
  EXPECT_TRUE(ends_at(model, 1));

  std::filesystem::remove(adapter / "tokenizer.json");
  write_file(adapter / "tokenizer_config.json", R"({"eos_token": "<|im_start|>"})");
  EXPECT_TRUE(ends_at(LanguageModel::load(folder.path(), {.adapter = adapter.path()}), start_of_turn));
}

TEST_F(ModelSettings, EndATextAtATokenThatOnlyTheTokenizerNames) {
  EXPECT_TRUE(ends_at(load(), end_of_turn));
  EXPECT_FALSE(ends_at(load(), start_of_turn));
  folder.patch("tokenizer_config.json", {{"eot_token", {{"content", "<|im_start|>"}}}});
  EXPECT_TRUE(ends_at(load(), start_of_turn));

  folder.patch("tokenizer_config.json", {{"eot_token", nullptr}, {"added_tokens_decoder", nullptr}});
  write_file(folder / "special_tokens_map.json", R"({"eos_token": "<|im_start|>"})");
  EXPECT_TRUE(ends_at(load(), start_of_turn));
}

TEST_F(ModelSettings, EndAReplyAtATokenThatOnlyTheTemplateNames) {
  folder.patch("tokenizer_config.json", {{"eos_token", "<|endoftext|>"}});
  EXPECT_FALSE(ends_at(load(), end_of_turn));
  const Generation reply = Chat{load()}.send("a", dictating({66, end_of_turn, 66}));
  EXPECT_EQ(reply.tokens, (Ids{66, end_of_turn}));
  EXPECT_EQ(reply.finish_reason, FinishReason::stop);
}

// The oracle decodes the first tokens anew, for each number of them, and searches that.
TEST_F(ModelSettings, EndATextBeforeItsFirstStopStringAndStreamNoPartOfIt) {
  const LanguageModel model = load();
  const std::vector<std::string> parts{"the", " the", "t", "h", "e", " ", "é", "🦀", "<|im_start|>"};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same cases in every run
  const auto text_of = [&](std::size_t count) {
    std::string text;
    while (count-- > 0) text += parts[random() % parts.size()];
    return text;
  };
  for (int round = 0; round < 100; ++round) {
    const Ids script = ids(text_of(12));
    GenerateOptions options = dictating(script);
    options.stop = {text_of(1 + random() % 3), text_of(2)};
    options.keep_special_tokens = true;
    std::size_t count = 0;
    std::size_t cut = std::string::npos;
    std::string expected;
    while (count < script.size() && cut == std::string::npos) {
      expected = model.tokenizer().decode(std::span{script}.first(++count));
      for (const std::string& stop : options.stop) cut = std::min(cut, expected.find(stop));
    }

    std::string streamed;
    const Generation result = model.generate("a", options, [&](const Token& token) { streamed += token.text; });
    EXPECT_EQ(result.text, expected.substr(0, cut));
    EXPECT_EQ(streamed, result.text);
    EXPECT_EQ(result.tokens.size(), count);
    EXPECT_EQ(result.finish_reason, cut == std::string::npos ? FinishReason::length : FinishReason::stop);
  }
  EXPECT_THAT([&] { model.generate("a", {.stop = {""}}); }, fails(ErrorCode::invalid_argument, "stop string"));
}

TEST_F(ModelSettings, FindAStopStringInSpecialTokensThatAreNotShown) {
  GenerateOptions options = dictating(ids("a<|im_start|>b<|im_start|>user"));
  options.stop = {"<|im_start|>u"};
  Chat chat{load()};
  EXPECT_EQ(chat.send("a", options).text, "ab");
  EXPECT_EQ(chat.messages().back(), (Message{"assistant", "a<|im_start|>b", "", {{1, 13}}}));
}

}  // namespace
}  // namespace ingot::test
