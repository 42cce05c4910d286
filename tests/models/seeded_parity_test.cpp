// The families with experts, with recurrent layers and without a causal mask, against transformers: the cases of
// tests/reference/family_cases.py.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <ingot/ingot.hpp>
#include <numeric>

#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/seeded_models.hpp"

namespace ingot::test {
namespace {

constexpr double seeded_limit = 1e-4;
constexpr std::int64_t kept_columns = 32;

using Floats = std::vector<float>;

const Json& seeded_case(const std::string& name) { return family_reference().at("cases").at(name); }

std::vector<TokenId> seeded_ids() { return family_reference().at("ids"); }

Floats expected_of(const std::string& name) {
  return load_tensors(data_path("models/families.safetensors"), Device::cpu()).at(name).to_vector();
}

bool is_encoder(const std::string& name) { return name.starts_with("bert") || name.starts_with("xlm"); }

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double median_error(std::span<const float> actual, std::span<const float> expected) {
  std::vector<double> errors(seeded_ids().size());
  const std::size_t width = expected.size() / errors.size();
  for (std::size_t row = 0; row < errors.size(); ++row) {
    errors[row] = centred_error(actual.subspan(row * width, width), expected.subspan(row * width, width), width);
  }
  std::ranges::sort(errors);
  return errors[errors.size() / 2];
}

Floats engine_logits(const std::filesystem::path& folder, const LoadOptions& options) {
  Floats logits;
  const auto keep = [&](const Prediction& next) { std::ranges::copy(next.logits, std::back_inserter(logits)); };
  Sequence{LanguageModel::load(folder, options)}.append(seeded_ids(), {.on_prediction = keep});
  return logits;
}

/// A row for each token, or the one that counts of a model that scores sequences.
Tensor whole_pass(const TrainableModel& model) {
  const std::vector<TokenId> ids = seeded_ids();
  const Tensor outputs = model.logits(Tensor::from(ids, {1, std::ssize(ids)}));
  return outputs.shape()[2] == 1 ? slice(outputs, 1, 0, 1) : outputs;
}

Gradients gradients_of(const TrainableModel& model) {
  std::vector<TokenId> labels = seeded_ids();
  std::ranges::reverse(labels);
  for (TokenId& label : labels) label %= kept_columns;
  const Tape tape;
  const Tensor outputs = whole_pass(model);
  if (outputs.shape().count() == 1) return tape.gradients(sum(outputs));
  return tape.gradients(cross_entropy(outputs, Tensor::from(labels, {1, std::ssize(labels)})));
}

double outputs_error(const Floats& outputs, const std::string& name) {
  const Floats expected = expected_of(name + "/outputs");
  if (outputs.size() == 1) return std::abs(outputs[0] / expected.at(0) - 1);
  const auto width = static_cast<std::int64_t>(outputs.size() / seeded_ids().size());
  Floats kept;
  for (const std::int64_t position : family_reference().at("positions")) {
    std::copy_n(outputs.begin() + position * width, kept_columns, std::back_inserter(kept));
  }
  return centred_error(kept, expected, kept_columns);
}

using Cases = std::vector<std::tuple<std::string, Device>>;

/// A family's first case runs on every device. So do those that bring other ops; the rest run on the CPU.
Cases seeded_cases(bool only_first) {
  Cases cases;
  for (const auto& [name, entry] : family_reference().at("cases").items()) {
    const bool is_wrapper = entry.at("config").contains("text_config");
    if (only_first && (is_wrapper || is_encoder(name) || !entry.contains("errors"))) continue;
    for (const Device device : Device::enumerate()) {
      if (device == Device::cpu() || (entry.contains("saved_config") && !is_wrapper)) cases.emplace_back(name, device);
    }
  }
  return cases;
}

class SeededModel : public testing::TestWithParam<Cases::value_type> {
 protected:
  Floats outputs() const {
    if (!is_encoder(name)) return engine_logits(folder.path(), {.weights = Weights::f32});
    return whole_pass(TrainableModel::load(folder.path())).to_vector();
  }

  void expect_outputs() const {
    const double error = outputs_error(outputs(), name);
    RecordProperty("error", testing::PrintToString(error));
    EXPECT_LT(error, seeded_limit);
  }

  /// The last tokens come one at a time, as in a reply.
  void expect_last_logits() const {
    const std::vector<TokenId> ids = seeded_ids();
    Sequence sequence{LanguageModel::load(folder.path(), {.weights = Weights::f32})};
    sequence.append(std::span{ids}.first(ids.size() - 4));
    for (const TokenId id : std::span{ids}.last(4)) {
      sequence.logits();
      sequence.append(id);
    }
    const Floats expected = expected_of(name + "/outputs");
    EXPECT_LT(
        centred_error(sequence.logits().first(kept_columns), std::span{expected}.last(kept_columns), kept_columns),
        seeded_limit);
  }

  /// The reference has each gradient's length and its products with three random vectors, whose elements have a
  /// variance of 1/12. A gradient that is all but zero counts against a hundredth of the length of them all.
  void expect_gradients() const {
    const Floats expected = expected_of(name + "/gradients");
    const Gradients gradients = gradients_of(TrainableModel::load(folder.path()));
    ASSERT_EQ(4 * gradients.size(), expected.size());
    double all = 0;
    for (std::size_t row = 0; row < gradients.size(); ++row) all += std::pow(expected[4 * row], 2);
    double worst = 0;
    for (std::size_t row = 0; const auto& [key, gradient] : gradients) {
      const Floats values = gradient.to_vector();
      const Floats directions = noise("direction of " + key, 3 * std::ssize(values));
      const std::span wanted = std::span{expected}.subspan(4 * row++, 4);
      double squares = 0;
      for (std::size_t i = 0; i < 3; ++i) {
        squares += std::pow(dot(values, std::span{directions}.subspan(i * values.size())) - wanted[1 + i], 2) * 12 / 3;
      }
      const double distance = std::max(std::sqrt(squares), std::abs(std::sqrt(dot(values, values)) - wanted[0]));
      const double error = distance / std::max<double>(wanted[0], std::sqrt(all) / 100);
      EXPECT_LT(error, seeded_limit) << key;
      worst = std::max(worst, error);
    }
    RecordProperty("gradient_error", testing::PrintToString(worst));
  }

  std::string name = std::get<0>(GetParam());
  DeviceScope scope{std::get<1>(GetParam())};
  SeededFolder folder{name};
};

constexpr auto seeded_name = [](const auto& test) {
  return std::get<0>(test.param) + '_' + name_of(std::get<1>(test.param));
};
INSTANTIATE_TEST_SUITE_P(, SeededModel, testing::ValuesIn(seeded_cases(/*only_first=*/false)), seeded_name);

TEST_P(SeededModel, HasTheLogitsAndGradientsOfTransformers) {
  if (const Json saved = seeded_case(name).value("saved_config", Json{});
      GetParam() == std::tuple{name, Device::cpu()} && !saved.is_null()) {
    expect_outputs();
    write_file(folder / "config.json", saved.dump());
  }
  expect_outputs();
  if (!is_encoder(name)) expect_last_logits();
  expect_gradients();
}

using SeededFamily = SeededModel;
INSTANTIATE_TEST_SUITE_P(, SeededFamily, testing::ValuesIn(seeded_cases(/*only_first=*/true)), seeded_name);

// The logits in f32 stand in for those of transformers. The median sets aside tokens that go to other experts.
TEST_P(SeededFamily, ErrsAtMostTwiceAsMuchAsTheReferenceInBf16AndWhenQuantized) {
  const Floats exact = outputs();
  for (const Weights format : {Weights::bf16, Weights::q8, Weights::q4}) {
    const double limit = 2 * seeded_case(name).at("errors").at(to_string(format)).get<double>();
    EXPECT_LT(median_error(engine_logits(folder.path(), {.weights = format}), exact), limit) << to_string(format);
  }
}

// While B is zero, its gradient is that of the whole matrix times the transpose of A, and the scale.
TEST_P(SeededFamily, GivesLoraTheGradientsThatFollowFromThoseOfItsMatrices) {
  const Gradients whole = gradients_of(TrainableModel::load(folder.path()));
  const TrainableModel adapted = TrainableModel::load(folder.path(), {.lora = LoraOptions{.rank = 2, .alpha = 4}});
  const Gradients gradients = gradients_of(adapted);
  constexpr std::string_view before = "base_model.model.";
  int compared = 0;
  for (const auto& [key, gradient] : gradients) {
    const std::size_t end = key.find("lora_B");
    if (end == std::string::npos) continue;
    const Tensor& of_matrix = whole.at(key.substr(before.size(), end - before.size()) + "weight");
    const Tensor expected = linear(of_matrix, adapted.weights().at(key.substr(0, end) + "lora_A.weight")) * 2;
    const Floats wanted = expected.to_vector();
    const Floats difference = (gradient - expected).to_vector();
    EXPECT_LT(std::sqrt(dot(difference, difference) / dot(wanted, wanted)), seeded_limit) << key;
    ++compared;
  }
  EXPECT_GE(compared, 8);
}

TEST(SeededModels, TrainAlikeWhenTheyRecomputeAndGiveTheLogitsOfTheirAdaptersWhenMerged) {
  const DeviceScope scope{Device::cpu()};
  for (const char* name : {"granitemoe", "gpt_oss", "qwen3_5_moe", "gemma4", "lfm2", "phi3"}) {
    const SeededFolder folder{name};
    const TemporaryFolder scratch;
    write_file(scratch / "data.txt", counting_text(20));
    const auto trained = [&](const char* out, bool recomputes) {
      train(TrainableModel::load(folder.path(), {.lora = LoraOptions{2}}), {.data = scratch / "data.txt",
                                                                            .out = scratch / out,
                                                                            .steps = 2,
                                                                            .batch = 1,
                                                                            .context = 8,
                                                                            .learning_rate = 0.01,
                                                                            .recompute = recomputes});
      return read_file(scratch / out / "adapter_model.safetensors");
    };
    EXPECT_TRUE(trained("kept", false) == trained("recomputed", true)) << name;
    merge(folder.path(), scratch / "kept", scratch / "merged");
    const Floats adapted = engine_logits(folder.path(), {.adapter = scratch / "kept"});
    const auto error_of = [&](const std::filesystem::path& model) {
      const Floats logits = engine_logits(model, {});
      Floats difference(logits.size());
      std::ranges::transform(logits, adapted, difference.begin(), std::minus{});
      return std::sqrt(dot(difference, difference) / dot(adapted, adapted));
    };
    EXPECT_LT(error_of(scratch / "merged"), seeded_limit) << name;
    EXPECT_GT(error_of(folder.path()), 10 * seeded_limit) << name;
  }
}

// tests/reference/gguf_folders.py loads such folders of every architecture with `transformers`.
TEST(AGgufFileWithExperts, IsSavedAndMergedAsTransformersHasIt) {
  const DeviceScope scope{Device::cpu()};
  const std::filesystem::path file = data_path("gguf/models/granitemoe.gguf");
  const TemporaryFolder scratch;
  TrainableModel::load(file, {.weights = Weights::f32}).save(scratch / "saved");
  TrainableModel::load(file, {.lora = LoraOptions{2}}).save(scratch / "adapter");
  merge(file, scratch / "adapter", scratch / "merged", {.weights = Weights::f32});
  const auto logits_of = [](const std::filesystem::path& model) {
    Sequence sequence{LanguageModel::load(model, {.weights = Weights::f32})};
    sequence.append({5, 9, 17, 6});
    return Floats{sequence.logits().begin(), sequence.logits().end()};
  };
  for (const char* folder : {"saved", "merged"}) {
    EXPECT_EQ(read_json(scratch / folder / "config.json").at("architectures").at(0), "GraniteMoeForCausalLM");
    const NamedTensors tensors = load_tensors(scratch / folder);
    EXPECT_TRUE(tensors.contains("model.layers.1.block_sparse_moe.experts.gate_up_proj"));
    EXPECT_FALSE(tensors.contains("model.layers.1.block_sparse_moe.experts.0.up_proj.weight"));
    EXPECT_THAT(logits_of(scratch / folder), testing::Pointwise(testing::FloatNear(1e-5F), logits_of(file)));
  }
}

TEST(SeededModels, AreSavedWithTheTensorsOfTheirFiles) {
  for (const char* name :
       {"granitemoe", "mixtral", "mixtral_stacked", "gpt_oss", "qwen3_5_moe", "gemma4", "bert_scorer"}) {
    const SeededFolder folder{name};
    const TemporaryFolder out;
    TrainableModel::load(folder.path()).save(out.path());
    const NamedTensors before = load_tensors(folder.path());
    const NamedTensors after = load_tensors(out.path());
    ASSERT_EQ(after.size(), before.size()) << name;
    for (const auto& [key, tensor] : before) {
      EXPECT_EQ(after.at(key).shape(), tensor.shape()) << key;
      EXPECT_EQ(after.at(key).to_vector(), tensor.to_vector()) << key;
    }
  }
}

TEST(SeededModels, NameAnAdapterOfQwenAsPeftsCausalModelDoes) {
  const TrainableModel model = TrainableModel::load(SeededFolder{"qwen3_5"}.path(), {.lora = LoraOptions{}});
  EXPECT_TRUE(model.weights().contains("base_model.model.model.layers.3.self_attn.q_proj.lora_A.weight"));
}

TEST(SeededModels, CountNoTokenAsCachedThatLongRopeHasThemReadAgain) {
  const std::vector<TokenId> ids = seeded_ids();
  Sequence sequence{LanguageModel::load(SeededFolder{"phi3_long"}.path())};
  sequence.append(std::span{ids}.first(40));
  sequence.logits();
  EXPECT_EQ(sequence.generate(std::span{ids}.first(9), {.max_tokens = 1}).cached_tokens, 40);
  EXPECT_EQ(sequence.generate(std::span{ids}.first(30), {.max_tokens = 1}).cached_tokens, 0);
}

TEST(SeededModels, LearnThroughLoraOverQuantizedWeights) {
  for (const char* name : {"granitemoe", "gpt_oss", "qwen3_5_moe_text"}) {
    const TrainableModel model =
        TrainableModel::load(SeededFolder{name}.path(), {.weights = Weights::q8, .lora = LoraOptions{}});
    const AdamW optimizer{model.weights(), {.learning_rate = 0.02}};
    const Tensor tokens = slice(Tensor::from(seeded_ids(), {1, 140}), 1, 0, 20);
    Floats losses;
    for (int step = 0; step < 12; ++step) {
      const Tape tape;
      const Tensor loss = cross_entropy(model.logits(tokens), tokens);
      optimizer.step(tape.gradients(loss));
      losses.push_back(loss.to_vector()[0]);
    }
    EXPECT_LT(losses.back(), losses.front() * 0.7) << name;
  }
}

TEST(SeededModels, RefuseByNameWhatTheyCannotHonour) {
  const std::vector<std::tuple<std::string, std::string, Json>> settings{
      {"granite", "logits_scaling", 0},
      {"granite", "partial_rotary_factor", 0.5},
      {"qwen3_5_text", "layer_types", {"mamba", "mamba", "mamba", "mamba"}},
      {"gemma4_text", "use_bidirectional_attention", "all"},
      {"gemma4_text", "num_kv_shared_layers", 4},
      {"gpt_oss", "quantization_config", {{"quant_method", "bitsandbytes"}}},
      {"smollm3", "no_rope_layers", {1}},
      {"bert", "position_embedding_type", "relative_key"},
      {"bert", "is_decoder", true}};
  for (const auto& [name, key, value] : settings) {
    const SeededFolder folder{name, {{key, value}}};
    EXPECT_THAT([&] { TrainableModel::load(folder.path()); }, fails(ErrorCode::unsupported, key));
  }
}

TEST(SeededModels, RunButDoNotTrainWithALossOrNoiseForTheRouter) {
  for (const Json& setting : {Json{{"output_router_logits", true}}, Json{{"router_jitter_noise", 0.1}}}) {
    const SeededFolder folder{"mixtral", setting};
    EXPECT_LT(outputs_error(engine_logits(folder.path(), {.weights = Weights::f32}), "mixtral"), seeded_limit);
    const auto train = [&] {
      TrainableModel::load(folder.path())
          .logits(Tensor::from({5, 6}, {1, 2}), {.seeds = Tensor::from({std::uint64_t{1}}, {1})});
    };
    EXPECT_THAT(train, fails(ErrorCode::unsupported, setting.begin().key()));
  }
}

}  // namespace
}  // namespace ingot::test
