#include <condition_variable>
#include <ingot/engine.hpp>
#include <ingot/error.hpp>
#include <memory>
#include <mutex>

#include "calls.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

/// Destroying an Engine or a Reply waits for the engine's thread, which an orphaned process lacks.
struct EndEngine {
  void operator()(const Engine* engine) const {
    if (!is_orphaned()) delete engine;
  }
};

struct EndReply {
  void operator()(const Reply* reply) const {
    if (is_orphaned()) return;
    const Unlocked without_gil;
    delete reply;
  }
};

struct RunningEngine {
  RunningEngine(const LanguageModel& model, std::int64_t parallel) {
    const Unlocked without_gil;
    engine.reset(new Engine{model, {.parallel = parallel}});
  }

  std::unique_ptr<Engine, EndEngine> engine;
  StopAtExit at_exit{[this] { engine.reset(); }};
};

struct News {
  std::mutex mutex;
  std::condition_variable arrived;
};

struct PendingReply {
  std::shared_ptr<News> news;
  std::unique_ptr<Reply, EndReply> reply;

  /// Whether the end, or else the next token, came in time.
  bool poll(bool for_end) const {
    std::unique_lock lock{news->mutex};
    return news->arrived.wait_for(lock, signal_interval,
                                  [&] { return for_end ? reply->has_ended() : reply->is_ready(); });
  }
};

/// The JSON is made of a call's arguments, and so is no file.
Request request_of(std::string_view json) try { return Request::parse(json); } catch (const Error& error) {
  throw Error{error.code() == ErrorCode::bad_file ? ErrorCode::invalid_argument : error.code(), error.what()};
}

PendingReply submit(const RunningEngine& running, std::string_view json, std::string adapter, bool streams) {
  Request request = request_of(json);
  request.adapter = std::move(adapter);
  auto news = std::make_shared<News>();
  request.on_end = [news] {
    const std::scoped_lock lock{news->mutex};
    news->arrived.notify_all();
  };
  if (streams) request.on_token = request.on_end;
  return {std::move(news), std::unique_ptr<Reply, EndReply>{new Reply{running.engine->submit(request)}}};
}

nb::tuple scores_of(const ScoredToken& scored) {
  nb::dict top;
  for (const TokenLogprob& other : scored.top) top[nb::int_(other.token)] = other.logprob;
  return nb::make_tuple(scored.token, scored.logprob, top);
}

nb::list scores_of(const std::vector<ScoredToken>& tokens) {
  nb::list all;
  for (const ScoredToken& scored : tokens) all.append(scores_of(scored));
  return all;
}

nb::object next_token(const PendingReply& pending) {
  const Token* token = pending.reply->next();
  if (token == nullptr) return nb::none();
  const nb::object scores = token->logprobs != nullptr ? nb::object{scores_of(*token->logprobs)} : nb::none();
  nb::list pieces;
  for (const ToolCallPiece& piece : token->tool_calls)
    pieces.append(nb::make_tuple(piece.index, piece.id, piece.name, piece.arguments));
  return nb::make_tuple(token->id, token->text, token->reasoning, scores, pieces);
}

nb::dict result_of(const PendingReply& pending) {
  const Generation& generation = pending.reply->wait();
  issue_warnings();
  nb::list calls;
  for (const ToolCall& call : generation.tool_calls) {
    if (call.is_complete) calls.append(nb::make_tuple(call.id, call.name, call.arguments));
  }
  nb::dict fields;
  fields["text"] = generation.text;
  fields["tokens"] = generation.tokens;
  fields["finish_reason"] = to_string(generation.finish_reason);
  fields["prompt_tokens"] = generation.prompt_tokens;
  fields["cached_tokens"] = generation.cached_tokens;
  fields["reasoning"] = generation.reasoning;
  fields["tool_calls"] = calls;
  fields["logprobs"] = scores_of(generation.logprobs);
  fields["prompt_logprobs"] = scores_of(generation.prompt_logprobs);
  return fields;
}

}  // namespace

void bind_generation(nb::module_& module) {
  nb::class_<PendingReply>(module, "Reply")
      .def("poll", &PendingReply::poll, "for_end"_a, unlocked)
      .def("next", next_token)
      .def("result", result_of)
      .def("cancel", [](const PendingReply& self) { self.reply->cancel(); }, unlocked);
  nb::class_<RunningEngine>(module, "Engine")
      .def(nb::init<const LanguageModel&, std::int64_t>())
      .def("submit", submit, unlocked)
      .def("read_tokens", [](const RunningEngine& self) { return self.engine->statistics().read_tokens; }, unlocked);
}

}  // namespace ingot::python
