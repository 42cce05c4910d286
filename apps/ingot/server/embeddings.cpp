// OpenAI's /v1/embeddings, and /v1/rerank as Jina, Cohere and llama-server have it.
#include <fmt/core.h>

#include <limits>
#include <span>

#include "server/apis.hpp"
#include "server/request_builder.hpp"

namespace ingot::server {
namespace {

constexpr std::size_t max_texts = 2048;  ///< OpenAI's limit.

std::vector<Field> some_items(const Field& list) {
  if (list.is_list() && (list.json().empty() || list.json().size() > max_texts)) {
    list.fail(fmt::format("must have 1 to {} items", max_texts));
  }
  return list.required().items();
}

ReadOptions reading_of(Body& body, const std::string& list) {
  body.ignore({"model", "user"});
  return {body["truncate"].flag(), [list](std::size_t index) { return fmt::format("{}[{}]", list, index); }};
}

Json usage_of(std::int64_t tokens) { return {{"prompt_tokens", tokens}, {"total_tokens", tokens}}; }

}  // namespace

Work read_embeddings(Body& body, const ServedModels& models) {
  const Named<Embedder>& embedder = held(models.embedder, "embedder; start it with --embedder MODEL");
  EmbedOptions options{.reading = reading_of(body, "input")};
  if (const Field name = body["input_type"]) options.prompt_name = name.text();
  if (const Field dimensions = body["dimensions"])
    options.dimensions = dimensions.integer(1, embedder.model.dimensions());
  options.normalize = body["normalize"].flag();
  const Field format = body["encoding_format"];
  const bool is_base64 = format && format.one_of({"float", "base64"}) == "base64";

  const Field input = body["input"].required();
  const bool is_one = !input.is_list() || (!input.json().empty() && input.json().front().is_number());
  const std::vector<Field> items = is_one ? std::vector{input} : some_items(input);
  std::vector<std::string> texts;
  std::vector<std::vector<TokenId>> tokens;
  for (const Field& item : items) {
    if (items.front().is_list()) {
      tokens.push_back(token_ids(item.required(), embedder.model.info().vocabulary));
    } else {
      texts.push_back(item.text());
    }
  }

  return [=, &embedder, texts = std::move(texts), tokens = std::move(tokens)](const Monitor& monitor) mutable -> Json {
    options.reading.monitor = monitor;
    const Embeddings result =
        tokens.empty() ? embedder.model.embed(texts, options) : embedder.model.embed_tokens(tokens, options);
    Json data = Json::array();
    for (const std::vector<float>& vector : result.vectors) {
      data.push_back({{"object", "embedding"},
                      {"index", data.size()},
                      {"embedding", is_base64 ? Json(to_base64(std::as_bytes(std::span{vector}))) : Json(vector)}});
    }
    return {{"object", "list"},
            {"model", embedder.names.front()},
            {"data", std::move(data)},
            {"usage", usage_of(result.tokens)}};
  };
}

Work read_rerank(Body& body, const ServedModels& models) {
  const Named<Reranker>& reranker = held(models.reranker, "reranker; start it with --reranker MODEL");
  ReadOptions options = reading_of(body, "the query with documents");
  const std::string query = body["query"].text();
  const Field top = body["top_n"];
  const auto most = static_cast<std::size_t>(top ? top.integer(1) : std::numeric_limits<std::int64_t>::max());
  const bool returns_documents = body["return_documents"].flag();
  std::vector<std::string> documents;
  for (const Field& item : some_items(body["documents"]))
    documents.push_back((item.is_text() ? item : item["text"]).text());

  return [=, &reranker, documents = std::move(documents)](const Monitor& monitor) mutable -> Json {
    options.monitor = monitor;
    const Ranking ranking = reranker.model.rank(query, documents, options);
    Json results = Json::array();
    for (const std::size_t index : std::span{ranking.order}.first(std::min(most, documents.size()))) {
      results.push_back({{"index", index}, {"relevance_score", ranking.scores[index]}});
      if (returns_documents) results.back()["document"] = {{"text", documents[index]}};
    }
    return {{"object", "list"},
            {"model", reranker.names.front()},
            {"results", std::move(results)},
            {"usage", usage_of(ranking.tokens)}};
  };
}

}  // namespace ingot::server
