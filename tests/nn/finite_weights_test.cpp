#include <bit>
#include <ingot/language_model.hpp>
#include <ingot/trainable_model.hpp>
#include <limits>

#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr std::array all_formats{Weights::f32, Weights::bf16, Weights::q8, Weights::q4};

/// Changes the last element of a stored tensor.
void plant(const std::filesystem::path& file, const std::string& name, float value) {
  NamedTensors tensors = load_tensors(file, Device::cpu());
  Tensor& tensor = tensors.at(name);
  std::vector<float> values = convert(tensor, ElementType::f32).to_vector();
  values.back() = value;
  tensor = convert(Tensor::from(values, tensor.shape(), Device::cpu()), tensor.type());
  save_tensors(file, tensors);
}

class FiniteWeights : public OnEveryDevice {
 protected:
  /// Stores a matrix of zeros that takes several reads, with `value` at [1000, 7].
  void store(float value, ElementType type) const {
    std::vector<float> values(rows * columns);
    values[1000 * columns + 7] = value;
    save_tensors(file, {{"w", convert(Tensor::from(values, {rows, columns}, Device::cpu()), type)}});
  }

  auto loading(const ParameterOptions& options, const MatrixOptions& matrix = {}) const {
    return [=, this] { Parameters::open(file, GetParam(), options).matrix("w", rows, columns, matrix); };
  }

  static constexpr std::int64_t rows = 1100;
  static constexpr std::int64_t columns = 512;
  TemporaryFolder folder;
  std::filesystem::path file = folder / "weights.safetensors";
};

INSTANTIATE_ON_EVERY_DEVICE(FiniteWeights);

TEST_P(FiniteWeights, AreRequiredOfEveryStoredTypeInEveryFormat) {
  for (const ElementType type : {ElementType::f32, ElementType::f16, ElementType::bf16}) {
    for (const float value : {not_a_number, -not_a_number, infinity, -infinity}) {
      store(value, type);
      const auto is_refused = fails(ErrorCode::bad_file, file.string(), "\"w\"", "[1000, 7]", "not finite");
      EXPECT_THAT(loading({}), is_refused);
      for (const Weights format : all_formats) EXPECT_THAT(loading({.frozen = format}), is_refused);
    }
  }
}

TEST_P(FiniteWeights, MustStayFiniteInTheirFormat) {
  const auto overflow = std::bit_cast<float>(0xFF7F8000U);  // Halfway from the last bf16 to infinity, which is even.
  store(overflow, ElementType::f32);
  EXPECT_NO_THROW(loading({.frozen = Weights::f32})());
  EXPECT_THAT(loading({.frozen = Weights::bf16}), fails(ErrorCode::bad_file, "too large for bf16"));
  EXPECT_THAT(loading({.precision = ElementType::bf16}), fails(ErrorCode::bad_file, "too large for bf16"));

  store(std::nextafter(overflow, 0.0F), ElementType::f32);
  EXPECT_NO_THROW(loading({.frozen = Weights::bf16})());
  EXPECT_NO_THROW(loading({.frozen = Weights::q4}, {.least_bits = 16})());
  EXPECT_THAT(loading({.frozen = Weights::q4}), fails(ErrorCode::bad_file, "too large for q4"));

  store(std::bit_cast<float>(0x7F7F0000U), ElementType::bf16);
  EXPECT_NO_THROW(loading({.frozen = Weights::bf16})());
  EXPECT_THAT(loading({.frozen = Weights::q8}), fails(ErrorCode::bad_file, "too large for q8"));

  store(65504, ElementType::f16);
  EXPECT_NO_THROW(loading({.frozen = Weights::q8})());
}

TEST_P(FiniteWeights, AreRequiredOfEveryKindOfParameterOfAModel) {
  for (const auto& [family, name] :
       {std::pair<std::string, std::string>{"llama", "model.layers.0.self_attn.q_proj.weight"},
        {"llama", "model.norm.weight"},
        {"llama", "model.embed_tokens.weight"},
        {"qwen2", "model.layers.0.self_attn.k_proj.bias"},
        {"gpt2", "transformer.h.0.mlp.c_fc.weight"},
        {"gpt2", "transformer.wpe.weight"}}) {
    const ModelFolder model{family};
    plant(model / "model.safetensors", name, not_a_number);
    const std::filesystem::path& path = model.path();
    const auto is_refused = fails(ErrorCode::bad_file, "model.safetensors", name, "not finite");
    for (const Weights format : all_formats) {
      EXPECT_THAT([&] { LanguageModel::load(path, {.weights = format}); }, is_refused);
    }
    EXPECT_THAT([&] { TrainableModel::load(path); }, is_refused);
  }
}

TEST_P(FiniteWeights, AreRequiredOfAnAdapter) {
  const ModelFolder model;
  const std::filesystem::path adapter = folder / "adapter";
  TrainableModel::load(model.path(), {.lora = LoraOptions{}}).save(adapter);
  const std::string name = "base_model.model.model.layers.0.mlp.up_proj.lora_B.weight";
  plant(adapter / "adapter_model.safetensors", name, infinity);
  EXPECT_THAT([&] { LanguageModel::load(model.path(), {.adapter = adapter}); },
              fails(ErrorCode::bad_file, "adapter_model.safetensors", name, "not finite"));
}

TEST_P(FiniteWeights, AreNotRequiredOfWhatNoModelUses) {
  const ModelFolder model{"gpt2"};
  NamedTensors tensors = load_tensors(model / "model.safetensors");
  tensors["transformer.h.0.attn.masked_bias"] = Tensor::scalar(-infinity);
  save_tensors(model / "model.safetensors", tensors);
  EXPECT_NO_THROW(LanguageModel::load(model.path()));
  EXPECT_THAT(load_tensors(model / "model.safetensors").at("transformer.h.0.attn.masked_bias").to_vector(),
              testing::ElementsAre(-infinity));
}

}  // namespace
}  // namespace ingot::test
