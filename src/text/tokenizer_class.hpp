#pragma once

#include <optional>
#include <string>

#include "io/json.hpp"

namespace ingot::text {

/// What decides how `AutoTokenizer` reads a folder, from its tokenizer_config.json and config.json.
struct ClassSettings {
  std::string class_name;  ///< Without "Fast".
  std::string model_type;
  std::optional<bool> add_prefix_space;
  bool legacy = false;
  bool fix_mistral_regex = false;  ///< Asked for, and config.json is of the kind for which it is heeded.
};

/// All but `generic` take only the vocabulary, the merges and the post-processor from tokenizer.json.
enum class TokenizerClass { generic, llama, gemma, qwen2 };

/// Throws Error (unsupported) where `transformers` may pick a class whose steps are not known here.
TokenizerClass choose_class(const ClassSettings& settings, bool byte_level);

/// The special tokens, by role, that the class has unless the folder names others.
io::Json default_special_tokens(TokenizerClass chosen);

/// Puts the class's own normalizer, pre-tokenizer, decoder and model options into those of tokenizer.json.
void replace_steps(io::Json& steps, TokenizerClass chosen, const ClassSettings& settings,
                   const io::Json& unknown_token);

/// Puts in the pattern that some of Mistral's byte-level files were published without.
void fix_mistral_pattern(io::Json& steps);

}  // namespace ingot::text
