// Which adapters load, and on which models.
#include "models/trainer.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;

/// A copy of an adapter that peft saved for every linear layer of the tiny Llama.
class PeftAdapter : public TemporaryFolder {
 public:
  explicit PeftAdapter(const Json& changes = Json::object()) {
    fs::copy(data_path("training/llama_lora"), path());
    Json config = read_json(path() / "adapter_config.json");
    config.update(changes);
    write_file(path() / "adapter_config.json", config.dump());
  }

  void keep_only(const std::vector<std::string>& modules) const {
    NamedTensors tensors = load_tensors(path() / "adapter_model.safetensors");
    std::erase_if(tensors, [&](const auto& entry) {
      return std::ranges::none_of(modules, [&](const std::string& module) {
        return entry.first.starts_with("base_model.model." + module + '.');
      });
    });
    save_tensors(path() / "adapter_model.safetensors", tensors);
  }

  std::vector<float> logits(const fs::path& base = data_path("models/llama")) const {
    Sequence sequence{LanguageModel::load(base, {.adapter = path()})};
    sequence.append(std::vector<TokenId>{5, 6, 7});
    return {sequence.logits().begin(), sequence.logits().end()};
  }
};

TEST(Adapter, IsRefusedByTheKeyThatAsksForMoreThanLora) {
  const Json changes = Json::parse(R"({
    "alora_invocation_tokens": [3], "alpha_pattern": {"q_proj": 3}, "init_lora_weights": "pissa", "kasa_config": {"beta": 1},
    "layer_replication": [[0, 1]], "lora_bias": true, "megatron_config": {"a": 1}, "modules_to_save": ["lm_head"],
    "peft_type": "IA3", "rank_pattern": {"q_proj": 3}, "target_parameters": ["experts.up_proj"], "task_type": "SEQ_CLS",
    "trainable_token_indices": [0], "use_dora": true, "use_a_later_method": true})");
  for (const auto& entry : changes.items()) {
    const PeftAdapter adapter{Json::object({{entry.key(), entry.value()}})};
    EXPECT_THAT([&] { adapter.logits(); }, fails(ErrorCode::unsupported, entry.key()));
  }
}

TEST(Adapter, IsRefusedByTheKeyThatHasAWrongValue) {
  const Json changes = Json::parse(R"({"r": "two", "lora_alpha": "4", "use_rslora": 1, "target_modules": [3],
                                       "exclude_modules": [3], "layers_to_transform": "0"})");
  for (const auto& entry : changes.items()) {
    const PeftAdapter adapter{Json::object({{entry.key(), entry.value()}})};
    EXPECT_THAT([&] { adapter.logits(); }, fails(ErrorCode::bad_file, '"' + entry.key() + '"', "must be"));
  }
}

TEST(Adapter, IsTheSameWithKeysThatChangeNothingInPeft) {
  const PeftAdapter adapter{
      Json::parse(R"({"bias": "all", "fan_in_fan_out": true, "lora_dropout": 0.1, "task_type": null,
      "init_lora_weights": "gaussian", "modules_to_save": [], "revision": "v2", "use_a_later_method": false,
      "target_modules": "all-linear"})")};
  EXPECT_EQ(adapter.logits(), PeftAdapter{}.logits());
  const PeftAdapter loose{
      Json::parse(R"({"remarks": "checked", "task_type": "SEQ_2_SEQ_LM", "target_modules": null})")};
  EXPECT_EQ(loose.logits(), PeftAdapter{}.logits());
}

TEST(Adapter, IsRefusedIfItAlsoHoldsBiases) {
  const PeftAdapter adapter{Json::object({{"bias", "all"}})};
  NamedTensors tensors = load_tensors(adapter / "adapter_model.safetensors");
  tensors["base_model.model.model.norm.bias"] = Tensor::from({1.0F}, {1});
  save_tensors(adapter / "adapter_model.safetensors", tensors);
  EXPECT_THAT([&] { adapter.logits(); }, fails(ErrorCode::unsupported, "norm.bias"));
}

// The cases are those of tests/reference/adapter_targets.py.
TEST(Adapter, LoadsOnlyWithTheTensorsOfTheLayersThatPeftAdapts) {
  const Json cases = read_json(data_path("training/adapter_targets.json"));
  ASSERT_FALSE(cases.empty());
  for (const Json& example : cases) {
    SCOPED_TRACE(example.at("config").dump());
    const PeftAdapter adapter{example.at("config")};
    EXPECT_THAT([&] { adapter.logits(); },
                fails(ErrorCode::bad_file, example.at("key").get<std::string>(), "leaves that layer out"));
    auto modules = example.at("modules").get<std::vector<std::string>>();
    adapter.keep_only(modules);
    EXPECT_NO_THROW(adapter.logits());
    const std::string lost = modules.back();
    modules.pop_back();
    adapter.keep_only(modules);
    EXPECT_THAT([&] { adapter.logits(); }, fails(ErrorCode::bad_file, lost, "incomplete"));
  }
}

TEST(Adapter, IsRefusedOnAModelOfAnotherShape) {
  EXPECT_THAT([] { PeftAdapter{}.logits(data_path("models/llama_sharded")); },
              fails(ErrorCode::bad_file, "another model"));
  EXPECT_THAT([] { PeftAdapter{}.logits(data_path("models/gpt2")); }, fails(ErrorCode::unsupported, "no linear layer"));
}

TEST(Adapter, IsRefusedOnAnotherRevisionOfItsBase) {
  const TemporaryFolder cache;
  create_directories(cache / "snapshots");
  fs::copy(data_path("models/llama"), cache / "snapshots/abc123");
  write_file(cache / "refs/v1", "abc123");
  write_file(cache / "refs/v2", "def456");
  const auto on = [&](const char* revision) {
    return PeftAdapter{Json::object({{"revision", revision}})}.logits(cache / "snapshots/abc123");
  };
  EXPECT_EQ(on("v1"), on("abc123"));
  EXPECT_THAT([&] { on("v2"); }, fails(ErrorCode::bad_file, "revision", "v2", "abc123"));
}

TEST_F(Train, LeavesAnAdapterThatRefusesABaseThatWasTrainedAgain) {
  run();
  const fs::path base = options_.out;
  const fs::path adapter = scratch_ / "adapter";
  const TrainableModel model = TrainableModel::load(base, {.lora = LoraOptions{2}});
  model.save(adapter);

  fs::copy(base, scratch_ / "moved");
  Json config = read_json(base / "config.json");
  config["use_cache"] = false;
  write_file(scratch_ / "moved/config.json", config.dump());
  EXPECT_NO_THROW(LanguageModel::load(scratch_ / "moved", {.adapter = adapter}));

  options_.resume = true;
  options_.steps = 5;
  run();
  const auto load = [&] { LanguageModel::load(base, {.adapter = adapter}); };
  EXPECT_THAT(load, fails(ErrorCode::bad_file, adapter.string(), base.string(), "trained again"));
  model.save(adapter);  // It still has the weights that it loaded.
  EXPECT_THAT(load, fails(ErrorCode::bad_file, "trained again"));
  EXPECT_NO_THROW(LanguageModel::load(base, {.adapter = adapter, .any_base = true}));
}

}  // namespace
}  // namespace ingot::test
