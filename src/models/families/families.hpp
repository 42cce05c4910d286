#pragma once

#include <ingot/model.hpp>
#include <memory>

namespace ingot::models {

using Family = std::unique_ptr<Model>(const Config& config, const Parameters& parameters);

// Of a model that also reads images or sound, they make the text part.
Family make_bert;
Family make_gemma3;
Family make_gemma3_text;
Family make_gemma4;
Family make_gemma4_text;
Family make_gpt2;
Family make_gpt_oss;
Family make_granite;
Family make_granitemoe;
Family make_lfm2;
Family make_llama;
Family make_ministral3;
Family make_mistral;
Family make_mistral3;
Family make_mixtral;
Family make_phi3;
Family make_qwen2;
Family make_qwen3;
Family make_qwen3_5;
Family make_qwen3_5_text;
Family make_qwen3_moe;
Family make_smollm3;

/// Whether config.json names an architecture whose head scores a whole text.
bool classifies(const Config& config);

/// The family that `model_type` names. Throws Error (unsupported) with the known ones.
ModelFactory find_family(const Config& config);

}  // namespace ingot::models
