// The files of settings that a GGUF file stands for.
#include <array>

#include "io/gguf/keys.hpp"
#include "io/gguf/model.hpp"
#include "io/hub/model_files.hpp"

namespace ingot::gguf {
namespace {

using io::Json;

constexpr std::string_view pooling_file = "1_Pooling/config.json";

/// Empty if the file names none that gives a vector.
std::string_view pooling_of(const File& file) {
  constexpr auto by_number = std::to_array<std::string_view>({"", "mean", "cls", "lasttoken", ""});
  const Keys keys{file, architecture_of(file)};
  const auto number = static_cast<std::size_t>(keys.size("pooling_type", 0));
  if (number >= by_number.size()) keys.refuse("pooling_type", "0 to 4");
  return by_number[number];
}

/// The file does not say whether its vectors are normalized, and llama.cpp always does that.
Json modules_list() {
  const auto module = [](std::string_view path, std::string_view kind) {
    return Json{{"path", path}, {"type", fmt::format("sentence_transformers.models.{}", kind)}};
  };
  return {module("", "Transformer"), module("1_Pooling", "Pooling"), module("2_Normalize", "Normalize")};
}

}  // namespace

bool has_settings(const File& file, std::string_view name) {
  if (name == hub::modules_file || name == pooling_file) return !pooling_of(file).empty();
  if (name == "tokenizer.json" || name == "tokenizer_config.json" || name == "generation_config.json") {
    return file.has("tokenizer.ggml.tokens");
  }
  return name == hub::config_file;
}

std::string settings_text(const File& file, std::string_view name) try {
  if (!has_settings(file, name)) {
    fail(ErrorCode::bad_file, "{}: the file has nothing in place of a {}", file.path().string(), name);
  }
  if (name == "tokenizer.json") return tokenizer_text(file);
  if (name == "tokenizer_config.json") return tokenizer_config_of(file).dump(2);
  if (name == "generation_config.json") return generation_config_of(file).dump(2);
  if (name == hub::modules_file) return modules_list().dump(2);
  return (name == pooling_file ? Json{{"pooling_mode", pooling_of(file)}} : config_of(file)).dump(2);
} catch (const Json::type_error&) {
  fail(ErrorCode::bad_file, "{}: a token or a template is not UTF-8", file.path().string());
}

}  // namespace ingot::gguf
