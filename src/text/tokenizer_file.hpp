#pragma once

#include <filesystem>
#include <ingot/tokenizer.hpp>
#include <vector>

#include "io/json.hpp"
#include "text/string_list.hpp"

namespace ingot::text {

/// A parsed tokenizer.json. Its two long lists are kept apart: as Json they take several times the time and memory.
struct TokenizerFile {
  /// Throws Error (bad_file).
  explicit TokenizerFile(const std::filesystem::path& path);

  io::Json settings;     ///< All but the entries of model.vocab and model.merges.
  StringList spellings;  ///< Of model.vocab.
  std::vector<TokenId> ids;
  std::vector<double> scores;  ///< Only if that is a list of pairs, as for Unigram.
  StringList merges;           ///< Left and right of each merge, in turn.
};

}  // namespace ingot::text
