#pragma once

#include <array>
#include <ingot/ops.hpp>
#include <ingot/safetensors.hpp>
#include <string>

#include "support/arrays.hpp"
#include "support/models.hpp"

namespace ingot::test {

/// The tiny models that are built as Llama is.
inline constexpr std::array llama_and_later{"llama", "qwen2", "qwen3", "mistral", "gemma3"};

/// One of those with sizes that every tuned kernel takes, which their own odd ones rule out, and with random weights.
/// Its window, if it has one, is shorter than the tests' prompts.
class AlignedModel : public ModelFolder {
 public:
  explicit AlignedModel(const std::string& family = "llama") : ModelFolder{family, aligned_config()} {
    if (family == "mistral" || family == "gemma3") patch("config.json", {{"sliding_window", 13}});
    const DeviceScope scope{Device::cpu()};
    RandomTensors random;
    NamedTensors tensors = load_tensors(path());
    for (auto& [name, tensor] : tensors) {
      const std::int64_t rows = rows_of(name, tensor.shape()[0]);
      tensor = tensor.shape().rank() == 1 ? random.reals({rows}) : random.reals({rows, columns_of(name)}, 0.3F);
      tensor = convert(tensor, ElementType::bf16);  // As the tiny models are stored, so that their limits apply.
    }
    save_tensors(path() / "model.safetensors", tensors);
  }

 private:
  static constexpr std::int64_t width = 64;  ///< Of the model, and of a head.
  static constexpr std::int64_t heads = 2;
  static constexpr std::int64_t mlp_width = 96;

  static Json aligned_config() {
    return {{"hidden_size", width},
            {"intermediate_size", mlp_width},
            {"num_attention_heads", heads},
            {"num_key_value_heads", 1},
            {"head_dim", width}};
  }

  static bool has(const std::string& name, const char* part) { return name.find(part) != std::string::npos; }

  static std::int64_t rows_of(const std::string& name, std::int64_t stored) {
    if (has(name, "embed_tokens") || has(name, "lm_head")) return stored;
    if (has(name, "gate_proj") || has(name, "up_proj")) return mlp_width;
    return has(name, "q_proj") ? heads * width : width;
  }

  static std::int64_t columns_of(const std::string& name) {
    if (has(name, "down_proj")) return mlp_width;
    return has(name, "o_proj") ? heads * width : width;
  }
};

}  // namespace ingot::test
