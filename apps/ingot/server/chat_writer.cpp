#include "server/choice_writer.hpp"
#include "server/shapes.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

/// Clients look for it under either name.
void add_reasoning(Json& message, std::string_view reasoning) {
  if (reasoning.empty()) return;
  message["reasoning"] = reasoning;
  message["reasoning_content"] = reasoning;
}

Json call_entry(const std::string& id, const std::string& name, const std::string& arguments) {
  if (id.empty()) return {{"function", {{"arguments", arguments}}}};
  return {{"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", arguments}}}};
}

class ChatWriter final : public ChoiceWriter {
 public:
  ChatWriter(Body& body, const Served& served, const Task& task)
      : ChoiceWriter{{"chatcmpl-", "chat.completion", "chat.completion.chunk"}, body, served, task.choices_per_prompt},
        tokenizer_{&served.model.tokenizer()},
        has_logprobs_{task.prompts.front().generation.logprobs.has_value()} {}

  void begin() override {
    for (std::size_t index = 0; index < choice_count(); ++index)
      emit_chunk(choice_of(index, {{"role", "assistant"}, {"content", ""}}, nullptr, nullptr));
  }

  void add(std::size_t choice, const Token& token) override {
    if (!is_streamed()) return;
    Json delta = Json::object();
    add_reasoning(delta, token.reasoning);
    if (!token.text.empty()) delta["content"] = token.text;
    for (const ToolCallPiece& piece : token.tool_calls)
      delta["tool_calls"].emplace_back(call_entry(piece.id, piece.name, piece.arguments))["index"] = piece.index;
    if (delta.empty() && !token.logprobs) return;
    emit_chunk(
        choice_of(choice, std::move(delta), token.logprobs ? logprobs_of({token.logprobs, 1}) : Json{}, nullptr));
  }

  void end(std::size_t choice, const Generation& result) override {
    const Json reason = finish_name(result);
    if (is_streamed()) {
      if (const std::string mark{cut_off_mark(result)}; !mark.empty()) {
        const ToolCallPiece piece{.index = std::ssize(result.tool_calls) - 1, .arguments = mark};
        add(choice, {.tool_calls = {&piece, 1}});
      }
      end_choice(choice, choice_of(choice, Json::object(), nullptr, reason));
      return;
    }
    Json message{{"role", "assistant"}, {"content", result.text}, {"refusal", nullptr}};
    add_reasoning(message, result.reasoning);
    for (const ToolCall& call : result.tool_calls) {
      if (call.is_complete) message["tool_calls"].push_back(call_entry(call.id, call.name, call.arguments));
    }
    if (result.text.empty() && message.contains("tool_calls")) message["content"] = nullptr;
    end_choice(choice,
               choice_of(choice, std::move(message), has_logprobs_ ? logprobs_of(result.logprobs) : Json{}, reason));
  }

 private:
  Json choice_of(std::size_t index, Json message, Json logprobs, const Json& reason) const {
    return {{"index", index},
            {is_streamed() ? "delta" : "message", std::move(message)},
            {"finish_reason", reason},
            {"logprobs", std::move(logprobs)}};
  }

  Json logprobs_of(std::span<const ScoredToken> tokens) const {
    Json content = Json::array();
    for (const ScoredToken& token : tokens) content.push_back(logprob_entry(*tokenizer_, token));
    return {{"refusal", nullptr}, {"content", std::move(content)}};
  }

  const Tokenizer* tokenizer_;
  bool has_logprobs_;
};

}  // namespace

std::unique_ptr<ReplyWriter> chat_writer(Body& body, const Served& served, const Task& task) {
  return std::make_unique<ChatWriter>(body, served, task);
}

}  // namespace ingot::server
