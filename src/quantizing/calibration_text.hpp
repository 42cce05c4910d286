#pragma once

#include <filesystem>
#include <ingot/language_model.hpp>

#include "quantizing/working_model.hpp"

namespace ingot::quantizing {

/// Sequences that the model samples from its own distribution, half of them as chats if it has a template.
Text sample_text(const LanguageModel& model, std::int64_t sequences, std::int64_t length, std::uint64_t seed,
                 const Monitor& monitor);

/// Up to so many sequences from all over a file, none of which overlap. Throws Error (bad_file) if it has under
/// `least`.
Text read_text(const LanguageModel& model, const std::filesystem::path& file, std::int64_t sequences,
               std::int64_t least, std::int64_t length, std::uint64_t seed, const Monitor& monitor);

}  // namespace ingot::quantizing
