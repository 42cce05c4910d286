#pragma once

#include <functional>
#include <optional>
#include <string>

#include "io/json.hpp"

namespace ingot::text {

/// What decides how `AutoTokenizer` reads a folder, from its tokenizer_config.json and config.json.
struct ClassSettings {
  std::string class_name;  ///< Without "Fast".
  std::string model_type;
  std::optional<bool> add_prefix_space;
  bool is_from_gguf = false;  ///< Its steps are then llama.cpp's, whatever the model.
  bool legacy = false;
  io::Json bert;                   ///< The options of its normalizer, under their names in tokenizer_config.json.
  bool fix_mistral_regex = false;  ///< Asked for, and config.json is of the kind for which it is heeded.
};

/// All but `generic` take only the vocabulary, the merges and, unless they are an encoder's, the post-processor
/// from tokenizer.json.
enum class TokenizerClass { generic, llama, gemma, qwen2, qwen3_5, bert, xlm_roberta };

/// Throws Error (unsupported) where `transformers` may pick a class whose steps are not known here.
TokenizerClass choose_class(const ClassSettings& settings, bool byte_level);

/// The special tokens, by role, that the class has unless the folder names others.
io::Json default_special_tokens(TokenizerClass chosen);

/// Puts the class's own normalizer, pre-tokenizer, decoder and model options into those of tokenizer.json.
/// `token_of` gives [spelling, id] for a role such as "unk_token".
void replace_steps(io::Json& steps, TokenizerClass chosen, const ClassSettings& settings,
                   const std::function<io::Json(std::string_view role)>& token_of);

/// Puts in the pattern that some of Mistral's byte-level files were published without.
void fix_mistral_pattern(io::Json& steps);

}  // namespace ingot::text
