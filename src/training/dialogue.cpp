#include "training/dialogue.hpp"

#include <utility>

#include "base/fail.hpp"
#include "text/chat/adaptation.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/request_members.hpp"

namespace ingot::training {
namespace {

class DialogueReader {
 public:
  DialogueReader(std::string_view json, std::string_view place) : place_{place}, record_{parse(json)} {}

  Dialogue read() && {
    if (member("messages")) {
      add_messages("messages", /*text_role=*/"", /*is_learned=*/true);
    } else {
      dialogue_.is_pair_of_texts = member("prompt")->is(Kind::string) && member("completion")->is(Kind::string);
      add_messages("prompt", "user", /*is_learned=*/false);
      add_messages("completion", "assistant", /*is_learned=*/true);
    }
    dialogue_.conversation.messages = chat::RequestMember{place_, "messages", Value{std::move(messages_)}}.messages();
    for (const char* name : {"tools", "chat_template_kwargs"}) add_option(name);
    if (dialogue_.replies.empty()) {
      fail(ErrorCode::bad_file, R"({}: no message with the role "assistant" answers another, so it teaches nothing)",
           place_);
    }
    return std::move(dialogue_);
  }

 private:
  using Kind = chat::Kind;
  using Value = chat::Value;

  Value parse(std::string_view json) const {
    return chat::read_json(json, chat::Author::program, place_, ErrorCode::bad_file);
  }

  /// Tables that are saved as JSON have a null in each column that a row lacks.
  const Value* member(std::string_view name) const {
    const Value* value = record_.as_dict().find(name);
    return value != nullptr && !value->is(Kind::none) ? value : nullptr;
  }

  void add_messages(std::string_view name, std::string_view text_role, bool is_learned) {
    const Value& value = *member(name);
    if (value.is(Kind::list)) {
      for (const Value& message : value.as_list()) add_message(message, is_learned);
      return;
    }
    if (text_role.empty() || !value.is(Kind::string)) {
      fail(ErrorCode::bad_file, "{}: \"{}\" is not {}a list of messages", place_, name,
           text_role.empty() ? "" : "a text or ");
    }
    chat::Dict message;
    message.set("role", Value::string(text_role));
    message.set("content", value);
    add_message(Value{std::move(message)}, is_learned);
  }

  void add_message(const Value& message, bool is_learned) {
    const Value* role = chat::member_of(message, "role", Kind::string);
    if (!role) refuse(R"(has no "role" that is text)");
    chat::Dict kept;
    for (const auto& [key, value] : message.as_dict()) {
      if (value.is(Kind::none)) continue;
      if (key.as_bytes() == "weight") {
        is_learned = is_full_weight(value) && is_learned;
      } else {
        kept.set(key, value);
      }
    }
    if (role->as_bytes() == "assistant") {
      if (const Value* content = kept.find("content")) kept.set("content", text_of(*content));
      if (const Value* calls = kept.find("tool_calls"); calls && calls->is_true()) check_calls(*calls);
    }
    if (is_learned && role->as_bytes() == "assistant" && messages_.size() > 0) {
      if (!kept.find("content") && !(kept.find("tool_calls") && kept.find("tool_calls")->is_true()))
        refuse(R"(has no "content" or "tool_calls")");
      dialogue_.replies.push_back(messages_.size());
    }
    messages_.push(Value{std::move(kept)});
  }

  /// A template writes anything else as nothing, or as Python would print it, and the model would learn that.
  Value text_of(const Value& content) const {
    if (content.is(Kind::string)) return content;
    const auto joined = content.is(Kind::list) ? chat::joined_parts(content.as_list()) : std::nullopt;
    if (!joined) refuse(R"(has a "content" that is neither text nor a list of texts)");
    return Value::string(*joined);
  }

  /// A chat takes broken arguments for none, since its model's call may have been cut off.
  void check_calls(const Value& calls) const {
    if (!calls.is(Kind::list)) refuse(R"(has "tool_calls" that are no list)");
    for (const Value& call : calls.as_list()) {
      const Value* function = chat::member_of(call, "function", Kind::dict);
      const Value& named = function ? *function : call;
      if (!chat::member_of(named, "name", Kind::string)) refuse(R"(has a call with no "name")");
      const Value* arguments = named.as_dict().find("arguments");
      if (arguments && arguments->is_true() && !is_object(*arguments))
        refuse(R"(has a call whose "arguments" are no JSON object)");
    }
  }

  bool is_object(const Value& value) const try {
    return (value.is(Kind::string) ? parse(value.as_bytes()) : value).is(Kind::dict);
  } catch (const Error& /*malformed*/) {
    return false;
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    fail(ErrorCode::bad_file, "{}: message {} {}", place_, messages_.size() + 1, fault);
  }

  bool is_full_weight(const Value& weight) const {
    if (!weight.is_number() || (weight.as_real() != 0 && weight.as_real() != 1))
      refuse(R"(has a "weight" that is not 0 or 1)");
    return weight.is_true();
  }

  /// Tables also keep a column whose objects differ in form as JSON within a string.
  void add_option(std::string_view name) {
    const Value* value = member(name);
    if (!value || !value->is_true()) return;
    chat::RequestMember{place_, name, value->is(Kind::string) ? parse(value->as_bytes()) : *value}.read_into(
        dialogue_.conversation);
  }

  std::string_view place_;
  Value record_;
  chat::List messages_;
  Dialogue dialogue_;
};

}  // namespace

Dialogue Dialogue::parse(std::string_view json, std::string_view place) { return DialogueReader{json, place}.read(); }

}  // namespace ingot::training
