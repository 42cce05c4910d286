#include "server/transcript.hpp"

#include <fmt/core.h>

#include <set>

namespace ingot::server {
namespace {

constexpr std::size_t max_turns = 4096;

void append_paragraph(Json& target, std::string_view text) {
  if (target.is_null()) target = "";
  auto& whole = target.get_ref<std::string&>();
  whole.append(whole.empty() || text.empty() ? "" : "\n\n").append(text);
}

}  // namespace

void Transcript::add_text(std::string_view role, std::string_view text) {
  const bool extends_system = role == "developer" && messages_.size() == 1 && messages_.front()["role"] == "system";
  append_paragraph(message_of(extends_system ? "system" : role)["content"], text);
}

void Transcript::add_reasoning(std::string_view text) {
  if (!text.empty()) append_paragraph(message_of("assistant")["reasoning_content"], text);
}

void Transcript::add_call(const std::string& id, const std::string& name, const std::string& arguments) {
  message_of("assistant")["tool_calls"].push_back(
      {{"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", arguments}}}});
}

void Transcript::add_result(const std::string& call_id, const std::string& text) {
  messages_.push_back({{"role", "tool"}, {"content", text}, {"tool_call_id", call_id}});
}

Json& Transcript::message_of(std::string_view role) {
  if (messages_.empty() || messages_.back()["role"].get_ref<std::string&>() != role)
    messages_.push_back({{"role", role}, {"content", ""}});
  return messages_.back();
}

std::vector<Field> turns_in(const Field& list) {
  if (list.is_list() && list.json().size() > max_turns) list.fail(fmt::format("has more than {} items", max_turns));
  return list.items();
}

void limit_turns(const Json& messages, const Field& list) {
  std::size_t calls = 0;
  for (const Json& message : messages) calls += message.contains("tool_calls") ? message["tool_calls"].size() : 0;
  if (calls > max_turns) list.fail(fmt::format("has more than {} calls", max_turns));
  if (messages.size() > max_turns) list.fail(fmt::format("has more than {} messages and results", max_turns));
}

std::string text_of(const Field& content) {
  if (content.is_text()) return content.text();
  if (content && !content.is_list()) content.fail("is neither a string nor a list");
  std::string text;
  for (const Field& part : content.items()) {
    const std::string& type = part["type"].text();
    if (type != "text" && type != "refusal" && !type.ends_with("_text")) refuse_part(part);
    text.append(text.empty() ? "" : "\n").append(part[type == "refusal" ? "refusal" : "text"].text());
  }
  return text;
}

void refuse_part(const Field& part) {
  part["type"].refuse("the model takes only text and function calls, and the server opens no file or URL");
}

std::string qualified(const Field& space, const Field& name) {
  return space ? space.text() + "__" + name.text() : name.text();
}

Json function_tool(const std::string& name, const Field& description, const Field& parameters) {
  Json function{{"name", name}};
  if (description) function["description"] = description.text();
  if (parameters) function["parameters"] = parameters.object();
  return {{"type", "function"}, {"function", std::move(function)}};
}

Json schema_format(const Field& schema) {
  return {{"type", "json_schema"}, {"json_schema", {{"schema", schema.json()}}}};
}

void allow_tools(RequestBuilder& builder, const Field& allowed) {
  const auto name_of = [](const Field& tool) {
    const Field name = (tool["function"] ? tool["function"] : tool)["name"];
    return name ? qualified(tool["namespace"], name) : "";
  };
  std::set<std::string> names;
  for (const Field& tool : allowed["tools"].items()) names.insert(name_of(tool));
  Json kept = Json::array();
  for (const Field& tool : Field{&builder["tools"], "tools"}.items()) {
    if (names.contains(name_of(tool))) kept.push_back(tool.json());
  }
  builder["tools"] = std::move(kept);
  builder["tool_choice"] = allowed["mode"].one_of({"auto", "required"});
}

void read_variables(RequestBuilder& builder, Body& body, const Served& served, std::optional<bool> reasons) {
  constexpr std::size_t max_variables = 256;
  Json variables = served.variables;
  if (const Field thinks = body["enable_thinking"]) reasons = thinks.flag();
  if (reasons) variables["enable_thinking"] = *reasons;
  if (const Field given = body["chat_template_kwargs"]) {
    if (given.object().size() > max_variables) given.fail(fmt::format("has more than {} members", max_variables));
    variables.update(given.object());
  }
  if (!variables.empty()) builder["chat_template_kwargs"] = std::move(variables);
}

std::optional<bool> read_effort(RequestBuilder& builder, const Field& effort) {
  if (!effort) return std::nullopt;
  builder["reasoning_effort"] = effort.one_of({"none", "minimal", "low", "medium", "high", "xhigh", "max"});
  return effort.text() != "none";
}

}  // namespace ingot::server
