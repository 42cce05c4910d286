#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/json.hpp"
#include "io/stored_weights.hpp"

namespace ingot::gguf {
class File;
}

namespace ingot::io {

/// Where a model comes from: a folder, or a GGUF file, which stands for the folder that it was converted from. Either
/// gives its settings as the files that Hugging Face's libraries write, and its tensors under their names.
/// Failures throw Error: bad_file, or unsupported.
class ModelSource {
 public:
  /// Any path but that of a file is taken for a folder, which need not exist.
  explicit ModelSource(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  bool is_gguf() const { return gguf_ != nullptr; }

  /// Throws, and names a GGUF file that may have been meant, unless this is one or a folder.
  void require_existing() const;

  // These take a name within the folder, such as "config.json".
  bool has(std::string_view name) const;
  std::string text(std::string_view name) const;
  Json object(std::string_view name) const;
  Json object_or_empty(std::string_view name) const { return has(name) ? object(name) : Json::object(); }

  /// What a message calls that file.
  std::filesystem::path origin(std::string_view name) const { return gguf_ ? path_ : path_ / name; }

  /// Whether there are any, whole or not.
  bool has_weights() const;

  /// The `quantization_config` of config.json, or null. It throws if that is not supported.
  Json quantization() const;

  /// Only headers are read.
  StoredWeights weights() const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const gguf::File> gguf_;
};

}  // namespace ingot::io
