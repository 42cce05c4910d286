#include <algorithm>
#include <array>
#include <cmath>
#include <ingot/embedding.hpp>
#include <ingot/tape.hpp>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "embedding/text_model.hpp"
#include "io/hub/model_files.hpp"
#include "text/tokenizer_state.hpp"

namespace ingot {
namespace {

using sentences::SentenceFiles;

/// Whether a score is the sigmoid of the head's result, or else that result itself.
bool takes_sigmoid(const Config& config, const Config& settings) {
  const std::array<std::pair<Config, std::string_view>, 3> places{
      {{settings, "activation_fn"},
       {config.section("sentence_transformers"), "activation_fn"},
       {config, "sbert_ce_default_activation_function"}}};
  for (const auto& [place, key] : places) {
    if (!place.contains(key)) continue;
    const std::string name = place.text(key);
    if (!name.ends_with(".Sigmoid") && !name.ends_with(".Identity")) place.refuse(key, "Identity and Sigmoid");
    return name.ends_with(".Sigmoid");
  }
  return true;
}

}  // namespace

struct Reranker::State : sentences::TextModel {
  using TextModel::TextModel;

  sentences::TokenizedText pair_of(std::array<std::vector<TokenId>, 2> texts, std::size_t index,
                                   const ReadOptions& options) const {
    const std::vector<text::PairPiece>& pieces = detail::Access::state(tokenizer())->post_processor.pair;
    std::size_t total = 0;
    for (const text::PairPiece& piece : pieces) total += (piece.text ? texts.at(*piece.text) : piece.tokens).size();
    const std::size_t both = texts[0].size() + texts[1].size();
    const std::size_t room = both - std::min(both, excess(total, index, options));
    const std::size_t shorter = texts[0].size() > texts[1].size() ? 1 : 0;
    cut(texts.at(shorter), std::min(texts.at(shorter).size(), room / 2));
    cut(texts.at(1 - shorter), room - texts.at(shorter).size());

    sentences::TokenizedText pair;
    for (const text::PairPiece& piece : pieces) {
      const std::vector<TokenId>& tokens = piece.text ? texts.at(*piece.text) : piece.tokens;
      pair.tokens.insert(pair.tokens.end(), tokens.begin(), tokens.end());
      pair.types.resize(pair.tokens.size(), piece.type);
    }
    return pair;
  }

  bool has_sigmoid = true;
};

Reranker Reranker::load(const std::filesystem::path& folder, const LoadOptions& options) {
  const io::ModelSource source{folder};
  source.require_existing();
  SentenceFiles files{source};
  const Config config = files.config;
  if (sentences::use_of(config, source) != ModelUse::reranking || !hub::is_encoder_type(config.text("model_type"))) {
    config.refuse("architectures",
                  "as rerankers BertForSequenceClassification and XLMRobertaForSequenceClassification");
  }
  if (!files.modules.empty()) files.refuse(files.modules.front(), "no module after a reranker");
  const bool has_sigmoid = takes_sigmoid(config, files.settings);
  auto state = std::make_shared<State>(models::Loader{folder, options, options.random_weights, nullptr},
                                       std::move(files), options);
  if (state->loaded.outputs != 1) config.refuse("id2label", "rerankers with one score");
  state->has_sigmoid = has_sigmoid;
  return Reranker{std::move(state)};
}

const ModelInfo& Reranker::info() const noexcept { return state_->loaded.info; }

Ranking Reranker::rank(std::string_view query, const std::vector<std::string>& documents,
                       const ReadOptions& options) const {
  const State& state = *state_;
  const ReadOptions of_query{options.truncate, [](std::size_t /*index*/) { return "the query"; }};
  const std::vector<TokenId> query_tokens = state.encode(state.files.prompt(std::nullopt), query, 0, of_query);
  state.excess(query_tokens.size(), 0, of_query);
  std::vector<sentences::TokenizedText> pairs;
  pairs.reserve(documents.size());
  for (std::size_t i = 0; i < documents.size(); ++i) {
    options.monitor.report({"prompt"});
    pairs.push_back(state.pair_of({query_tokens, state.encode("", documents[i], i, options)}, i, options));
  }

  const std::int64_t width = state.loaded.width;
  std::vector<float> first_rows(documents.size() * width);
  const auto keep_first = [&](std::size_t index, std::span<const float> rows) {
    std::ranges::copy(rows.first(width), &first_rows[index * width]);
  };
  Ranking ranking{.order = std::vector<std::size_t>(documents.size()),
                  .tokens = state.read(pairs, keep_first, options)};
  const DeviceScope scope{state.loaded.device};
  const std::vector<float> logits =
      state.loaded.model->head(Tensor::from(first_rows, {std::ssize(documents), width})).to_vector();
  sentences::require_finite(logits);
  for (const float logit : logits) ranking.scores.push_back(state.has_sigmoid ? 1 / (1 + std::exp(-logit)) : logit);
  std::iota(ranking.order.begin(), ranking.order.end(), 0);
  std::ranges::sort(ranking.order, {}, [&](std::size_t i) { return std::pair{-logits[i], i}; });
  return ranking;
}

}  // namespace ingot
