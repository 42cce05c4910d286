#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/config.hpp>
#include <optional>
#include <string>
#include <vector>

namespace ingot::sentences {

/// What sentence-transformers saves beside a model. Any of it may be missing.
struct SentenceFiles {
  struct Module {
    /// Refuses one that works on the vectors of the tokens, or whose result goes elsewhere.
    void require_pooled_input() const;

    std::string kind;  ///< Such as "Pooling".
    std::filesystem::path folder;
  };

  /// Throws Error: bad_file, or unsupported with the name of a setting.
  explicit SentenceFiles(const std::filesystem::path& folder);

  /// The prompt of this name, or else the default one. Throws Error (invalid_argument) with the names that there are.
  std::string prompt(const std::optional<std::string>& name) const;

  [[noreturn]] void refuse(const Module& module, std::string_view supported) const;

  std::filesystem::path modules_file;
  std::vector<Module> modules;  ///< Those after the model itself.
  Config settings;              ///< config_sentence_transformers.json
  std::optional<std::int64_t> max_tokens;
  bool lowers_case = false;
  bool cuts_start = false;  ///< Of a text that is too long, in place of its end.
};

}  // namespace ingot::sentences
