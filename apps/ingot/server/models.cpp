#include "server/models.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace ingot::server {
namespace {

Json describe_model(const std::string& name, const ModelInfo& info, std::int64_t context, std::int64_t created,
                    Dialect dialect) {
  if (dialect == Dialect::anthropic) {
    return {{"id", name},
            {"type", "model"},
            {"display_name", name},
            {"created_at", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(created)))},
            {"lifecycle", "active"},
            {"max_input_tokens", context}};
  }
  return {
      {"id", name},
      {"object", "model"},
      {"created", created},
      {"owned_by", "ingot"},
      {"max_model_len", context},
      {"meta",
       {{"n_ctx", context}, {"n_vocab", info.vocabulary}, {"n_params", info.parameters}, {"size", info.weight_bytes}}}};
}

Json describe_all(const ServedModels& models, Dialect dialect) {
  Json all = Json::array();
  const auto add = [&](const auto& named, std::int64_t context) {
    for (const std::string& name : named.names)
      all.push_back(describe_model(name, named.model.info(), context, models.created, dialect));
  };
  if (models.chat) add(*models.chat, models.chat->engine->statistics().context);
  for (const Served& adapted : models.adapters) {
    add(adapted, adapted.engine->statistics().context);
    if (dialect == Dialect::openai) all.back()["parent"] = Json(all.front()["id"]);
  }
  if (models.embedder) add(*models.embedder, models.embedder->model.info().context);
  if (models.reranker) add(*models.reranker, models.reranker->model.info().context);
  return all;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

}  // namespace

Json list_models(const ServedModels& models, Dialect dialect) {
  const Json data = describe_all(models, dialect);
  if (dialect == Dialect::openai) return {{"object", "list"}, {"data", data}};
  return {{"data", data}, {"has_more", false}, {"first_id", data.front()["id"]}, {"last_id", data.back()["id"]}};
}

Json find_model(const ServedModels& models, std::string_view name, Dialect dialect) {
  const Json all = describe_all(models, dialect);
  for (const Json& model : all) {
    if (model["id"] == percent_decoded(name)) return model;
  }
  throw ApiError{404, fmt::format("the model here is {}", dump(all.front()["id"])), "model", "model_not_found"};
}

const Served& chosen_model(const ServedModels& models, const Field& name) {
  const Served& base = held(models.chat, "model that writes text");
  if (models.adapters.empty() || name.text_or("").empty() || std::ranges::count(base.names, name.text()) > 0)
    return base;
  const auto found = std::ranges::find(models.adapters, name.text(), &Served::adapter);
  if (found != models.adapters.end()) return *found;
  throw ApiError{404, "there is no such model or adapter here; /v1/models lists them", "model", "model_not_found"};
}

Json properties(const Served& served) {
  return {{"model_alias", served.names.front()},
          {"total_slots", served.parallel},
          {"default_generation_settings", {{"n_ctx", served.engine->statistics().context}}},
          {"modalities", {{"vision", false}, {"audio", false}}}};
}

}  // namespace ingot::server
