#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/config.hpp>
#include <ingot/embedding.hpp>
#include <optional>
#include <string>
#include <vector>

#include "io/model_source.hpp"

namespace ingot::sentences {

/// What sentence-transformers saves beside a model. Any of it may be missing.
struct SentenceFiles {
  struct Module {
    /// Refuses one that works on the vectors of the tokens, or whose result goes elsewhere.
    void require_pooled_input() const;

    std::string kind;  ///< Such as "Pooling".
    std::filesystem::path folder;
    Config config;  ///< Empty if it has none.
  };

  /// Throws Error: bad_file, or unsupported with the name of a setting.
  explicit SentenceFiles(const io::ModelSource& source);

  /// The prompt of this name, or else the default one. Throws Error (invalid_argument) with the names that there are.
  std::string prompt(const std::optional<std::string>& name) const;

  [[noreturn]] void refuse(const Module& module, std::string_view supported) const;

  std::filesystem::path modules_file;
  Config config;                ///< The model's own.
  std::vector<Module> modules;  ///< Those after the model itself.
  Config settings;              ///< config_sentence_transformers.json
  std::optional<std::int64_t> max_tokens;
  bool lowers_case = false;
  bool cuts_start = false;  ///< Of a text that is too long, in place of its end.
};

ModelUse use_of(const Config& config, const io::ModelSource& source);

}  // namespace ingot::sentences
