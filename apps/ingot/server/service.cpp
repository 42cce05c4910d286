#include "server/service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "server/apis.hpp"
#include "server/logprob_limit.hpp"
#include "server/models.hpp"
#include "server/page.hpp"
#include "terminal.hpp"

namespace ingot::server {
namespace {

using Reader = Task (*)(Body&, const Served&);

/// One with no function is for GET.
struct Route {
  std::string_view path;  ///< One that ends with '*' is a prefix.
  Reader read = nullptr;
  Json (*compute)(Body&, const Served&) = nullptr;
  Work (*prepare)(Body&, const ServedModels&) = nullptr;

  bool is_post() const { return read != nullptr || compute != nullptr || prepare != nullptr; }
};

template <Reader read>
Json count_tokens(Body& body, const Served& served) {
  const std::size_t count = served.engine->prompt_of(read(body, served).prompts.front()).size();
  if (read == read_message) return {{"input_tokens", count}};
  return {{"object", "response.input_tokens"}, {"input_tokens", count}};
}

Json apply_template(Body& body, const Served& served) {
  const Request request = read_chat_completion(body, served).prompts.front();
  const Tokenizer& tokenizer = served.model.tokenizer();
  const std::optional<ChatTemplate>& chat_template = served.model.chat_template();
  if (request.chat.add_generation_prompt || !chat_template)
    return {{"prompt", tokenizer.decode(served.engine->prompt_of(request))}};

  // The engine writes only prompts that a reply can follow.
  Conversation adapted = chat_template->adapt(tokenizer, {request.messages, request.chat});
  adapted.options.context = served.model.info().context;
  return {{"prompt", tokenizer.decode(chat_template->encode(tokenizer, adapted.messages, adapted.options))}};
}

/// A path may leave out the "/v1", unless it has a route of its own.
constexpr auto routes = std::to_array<Route>({
    {"/"},
    {"/page/*"},
    {"/metrics"},
    {"/props"},
    {"/tokenize", nullptr, tokenize},
    {"/detokenize", nullptr, detokenize},
    {"/apply-template", nullptr, apply_template},
    {"/completion", read_llama_completion},
    {"/completions", read_llama_completion},
    {"/v1/health"},
    {"/v1/models"},
    {"/v1/models/*"},
    {"/v1/chat/completions", read_chat_completion},
    {"/v1/chat/completions/input_tokens", nullptr, count_tokens<read_chat_completion>},
    {"/v1/completions", read_completion},
    {"/v1/embeddings", nullptr, nullptr, read_embeddings},
    {"/v1/rerank", nullptr, nullptr, read_rerank},
    {"/v1/reranking", nullptr, nullptr, read_rerank},
    {"/v2/rerank", nullptr, nullptr, read_rerank},
    {"/v1/responses", read_response},
    {"/v1/responses/input_tokens", nullptr, count_tokens<read_response>},
    {"/v1/messages", read_message},
    {"/v1/messages/count_tokens", nullptr, count_tokens<read_message>},
});

constexpr Route no_route{"other"};

const Route& route_of(const HttpRequest& request) {
  for (const std::string& path : {request.path, "/v1" + request.path}) {
    for (const Route& route : routes) {
      const std::string_view stem = route.path.substr(0, route.path.find('*'));
      if (stem == route.path ? path == stem : path.starts_with(stem)) return route;
    }
  }
  return no_route;
}

bool is_public(const Route& route) {
  return route.path == "/" || route.path == "/page/*" || route.path == "/v1/health";
}

Dialect dialect_of(const HttpRequest& request) {
  const Route& route = route_of(request);
  const bool is_anthropic =
      route.is_post() ? route.path.starts_with("/v1/messages") : !request.header("anthropic-version").empty();
  return is_anthropic ? Dialect::anthropic : Dialect::openai;
}

ApiError not_found(const HttpRequest& request) { return {404, fmt::format("there is no {:.100} here", request.path)}; }

}  // namespace

Service::Service(ServedModels& models, ServiceOptions options)
    : models_{&models}, options_{std::move(options)}, background_{1 + options_.queue} {
  if (models.chat) runner_.emplace(*models.chat->engine, metrics_, models.chat->parallel + options_.queue);
}

std::optional<HttpResponse> Service::screen(const HttpRequest& head) try {
  const Route& route = route_of(head);
  options_.guard.check_site(head);
  if (head.method == "OPTIONS") return HttpResponse{.status = 204};
  if (!is_public(route)) options_.guard.check_key(head);
  if (&route == &no_route) throw not_found(head);
  if (route.is_post() ? head.method != "POST" : head.method != "GET" && head.method != "HEAD") {
    const std::string allowed = route.is_post() ? "POST" : "GET, HEAD";
    HttpResponse response = refuse(head, 405, fmt::format("{} takes only {}", route.path, allowed));
    response.headers.emplace_back("Allow", allowed);
    return response;
  }
  if (!route.is_post()) return get(head);
  if (const auto encoding = head.header("content-encoding"); !encoding.empty() && encoding != "identity")
    throw ApiError{415, "a Content-Encoding is not supported; send the body as it is"};
  if (route.read && runner_) runner_->require_room();
  return std::nullopt;
} catch (const std::exception& /*error*/) {
  return ApiError::current().to_response(dialect_of(head));
}

HttpResponse Service::get(const HttpRequest& request) const {
  const std::string_view path = route_of(request).path;
  if (path == "/v1/health") return json_response({{"status", "ok"}});
  if (path == "/v1/models") return json_response(list_models(*models_, dialect_of(request)));
  if (path == "/v1/models/*") {
    constexpr std::string_view stem = "/models/";
    return json_response(
        find_model(*models_, request.path.substr(request.path.find(stem) + stem.size()), dialect_of(request)));
  }
  if (path == "/props") return json_response(properties(chosen_model(*models_, {nullptr, "model"})));
  if (path == "/metrics") {
    return {200,
            {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
            metrics_.text(models_->chat ? models_->chat->engine->statistics() : EngineStatistics{})};
  }
  const std::optional<HttpResponse> file = options_.has_page ? page_file(request.path) : std::nullopt;
  if (!file) throw not_found(request);
  return *file;
}

Answer Service::answer(const HttpRequest& request, Wake wake) try {
  const Route& route = route_of(request);
  Body body{request.body};
  const auto checked = [&](auto result) {
    // Such a client asks for features that are newer than any specification, and cannot be told to do without.
    if (!options_.ignores_unknown_fields && request.header("anthropic-beta").empty()) body.refuse_unknown();
    return result;
  };
  if (route.prepare)
    return background_.start(checked(route.prepare(body, *models_)), request.body.size(), std::move(wake));
  const Served& served = chosen_model(*models_, body["model"]);
  if (route.compute) return json_response(checked(route.compute(body, served)));
  const std::string scope = fmt::format("key {}", options_.guard.check_key(request));
  Task task = with_limited_logprobs(checked(route.read(body, served)), served);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): there is one with the chat model
  return runner_->start(std::move(task), scope, dialect_of(request), std::move(wake));
} catch (const std::exception& /*error*/) {
  return ApiError::current().to_response(dialect_of(request));
}

HttpResponse Service::refuse(const HttpRequest& head, int status, const std::string& reason) {
  return ApiError{status, reason}.to_response(dialect_of(head));
}

// Nothing that a client wrote is logged or becomes a label, not even its path.
void Service::on_response(const HttpRequest& head, HttpResponse& response) {
  const std::string_view route = route_of(head).path;
  options_.guard.add_headers(head, response.headers);
  metrics_.count_response(route, response.status);
  if (options_.logs_responses) cli::tell("response", fmt::format("{} {}", response.status, route));
}

}  // namespace ingot::server
