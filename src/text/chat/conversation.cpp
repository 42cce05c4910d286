#include <ingot/chat_template.hpp>

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/printing.hpp"
#include "text/chat/request_members.hpp"

namespace ingot {
namespace {

using chat::Dict;
using chat::Kind;
using chat::Value;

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
  if (fields.size() > 0) message.fields = chat::to_json(Value{std::move(fields)}).view();
  return message;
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
  if (root.is(Kind::dict)) chat::read_request_members(root.as_dict(), origin, conversation);
  return conversation;
}

}  // namespace ingot
