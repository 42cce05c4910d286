#include "server/models.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace ingot::server {
namespace {

Json describe_model(const Served& served, const std::string& name, Dialect dialect) {
  const ModelInfo& info = served.model.info();
  const std::int64_t context = served.engine.statistics().context;
  if (dialect == Dialect::anthropic) {
    return {{"id", name},
            {"type", "model"},
            {"display_name", name},
            {"created_at", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(served.created)))},
            {"lifecycle", "active"},
            {"max_input_tokens", context}};
  }
  return {
      {"id", name},
      {"object", "model"},
      {"created", served.created},
      {"owned_by", "ingot"},
      {"max_model_len", context},
      {"meta",
       {{"n_ctx", context}, {"n_vocab", info.vocabulary}, {"n_params", info.parameters}, {"size", info.weight_bytes}}}};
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

Json list_models(const Served& served, Dialect dialect) {
  Json data = Json::array();
  for (const std::string& name : served.names) data.push_back(describe_model(served, name, dialect));
  if (dialect == Dialect::openai) return {{"object", "list"}, {"data", data}};
  return {{"data", data}, {"has_more", false}, {"first_id", served.names.front()}, {"last_id", served.names.back()}};
}

Json find_model(const Served& served, std::string_view name, Dialect dialect) {
  const auto found = std::ranges::find(served.names, percent_decoded(name));
  if (found != served.names.end()) return describe_model(served, *found, dialect);
  throw ApiError{404, fmt::format("the model here is \"{}\"", served.names.front()), "model", "model_not_found"};
}

Json properties(const Served& served) {
  return {{"model_alias", served.names.front()},
          {"total_slots", served.parallel},
          {"default_generation_settings", {{"n_ctx", served.engine.statistics().context}}},
          {"modalities", {{"vision", false}, {"audio", false}}}};
}

}  // namespace ingot::server
