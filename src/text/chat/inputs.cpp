#include "text/chat/inputs.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/printing.hpp"

namespace ingot::chat {
namespace {

// Templates build special tokens from these, as in '<|' + role + '|>'.
constexpr auto usual_roles = std::to_array<std::string_view>(
    {"system", "user", "assistant", "tool", "developer", "function", "ipython", "model", "observation"});

Value read_input(std::string_view json, Author author, std::string_view origin, Kind kind) {
  Value value = read_json(json, author, origin, ErrorCode::invalid_argument);
  require(value.is(kind), "{}: expected a JSON {}, found {}", origin, kind == Kind::dict ? "object" : "list",
          value.type_name());
  return value;
}

// `transformers` passes reasoning under both of the names that templates read.
Dict with_reasoning_aliases(Dict message) {
  for (const std::string_view name : {"reasoning_content", "thinking", "reasoning"}) {
    const Value* reasoning = message.find(name);
    if (!reasoning) continue;
    Dict aliased;
    aliased.set("thinking", *reasoning);
    for (const auto& [key, value] : message) aliased.set(key, value);
    aliased.set("reasoning_content", *reasoning);
    return aliased;
  }
  return message;
}

Text content_of(const Message& message) {
  const std::string_view content = message.content;
  Text text;
  for (const auto [begin, end] : message.special_tokens) {
    if (begin < text.size() || begin > end || end > content.size()) continue;
    text.append(content.substr(text.size(), begin - text.size()), Author::user);
    text.append(content.substr(begin, end - begin), Author::program);
  }
  text.append(content.substr(text.size()), Author::user);
  return text;
}

Value read_message(const Message& message, std::size_t number) {
  const std::string origin = fmt::format("message {}", number);
  check_utf8(message.role, origin + "'s role", ErrorCode::invalid_argument);
  check_utf8(message.content, origin + "'s content", ErrorCode::invalid_argument);
  const bool is_usual = std::ranges::count(usual_roles, message.role) > 0;
  Dict members;
  members.set("role", Value::string(message.role, is_usual ? Author::program : Author::user));
  members.set("content", Value{content_of(message)});
  if (message.fields.empty()) return Value{std::move(members)};

  const Value fields = read_input(message.fields, Author::user, origin + "'s fields", Kind::dict);
  for (const auto& [key, value] : fields.as_dict()) members.set(key, value);
  Dict present;  // `transformers` drops those that are null.
  for (const auto& [key, value] : members) {
    if (!value.is(Kind::none)) present.set(key, value);
  }
  return Value{with_reasoning_aliases(std::move(present))};
}

Value read_tools(std::string_view json) {
  if (json.empty()) return Value::none();
  Value tools = read_input(json, Author::user, "the tools", Kind::list);
  for (const Value& tool : tools.as_list())
    require(tool.is(Kind::dict), "the tools: expected a JSON object for each, found {}", tool.type_name());
  return tools;
}

}  // namespace

void Messages::push(const Message& message) {
  values_.push_back(read_message(message, values_.size() + 1));
  ends_.push_back(bytes() + message.role.size() + message.content.size() + message.fields.size());
}

void Messages::truncate(std::size_t size) {
  values_.resize(size);
  ends_.resize(size);
}

void add_inputs(Dict& variables, const Messages& messages, const ChatTemplateOptions& options) {
  require(!messages.values().empty(), "a chat template needs at least one message");
  List conversation;
  for (const Value& message : messages.values()) conversation.push(message);
  variables.set("messages", Value{std::move(conversation)});
  variables.set("tools", read_tools(options.tools));
  variables.set("documents", Value::none());
  variables.set("add_generation_prompt", Value::boolean(options.add_generation_prompt));
  if (options.variables.empty()) return;

  const Value extra = read_input(options.variables, Author::program, "the template's variables", Kind::dict);
  for (const std::string_view name : {"messages", "tools", "add_generation_prompt"})
    require(extra.as_dict().find(name) == nullptr, "the template's variables: \"{}\" has a parameter of its own", name);
  for (const auto& [name, value] : extra.as_dict()) variables.set(name, value);
  if (const Value* documents = extra.as_dict().find("documents")) {  // They are a third party's words.
    variables.set("documents",
                  read_json(to_json(*documents).view(), Author::user, "documents", ErrorCode::invalid_argument));
  }
}

}  // namespace ingot::chat
