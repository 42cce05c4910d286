#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <ingot/engine.hpp>

#include "commands.hpp"
#include "engine_arguments.hpp"
#include "generation_arguments.hpp"
#include "guard_arguments.hpp"
#include "llama_options.hpp"
#include "model_arguments.hpp"
#include "server/service.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

constexpr std::int64_t usual_port = 9931;  // llama-server's.

/// Enough for a dozen chats to be found again. Memory that a longer request has needed serves for that as well.
constexpr std::int64_t served_kept_tokens = 16384;

/// Another's long prompt then slows a reply about as much as a full batch does, and is still read at most of its speed.
constexpr double served_max_slowdown = 4;

class Serve final : public Command {
 public:
  Serve() : Command{"serve", "Answer the APIs of OpenAI and Anthropic over HTTP, with a page for chat"} {}

  std::vector<std::string> rewrite(const std::vector<std::string>& words) const override {
    return from_llama_options(words);
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    model_.declare_cache(arguments);
    model_.declare_draft(arguments);
    arguments.option("--ctx-size N", context_, {}, "As --context, but 0 or more than the model's limit is that limit");
    arguments.option("--host ADDRESS", host_, "Where to listen (default: 127.0.0.1); any but loopback needs a key");
    arguments.option("--port N", port_, {0, 65535}, "0 takes any that is free (default: 9931)");
    arguments.option("--alias NAME", aliases_, "The model's name in replies");
    arguments.option("--adapter [NAME=]ADAPTER", adapters_,
                     "Also serve MODEL with this LoRA adapter, as the model NAME");
    arguments.flag("--any-base", takes_any_base_, "Take adapters that were trained on other weights than MODEL's");
    arguments.option("--embedder MODEL", embedder_, "Also serve /v1/embeddings with this model");
    arguments.option("--reranker MODEL", reranker_, "Also serve /v1/rerank with this model");
    arguments.flag("--embeddings", embeds_, "MODEL itself embeds, even if it could write");
    arguments.flag("--reranking", reranks_, "MODEL itself reranks");
    guard_.declare(arguments);
    engine_.declare(arguments);
    arguments.option("--max-slowdown X", max_slowdown_, {1.1, 1e6},
                     "How many times slower running replies get while prompts are read (default: 4)");
    arguments.option("--max-queue N", queue_, {0, 1'000'000}, "The most replies that wait to run (default: 256)");
    arguments.option("--max-connections N", connections_, {1, 1'000'000}, "The most that are open (default: 512)");
    arguments.option("--max-body MIB", body_mebibytes_, {0.001, 1024}, "The largest request (default: 16)");
    arguments.option("--timeout SECONDS", timeout_, {0.1, 1e6},
                     "For a client that sends or reads slowly (default: 60)");
    generation_.declare_options(arguments);
    arguments.option("--variables JSON", variables_, "For the chat template, unless a request sets them");
    arguments.option("--reasoning on|off", reasoning_, "Whether a model that can reason does, unless a request says");
    arguments.flag("--ignore-unknown-fields", ignores_unknown_fields_, "Do not refuse a field that no API has");
    arguments.flag("--no-page", has_no_page_, "Serve no page at /");
    arguments.flag("--verbose", is_verbose_, "Log the route and status of each response");
  }

  void run() override {
    generation_.read_files();
    const std::string host = host_.value_or("127.0.0.1");
    server::HttpServer http{host, static_cast<std::uint16_t>(port_.value_or(usual_port)), limits()};
    server::ServiceOptions options{.guard = guard_.guard(host, http.is_loopback()),
                                   .has_page = !has_no_page_,
                                   .ignores_unknown_fields = ignores_unknown_fields_,
                                   .logs_responses = is_verbose_};
    if (queue_) options.queue = *queue_;
    server::ServedModels models = load();
    server::Service service{models, std::move(options)};
    const std::string name = names().front();
    std::signal(SIGPIPE, SIG_IGN);  // The server outlives whoever reads its log.
    http.run(service, [&] {
      if (model_.json()) {
        print_json({{"url", http.url()}, {"model", name}});
      } else {
        print(fmt::format("Serving {} at {}\n", name, http.url()));
      }
    });
  }

 private:
  server::HttpLimits limits() const {
    server::HttpLimits limits;
    if (body_mebibytes_) limits.body_bytes = static_cast<std::size_t>(*body_mebibytes_ * (1 << 20));
    if (connections_) limits.connections = *connections_;
    if (timeout_) limits.timeout = std::chrono::duration<double>{*timeout_};
    return limits;
  }

  Json template_variables() const {
    Json variables;
    try {
      variables = server::parse_object(variables_.value_or("{}"));
    } catch (const server::ApiError& /*error*/) {
      throw UsageError{fmt::format("--variables: {:.100} is no JSON object", variables_.value_or(""))};
    }
    if (!reasoning_) return variables;
    if (*reasoning_ != "on" && *reasoning_ != "off") throw UsageError{"--reasoning is either on or off"};
    variables["enable_thinking"] = *reasoning_ == "on";
    return variables;
  }

  /// A folder's path is no business of the clients.
  static std::string name_of(const ModelArguments& model) {
    const std::filesystem::path path = model.location().folder(/*weights=*/false);
    return model.location().hub_name().value_or((is_directory(path) ? canonical(path) : path).filename());
  }

  std::vector<std::string> names() const {
    if (std::vector<std::string> aliases = split_lists(aliases_); !aliases.empty()) return aliases;
    return {name_of(model_)};
  }

  LoadOptions load_options() const {
    LoadOptions load = model_.load_options();
    load.any_base = load.any_base || takes_any_base_;
    for (const std::string& given : adapters_) {
      const std::size_t sign = given.find('=');
      const bool is_named = sign != std::string::npos && !std::filesystem::exists(given);
      const std::string place = is_named ? given.substr(sign + 1) : given;
      const std::filesystem::path folder = adapter_folder(place);
      std::string name = place == folder ? canonical(folder).filename().string() : place;
      if (is_named) name = given.substr(0, sign);
      if (name.empty() || std::ranges::count(names(), name) > 0 || !load.adapters.emplace(name, folder).second)
        throw UsageError{fmt::format("--adapter: the name \"{}\" is empty or taken; choose one with NAME=", name)};
    }
    if (context_ > 0) load.context = std::min(context_.value_or(0), model_.inspect(load).context);
    return load;
  }

  ModelUse use() const {
    if (embeds_) return ModelUse::embedding;
    return reranks_ ? ModelUse::reranking : use_of(model_.location().folder(/*weights=*/false));
  }

  /// The engine comes last, since it plans with the memory that is left.
  server::ServedModels load() const {
    Json variables = template_variables();
    const LoadOptions options = load_options();
    const ModelUse own = use();
    if ((own == ModelUse::embedding && embedder_) || (own == ModelUse::reranking && reranker_)) {
      throw UsageError{"a server holds one embedder and one reranker, and MODEL is one already"};
    }
    server::ServedModels models{.created = std::time(nullptr)};
    if (own == ModelUse::embedding) models.embedder = {model_.load_embedder(options), names()};
    if (own == ModelUse::reranking) models.reranker = {model_.load_reranker(options), names()};
    if (embedder_) {
      const ModelArguments other = model_.for_model(*embedder_);
      models.embedder = {other.load_embedder(other.load_options()), {name_of(other)}};
    }
    if (reranker_) {
      const ModelArguments other = model_.for_model(*reranker_);
      models.reranker = {other.load_reranker(other.load_options()), {name_of(other)}};
    }
    if (own == ModelUse::generation) {
      const server::Served& base = models.chat.emplace(load_chat(options, std::move(variables)));
      for (const auto& [name, folder] : options.adapters) {
        models.adapters.push_back(
            {base.model.with_adapter(name), base.engine, base.parallel, {name}, base.defaults, base.variables, name});
        models.adapters.back().model.tokenizer();
      }
    }
    return models;
  }

  server::Served load_chat(const LoadOptions& options, Json variables) const {
    GenerateOptions defaults = generation_.options();
    defaults.monitor = {};
    const LanguageModel model = model_.load(options);
    model.tokenizer();  // Better to fail now than with every request.
    EngineOptions engine = engine_.options();
    engine.kept_tokens = served_kept_tokens;
    engine.max_slowdown = max_slowdown_.value_or(served_max_slowdown);
    return {model, std::make_shared<Engine>(model, engine), engine.parallel, names(), defaults, std::move(variables)};
  }

  ModelArguments model_;
  GuardArguments guard_;
  EngineArguments engine_;
  GenerationArguments generation_;
  std::optional<std::int64_t> context_;
  std::optional<std::string> host_;
  std::optional<std::int64_t> port_;
  std::vector<std::string> aliases_;
  std::vector<std::string> adapters_;
  bool takes_any_base_ = false;
  std::optional<std::string> embedder_;
  std::optional<std::string> reranker_;
  bool embeds_ = false;
  bool reranks_ = false;
  std::optional<double> max_slowdown_;
  std::optional<std::int64_t> queue_;
  std::optional<std::int64_t> connections_;
  std::optional<double> body_mebibytes_;
  std::optional<double> timeout_;
  std::optional<std::string> variables_;
  std::optional<std::string> reasoning_;
  bool ignores_unknown_fields_ = false;
  bool has_no_page_ = false;
  bool is_verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace ingot::cli
