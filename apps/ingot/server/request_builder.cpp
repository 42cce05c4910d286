#include "server/request_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ingot/error.hpp>
#include <limits>
#include <map>

namespace ingot::server {
namespace {

// The engine looks for each stop string after each token, and every other request waits meanwhile.
constexpr std::size_t max_stop_strings = 64;
constexpr std::size_t max_stop_bytes = 1024;
/// Each choice has a copy of these lists.
constexpr std::size_t max_listed_tokens = 16384;

constexpr auto no_feature = "Ingot has no such feature";

}  // namespace

RequestBuilder::RequestBuilder(Body& body, const Served& served) : body_{&body}, served_{&served} {
  for (const Field& list : {body["logit_bias"], body["allowed_tokens"], body["end_tokens"]}) {
    if (list && list.json().size() > max_listed_tokens)
      list.fail(fmt::format("has more than {} tokens", max_listed_tokens));
  }
  pass({"temperature", "top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty", "repetition_penalty", "seed",
        "json_schema", "grammar", "regex", "choice", "allowed_tokens", "end_tokens", "keep_special_tokens"});
  read_stop(body["stop"]);
  read_logit_bias(body["logit_bias"]);
  read_llama_fields();
  read_vllm_fields();
}

void RequestBuilder::read_vllm_fields() {
  Body& body = *body_;
  if (const Field skips = body["skip_special_tokens"]) members_["keep_special_tokens"] = !skips.flag();
  body.refuse({"bad_words", "include_stop_str_in_output", "min_tokens", "priority", "return_token_ids",
               "return_tokens_as_token_ids", "use_beam_search"},
              no_feature);
  body.refuse({"stop_token_ids"}, "use \"end_tokens\"");
  body.allow_only("length_penalty", 1, no_feature);
  body.allow_only("spaces_between_special_tokens", true, no_feature);
}

void RequestBuilder::read_llama_fields() {
  Body& body = *body_;
  uses_cache_ = body["cache_prompt"].flag(true);
  if (body["seed"] && body["seed"].json() == -1) members_.erase("seed");
  if (body["ignore_eos"].flag()) members_["end_tokens"] = Json::array();
  if (const Field penalty = body["repeat_penalty"]) members_["repetition_penalty"] = penalty.number();
  if (const Field format = body["reasoning_format"]; format && format.one_of({"auto", "deepseek", "none"}) == "none")
    members_["split_reply"] = false;

  constexpr auto no_sampler = "Ingot has no such sampler";
  body.refuse({"dry_multiplier", "dynatemp_range", "mirostat", "top_a", "xtc_probability"}, no_sampler);
  body.allow_only("typical_p", 1, no_sampler);
  body.allow_only("tfs_z", 1, no_sampler);
  body.allow_only("top_n_sigma", -1, no_sampler);
  body.allow_only("adaptive_target", -1, no_sampler);
  body.refuse({"grammar_lazy", "grammar_triggers", "n_indent", "preserved_tokens", "response_fields"}, no_feature);
  body.refuse({"post_sampling_probs"}, "log-probabilities are the model's own");
  if (const Field time = body["t_max_predict_ms"]; time && time.number() > 0) time.refuse("limit the tokens instead");
  body.refuse({"lora"}, "serve it with --adapter, and name it as the \"model\"");
  body.ignore({"adaptive_decay",     "backend_sampling",
               "dry_allowed_length", "dry_base",
               "dry_penalty_last_n", "dry_sequence_breakers",
               "dynatemp_exponent",  "id_slot",
               "min_keep",           "mirostat_eta",
               "mirostat_tau",       "n_cache_reuse",
               "n_discard",          "n_keep",
               "repeat_last_n",      "return_progress",
               "samplers",           "sse_ping_interval",
               "timings_per_token",  "xtc_threshold"});
}

void RequestBuilder::pass(Names names) {
  for (const std::string_view name : names) {
    if (const Field field = (*body_)[name]) members_[passed_.emplace_back(name)] = field.json();
  }
}

void RequestBuilder::read_max_tokens(Names names) {
  for (const std::string_view name : names) {
    const Field field = (*body_)[name];
    if (field && field.json() != -1 && !members_.contains("max_tokens")) members_["max_tokens"] = field.integer(0);
  }
}

void RequestBuilder::read_stop(const Field& field) {
  if (!field) return;
  const std::vector<Field> items = field.is_text() ? std::vector{field} : field.items();
  if (items.size() > max_stop_strings) field.fail(fmt::format("has more than {} strings", max_stop_strings));
  Json& stop = members_["stop"] = Json::array();
  for (const Field& item : items) {
    if (item.text().size() > max_stop_bytes) item.fail(fmt::format("has more than {} bytes", max_stop_bytes));
    if (!item.text().empty()) stop.push_back(item.text());
  }
}

/// llama-server also takes a list of pairs, in which false bans a token.
void RequestBuilder::read_logit_bias(const Field& field) {
  if (!field.is_list()) {
    pass({"logit_bias"});
    return;
  }
  std::map<std::string, Json> biases;
  for (const Field& item : field.items()) {
    const std::vector<Field> pair = item.items();
    if (pair.size() != 2) item.fail("is not a token id and its bias");
    const bool is_ban = pair[1].json() == false;
    biases[std::to_string(pair[0].integer(0, served_->model.info().vocabulary - 1))] =
        is_ban ? Json(std::numeric_limits<float>::lowest()) : pair[1].json();
  }
  members_["logit_bias"] = Json::object_t{biases.begin(), biases.end()};
}

Task RequestBuilder::to_task(std::optional<std::int64_t> usual_max_tokens) const try {
  GenerateOptions defaults = served_->defaults;
  if (!defaults.max_tokens) defaults.max_tokens = usual_max_tokens.value_or(served_->model.info().context + 1);
  Task task{.uses_cache = uses_cache_};
  task.prompts.push_back(Request::parse(dump(members_), "the request", defaults));
  task.prompts.back().adapter = served_->adapter;
  return task;
} catch (const Error& /*error*/) {
  ApiError error = ApiError::current();
  const auto is_named = [message = std::string{error.what()}](const std::string& name) {
    return message.find('"' + name + '"') != std::string::npos;
  };
  if (const auto named = std::ranges::find_if(passed_, is_named); named != passed_.end()) error.param = *named;
  throw ApiError{error};
}

std::vector<TokenId> token_ids(const Field& list, std::int64_t vocabulary) {
  std::vector<TokenId> ids;
  for (const Field& item : list.items()) ids.push_back(static_cast<TokenId>(item.integer(0, vocabulary - 1)));
  return ids;
}

}  // namespace ingot::server
