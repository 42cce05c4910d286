#pragma once

#include <ingot/tokenizer.hpp>
#include <vector>

#include "io/model_source.hpp"
#include "text/string_list.hpp"

namespace ingot::text {

/// A parsed tokenizer.json. Its two long lists are kept apart: as Json they take several times the time and memory.
struct TokenizerFile {
  static constexpr std::string_view name = "tokenizer.json";

  /// Throws Error (bad_file).
  explicit TokenizerFile(const io::ModelSource& source);

  io::Json settings;     ///< All but the entries of model.vocab and model.merges.
  StringList spellings;  ///< Of model.vocab.
  std::vector<TokenId> ids;
  std::vector<double> scores;  ///< Only if that is a list of pairs, as for Unigram.
  StringList merges;           ///< Left and right of each merge, in turn.
};

}  // namespace ingot::text
