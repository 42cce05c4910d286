// Against transformers, on the cases of tests/reference/tiny_models.py.
#include <gtest/gtest.h>

#include <algorithm>
#include <ingot/safetensors.hpp>
#include <ingot/sequence.hpp>

#include "models/devices.hpp"
#include "support/models.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

constexpr double f32_limit = 1e-4;

const Json& reference() {
  static const Json contents = read_json(data_path("models/tiny.json"));
  return contents;
}

/// The error of the logits at the reference's positions, when the tokens are appended `step` at a time.
double error_of(const LanguageModel& model, const std::string& name, std::size_t step = 1000) {
  const auto ids = reference().at("ids").get<std::vector<TokenId>>();
  const auto positions = reference().at("positions").get<std::vector<std::int64_t>>();
  std::vector<float> logits;
  const auto keep = [&](const Prediction& next) {
    if (std::ranges::count(positions, next.position) > 0)
      logits.insert(logits.end(), next.logits.begin(), next.logits.end());
  };
  Sequence sequence{model};
  for (std::size_t done = 0; done < ids.size(); done += step) {
    sequence.append(std::span{ids}.subspan(done, std::min(step, ids.size() - done)), {.on_prediction = keep});
  }
  std::ranges::copy(sequence.logits(), logits.end() - model.info().vocabulary);  // They come by another route.
  const Tensor expected = load_tensors(data_path("models/tiny.safetensors")).at(name);
  return centred_error(logits, expected.to_vector(), expected.shape()[1]);
}

std::vector<float> all_logits(const LanguageModel& model) {
  std::vector<float> logits;
  const auto keep = [&](const Prediction& next) {
    logits.insert(logits.end(), next.logits.begin(), next.logits.end());
  };
  Sequence{model}.append(reference().at("ids").get<std::vector<TokenId>>(), {.on_prediction = keep});
  return logits;
}

LanguageModel load_f32(const ModelFolder& folder) {
  return LanguageModel::load(folder.path(), {.weights = Weights::f32});
}

template <class Rename>
void rename_tensors(const ModelFolder& folder, const Rename& rename) {
  NamedTensors renamed;
  for (const auto& [name, tensor] : load_tensors(folder.path())) renamed.emplace(rename(name), tensor);
  save_tensors(folder / "model.safetensors", renamed);
}

std::vector<std::string> case_names() {
  std::vector<std::string> names;
  for (const auto& [name, entry] : reference().at("cases").items()) names.push_back(name);
  return names;
}

class TinyModel : public testing::TestWithParam<std::tuple<std::string, Device>> {
 protected:
  std::string name = std::get<0>(GetParam());
  DeviceScope scope{std::get<1>(GetParam())};
  const Json& expected = reference().at("cases").at(name);
  ModelFolder folder{expected.at("model"), expected.at("changes")};
};

TEST_P(TinyModel, GivesTheLogitsOfTransformersInF32) {
  const double error = error_of(load_f32(folder), name);
  RecordProperty("error", testing::PrintToString(error));
  EXPECT_LT(error, f32_limit);
}

TEST_P(TinyModel, ErrsAtMostTwiceAsMuchAsTransformersInBf16) {
  const auto model = LanguageModel::load(folder.path(), {.weights = Weights::bf16});
  EXPECT_LT(error_of(model, name), 2 * expected.at("bf16_error").get<double>());
}

TEST_P(TinyModel, GivesTheGreedyTokensOfTransformers) {
  const auto ids = reference().at("ids").get<std::vector<TokenId>>();
  const GenerateOptions options{.max_tokens = 24, .end_tokens = std::vector{1}};  // The reference had no tokenizer.
  const Generation result = load_f32(folder).generate(std::span{ids}.first(5), options);
  EXPECT_EQ(result.tokens, expected.at("greedy").get<std::vector<TokenId>>());
}

INSTANTIATE_TEST_SUITE_P(Each, TinyModel,
                         testing::Combine(testing::ValuesIn(case_names()), testing::ValuesIn(Device::enumerate())),
                         [](const auto& test) {
                           return std::get<0>(test.param) + '_' + name_of(std::get<1>(test.param));
                         });

using Appending = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(Appending);

TEST_P(Appending, KeepsParityInRunsOfAnyLengthAndOnAnyNumberOfThreads) {
  const LanguageModel model = load_f32(ModelFolder{});
  for (const auto& [step, count] : {std::pair{1, 5}, {7, 3}, {200, 1}}) {
    const CpuThreads threads{count};
    EXPECT_LT(error_of(model, "llama", step), f32_limit) << step;
  }
}

TEST(Parity, FailsWhenABiasOrTheRopeScalingIsDropped) {
  for (const auto& [setting, scope] : {std::pair{"attention_bias", ".self_attn."}, {"mlp_bias", ".mlp."}}) {
    const ModelFolder folder{"llama", {{setting, false}}};
    NamedTensors tensors = load_tensors(folder.path());
    std::erase_if(tensors, [part = scope](const auto& entry) {
      return entry.first.find(part) != std::string::npos && entry.first.ends_with(".bias");
    });
    save_tensors(folder / "model.safetensors", tensors);
    EXPECT_GT(error_of(load_f32(folder), "llama"), 100 * f32_limit) << setting;
  }
  const ModelFolder unscaled{"llama", {{"rope_parameters", {{"rope_type", "default"}}}}};
  EXPECT_GT(error_of(load_f32(unscaled), "llama"), 100 * f32_limit);
}

TEST(Parity, FailsWhenAWindowIsDroppedOrOffByOne) {
  for (const auto& [name, window] : {std::pair{"mistral", 39}, {"mistral", 41}, {"gemma3", 21}, {"gemma3", 600}}) {
    EXPECT_GT(error_of(load_f32(ModelFolder{name, {{"sliding_window", window}}}), name), 10 * f32_limit) << window;
  }
}

using Families = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(Families);

// The reference's errors are over every position, since a few positions carry much of the whole. The logits in f32
// stand in for those of transformers, of which only some are kept.
TEST_P(Families, ErrAtMostTwiceAsMuchAsPlainRoundingWhenQuantized) {
  for (const std::string name : {"qwen2", "qwen3", "mistral", "gemma3_loud_with_vision"}) {
    const Json& expected = reference().at("cases").at(name);
    const auto folder = data_path("models") / expected.at("model").get<std::string>();
    const auto exact = LanguageModel::load(folder, {.weights = Weights::f32});
    const std::vector<float> wanted = all_logits(exact);
    for (const Weights format : {Weights::q8, Weights::q4}) {
      const std::string label{to_string(format)};
      const std::vector<float> logits = all_logits(LanguageModel::load(folder, {.weights = format}));
      const double error = centred_error(logits, wanted, exact.info().vocabulary);
      EXPECT_LT(error, 2 * expected.at(label + "_error").get<double>()) << name << " in " << label;
    }
  }
}

TEST_P(Families, KeepParityAfterTheCachesOfTheirWindowsWrapAround) {
  const auto ids = reference().at("ids").get<std::vector<TokenId>>();
  std::vector<TokenId> repeated(2400);
  for (std::size_t i = 0; i < repeated.size(); ++i) repeated[i] = ids[i % ids.size()];
  for (const std::string name : {"mistral", "gemma3"}) {
    Sequence sequence{load_f32(ModelFolder{name})};
    sequence.append(std::span{repeated}.first(99));
    sequence.append(std::span{repeated}.subspan(99, 2299));
    for (const TokenId token : std::span{repeated}.last(2)) sequence.append(token);
    const auto expected = load_tensors(data_path("models/tiny.safetensors")).at("long/" + name).to_vector();
    EXPECT_LT(centred_error(sequence.logits(), expected, expected.size()), f32_limit) << name;
  }
}

TEST(Parity, HoldsWithoutThePrefixOfTheTensorsNames) {
  for (const char* name : {"gpt2", "llama"}) {
    const ModelFolder folder{name};
    rename_tensors(folder, [](const std::string& tensor) { return tensor.substr(tensor.find('.') + 1); });
    EXPECT_LT(error_of(load_f32(folder), name), f32_limit) << name;
  }
}

TEST(Parity, HoldsWhenATiedMatrixIsStoredAsTheHead) {
  const ModelFolder folder;
  rename_tensors(folder,
                 [](const std::string& name) { return name == "model.embed_tokens.weight" ? "lm_head.weight" : name; });
  EXPECT_LT(error_of(load_f32(folder), "llama"), f32_limit);
}

TEST(Parity, HoldsForAConfigSavedOnWindows) {
  const ModelFolder folder;
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : read_file(folder / "config.json")) saved += letter == '\n' ? "\r\n" : std::string{letter};
  write_file(folder / "config.json", saved);
  EXPECT_LT(error_of(load_f32(folder), "llama"), f32_limit);
}

}  // namespace
}  // namespace ingot::test
