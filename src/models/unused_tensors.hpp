#pragma once

#include <filesystem>
#include <ingot/config.hpp>
#include <ingot/parameters.hpp>

namespace ingot::models {

/// Sets aside the stored tensors that a built model left, and that have no part in the logits of a text. Throws Error
/// (bad_file) for any other, since the model that was saved is then not the one that was built.
void require_all_tensors_used(const Parameters& parameters, const Config& config, const std::filesystem::path& folder);

}  // namespace ingot::models
