#include "training/dialogue.hpp"

#include <utility>

#include "base/fail.hpp"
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
    if (!role) fail(ErrorCode::bad_file, R"({}: message {} has no "role" that is text)", place_, messages_.size() + 1);
    chat::Dict kept;
    for (const auto& [key, value] : message.as_dict()) {
      if (value.is(Kind::none)) continue;
      if (key.as_bytes() == "weight") {
        is_learned = is_full_weight(value) && is_learned;
      } else {
        kept.set(key, value);
      }
    }
    if (is_learned && role->as_bytes() == "assistant" && messages_.size() > 0) {
      if (!kept.find("content") && !(kept.find("tool_calls") && kept.find("tool_calls")->is_true()))
        fail(ErrorCode::bad_file, R"({}: message {} has no "content" or "tool_calls")", place_, messages_.size() + 1);
      dialogue_.replies.push_back(messages_.size());
    }
    messages_.push(Value{std::move(kept)});
  }

  bool is_full_weight(const Value& weight) const {
    if (!weight.is_number() || (weight.as_real() != 0 && weight.as_real() != 1))
      fail(ErrorCode::bad_file, R"({}: the "weight" of message {} is not 0 or 1)", place_, messages_.size() + 1);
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
