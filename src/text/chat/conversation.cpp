#include <ingot/chat_template.hpp>

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/request_members.hpp"

namespace ingot {

Conversation Conversation::parse(std::string_view json, std::string_view origin) {
  using chat::Kind;
  using chat::Value;
  const Value root = chat::read_json(json, chat::Author::program, origin, ErrorCode::bad_file);
  const Value* messages = root.is(Kind::dict) ? root.as_dict().find("messages") : &root;
  if (!messages || !messages->is(Kind::list))
    fail(ErrorCode::bad_file, "{}: expected a list of messages, or an object with one as \"messages\"", origin);
  Conversation conversation{chat::RequestMember{origin, "messages", *messages}.messages()};
  if (!root.is(Kind::dict)) return conversation;
  chat::require_one_grammar(root.as_dict(), origin);
  for (const auto& [name, value] : root.as_dict()) {
    if (!value.is(Kind::none)) chat::RequestMember{origin, name.as_bytes(), value}.read_into(conversation);
  }
  return conversation;
}

}  // namespace ingot
