#include <ingot/chat_template.hpp>

#include "runtime/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/printing.hpp"

namespace ingot {
namespace {

using chat::Dict;
using chat::Kind;
using chat::Value;

std::string json_text(const Value& value) { return std::string{chat::to_json(value).view()}; }

Message to_message(const Value& value, std::string_view origin, std::size_t number) {
  const Value* role = value.is(Kind::dict) ? value.as_dict().find("role") : nullptr;
  if (!role || !role->is(Kind::string))
    fail(ErrorCode::bad_file, "{}: message {} is not an object with a \"role\" that is text", origin, number);
  Message message{.role = std::string{role->as_bytes()}};
  Dict fields;
  if (!value.as_dict().find("content")) fields.set("content", Value::none());
  for (const auto& [key, member] : value.as_dict()) {
    if (key.as_bytes() == "content" && member.is(Kind::string)) {
      message.content = member.as_bytes();
    } else if (key.as_bytes() != "role") {
      fields.set(key, member);
    }
  }
  if (fields.size() > 0) message.fields = json_text(Value{std::move(fields)});
  return message;
}

ChatTemplateOptions to_options(const Dict& request, std::string_view origin) {
  const auto member = [&](std::string_view name, Kind kind, std::string_view wanted) -> const Value* {
    const Value* value = request.find(name);
    if (!value || value->is(Kind::none)) return nullptr;
    if (!value->is(kind)) fail(ErrorCode::bad_file, "{}: \"{}\" is not {}", origin, name, wanted);
    return value;
  };
  for (const std::string_view name : {"documents", "continue_final_message", "chat_template"}) {
    if (const Value* value = request.find(name); value && value->is_true())
      fail(ErrorCode::unsupported, "{}: \"{}\" is not supported", origin, name);
  }
  ChatTemplateOptions options;
  if (const Value* tools = member("tools", Kind::list, "a list")) options.tools = json_text(*tools);
  if (const Value* extra = member("chat_template_kwargs", Kind::dict, "an object"))
    options.variables = json_text(*extra);
  if (const Value* flag = member("add_generation_prompt", Kind::boolean, "true or false"))
    options.add_generation_prompt = flag->is_true();
  return options;
}

}  // namespace

Conversation Conversation::parse(std::string_view json, std::string_view origin) {
  const Value root = chat::read_json(json, chat::Author::program, origin, ErrorCode::bad_file);
  const Value* messages = root.is(Kind::dict) ? root.as_dict().find("messages") : &root;
  if (!messages || !messages->is(Kind::list))
    fail(ErrorCode::bad_file, "{}: expected a list of messages, or an object with one as \"messages\"", origin);
  Conversation conversation;
  for (const Value& message : messages->as_list())
    conversation.messages.push_back(to_message(message, origin, conversation.messages.size() + 1));
  if (root.is(Kind::dict)) conversation.options = to_options(root.as_dict(), origin);
  return conversation;
}

}  // namespace ingot
