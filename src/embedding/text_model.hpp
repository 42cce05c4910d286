#pragma once

#include <cstddef>
#include <filesystem>
#include <ingot/embedding.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "embedding/packed_runner.hpp"
#include "embedding/sentence_files.hpp"
#include "models/loader.hpp"

namespace ingot::sentences {

/// What an Embedder and a Reranker share: a model that reads whole texts, within a limit.
class TextModel {
 public:
  TextModel(models::Loader loader, SentenceFiles sentence_files, const LoadOptions& options);

  const Tokenizer& tokenizer() const { return models::value_or_throw(loaded.tokenizer); }

  /// With none of the tokens that go around a text. Only `markup` may spell a special token.
  std::vector<TokenId> encode(std::string_view markup, std::string_view text, std::size_t index,
                              const ReadOptions& options) const;

  /// Throws Error (context_full) unless so many tokens fit or may be cut. Returns how many are too many.
  std::size_t excess(std::size_t tokens, std::size_t index, const ReadOptions& options) const;

  /// Leaves `size` of the tokens, from the end that the model's files say.
  void cut(std::vector<TokenId>& tokens, std::size_t size) const;

  /// Checks the texts, and gives `reduce` the hidden states of each. Returns the number of their tokens.
  std::int64_t read(std::span<const TokenizedText> texts, const PackedRunner::Sink& reduce,
                    const ReadOptions& options) const;

  SentenceFiles files;
  models::LoadedModel loaded;

 private:
  mutable PackedRunner runner_{loaded};
};

std::string name_of_text(std::size_t index, const ReadOptions& options);

/// Throws Error (bad_file) if a result is not finite.
void require_finite(std::span<const float> results);

}  // namespace ingot::sentences
