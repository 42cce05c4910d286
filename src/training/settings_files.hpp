#pragma once

#include "io/model_source.hpp"
#include "training/output_folder.hpp"

namespace ingot::training {

/// The files that shape a model's tokens, its chats, its pooling or where it stops, here or in `transformers`.
SettingsFiles read_text_settings(const io::ModelSource& source);

/// The model's config.json, for a copy whose weights are floats under their usual names: of this type, if one is given.
std::string config_of_floats(const io::ModelSource& source, std::optional<ElementType> type);

/// Into a folder that nobody else writes.
void write_settings(const std::filesystem::path& folder, const SettingsFiles& files);

}  // namespace ingot::training
