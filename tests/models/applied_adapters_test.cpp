// Adapters that are merged, or served side by side. The expected logits are peft's: see tests/reference/training.py.
#include "models/devices.hpp"
#include "models/trainer.hpp"

namespace ingot::test {
namespace {

std::vector<TokenId> reference_prompt() {
  return slice(load_tensors(data_path("training/expected.safetensors"), Device::cpu()).at("inputs"), 0, 0, 1)
      .to_vector<TokenId>();
}

std::vector<float> last_logits(const LanguageModel& model) {
  Sequence sequence{model};
  sequence.append(reference_prompt());
  return {sequence.logits().begin(), sequence.logits().end()};
}

double error_against_peft(const LanguageModel& model, const std::string& adapter) {
  const std::vector<float> expected =
      load_tensors(data_path("training/expected.safetensors"), Device::cpu()).at("logits/" + adapter).to_vector();
  return centred_error(last_logits(model), expected, expected.size());
}

class Merging : public testing::Test {
 protected:
  LanguageModel merged(const std::filesystem::path& model, const std::filesystem::path& adapter,
                       const MergeOptions& options = {.weights = Weights::f32}) const {
    std::filesystem::remove_all(out_);
    merge(model, adapter, out_, options);
    return LanguageModel::load(out_, {.weights = Weights::f32});
  }

  DeviceScope scope_{Device::cpu()};
  TemporaryFolder scratch_;
  std::filesystem::path out_ = scratch_ / "new/merged";
};

TEST_F(Merging, GivesTheLogitsOfPeft) {
  for (const auto& [adapter, model] : std::map<std::string, std::string>{{"llama_lora", "llama"},
                                                                         {"llama_rslora", "llama"},
                                                                         {"gpt2_lora", "gpt2"},
                                                                         {"gemma3_lora", "gemma3_vision"}}) {
    EXPECT_LT(error_against_peft(merged(data_path("models") / model, data_path("training") / adapter), adapter), 1e-4)
        << adapter;
  }
}

TEST_F(Merging, KeepsTheStoredTypeAndWritesShards) {
  const LanguageModel model =
      merged(data_path("models/llama"), data_path("training/llama_lora"), {.shard_bytes = 9000});
  EXPECT_LT(error_against_peft(model, "llama_lora"), 0.02);
  EXPECT_EQ(LanguageModel::inspect(out_).weights, Weights::bf16);
  EXPECT_TRUE(exists(out_ / "model.safetensors.index.json"));
}

TEST_F(Merging, TakesAnAdapterThatWasTrainedOverQuantizedWeights) {
  for (const char* family : {"gpt2", "llama"}) {
    const ModelFolder original{family};
    const TemporaryFolder quantized;
    quantize(original.path(), quantized.path(), {.calibrates = false});
    write_file(scratch_ / "data.txt", counting_text(60));
    const TemporaryFolder adapter;
    const TrainingResult result =
        train(TrainableModel::load(quantized.path(), {.lora = LoraOptions{2}}),
              {.data = scratch_ / "data.txt", .out = adapter.path(), .steps = 12, .context = 8, .learning_rate = 0.02});
    EXPECT_LT(result.steps.back().held_out_loss, result.first_held_out_loss);
    const std::vector<float> expected =
        last_logits(LanguageModel::load(quantized.path(), {.weights = Weights::f32, .adapter = adapter.path()}));
    EXPECT_LT(centred_error(last_logits(merged(quantized.path(), adapter.path())), expected, expected.size()), 1e-4);
    EXPECT_THAT([&] { merged(original.path(), adapter.path()); }, fails(ErrorCode::bad_file, "another model"));
  }
}

TEST_F(Merging, TakesTheAdaptersTemplateAndTheModelsTokenizer) {
  const ChatModelFolder model;
  EXPECT_EQ(merged(model.path(), data_path("training/chats")).tokenizer().find("<|im_end|>"), 363);
  EXPECT_EQ(read_file(out_ / "chat_template.jinja"), read_file(data_path("training/chats/chat_template.jinja")));
}

TEST_F(Merging, LeavesNothingWhenItIsCancelledAndReplacesNothing) {
  Cancellation stop;
  MergeOptions options{.monitor = {.on_progress = [&](const Progress& /*progress*/) { stop.cancel(); }}};
  options.monitor.cancellation = &stop;
  const ModelFolder model;
  EXPECT_THAT([&] { merged(model.path(), data_path("training/llama_lora"), options); }, fails(ErrorCode::cancelled));
  EXPECT_TRUE(is_empty(scratch_.path()));
  EXPECT_THAT([&] { merge(model.path(), data_path("training/llama_lora"), model.path()); },
              fails(ErrorCode::bad_file, "no empty folder"));
}

LanguageModel with_two_adapters() {
  return LanguageModel::load(data_path("models/llama"),
                             {.weights = Weights::f32,
                              .adapters = {{"llama_lora", data_path("training/llama_lora")},
                                           {"llama_rslora", data_path("training/llama_rslora")}}});
}

using NamedAdaptersOnADevice = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(NamedAdaptersOnADevice);

TEST_P(NamedAdaptersOnADevice, EachGiveTheLogitsOfPeftAndLeaveTheBaseAsItIs) {
  const LanguageModel model = with_two_adapters();
  for (const char* name : {"llama_lora", "llama_rslora"})
    EXPECT_LT(error_against_peft(model.with_adapter(name), name), 1e-4);
  const std::vector<float> base =
      last_logits(LanguageModel::load(data_path("models/llama"), {.weights = Weights::f32}));
  EXPECT_LT(centred_error(last_logits(model), base, base.size()), 1e-5);
}

TEST(NamedAdaptersInAnEngine, ShareStepsButNoStateAndChangeNoBit) {
  const DeviceScope scope{Device::cpu()};
  const LanguageModel model = with_two_adapters();
  const GenerateOptions options{
      .max_tokens = 12, .temperature = 0, .end_tokens = std::vector<TokenId>{}, .logprobs = 0, .decode = false};
  Engine engine{model};
  const std::vector<std::string> names{"llama_lora", "", "llama_rslora", "llama_lora", ""};
  std::vector<Reply> replies;
  replies.reserve(names.size());
  for (const std::string& name : names)
    replies.push_back(engine.submit({.tokens = reference_prompt(), .generation = options, .adapter = name}));
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Generation alone =
        (names[i].empty() ? model : model.with_adapter(names[i])).generate(reference_prompt(), options);
    const Generation& together = replies[i].wait();
    EXPECT_EQ(together.tokens, alone.tokens);
    EXPECT_EQ(together.logprobs.back().logprob, alone.logprobs.back().logprob);
    EXPECT_EQ(together.cached_tokens > 0, i >= 3);
  }
  EXPECT_THAT([&] { engine.prompt_of({.prompt = "a", .adapter = "other"}); },
              fails(ErrorCode::invalid_argument, "\"other\""));
}

TEST(NamedAdaptersInAnEngine, MayDifferInRankAndTemplate) {
  const DeviceScope scope{Device::cpu()};
  const ChatModelFolder folder;
  const TemporaryFolder wider;
  const auto trained = TrainableModel::load(folder.path(), {.lora = LoraOptions{20}});
  for (const auto& [name, weight] : trained.weights()) weight.write(std::vector<float>(weight.shape().count(), 0.02F));
  trained.save(wider.path());
  const NamedAdapters adapters{{"chats", data_path("training/chats")}, {"wider", wider.path()}};
  const auto model = LanguageModel::load(folder.path(), {.weights = Weights::f32, .adapters = adapters});
  for (const auto& [name, adapter] : adapters) {
    const std::vector<float> alone =
        last_logits(LanguageModel::load(folder.path(), {.weights = Weights::f32, .adapter = adapter}));
    EXPECT_LT(centred_error(last_logits(model.with_adapter(name)), alone, alone.size()), 1e-5) << name;
  }
  Request request{.messages = {{"user", "a"}}, .chat = {.variables = R"({"opening": "So"})"}};
  const Engine engine{model};
  EXPECT_THAT(model.tokenizer().decode(engine.prompt_of(request)), testing::EndsWith("So"));
  request.adapter = "chats";
  EXPECT_THAT(model.tokenizer().decode(engine.prompt_of(request)), testing::EndsWith("assistant\n"));
}

}  // namespace
}  // namespace ingot::test
