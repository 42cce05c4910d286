#pragma once

#include <ingot/model.hpp>
#include <memory>

namespace ingot::models {

std::unique_ptr<Model> make_gemma3(const Config& config, const Parameters& parameters);  ///< Its text alone.
std::unique_ptr<Model> make_gemma3_text(const Config& config, const Parameters& parameters);
std::unique_ptr<Model> make_gpt2(const Config& config, const Parameters& parameters);
std::unique_ptr<Model> make_llama(const Config& config, const Parameters& parameters);
std::unique_ptr<Model> make_mistral(const Config& config, const Parameters& parameters);
std::unique_ptr<Model> make_qwen2(const Config& config, const Parameters& parameters);
std::unique_ptr<Model> make_qwen3(const Config& config, const Parameters& parameters);

/// For a family with no window: transformers would still apply one that the config names, through its KV cache.
inline void refuse_windows(const Config& config, std::int64_t context) {
  for (const char* key : {"sliding_window", "attention_chunk_size"}) {
    if (config.integer(key, context) < context) config.refuse(key, "attention over the whole context for this family");
  }
}

/// The family that `model_type` names. Throws Error (unsupported) with the known ones.
ModelFactory find_family(const Config& config);

}  // namespace ingot::models
