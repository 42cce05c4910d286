// Against PyTorch and peft, on the cases of tests/reference/training.py.
#include <gtest/gtest.h>

#include <cmath>
#include <ingot/ingot.hpp>
#include <set>

#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

class Trainable : public OnEveryDevice {
 protected:
  static TrainableModel open(const std::string& name, std::optional<LoraOptions> lora = {},
                             Weights format = Weights::f32) {
    return TrainableModel::load(data_path("models") / name, {.weights = format, .lora = lora});
  }

  static TrainableModel with_adapter_of_peft(const std::string& name, Weights format = Weights::f32) {
    TrainableModel model = open(name, LoraOptions{2}, format);
    const NamedTensors saved = load_tensors(data_path("training") / (name + "_lora") / "adapter_model.safetensors");
    EXPECT_EQ(saved.size(), model.weights().size());
    for (const auto& [key, values] : saved) model.weights().at(key).write(values.to_vector());
    return model;
  }

  /// The largest relative L2 error among the gradients. One that is all but zero counts against a hundredth of the
  /// length of them all.
  double gradient_error(const TrainableModel& model, const std::string& name) const {
    const Tape tape;
    const Tensor loss = cross_entropy(model.logits(inputs_), labels_);
    Gradients results = tape.gradients(loss);
    EXPECT_EQ(results.size(), model.weights().size());
    const auto squares = [](const Tensor& x) { return static_cast<double>(sum(x * x).to_vector()[0]); };
    const auto wanted = [&](const std::string& key) { return expected_.at(name + '/' + key); };
    double all = 0;
    for (const auto& [key, gradient] : results) all += squares(wanted(key));
    results["loss"] = loss;
    double worst = 0;
    for (const auto& [key, result] : results) {
      const double error = std::sqrt(squares(result - wanted(key)) / std::max(squares(wanted(key)), all * 1e-4));
      if (std::isnan(error) || error > worst) worst = error;
    }
    RecordProperty(name, testing::PrintToString(worst));
    return worst;
  }

  void expect_losses(const TrainableModel& model, const Optimizer& optimizer, const std::string& name) const {
    Program step{{}, [&](std::span<const Tensor> /*inputs*/) {
                   const Tape tape;
                   const Tensor loss = cross_entropy(model.logits(slice(inputs_, 1, 0, 16)), slice(labels_, 1, 0, 16));
                   optimizer.step(tape.gradients(loss));
                   return std::vector{loss};
                 }};
    for (const float loss : expected_.at(name).to_vector())
      EXPECT_NEAR(step.run({})[0].to_vector()[0], loss, 1e-3) << name;
  }

  double last_logits_error(const std::filesystem::path& model, const LoadOptions& options,
                           const std::string& name) const {
    Sequence sequence{LanguageModel::load(model, options)};
    sequence.append(slice(inputs_, 0, 0, 1).to_vector<TokenId>());
    return centred_error(sequence.logits(), expected_.at("logits/" + name).to_vector(), sequence.logits().size());
  }

  NamedTensors expected_ = load_tensors(data_path("training/expected.safetensors"));
  Tensor inputs_ = expected_.at("inputs");
  Tensor labels_ = expected_.at("labels");
};
INSTANTIATE_ON_EVERY_DEVICE(Trainable);

TEST_P(Trainable, HasTheGradientsOfPyTorch) {
  for (const char* name : {"gpt2", "llama", "qwen2", "qwen3", "mistral", "gemma3"}) {
    EXPECT_LT(gradient_error(open(name), name), 1e-4) << name;
  }
}

TEST_P(Trainable, RunsTheTextPartOfAnAdapterThatPeftSavedForGemmaWithImages) {
  const LoadOptions options{.weights = Weights::f32, .adapter = data_path("training/gemma3_lora")};
  EXPECT_LT(last_logits_error(data_path("models/gemma3_vision"), options, "gemma3_lora"), 1e-4);
}

TEST(TrainableWithVision, SavesTheTensorsThatItDoesNotTrainUnchanged) {
  const TemporaryFolder out;
  TrainableModel::load(data_path("models/gemma3_vision")).save(out.path());
  const NamedTensors before = load_tensors(data_path("models/gemma3_vision"));
  const NamedTensors after = load_tensors(out.path());
  ASSERT_EQ(after.size(), before.size());
  for (const auto& [name, tensor] : before) {
    EXPECT_EQ(convert(after.at(name), ElementType::f32).to_vector(), convert(tensor, ElementType::f32).to_vector());
  }
}

TEST_P(Trainable, HasNearlyThoseGradientsInBf16) {
  EXPECT_LT(gradient_error(open("llama", {}, Weights::bf16), "llama"), 0.05);
}

TEST_P(Trainable, HasTheGradientsOfPeftWithLora) {
  for (const std::string name : {"gpt2", "llama"}) {
    EXPECT_LT(gradient_error(with_adapter_of_peft(name), name + "_lora"), 1e-4) << name;
  }
}

TEST_P(Trainable, HasNearlyThoseGradientsOverQuantizedWeights) {
  EXPECT_LT(gradient_error(with_adapter_of_peft("llama", Weights::q8), "llama_lora"), 0.1);
}

TEST_P(Trainable, HasTheLossesOfPyTorchOverTwentySteps) {
  const Schedule schedule{.warmup_steps = 4, .total_steps = 20, .final_share = 0.1};
  for (const std::string name : {"gpt2", "llama"}) {
    const TrainableModel model = open(name);
    const AdamWOptions options{
        .learning_rate = 0.01, .weight_decay = 0.1, .max_gradient_norm = 1, .schedule = schedule};
    expect_losses(model, AdamW{model.weights(), options}, "adamw/" + name);
  }
  const TrainableModel model = open("gpt2");
  const SgdOptions options{
      .learning_rate = 0.2, .momentum = 0.9, .weight_decay = 0.01, .max_gradient_norm = 1, .schedule = schedule};
  expect_losses(model, Sgd{model.weights(), options}, "sgd/gpt2");
}

TEST_P(Trainable, AdaptersOfPeftGiveItsLogits) {
  for (const std::string name : {"gpt2_lora", "llama_lora", "llama_rslora"}) {
    const LoadOptions options{.weights = Weights::f32, .adapter = data_path("training") / name};
    EXPECT_LT(last_logits_error(data_path("models") / name.substr(0, name.find('_')), options, name), 1e-4) << name;
  }
}

TEST_P(Trainable, SavesAnAdapterAsPeftDoes) {
  const TemporaryFolder out;
  with_adapter_of_peft("gpt2").save(out.path());
  EXPECT_LT(last_logits_error(data_path("models/gpt2"), {.adapter = out.path()}, "gpt2_lora"), 1e-4);
  const Json ours = read_json(out / "adapter_config.json");
  const Json theirs = read_json(data_path("training/gpt2_lora/adapter_config.json"));
  for (const char* key : {"peft_type", "task_type", "r", "lora_alpha", "fan_in_fan_out"}) {
    EXPECT_EQ(ours.at(key), theirs.at(key)) << key;
  }
  std::set<std::string> adapted;
  for (const auto& [name, tensor] : load_tensors(data_path("training/gpt2_lora/adapter_model.safetensors"))) {
    const std::size_t start = name.find("transformer");
    adapted.insert(name.substr(start, name.find(".lora_") - start));
  }
  EXPECT_EQ(ours.at("target_modules"), Json(adapted));
}

TEST(Adapter, HasTheNamesOfPeftEvenIfTheCheckpointLeavesOutTheBody) {
  const ModelFolder folder{"gpt2"};
  NamedTensors renamed;
  for (const auto& [name, tensor] : load_tensors(folder.path())) renamed[name.substr(name.find('.') + 1)] = tensor;
  save_tensors(folder / "model.safetensors", renamed);
  const TrainableModel model = TrainableModel::load(folder.path(), {.lora = LoraOptions{}});
  EXPECT_TRUE(model.weights().contains("base_model.model.transformer.h.0.attn.c_attn.lora_A.weight"));
}

TEST(TrainableModel, IsNewOnlyIfTheFolderHasNoWeightsOfAnyKind) {
  const ModelFolder folder;
  EXPECT_FALSE(TrainableModel::load(folder.path()).is_new());
  std::filesystem::rename(folder / "model.safetensors", folder / "pytorch_model.bin");
  EXPECT_THAT([&] { TrainableModel::load(folder.path()); }, fails(ErrorCode::bad_file, "other formats"));
  std::filesystem::remove(folder / "pytorch_model.bin");
  EXPECT_TRUE(TrainableModel::load(folder.path()).is_new());
  EXPECT_THAT([&] { TrainableModel::load(folder.path(), {.lora = LoraOptions{}}); },
              fails(ErrorCode::invalid_argument, "no weights"));
  EXPECT_THAT([&] { TrainableModel::load(folder.path(), {.weights = Weights::q4}); },
              fails(ErrorCode::invalid_argument, "only through LoRA"));
}

TEST(TrainableModel, DropsOutOnlyInAStepOfTraining) {
  const TrainableModel model = TrainableModel::load(data_path("models/gpt2"));
  const Tensor tokens = Tensor::from(std::array{5, 6, 7}, {1, 3});
  const auto logits = [&](std::uint64_t seed) {
    return model.logits(tokens, {.seeds = Tensor::from({seed}, {1})}).to_vector();
  };
  EXPECT_EQ(logits(1), logits(1));
  EXPECT_NE(logits(1), logits(2));
  EXPECT_NE(logits(1), model.logits(tokens).to_vector());
}

}  // namespace
}  // namespace ingot::test
