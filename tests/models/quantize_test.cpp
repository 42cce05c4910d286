#include <gmock/gmock.h>

#include <bit>
#include <ingot/embedding.hpp>
#include <ingot/ops.hpp>
#include <ingot/parameters.hpp>
#include <ingot/quantize.hpp>
#include <ingot/sequence.hpp>
#include <set>

#include "quantizing/sensitivity.hpp"
#include "support/errors.hpp"
#include "support/seeded_models.hpp"

namespace ingot::test {
namespace {

class Quantizing : public testing::Test {
 protected:
  static std::vector<float> logits_of(const std::filesystem::path& model, std::optional<Weights> weights = {}) {
    Sequence sequence{LanguageModel::load(model, {.weights = weights})};
    sequence.append({5, 9, 17, 6, 30, 11});
    return {sequence.logits().begin(), sequence.logits().end()};
  }

  std::size_t entries_beside() const { return std::distance(std::filesystem::directory_iterator{files.path()}, {}); }

  DeviceScope scope_{Device::cpu()};
  TemporaryFolder files;
  std::filesystem::path out = files / "out";
};

TEST_F(Quantizing, WithoutCalibrationSavesTheModelThatLoadingGives) {
  for (const auto& [name, format] : {std::pair{"gpt_oss", Weights::q4},
                                     {"mixtral", Weights::q5},
                                     {"gemma4", Weights::q6},
                                     {"qwen3_5_moe", Weights::q8}}) {
    SCOPED_TRACE(name);
    const SeededFolder model{name, {{"max_position_embeddings", 16}}};
    const QuantizeResult result = quantize(model.path(), files / name, {.weights = format, .calibrates = false});
    EXPECT_EQ(result.bytes, file_size(files / name / "model.safetensors"));
    EXPECT_EQ(LanguageModel::inspect(files / name).weights, format);
    EXPECT_EQ(logits_of(files / name), logits_of(model.path(), format));
    EXPECT_EQ(Tokenizer::load(files / name).encode("the tin"), Tokenizer::load(model.path()).encode("the tin"));
  }
}

TEST_F(Quantizing, CalibrationComesNearerToTheOriginalInNoMoreBytesAndRepeats) {
  const std::filesystem::path model = data_path("gguf/models/granite.gguf");
  const QuantizeResult plain = quantize(model, files / "plain", {.calibrates = false});
  const QuantizeResult calibrated = quantize(model, out, {.calibration_tokens = 1024});
  EXPECT_LT(calibrated.kl.value_or(1), 0.7 * plain.kl.value_or(0));
  EXPECT_LE(LanguageModel::inspect(out).weight_bytes, LanguageModel::inspect(files / "plain").weight_bytes);
  quantize(model, files / "again", {.calibration_tokens = 1024});
  EXPECT_TRUE(files_of(out) == files_of(files / "again"));
  const std::optional<ChatTemplate> form = ChatTemplate::load(out);
  EXPECT_EQ(form ? form->render(std::array{Message{"user", "a"}}) : "", "<s>a<|im_end|>");
}

TEST_F(Quantizing, WeighsMatricesByWhatTheModelWritesAndNotByItsPrompts) {
  const auto losses_after = [](const quantizing::Text& text) {
    quantizing::WorkingModel model{data_path("gguf/models/llama.gguf"), {.weights = Weights::q4}};
    weigh_matrices(model, text, {});
    std::map<std::string, double> losses;
    for (const quantizing::Matrix& matrix : model.matrices()) losses[matrix.name] = matrix.product_loss;
    return losses;
  };
  // The last token is no input, and so could only be a label.
  const auto losses = losses_after({{5, 9, 17, 6, 30}, 5, {1}});
  EXPECT_EQ(losses_after({{5, 9, 17, 6, 11}, 5, {1}}), losses);
  const std::string last = "model.layers.1.mlp.down_proj.weight";  // Each position adds its own to this one's loss.
  EXPECT_LT(losses_after({{5, 9, 17, 6, 30}, 5, {4}}).at(last), losses.at(last));
}

TEST_F(Quantizing, SpendsASizeOnMoreBitsAndCalibratesExpertsOnAFile) {
  const SeededFolder model{"granitemoe", {{"max_position_embeddings", 32}}};
  write_file(files / "text", counting_text(100));
  QuantizeOptions options{.calibration_text = files / "text"};
  const QuantizeResult usual = quantize(model.path(), files / "usual", options);
  options.bytes = usual.bytes * 7 / 5;
  const QuantizeResult larger = quantize(model.path(), out, options);
  EXPECT_LE(larger.bytes, *options.bytes);
  EXPECT_GT(larger.bytes, usual.bytes);
  EXPECT_LT(larger.kl.value_or(1), usual.kl.value_or(0));
}

/// By the words of docs/quantized-files.md alone.
float saved_weight(const NamedTensors& tensors, const std::string& name, std::int64_t row, std::int64_t column) {
  const Tensor& codes = tensors.at(name + "_codes");
  const std::int64_t groups = codes.shape()[1];
  const std::int64_t bits = codes.shape()[2] / 8;
  const std::int64_t group = row * groups + column / 64;
  const std::vector<std::uint8_t> bytes = codes.to_vector<std::uint8_t>();
  int sum = 0;
  for (unsigned j = 0; j < 64; ++j) {
    int code = 0;
    std::int64_t before = 0;
    for (const int width : {8, 4, 2, 1}) {
      if ((bits & width) == 0) continue;
      const std::int64_t place = std::int64_t{j / 4} * width;
      code |= (bytes.at(group * 8 * bits + 8 * before + place / 8 * 4 + j % 4) >> place % 8 & ((1 << width) - 1))
              << before;
      before += width;
    }
    int level = code - (1 << (bits - 1));
    if (bits == 3) level = std::array{5, 15, 26, 42}.at(code % 4) * (code < 4 ? 1 : -1);
    if (bits == 4) level = std::array{2, 6, 11, 16, 21, 27, 34, 45}.at(code % 8) * (code < 8 ? 1 : -1);
    sum += std::popcount(j & static_cast<unsigned>(column)) % 2 == 0 ? level : -level;
  }
  const auto at = [&](const char* part, std::int64_t i) {
    return convert(tensors.at(name + part), ElementType::f32).to_vector().at(i);
  };
  return at("_means", column) + at("_spreads", column) * at("_scales", group) * static_cast<float>(sum);
}

// `ingot quantize llama.gguf --weights q8 --size 0.04 --calibration-tokens 4096` wrote it. It is never written again.
TEST_F(Quantizing, TheSampleOfVersionOneHoldsWhatTheManualSays) {
  const std::filesystem::path sample = data_path("../compatibility/saved/quantized_1");
  const NamedTensors tensors = load_tensors(sample / "model.safetensors", Device::cpu());
  const Parameters parameters = Parameters::open(sample, Device::cpu(), {.frozen = Weights::stored});
  std::set<std::int64_t> bits;
  for (const auto& [key, codes] : tensors) {
    if (!key.ends_with("_codes")) continue;
    const std::string name = key.substr(0, key.rfind('_'));
    const std::int64_t rows = codes.shape()[0];
    const std::int64_t depth = tensors.at(name + "_means").shape()[0];
    const auto last = static_cast<std::int32_t>(rows - 1);
    const std::vector<float> row =
        embedding(parameters.matrix(name, rows, depth), Tensor::from({last}, {1})).to_vector();
    for (const std::int64_t column : {std::int64_t{0}, std::int64_t{5}, depth - 1})
      EXPECT_NEAR(row[column], saved_weight(tensors, name, last, column), 1e-6) << name;
    bits.insert(codes.shape()[2] / 8);
  }
  EXPECT_THAT(bits, testing::ElementsAre(3, 4, 5, 6, 7, 8));
  const std::vector<float> original = logits_of(data_path("gguf/models/llama.gguf"), Weights::f32);
  EXPECT_LT(centred_error(logits_of(sample), original, original.size()), 0.1);
}

TEST_F(Quantizing, AFileWhoseLevelsCouldOverflowASumIsRefused) {
  quantize(data_path("gguf/models/llama.gguf"), out, {.weights = Weights::q8, .calibrates = false});
  NamedTensors tensors = load_tensors(out / "model.safetensors", Device::cpu());
  Tensor& codes = tensors.at("model.layers.0.mlp.up_proj.weight_codes");
  const auto load_with = [&](const std::map<int, int>& levels_of_last_group) {
    std::vector<std::uint8_t> bytes(codes.shape().count(), 128);
    for (const auto& [place, level] : levels_of_last_group)
      bytes[bytes.size() - 64 + place] = static_cast<std::uint8_t>(128 + level);
    codes = Tensor::from(bytes, codes.shape());
    save_tensors(out / "model.safetensors", tensors);
    LanguageModel::load(out);
  };
  EXPECT_NO_THROW(load_with({{6, -128}, {63, 127}, {15, 15}, {5, 127}}));  // 128² + 127² + 15² = 181² - 23
  EXPECT_THAT([&] { load_with({{6, -128}, {63, 127}, {15, 16}}); }, fails(ErrorCode::bad_file, "up_proj", "strand"));
}

TEST_F(Quantizing, RefusesWhatItCannotDoAndLeavesNothingBehind) {
  const std::filesystem::path model = data_path("gguf/models/qwen2.gguf");
  const auto quantizing = [&](const std::filesystem::path& source, const QuantizeOptions& options) {
    return [=, this] { quantize(source, out, options); };
  };
  EXPECT_THAT(quantizing(model, {.weights = Weights::bf16}), fails(ErrorCode::invalid_argument, "bf16"));
  EXPECT_THAT(quantizing(model, {.bytes = 100}), fails(ErrorCode::invalid_argument, "100 bytes", "3 bits"));
  EXPECT_THAT(quantizing(model, {.calibration_text = "/dev/null"}), fails(ErrorCode::bad_file, "0 tokens"));
  EXPECT_THAT(quantizing(data_path("gguf/models/bert.gguf"), {}), fails(ErrorCode::invalid_argument, "encoder"));
  const std::filesystem::path sample = data_path("../compatibility/saved/quantized_1");
  EXPECT_THAT(quantizing(sample, {}), fails(ErrorCode::invalid_argument, "quantized already"));
  EXPECT_THAT([&] { logits_of(sample, Weights::q4); }, fails(ErrorCode::invalid_argument, "not rounded again"));
  Cancellation cancellation;
  const Monitor monitor{.on_progress =
                            [&](const Progress& now) {
                              if (now.stage == "round") cancellation.cancel();
                            },
                        .cancellation = &cancellation};
  EXPECT_THAT(quantizing(model, {.calibrates = false, .monitor = monitor}), fails(ErrorCode::cancelled));
  EXPECT_EQ(entries_beside(), 0U);

  write_file(out / "notes", "mine");
  EXPECT_THAT(quantizing(model, {}), fails(ErrorCode::bad_file, "no empty folder"));
  EXPECT_EQ(read_file(out / "notes"), "mine");
  remove(out / "notes");
  permissions(out, std::filesystem::perms::owner_all);
  EXPECT_THAT(quantizing(model, {.bytes = 100}), fails(ErrorCode::invalid_argument));
  EXPECT_TRUE(is_empty(out));
  EXPECT_FALSE(quantize(data_path("gguf/models/bert.gguf"), out / "", {.calibrates = false}).kl);
  EXPECT_EQ(Embedder::load(out).dimensions(), 16);
  EXPECT_EQ(status(out).permissions(), std::filesystem::perms::owner_all);
  EXPECT_EQ(entries_beside(), 1U);
}

TEST_F(Quantizing, ACacheOfEightBitsTakesAboutHalfAndChangesLittle) {
  const SeededFolder model{"qwen3_moe", {{"head_dim", 64}}};
  remove(model.path() / "model.safetensors");
  const auto bytes_with = [&](Weights cache) {
    return static_cast<double>(LanguageModel::inspect(model.path(), {.cache = cache}).cache_bytes);
  };
  EXPECT_DOUBLE_EQ(bytes_with(Weights::q8) / bytes_with(Weights::bf16), 68.0 / 128);
  EXPECT_THAT([&] { bytes_with(Weights::q4); }, fails(ErrorCode::invalid_argument, "cache is q4"));
  const SeededFolder dense{"granite"};
  Sequence sequence{LanguageModel::load(dense.path(), {.cache = Weights::q8})};
  sequence.append({5, 9, 17, 6, 30, 11});
  EXPECT_THAT(centred_error(sequence.logits(), logits_of(dense.path()), sequence.logits().size()),
              testing::AllOf(testing::Gt(0), testing::Lt(0.05)));
}

}  // namespace
}  // namespace ingot::test
