#pragma once

#include <filesystem>
#include <ingot/hub.hpp>
#include <ingot/language_model.hpp>
#include <ingot/trainable_model.hpp>
#include <optional>
#include <string>

namespace ingot {

struct LocateOptions {
  std::string revision = "main";      ///< Of what is located. An adapter names that of its model itself.
  std::optional<std::string> base{};  ///< For an adapter: a model in place of the one that it names.
  Monitor monitor{};                  ///< Of every download, also of later ones.
};

/// Where the files are of what a user calls a model: a path or a Hugging Face name, of a model or of an adapter, which
/// stands for its model too. All calls may download, and throw as `find_model` does.
class ModelLocation {
 public:
  /// Downloads all but a model's weights. Throws Error (bad_file) for an adapter that has no model to go with it.
  explicit ModelLocation(std::string name, LocateOptions options = {});

  /// Its folder, if the name was that of an adapter.
  const std::optional<std::filesystem::path>& adapter() const noexcept { return adapter_; }

  /// The model's, unless it is a path.
  std::optional<std::string> hub_name() const;

  /// The model's folder or GGUF file. The options are those of PullOptions.
  std::filesystem::path folder(bool weights = true, bool embeds = false) const;

  /// The same, to be loaded with these options. Weights that the device has no room for are not downloaded, but are
  /// Error (out_of_memory).
  std::filesystem::path folder_for(const LoadOptions& options, bool embeds = false) const;
  std::filesystem::path folder_for(const TrainableModelOptions& options) const;

 private:
  bool lacks_weights() const;

  std::string name_;
  LocateOptions options_;
  std::string model_;
  std::optional<std::filesystem::path> adapter_;
};

}  // namespace ingot
