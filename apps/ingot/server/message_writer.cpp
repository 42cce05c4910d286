#include "server/part_writer.hpp"
#include "server/shapes.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

std::string_view stop_reason_of(const Generation& result) {
  if (cut_off_call(result) && result.finish_reason != FinishReason::context_full) return "max_tokens";
  switch (result.finish_reason) {
    case FinishReason::stop: return result.stop_string.empty() ? "end_turn" : "stop_sequence";
    case FinishReason::tool_calls: return "tool_use";
    case FinishReason::context_full: return "model_context_window_exceeded";
    default: return "max_tokens";
  }
}

/// Here the input is only what was not cached.
Json message_usage(const Usage& usage) {
  return {{"input_tokens", usage.prompt_tokens - usage.cached_tokens},
          {"cache_read_input_tokens", usage.cached_tokens},
          {"cache_creation_input_tokens", 0},
          {"output_tokens", usage.generated_tokens},
          {"output_tokens_details", {{"thinking_tokens", usage.reasoning_tokens}}}};
}

class MessageWriter final : public PartWriter {
 public:
  MessageWriter(Body& body, const Served& served, const Task& task)
      : PartWriter{body["stream"].flag()},
        shows_thinking_{body["thinking"]["display"].text_or("") != "omitted"},
        message_{{"id", fresh_id("msg_")}, {"type", "message"},
                 {"role", "assistant"},    {"model", served.names.front()},
                 {"stop_reason", nullptr}, {"stop_sequence", nullptr},
                 {"usage", nullptr},       {"content", Json::array()}} {
    if (is_streamed())
      message_["usage"] = message_usage({.prompt_tokens = std::ssize(served.engine->prompt_of(task.prompts.front()))});
  }

  void begin() override { emit_named({{"type", "message_start"}, {"message", message_}}); }

  void end(std::size_t choice, const Generation& result) override {
    PartWriter::end(choice, result);
    message_["stop_reason"] = stop_reason_of(result);
    if (message_["stop_reason"] == "stop_sequence") message_["stop_sequence"] = result.stop_string;
  }

  Json finish(const Usage& usage) override {
    message_["usage"] = message_usage(usage);
    emit_named({{"type", "message_delta"},
                {"delta", {{"stop_reason", message_["stop_reason"]}, {"stop_sequence", message_["stop_sequence"]}}},
                {"usage", message_["usage"]}});
    emit_named({{"type", "message_stop"}});
    return std::move(message_);
  }

  void fail(const ApiError& error) override { emit_named(error.to_json(Dialect::anthropic)); }

 protected:
  void open(const Part& part) override {
    emit_named({{"type", "content_block_start"}, {"index", index()}, {"content_block", block_of(part, "")}});
  }

  void extend(const Part& part, std::string_view text) override {
    if (part.kind == Kind::call) emit_delta("input_json_delta", "partial_json", text);
    if (part.kind == Kind::text) emit_delta("text_delta", "text", text);
    if (part.kind == Kind::reasoning && shows_thinking_) emit_delta("thinking_delta", "thinking", text);
  }

  /// Clients run a call once its block stops, and a whole message has no way to mark one as cut off.
  void close(const Part& part, bool is_complete) override {
    if (part.kind == Kind::call && !is_complete) return;
    if (part.kind == Kind::reasoning) emit_delta("signature_delta", "signature", signature);
    emit_named({{"type", "content_block_stop"}, {"index", index()}});
    Json& block = message_["content"].emplace_back(block_of(part, is_streamed() ? "" : part.text));
    if (part.kind == Kind::reasoning) block["signature"] = signature;
  }

 private:
  /// Nothing is signed, but some clients drop a block whose signature is empty.
  static constexpr std::string_view signature = "none";

  std::size_t index() const { return message_["content"].size(); }

  Json block_of(const Part& part, const std::string& text) const {
    if (part.kind == Kind::text) return {{"type", "text"}, {"text", text}};
    if (part.kind == Kind::reasoning)
      return {{"type", "thinking"}, {"thinking", shows_thinking_ ? text : ""}, {"signature", ""}};
    return {{"type", "tool_use"}, {"id", part.call_id}, {"name", part.name}, {"input", input_of(text)}};
  }

  static Json input_of(const std::string& arguments) {
    return arguments.empty() ? Json::object() : parse_arguments(arguments);
  }

  void emit_delta(std::string_view type, std::string_view name, std::string_view text) {
    if (is_streamed())
      emit_named({{"type", "content_block_delta"}, {"index", index()}, {"delta", {{"type", type}, {name, text}}}});
  }

  bool shows_thinking_;
  Json message_;
};

}  // namespace

std::unique_ptr<ReplyWriter> message_writer(Body& body, const Served& served, const Task& task) {
  return std::make_unique<MessageWriter>(body, served, task);
}

}  // namespace ingot::server
