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

/// The family that `model_type` names. Throws Error (unsupported) with the known ones.
ModelFactory find_family(const Config& config);

}  // namespace ingot::models
