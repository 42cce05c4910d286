#include "text/chat/adaptation.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/printing.hpp"
#include "text/chat/roles.hpp"

namespace ingot::chat {
namespace {

/// Mistral's templates refuse any other length.
constexpr std::size_t short_id_size = 9;
constexpr std::size_t max_argument_values = 1'000'000;

std::optional<Dict> object_in(std::string_view json) try {
  const Value value = read_json(json, Author::user, "", ErrorCode::invalid_argument);
  return value.is(Kind::dict) ? std::optional{value.as_dict()} : std::nullopt;
} catch (const Error& /*malformed*/) {
  return std::nullopt;
}

Dict without_key(const Dict& entries, std::string_view unwanted) {
  Dict rest;
  for (const auto& [key, value] : entries) {
    if (key.as_bytes() != unwanted) rest.set(key, value);
  }
  return rest;
}

Value described(const Value& tool) {
  const Value* function = member_of(tool, "function", Kind::dict);
  if (!function) return tool;
  Dict filled = function->as_dict();
  if (!member_of(*function, "description", Kind::string)) filled.set("description", Value::string(""));
  if (!member_of(*function, "parameters", Kind::dict)) {
    filled.set("parameters", Value{object_in(R"({"type": "object", "properties": {}})").value_or(Dict{})});
  }
  Dict whole = tool.as_dict();
  whole.set("function", Value{std::move(filled)});
  return Value{std::move(whole)};
}

std::string spelled_call(const Value& name, const Value& arguments, grammar::Notation notation) {
  if (notation != grammar::Notation::python || !arguments.is(Kind::dict)) {
    return fmt::format(R"({{"name": {}, "arguments": {}}})", to_json(name).view(), to_json(arguments).view());
  }
  std::string keywords;
  for (const auto& [key, value] : arguments.as_dict()) {
    keywords += fmt::format("{}{}={}", keywords.empty() ? "" : ", ", key.as_bytes(), to_json(value).view());
  }
  return fmt::format("{}({})", name.as_bytes(), keywords);
}

void put_tools_in_message(std::vector<Message>& messages, const std::string& tools) {
  if (messages.empty() || messages.front().role != "system") messages.insert(messages.begin(), Message{"system", ""});
  Dict fields = object_in(messages.front().fields).value_or(Dict{});
  fields.set("tools", Value::string(tools));
  messages.front().fields = to_json(Value{fields}).view();
}

constexpr std::string_view final_header = "<|channel|>final<|message|>";

/// Whether it is a whole reply in Harmony's form, whose template takes only the answer.
bool is_unsplit(const Message& message, const Probes& probes) {
  return message.role == "assistant" && message.content.find(final_header) != std::string::npos &&
         probes.mentions(final_header);
}

class MessageAdapter {
 public:
  explicit MessageAdapter(const Probes& probes) : probes_{&probes} {}

  Message adapt(Message message) {
    if (is_unsplit(message, *probes_)) {
      message.content.erase(0, message.content.rfind(final_header) + final_header.size());
      message.special_tokens.clear();
    }
    if (std::optional<Dict> fields = message.fields.empty() ? std::nullopt : object_in(message.fields)) {
      adapt_fields(message, *fields);
      message.fields = fields->size() == 0 ? "" : to_json(Value{*fields}).view();
    }
    return message;
  }

 private:
  /// Each probe runs at most once, however many messages there are.
  template <class T, class Probe>
  static const T& once(std::optional<T>& known, const Probe& probe) {
    return known ? *known : known.emplace(probe());
  }

  bool takes_parts() {
    return once(takes_parts_, [this] { return probes_->takes_parts(); });
  }
  const std::optional<CallForm>& call_form(bool has_null_content) {
    return once(has_null_content ? form_for_null_ : form_for_text_,
                [&] { return probes_->call_form({.has_null_content = has_null_content, .has_long_ids = true}); });
  }

  void adapt_fields(Message& message, Dict& fields) {
    const Value content = fields.find("content") ? *fields.find("content") : Value::string(message.content);
    std::optional<std::string> text;
    if (content.is(Kind::string)) text = content.as_bytes();
    if (content.is(Kind::none) && message.role == "assistant") text = "";
    if (content.is(Kind::list) && (content.as_list().size() < 2 || message.role != "user" || !takes_parts()))
      text = joined_parts(content.as_list());
    if (text) {
      if (fields.find("content")) message.special_tokens.clear();
      message.content = *text;
      fields = without_key(fields, "content");
    }

    rename_answered_call(fields);
    adapt_reasoning(message, fields);
    const Value* calls = fields.find("tool_calls");
    if (!calls || !calls->is(Kind::list)) return;
    const bool has_calls = calls->as_list().size() > 0;
    if (const std::optional<CallForm> form = has_calls ? call_form(content.is(Kind::none)) : std::nullopt) {
      fields.set("tool_calls", Value{adapt_calls(calls->as_list(), *form)});
      if (form->has_null_content && message.content.empty() && text) fields.set("content", Value::none());
    } else if (!has_calls || (text && spell_calls(message, adapt_calls(calls->as_list(), {})))) {
      fields = without_key(fields, "tool_calls");
    }
  }

  void rename_answered_call(Dict& fields) const {
    const Value* id = fields.find("tool_call_id");
    if (!id || !id->is(Kind::string)) return;
    if (const auto renamed = ids_.find(id->as_bytes()); renamed != ids_.end())
      fields.set("tool_call_id", renamed->second);
  }

  void adapt_reasoning(Message& message, Dict& fields) {
    for (const char* key : {"reasoning_content", "tool_calls"}) {  // A template would take a null for a value.
      if (const Value* value = fields.find(key); value && value->is(Kind::none)) fields = without_key(fields, key);
    }
    rename_reasoning(message, fields);
    const Value* calls = fields.find("tool_calls");
    if (!calls || !calls->is_true() || message.content.empty()) return;
    if (!once(misplaces_words_, [this] { return probes_->puts_words_after_results(); })) return;
    const Value* given = fields.find("reasoning_content");
    const std::string before = given && given->is(Kind::string) ? std::string{given->as_bytes()} + "\n\n" : "";
    fields.set("reasoning_content", Value::string(before + std::exchange(message.content, {})));
    message.special_tokens.clear();
  }

  /// Some templates call it `thinking`, and one refuses that beside both words and calls.
  void rename_reasoning(const Message& message, Dict& fields) const {
    const Value* reasoning = fields.find("reasoning_content");
    if (!reasoning || !reasoning->is(Kind::string) || fields.find("thinking")) return;
    if (!probes_->mentions("message.thinking") || (!message.content.empty() && fields.find("tool_calls"))) return;
    fields.set("thinking", Value{*reasoning});
  }

  List adapt_calls(const List& calls, CallForm form) {
    List adapted;
    for (const Value& call : calls) adapted.push(call.is(Kind::dict) ? Value{adapt_call(call, form)} : call);
    return adapted;
  }

  Dict adapt_call(const Value& call, CallForm form) {
    Dict adapted = call.as_dict();
    if (const Value* id = member_of(call, "id", Kind::string);
        id != nullptr && !form.has_long_ids && id->as_bytes().size() != short_id_size) {
      const Value fresh = Value::string(fmt::format("call{:05}", renamed_++ % 100'000));
      adapted.set("id", ids_[std::string{id->as_bytes()}] = fresh);
    }
    const Value* function = member_of(call, "function", Kind::dict);
    const Value* arguments = function ? function->as_dict().find("arguments") : nullptr;
    if (!arguments) return adapted;
    Dict changed = function->as_dict();
    if (form.has_text_arguments && arguments->is(Kind::dict)) changed.set("arguments", Value{to_json(*arguments)});
    if (!form.has_text_arguments && arguments->is(Kind::string)) {
      changed.set("arguments", Value{arguments_in(arguments->as_bytes())});
    }
    adapted.set("function", Value{std::move(changed)});
    return adapted;
  }

  /// Empty for those of a call that was cut off. The values are counted from above, before any is built.
  Dict arguments_in(std::string_view json) {
    argument_values_ += std::ranges::count_if(json, [](char c) { return c == ',' || c == '[' || c == '{'; });
    require(argument_values_ <= max_argument_values, "the calls' arguments have more than {} commas and brackets",
            max_argument_values);
    return object_in(json).value_or(Dict{});
  }

  /// Adds the calls to the content as the model wrote them, if its format says how.
  bool spell_calls(Message& message, const List& calls) {
    const CallFormat* format = once(format_, [this] { return probes_->call_format(); });
    if (!format || format->spelling.first.empty()) return false;
    Message spelled = message;
    const auto add_markup = [&spelled](std::string_view markup) {
      spelled.special_tokens.push_back({spelled.content.size(), spelled.content.size() + markup.size()});
      spelled.content += markup;
    };
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const Value* function = member_of(calls[i], "function", Kind::dict);
      const Value* name = function ? member_of(*function, "name", Kind::string) : nullptr;
      const Value* arguments = function ? function->as_dict().find("arguments") : nullptr;
      if (!name || !arguments) return false;
      add_markup(i == 0 ? format->spelling.first : format->spelling.next);
      spelled.content += spelled_call(*name, *arguments, format->notation);
    }
    add_markup(format->spelling.last);
    message = std::move(spelled);
    return true;
  }

  const Probes* probes_;
  std::map<std::string, Value, std::less<>> ids_;  ///< Those that had to be replaced.
  std::size_t renamed_ = 0;
  std::size_t argument_values_ = 0;

  std::optional<bool> takes_parts_;
  std::optional<bool> misplaces_words_;
  std::optional<std::optional<CallForm>> form_for_null_;
  std::optional<std::optional<CallForm>> form_for_text_;
  std::optional<const CallFormat*> format_;
};

}  // namespace

std::optional<std::string> joined_parts(const List& parts) {
  std::string joined;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Value* text = parts[i].is(Kind::string) ? &parts[i] : member_of(parts[i], "text", Kind::string);
    if (!text) return std::nullopt;
    joined.append(i == 0 ? "" : "\n").append(text->as_bytes());
  }
  return joined;
}

std::optional<std::vector<Message>> adapt_messages(std::span<const Message> messages, const Probes& probes) {
  const bool moves_tools = !probes.tools().empty() && probes.takes_tools_in_message();
  const auto is_plain = [&](const Message& message) { return message.fields.empty() && !is_unsplit(message, probes); };
  if (!moves_tools && std::ranges::all_of(messages, is_plain)) return adapt_roles(messages, probes);
  MessageAdapter adapter{probes};
  std::vector<Message> adapted;
  for (const Message& message : messages) adapted.push_back(adapter.adapt(message));
  if (std::optional<std::vector<Message>> recast = adapt_roles(adapted, probes)) adapted = *std::move(recast);
  if (moves_tools) put_tools_in_message(adapted, probes.tools());
  return adapted;
}

std::string adapt_tools(const std::string& tools, const Probes& probes) {
  if (tools.empty()) return tools;
  const Value all = read_json(tools, Author::user, "the tools", ErrorCode::invalid_argument);
  if (!all.is(Kind::list)) return tools;
  const bool needs_descriptions = !probes.takes_tool_without_description();
  List kept;
  for (const Value& tool : all.as_list()) {
    const Value* type = member_of(tool, "type", Kind::string);
    if (type && type->as_bytes() == "custom") {
      fail(ErrorCode::unsupported,
           R"(the tools: the type "custom" is not supported; describe the tool as a "function")");
    }
    const auto has_member = [&tool](std::string_view name) { return tool.as_dict().find(name) != nullptr; };
    if (!type || type->as_bytes() == "function" || has_member("function") || has_member("parameters") ||
        has_member("input_schema")) {
      kept.push(needs_descriptions ? described(tool) : tool);
    }
  }
  return kept.size() == 0 ? "" : std::string{to_json(Value{std::move(kept)}).view()};
}

}  // namespace ingot::chat
