#include "server/part_writer.hpp"
#include "server/shapes.hpp"
#include "server/writers.hpp"

namespace ingot::server {
namespace {

constexpr std::size_t most_quick_bytes = std::size_t{1} << 20;

/// A response repeats its request's settings.
Json empty_response(Body& body, const Served& served) {
  Json response{{"id", fresh_id("resp_")}, {"object", "response"},          {"created_at", unix_time()},
                {"status", "in_progress"}, {"model", served.names.front()}, {"store", false},
                {"error", nullptr},        {"incomplete_details", nullptr}, {"usage", nullptr},
                {"output", Json::array()}};
  const Json settings{{"instructions", nullptr},
                      {"max_output_tokens", nullptr},
                      {"metadata", Json::object()},
                      {"parallel_tool_calls", true},
                      {"reasoning", nullptr},
                      {"temperature", nullptr},
                      {"text", {{"format", {{"type", "text"}}}}},
                      {"tool_choice", "auto"},
                      {"tools", Json::array()},
                      {"top_p", nullptr}};
  for (const auto& [name, usual] : settings.get_ref<const Json::object_t&>())
    response[name] = body[name] ? body[name].json() : usual;
  if (body["metadata"]) body["metadata"].object();
  return response;
}

class ResponseWriter final : public PartWriter {
 public:
  ResponseWriter(Body& body, const Served& served, NamespacedTools namespaced)
      : PartWriter{body["stream"].flag()},
        tokenizer_{&served.model.tokenizer()},
        namespaced_{std::move(namespaced)},
        response_(empty_response(body, served)) {}

  bool is_quick() const override { return dump(response_).size() < most_quick_bytes; }

  void begin() override {
    tell("response.created", {{"response", response_}});
    tell("response.in_progress", {{"response", response_}});
  }

  /// A token whose text is held back is scored with the token that brings it.
  void add(std::size_t choice, const Token& token) override {
    if (!token.reasoning.empty()) held_.clear();
    if (token.logprobs) held_.push_back(*token.logprobs);
    PartWriter::add(choice, token);
  }

  void end(std::size_t choice, const Generation& result) override {
    PartWriter::end(choice, result);
    is_complete_ = finish_name(result) != "length";
  }

  Json finish(const Usage& usage) override {
    response_["status"] = status_of(is_complete_);
    if (!is_complete_) response_["incomplete_details"] = {{"reason", "max_output_tokens"}};
    response_["usage"] = {{"input_tokens", usage.prompt_tokens},
                          {"input_tokens_details", {{"cached_tokens", usage.cached_tokens}, {"cache_write_tokens", 0}}},
                          {"output_tokens", usage.generated_tokens},
                          {"output_tokens_details", {{"reasoning_tokens", usage.reasoning_tokens}}},
                          {"total_tokens", usage.prompt_tokens + usage.generated_tokens}};
    tell("response." + status_of(is_complete_), {{"response", response_}});
    return std::move(response_);
  }

  void fail(const ApiError& error) override {
    response_["status"] = "failed";
    response_["error"] = {{"code", error.status < 500 ? "invalid_prompt" : "server_error"}, {"message", error.what()}};
    tell("response.failed", {{"response", response_}});
  }

 protected:
  void open(const Part& part) override {
    const std::string_view other_prefix = part.kind == Kind::text ? "msg_" : "rs_";
    item_id_ = fresh_id(part.kind == Kind::call ? "fc_" : other_prefix);
    logprobs_.clear();
    tell_of_item("response.output_item.added", item_of(part, "in_progress", Json::array()));
    if (part.kind != Kind::call) tell_of_part(part, "response.content_part.added", {{"part", content_of(part)}});
  }

  void extend(const Part& part, std::string_view text) override {
    Json event{{"delta", text}};
    if (part.kind == Kind::text) {
      if (part.text.size() == text.size()) drop_held_before(text);
      Json& scores = event["logprobs"] = Json::array();
      for (const ScoredToken& token : std::exchange(held_, {}))
        scores.push_back(logprobs_.emplace_back(logprob_entry(*tokenizer_, token)));
    }
    tell_of_part(part, stem_of(part) + ".delta", event);
  }

  void close(const Part& part, bool is_complete) override {
    Json event{{part.kind == Kind::call ? "arguments" : "text", part.text}};
    if (part.kind == Kind::text) event["logprobs"] = logprobs_;
    if (part.kind == Kind::call) event.update(names_of(part));
    if (is_complete || part.kind != Kind::call) tell_of_part(part, stem_of(part) + ".done", event);
    if (part.kind != Kind::call) tell_of_part(part, "response.content_part.done", {{"part", content_of(part)}});
    Json item = item_of(part, status_of(is_complete), Json::array({content_of(part)}));
    tell_of_item("response.output_item.done", item);
    response_["output"].push_back(std::move(item));
  }

 private:
  static std::string status_of(bool is_complete) { return is_complete ? "completed" : "incomplete"; }

  static std::string stem_of(const Part& part) {
    if (part.kind == Kind::call) return "response.function_call_arguments";
    return part.kind == Kind::text ? "response.output_text" : "response.reasoning_text";
  }

  /// The markers of reasoning, and the gap after them, are no part of the text that has this `start`.
  void drop_held_before(std::string_view start) {
    start = start.substr(0, start.find("\uFFFD"));  // No token spells what replaces a stray byte.
    std::string bytes;
    auto first = held_.end();
    while (first != held_.begin()) {
      bytes.insert(0, tokenizer_->bytes((--first)->token));
      if (bytes.find(start) != std::string::npos) break;
    }
    held_.erase(held_.begin(), first);
  }

  Json names_of(const Part& call) const {
    const auto found = namespaced_.find(call.name);
    return found == namespaced_.end() ? Json{{"name", call.name}} : found->second;
  }

  Json content_of(const Part& part) const {
    if (part.kind == Kind::reasoning) return {{"type", "reasoning_text"}, {"text", part.text}};
    return {{"type", "output_text"}, {"text", part.text}, {"annotations", Json::array()}, {"logprobs", logprobs_}};
  }

  Json item_of(const Part& part, const std::string& status, const Json& content) const {
    Json item{{"id", item_id_}, {"status", status}};
    if (part.kind == Kind::call) {
      item.update({{"type", "function_call"}, {"call_id", part.call_id}, {"arguments", part.text}});
      item.update(names_of(part));
    } else if (part.kind == Kind::text) {
      item.update({{"type", "message"}, {"role", "assistant"}, {"content", content}});
    } else {
      item.update({{"type", "reasoning"}, {"summary", Json::array()}, {"content", content}});
    }
    return item;
  }

  void tell_of_item(const std::string& type, const Json& item) {
    tell(type, {{"output_index", response_["output"].size()}, {"item", item}});
  }

  void tell_of_part(const Part& part, const std::string& type, Json members) {
    members.update({{"item_id", item_id_}, {"output_index", response_["output"].size()}});
    if (part.kind != Kind::call) members["content_index"] = 0;
    tell(type, members);
  }

  void tell(const std::string& type, const Json& members) {
    if (!is_streamed()) return;
    Json event{{"type", type}, {"sequence_number", events_++}};
    event.update(members);
    emit_named(event);
  }

  const Tokenizer* tokenizer_;
  NamespacedTools namespaced_;
  Json response_;
  std::int64_t events_ = 0;
  std::string item_id_;
  Json::array_t logprobs_;
  std::vector<ScoredToken> held_;
  bool is_complete_ = false;
};

}  // namespace

std::unique_ptr<ReplyWriter> response_writer(Body& body, const Served& served, NamespacedTools namespaced) {
  return std::make_unique<ResponseWriter>(body, served, std::move(namespaced));
}

}  // namespace ingot::server
