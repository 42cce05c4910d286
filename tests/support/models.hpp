#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "support/files.hpp"

// The tiny models and expected results that tests/reference/tiny_models.py writes. Link the library `model_support`.
namespace ingot::test {

using Json = nlohmann::json;

Json read_json(const std::filesystem::path& path);

/// A copy of a tiny model, with a tiny tokenizer of its family's kind beside it, that a test may change.
class ModelFolder : public TemporaryFolder {
 public:
  explicit ModelFolder(const std::string& model = "llama", const Json& config_changes = Json::object());

  /// Applies a JSON merge patch, in which null removes a key.
  void patch(const std::string& file, const Json& changes) const;
};

/// The same with a chat template of its family's kind.
class ChatModelFolder : public ModelFolder {
 public:
  /// "qwen2" or "mistral".
  explicit ChatModelFolder(const std::string& model = "qwen2");
};

/// Lines of a text that a tiny model can learn.
std::string counting_text(int lines, const std::string& before = "", const std::string& after = "\n");

/// The bytes of each file of a folder, by its name.
std::map<std::string, std::string> files_of(const std::filesystem::path& folder);

/// The relative L2 error of rows of logits, each centred on its mean.
double centred_error(std::span<const float> actual, std::span<const float> expected, std::size_t row_length);

}  // namespace ingot::test
