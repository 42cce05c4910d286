// What the families make of their config.json, and how a window bounds a cache. Logits are in parity_test.cpp.
#include <gmock/gmock.h>

#include <ingot/sequence.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

std::uint64_t cache_bytes_of(const ModelFolder& folder, std::int64_t context) {
  return LanguageModel::inspect(folder.path(), {.device = Device::cpu(), .context = context}).cache_bytes;
}

TEST(Family, RefusesASettingThatWouldChangeItsLogits) {
  struct Case {
    const char* model;
    const char* key;
    Json value;
  };
  for (const auto& [model, key, value] : std::vector<Case>{
           {"gemma3", "final_logit_softcapping", 30.0},
           {"gemma3", "attn_logit_softcapping", 50.0},
           {"gemma3", "use_bidirectional_attention", true},
           {"gemma3", "rope_scaling", {{"type", "linear"}, {"factor", 8}}},
           {"gemma3", "layer_types", {"full_attention"}},
           {"qwen2", "layer_types", {"full_attention", "sliding_attention"}},
           {"qwen3", "layer_types", {"full_attention", "linear_attention"}},
           {"qwen3", "rope_scaling", {{"rope_type", "dynamic"}, {"factor", 4}}},
       }) {
    const ModelFolder folder{model, {{key, value}}};
    EXPECT_THAT([&] { LanguageModel::load(folder.path()); }, fails(ErrorCode::unsupported, "config.json", key));
  }
}

TEST(Family, ReadsTheGeneralSettingsInTheTextPartOfAConfigToo) {
  const ModelFolder folder{"gemma3_vision"};
  std::filesystem::remove(folder / "generation_config.json");
  const auto generate = [&] { return LanguageModel::load(folder.path()).generate("a", {.max_tokens = 2}); };
  folder.patch("config.json", {{"text_config", {{"eos_token_id", generate().tokens[0]}}}});
  EXPECT_EQ(generate().finish_reason, FinishReason::stop);
  folder.patch("config.json", {{"text_config", {{"is_causal", false}}}});
  EXPECT_THAT(generate, fails(ErrorCode::unsupported, "text_config.is_causal"));
}

TEST(Family, DoesNotWarnOfGemmasEncoderOfImages) {
  std::vector<std::string> warnings;
  const Monitor monitor{.on_warning = [&](const Warning& warning) { warnings.emplace_back(warning.message); }};
  LanguageModel::load(data_path("models/gemma3_vision"), {.monitor = monitor});
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST(Window, BoundsTheCacheOfItsLayers) {
  const ModelFolder mistral{"mistral"};
  EXPECT_EQ(cache_bytes_of(mistral, 2500), cache_bytes_of(mistral, 640));
  const ModelFolder gemma{"gemma3"};  // One layer of three has no window.
  EXPECT_EQ(cache_bytes_of(gemma, 1280), cache_bytes_of(gemma, 640) / 3 * 4);
}

TEST(Window, OfMistralIs4096IfMissingAndNoneIfNull) {
  const ModelFolder folder{"mistral", {{"sliding_window", nullptr}, {"max_position_embeddings", 9344}}};
  const std::uint64_t bounded = cache_bytes_of(folder, 9344);
  Json config = read_json(folder / "config.json");
  config["sliding_window"] = nullptr;
  write_file(folder / "config.json", config.dump());
  EXPECT_EQ(cache_bytes_of(folder, 9344), 2 * bounded);  // The window, a chunk of 512 and one more page.
}

class WindowedSequence : public testing::Test {
 protected:
  WindowedSequence() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) tokens_[i] = static_cast<TokenId>(i * i % 431);
    sequence_.append(tokens_);
  }

  /// How many tokens it reads to have the right logits after this many.
  std::uint64_t tokens_read_after_cut_to(std::int64_t size) {
    sequence_.truncate(size - 1);
    std::uint64_t most = 0;
    const Monitor monitor{.on_progress = [&](const Progress& progress) { most = std::max(most, progress.total); }};
    sequence_.append(std::span{tokens_}.subspan(size - 1, 1), {.monitor = monitor});
    expect_logits_of_first(size);
    return most;
  }

  void expect_logits_of_first(std::int64_t size) {
    Sequence fresh{model_};
    fresh.append(std::span{tokens_}.first(size));
    EXPECT_LT(centred_error(sequence_.logits(), fresh.logits(), model_.info().vocabulary), 1e-5) << size;
  }

  LanguageModel model_ =
      LanguageModel::load(data_path("models/mistral"), {.device = Device::cpu(), .weights = Weights::f32});
  Sequence sequence_{model_};
  std::vector<TokenId> tokens_ = std::vector<TokenId>(1400);
};

// The last ten pages are kept, which start at position 768. That is the first that position 807 sees.
TEST_F(WindowedSequence, ReadsItsTokensAgainOnlyAfterAStepBackPastItsLastPages) {
  EXPECT_EQ(tokens_read_after_cut_to(1000), 1);
  EXPECT_EQ(tokens_read_after_cut_to(808), 1);
  EXPECT_EQ(tokens_read_after_cut_to(807), 807);
  EXPECT_EQ(tokens_read_after_cut_to(700), 1);
}

TEST_F(WindowedSequence, StaysWholeWhenThatIsCancelled) {
  sequence_.truncate(700);
  Cancellation cancellation;
  const auto cancel_midway = [&](const Progress& progress) {
    if (progress.done > 0) cancellation.cancel();
  };
  const AppendOptions options{.monitor = {.on_progress = cancel_midway, .cancellation = &cancellation}};
  EXPECT_THAT([&] { sequence_.append(std::span{tokens_}.first(1), options); }, fails(ErrorCode::cancelled));
  sequence_.truncate(600);
  expect_logits_of_first(600);
}

}  // namespace
}  // namespace ingot::test
