#include "io/model_source.hpp"

#include <utility>

#include "base/fail.hpp"
#include "io/gguf/model.hpp"
#include "io/hub/model_files.hpp"
#include "io/quantized/checkpoints.hpp"

namespace ingot::io {

ModelSource::ModelSource(std::filesystem::path path) : path_{std::move(path)} {
  if (std::error_code ignored; is_regular_file(path_, ignored)) gguf_ = std::make_shared<const gguf::File>(path_);
}

void ModelSource::require_existing() const {
  std::error_code ignored;
  if (gguf_ || has(hub::config_file)) return;
  if (!is_directory(path_, ignored)) {
    fail(ErrorCode::bad_file,
         "{}: not a folder; a model is a folder with config.json and safetensors weights, or a GGUF file",
         path_.string());
  }
  for (const auto& entry : std::filesystem::directory_iterator{path_, ignored}) {
    if (entry.path().extension() != ".gguf") continue;
    fail(ErrorCode::bad_file, "{}: the folder has no config.json; for a GGUF file give its own path, such as {}",
         path_.string(), entry.path().string());
  }
}

bool ModelSource::has(std::string_view name) const {
  return gguf_ ? gguf::has_settings(*gguf_, name) : is_listed(path_ / name);
}

std::string ModelSource::text(std::string_view name) const {
  if (gguf_) return gguf::settings_text(*gguf_, name);
  const InputFile file{path_ / name};
  if (file.size() > max_json_bytes) {
    fail(ErrorCode::bad_file, "{}: {} bytes is over the limit of {} for JSON", file.path().string(), file.size(),
         max_json_bytes);
  }
  return file.read_text(0, file.size());
}

Json ModelSource::object(std::string_view name) const {
  return gguf_ ? parse_json_object(text(name), path_.string()) : read_json_object(path_ / name);
}

bool ModelSource::has_weights() const { return gguf_ || has_checkpoint(path_); }

// A model that also reads images may have it in its text part.
Json ModelSource::quantization() const {
  constexpr auto key = "quantization_config";
  Json config = gguf_ ? Json::object() : object_or_empty(hub::config_file);
  Json found = config[key].is_null() && config["text_config"].is_object() ? config["text_config"][key] : config[key];
  if (!found.is_null()) require_supported_quantization(found, origin(hub::config_file));
  return found;
}

StoredWeights ModelSource::weights() const {
  if (gguf_) return gguf::weights_of(*gguf_);
  const Json settings = quantization();
  if (settings.is_null()) return plain_weights(open_checkpoint(path_));
  return quantized_weights(open_checkpoint(path_), settings, origin(hub::config_file));
}

}  // namespace ingot::io
