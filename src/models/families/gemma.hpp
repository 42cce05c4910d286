#pragma once

#include <cstdint>

#include "models/families/decoder.hpp"

namespace ingot::models {

/// Those of Gemma 3 and Gemma 4, which differ only in these two.
constexpr DecoderDefaults gemma_defaults_with(std::int64_t vocabulary, std::int64_t layers) {
  return {.vocabulary = vocabulary,
          .context = 131072,
          .layers = layers,
          .width = 2304,
          .hidden = 9216,
          .heads = 8,
          .kv_heads = 4,
          .head_size = 256,
          .tied = true,
          .activation_key = "hidden_activation",
          .activation = "gelu_pytorch_tanh",
          .padding = 0};
}

}  // namespace ingot::models
