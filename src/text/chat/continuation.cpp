#include "text/chat/continuation.hpp"

#include <utility>

#include "base/fail.hpp"

namespace ingot::chat {
namespace {

/// It ends in a space, which shows whether the template trims the message.
constexpr std::string_view end_mark = "INGOT_END_OF_THE_LAST_MESSAGE ";

Value marked(const Value& content) {
  if (content.is(Kind::string)) {
    Text text = content.as_text();
    text.append(end_mark, Author::user);
    return Value{std::move(text)};
  }
  const List none;
  const List& parts = content.is(Kind::list) ? content.as_list() : none;
  const Value last = parts.size() > 0 ? parts[parts.size() - 1] : Value::none();
  const Value* text = last.is(Kind::dict) ? last.as_dict().find("text") : nullptr;
  if (!text) fail(ErrorCode::unsupported, "the last message does not end in text, so it cannot be continued");
  List marked_parts;
  for (std::size_t i = 0; i + 1 < parts.size(); ++i) marked_parts.push(parts[i]);
  Dict marked_last = last.as_dict();
  marked_last.set("text", marked(*text));
  marked_parts.push(Value{std::move(marked_last)});
  return Value{std::move(marked_parts)};
}

}  // namespace

Messages with_end_mark(Messages messages) {
  require(!messages.values().empty(), "a chat template needs at least one message");
  Dict last = messages.values().back().as_dict();
  const Value* content = last.find("content");
  const Value* calls = last.find("tool_calls");
  last.set("content", marked(content && !(calls && calls->is_true()) ? *content : Value::none()));
  messages.replace(messages.values().size() - 1, Value{std::move(last)});
  return messages;
}

Text up_to_end_mark(const Text& text) {
  const std::string_view all = text.view();
  const std::size_t end = all.rfind(end_mark.substr(0, end_mark.size() - 1));
  if (end == std::string_view::npos) {
    fail(ErrorCode::unsupported, "the chat template leaves out the end of the last message, so it cannot be continued");
  }
  const bool is_trimmed = !all.substr(end).starts_with(end_mark);
  return text.slice(0, is_trimmed ? all.substr(0, end).find_last_not_of(" \t\r\n") + 1 : end);
}

}  // namespace ingot::chat
