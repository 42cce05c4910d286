#pragma once

#include "io/model_source.hpp"
#include "training/output_folder.hpp"

namespace ingot::training {

/// The files that shape a model's tokens, its chats, its pooling or where it stops, here or in `transformers`.
SettingsFiles read_text_settings(const io::ModelSource& source);

}  // namespace ingot::training
