#include "text/chat/omissions.hpp"

#include "base/fail.hpp"
#include "text/chat/printing.hpp"

namespace ingot::chat {
namespace {

Value with_member(const Dict& message, std::string_view name, Value value) {
  Dict changed = message;
  changed.set(name, std::move(value));
  return Value{std::move(changed)};
}

bool has_words(const Value* text) {
  return text != nullptr && text->is(Kind::string) &&
         text->as_bytes().find_first_not_of(" \t\r\n") != std::string_view::npos;
}

std::vector<Omission> omissions_of_parts(const Dict& message, const List& parts, std::size_t number) {
  std::vector<Omission> omissions;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const Value& part = parts[index];
    const Value* text = part.is(Kind::dict) ? part.as_dict().find("text") : &part;
    if (!text) {
      fail(ErrorCode::unsupported, "message {} has the part {:.60}, but only text is supported", number,
           to_json(part).view());
    }
    if (!has_words(text)) continue;
    const Value emptied =
        part.is(Kind::dict) ? with_member(part.as_dict(), "text", Value::string("")) : Value::string("");
    List rest;
    for (std::size_t other = 0; other < parts.size(); ++other) rest.push(other == index ? emptied : parts[other]);
    omissions.push_back({fmt::format("part {}", index + 1), with_member(message, "content", Value{std::move(rest)})});
  }
  return omissions;
}

}  // namespace

std::vector<Omission> omissions_from(const Value& message, std::size_t number) {
  const Dict& members = message.as_dict();
  for (const std::string_view name : {"audio", "audios", "image", "images", "video", "videos"}) {
    if (const Value* media = members.find(name); media && media->is_true()) {
      fail(ErrorCode::unsupported, "message {} has \"{}\", but only text is supported", number, name);
    }
  }
  const Value* role = members.find("role");
  if (role != nullptr && equal(*role, Value::string("assistant"))) {
    const Value* calls = members.find("tool_calls");
    if (!calls || !calls->is_true()) return {};
    std::vector<Omission> omissions{{"the tool_calls", with_member(members, "tool_calls", Value{List{}})}};
    if (calls->is(Kind::list) && calls->as_list().size() > 1) {
      List first;
      first.push(calls->as_list()[0]);
      omissions.push_back({"all but the first of the tool_calls", with_member(members, "tool_calls", Value{first})});
    }
    return omissions;
  }
  const Value* content = members.find("content");
  if (!content) fail(ErrorCode::invalid_argument, "message {} has no \"content\"", number);
  if (content->is(Kind::list)) {
    constexpr std::size_t most_parts = 1024;
    require(content->as_list().size() <= most_parts, "message {} has more than {} parts", number, most_parts);
    return omissions_of_parts(members, content->as_list(), number);
  }
  if (!has_words(content)) return {};
  return {{"the content", with_member(members, "content", Value::string(""))}};
}

}  // namespace ingot::chat
