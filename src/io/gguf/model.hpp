#pragma once

#include <string>
#include <string_view>

#include "io/gguf/file.hpp"
#include "io/stored_weights.hpp"

// A GGUF file as the Hugging Face folder that it was converted from. Failures throw Error with the file's path:
// bad_file, or unsupported with the name of an architecture or a tokenizer.
namespace ingot::gguf {

/// Whether that folder has a file of this name.
bool has_settings(const File& file, std::string_view name);
std::string settings_text(const File& file, std::string_view name);

io::StoredWeights weights_of(const File& file);

// The files that take more than a few lines.
io::Json config_of(const File& file);
std::string tokenizer_text(const File& file);
io::Json tokenizer_config_of(const File& file);
io::Json generation_config_of(const File& file);

/// For a config that is saved: if it came from a file, its "architectures" get the class of `transformers`. That of
/// `config_of` has none, and stays so because checkpoints hold its digest.
void name_class(io::Json& config);

}  // namespace ingot::gguf
