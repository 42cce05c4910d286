#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <ingot/language_model.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Models that read whole texts and write none. Both kinds are immutable, copies share the weights, and the texts of
// all threads that use one at once share its steps. What spells a special token in a text stays text.
namespace ingot {

struct ReadOptions {
  /// Cuts a text that is longer than `ModelInfo::context`, which is otherwise Error (context_full).
  bool truncate = false;
  /// What an error calls the text of an index; by default "text 1" for the first.
  std::function<std::string(std::size_t index)> name_of{};
  Monitor monitor{};  ///< Stage "prompt".
};

struct EmbedOptions {
  /// One of the model's prompts, which goes before each text. Every model takes "query" and "document".
  std::optional<std::string> prompt_name{};
  std::optional<std::string> prompt{};  ///< In place of one of those.
  /// Keeps only the first so many, which suits a model that was trained for it. Its vectors of length 1 stay so.
  std::optional<std::int64_t> dimensions{};
  bool normalize = false;  ///< Gives vectors of length 1 even if the model does not.
  ReadOptions reading{};
};

struct Embeddings {
  std::vector<std::vector<float>> vectors{};  ///< One for each text.
  std::int64_t tokens = 0;                    ///< That the model read.
};

/// Turns texts into vectors, with the pooling, the prompts and the limit that the files of sentence-transformers give.
/// Without those it takes the mean of the tokens, or the last token of a model that was saved to write text.
class Embedder {
 public:
  /// Throws as LanguageModel::load does. The context may be more than those files say, up to the model's limit.
  static Embedder load(const std::filesystem::path& folder, const LoadOptions& options = {});

  const ModelInfo& info() const noexcept;
  std::int64_t dimensions() const noexcept;

  /// Throws Error: invalid_argument, context_full or cancelled.
  Embeddings embed(const std::vector<std::string>& texts, const EmbedOptions& options = {}) const;

  /// The same for texts that have all their tokens, also the start and closing ones, and so take no prompt.
  Embeddings embed_tokens(const std::vector<std::vector<TokenId>>& texts, const EmbedOptions& options = {}) const;

 private:
  struct State;

  explicit Embedder(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

struct Ranking {
  std::vector<float> scores{};       ///< One for each document; the higher, the better it answers the query.
  std::vector<std::size_t> order{};  ///< The documents' indices, the best first.
  std::int64_t tokens = 0;
};

/// A cross-encoder, which reads a query together with each document. Its scores are those of sentence-transformers.
class Reranker {
 public:
  /// Throws as LanguageModel::load does.
  static Reranker load(const std::filesystem::path& folder, const LoadOptions& options = {});

  const ModelInfo& info() const noexcept;

  /// Throws as Embedder::embed does. A pair that is cut loses the end of its longer text.
  Ranking rank(std::string_view query, const std::vector<std::string>& documents,
               const ReadOptions& options = {}) const;

 private:
  struct State;

  explicit Reranker(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

enum class ModelUse { generation, embedding, reranking };

/// What a model's folder is made for, by its settings alone. Throws Error (bad_file).
ModelUse use_of(const std::filesystem::path& folder);

}  // namespace ingot
