// GGUF files, against what tests/reference/gguf_files.py wrote.
#include <gmock/gmock.h>

#include <cstring>
#include <ingot/embedding.hpp>
#include <ingot/ops.hpp>
#include <ingot/sequence.hpp>
#include <ingot/trainable_model.hpp>
#include <random>

#include "fuzz/gguf.hpp"
#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

std::filesystem::path gguf_model(const std::string& name) {
  return data_path("gguf/models/" + (name == "qwen3" ? "qwen3-00002-of-00003" : name) + ".gguf");
}

std::vector<TokenId> prompt_of(const LanguageModel& model, const std::string& text) {
  const auto& form = model.chat_template();
  return form ? form->encode(model.tokenizer(), std::array{Message{"user", text}}) : std::vector<TokenId>{};
}

class Gguf : public testing::Test {
 protected:
  /// Of the last two positions.
  double error_of(const std::filesystem::path& model, const std::string& name, std::optional<Weights> weights) const {
    const std::vector<TokenId> ids = reference_.at("ids").to_vector<TokenId>();
    Sequence sequence{LanguageModel::load(model, {.weights = weights, .cache = Weights::f32})};
    sequence.append(std::span{ids}.first(ids.size() - 1));
    std::vector<float> logits{sequence.logits().begin(), sequence.logits().end()};
    sequence.append(ids.back());
    std::ranges::copy(sequence.logits(), std::back_inserter(logits));
    return centred_error(logits, reference_.at(name).to_vector(), logits.size() / 2);
  }

  /// A copy of a model in which the bytes at some distance after a text are others.
  template <class T>
  std::filesystem::path changed(std::string_view text, std::size_t distance, T value,
                                const std::string& name = "llama") const {
    std::string bytes = read_file(gguf_model(name));
    std::memcpy(&bytes.at(bytes.find(text) + text.size() + distance), &value, sizeof value);
    write_file(folder / "changed.gguf", bytes);
    return folder / "changed.gguf";
  }

  static auto loading(const std::filesystem::path& path) {
    return [path] { LanguageModel::load(path); };
  }

  DeviceScope scope_{Device::cpu()};
  NamedTensors reference_ = load_tensors(data_path("gguf/logits.safetensors"), Device::cpu());
  TemporaryFolder folder;
};

TEST_F(Gguf, EveryArchitectureGivesTheLogitsOfItsOriginal) {
  for (const auto& [name, expected] : reference_) {
    if (name == "ids" || name == "bert" || name == "reranker") continue;
    SCOPED_TRACE(name);
    EXPECT_NO_THROW(EXPECT_LT(error_of(gguf_model(name), name, Weights::f32), 1e-4));
  }
  EXPECT_LT(error_of(gguf_model("gpt2"), "gpt2", std::nullopt), 0.02);  // In bf16, as it is stored.
}

TEST_F(Gguf, EncodersAndModelsThatTrainGiveTheResultsOfTheirOriginals) {
  for (const char* name : {"bert", "reranker", "gpt2", "gpt_oss", "mixtral"}) {
    SCOPED_TRACE(name);
    const TrainableModel model = TrainableModel::load(gguf_model(name), {.weights = Weights::f32});
    const Tensor outputs = model.logits(reshape(reference_.at("ids"), {1, 50}));
    const std::int64_t first = std::string_view{name} == "reranker" ? 0 : 48;
    EXPECT_THAT(slice(outputs, 1, first, first + reference_.at(name).shape()[0]).to_vector(),
                testing::Pointwise(testing::FloatNear(1e-4F), reference_.at(name).to_vector()));
  }
  EXPECT_EQ(Embedder::load(gguf_model("bert")).embed({"abc"}).vectors.at(0).size(), 16U);
  EXPECT_EQ(use_of(gguf_model("reranker")), ModelUse::reranking);
}

TEST_F(Gguf, AModelThatWasTrainedFromOneIsSavedAsAFolder) {
  TrainableModel::load(gguf_model("llama"), {.weights = Weights::f32}).save(folder / "saved");
  EXPECT_LT(error_of(folder / "saved", "llama", std::nullopt), 1e-4);
  EXPECT_EQ(Tokenizer::load(folder / "saved").encode("ab"), (std::vector<TokenId>{6, 7}));
}

TEST_F(Gguf, TokenizersGiveTheIdsOfLlamaCpp) {
  const Json reference = read_json(data_path("gguf/ids.json"));
  for (const auto& [name, ids] : reference.at("ids").items()) {
    const Tokenizer tokenizer = Tokenizer::load(data_path("gguf/tokenizers/" + name + ".gguf"));
    for (std::size_t i = 0; i < ids.size(); ++i) {
      EXPECT_EQ(tokenizer.encode(reference.at("texts")[i].get<std::string>()), ids[i].get<std::vector<TokenId>>())
          << name << ' ' << i;
    }
  }
}

TEST_F(Gguf, TheTemplateAndTheEndTokensComeFromTheFileAndAMessageStaysText) {
  const LanguageModel model = LanguageModel::load(gguf_model("llama"));
  EXPECT_EQ(prompt_of(model, "a<s>"), (std::vector<TokenId>{1, 6, 0, 24, 0, 3}));
  for (const TokenId end : {2, 3}) {  // The file names only the first.
    EXPECT_THAT(model.generate("a", {.max_tokens = 4, .logit_bias = {{end, 100.0F}}}).tokens,
                testing::SizeIs(testing::Le(1U)));
  }
}

TEST_F(Gguf, AnEndTokenThatIsCalledOrdinaryIsStillOne) {
  constexpr std::size_t to_fourth_type = 4 + 4 + 8 + 3 * 4;
  const LanguageModel model = LanguageModel::load(changed("tokenizer.ggml.token_type", to_fourth_type, 1));
  EXPECT_EQ(prompt_of(model, "a"), (std::vector<TokenId>{1, 6, 3}));
}

TEST_F(Gguf, NamesWhatItDoesNotSupport) {
  constexpr std::size_t to_type = 4 + 2 * 8;
  EXPECT_THAT(loading(changed("blk.0.attn_q.weight", to_type, 16U)),
              fails(ErrorCode::unsupported, "attn_q", "IQ2_XXS"));
  EXPECT_THAT(loading(changed("general.architecture", 12, 'x')), fails(ErrorCode::unsupported, "xlama", "gemma3"));
  EXPECT_THAT(loading(changed("GGUF", 0, 4U)), fails(ErrorCode::unsupported, "version 4"));
  EXPECT_THAT(loading(changed("GGUF", 0, 3U << 24)), fails(ErrorCode::unsupported, "big-endian"));
  EXPECT_THAT(loading(changed("blk.0.ffn_down.", 0, 'c')), fails(ErrorCode::bad_file, "down_proj"));
}

TEST_F(Gguf, NamesTheCauseOfDamage) {
  constexpr std::uint64_t huge = std::uint64_t{1} << 62;
  EXPECT_THAT(loading(changed("GGUF", 4, huge)), fails(ErrorCode::bad_file, "tensors is over the limit"));
  EXPECT_THAT(loading(changed("GGUF", 12, huge)), fails(ErrorCode::bad_file, "keys is over the limit"));
  EXPECT_THAT(loading(changed("GGUF", 20, huge)), fails(ErrorCode::bad_file, "cut off"));
  EXPECT_THAT(loading(changed("tokenizer.ggml.tokens", 8, huge)),
              fails(ErrorCode::bad_file, "values is over the limit"));
  EXPECT_THAT(loading(changed("blk.0.attn_q.weight", 4, huge)), fails(ErrorCode::bad_file, "larger than any file"));
  EXPECT_THAT(loading(changed("blk.0.attn_q.weight", 24, std::uint64_t{0})), fails(ErrorCode::bad_file, "overlaps"));
  EXPECT_THAT(loading(changed("blk.0.attn_q.weight", 20, 12U)), fails(ErrorCode::bad_file, "whole blocks of Q4_K"));
  EXPECT_THAT(loading(changed("llama.block_count", 4, 1U)), fails(ErrorCode::bad_file, "layers.1"));
  EXPECT_THAT(loading(changed("llama.attention.head_count", 4, 0U)), fails(ErrorCode::bad_file, "head_count"));

  const std::string whole = read_file(gguf_model("llama"));
  for (const std::size_t size : {std::size_t{10}, std::size_t{700}, whole.size() - 40}) {
    write_file(folder / "short.gguf", whole.substr(0, size));
    EXPECT_THAT(loading(folder / "short.gguf"), fails(ErrorCode::bad_file, "short.gguf", "cut off"));
  }
  write_file(folder / "page.gguf", "<!DOCTYPE html>");
  EXPECT_THAT(loading(folder / "page.gguf"), fails(ErrorCode::bad_file, "not a GGUF file"));
  EXPECT_THAT(loading(folder.path()), fails(ErrorCode::bad_file, "give its own path"));

  const std::filesystem::path part = gguf_model("qwen3");
  write_file(folder / part.filename(), read_file(part));
  EXPECT_THAT(loading(folder / part.filename()), fails(ErrorCode::bad_file, "qwen3-00001-of-00003.gguf", "missing"));
  write_file(folder / "renamed.gguf", read_file(part));
  EXPECT_THAT(loading(folder / "renamed.gguf"), fails(ErrorCode::bad_file, "split", "-00001-of-00003.gguf"));
}

TEST_F(Gguf, RandomDamageGivesAnErrorOrAModel) {
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): predictable on purpose
  int refused = 0;
  for (int round = 0; round < 150; ++round) {
    std::string bytes = read_file(gguf_model(std::array{"gemma4_moe", "qwen3_5_moe_fused", "gpt_oss"}[round % 3]));
    bytes[random() % 3500] = static_cast<char>(random());
    write_file(folder / "damaged.gguf", bytes);
    refused += reads_as_gguf(folder / "damaged.gguf") ? 0 : 1;
  }
  EXPECT_GT(refused, 20);
  EXPECT_LT(refused, 150);
}

}  // namespace
}  // namespace ingot::test
