// The members of a request that say what form its reply may take.
#include <array>
#include <functional>

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/printing.hpp"
#include "text/chat/request_members.hpp"

namespace ingot::chat {
namespace {

std::string_view text_member(const Value& object, std::string_view name) {
  const Value* member = member_of(object, name, Kind::string);
  return member ? member->as_bytes() : "";
}

/// llama.cpp's clients send an empty "grammar" for none.
bool gives_grammar(std::string_view name, const Value& value) {
  if (value.is(Kind::none)) return false;
  if (name == "response_format") return text_member(value, "type") != "text";
  if (name == "grammar") return !equal(value, Value::string(""));
  return name == "json_schema" || name == "regex" || name == "choice";
}

Grammar grammar_from(std::string_view origin, std::string_view name, const std::function<Grammar()>& make) try {
  return make();
} catch (const Error& error) {
  fail(error.code(), "{}: \"{}\": {}", origin, name, error.what());
}

}  // namespace

bool RequestMember::read_tool_choice(GenerateOptions& options) const {
  if (name_ == "parallel_tool_calls") {
    options.parallel_tool_calls = flag();
    return true;
  }
  if (name_ != "tool_choice") return false;
  if (const Value* function = member_of(value_, "function", Kind::dict)) {
    options.tool_choice = ToolChoice::required;
    options.required_tool = text_member(*function, "name");
    expect(!options.required_tool.empty(), R"(a "function" with a "name")");
    return true;
  }
  for (const auto& [word, choice] :
       {std::pair{"auto", ToolChoice::automatic}, {"none", ToolChoice::none}, {"required", ToolChoice::required}}) {
    if (!equal(value_, Value::string(word))) continue;
    options.tool_choice = choice;
    options.required_tool.clear();
    return true;
  }
  refuse();
}

bool RequestMember::read_grammar(GenerateOptions& options) const {
  if (!gives_grammar(name_, value_)) return name_ == "response_format" || name_ == "grammar";
  if (name_ == "response_format") {
    options.grammar = response_format();
  } else if (name_ == "json_schema") {
    options.grammar = grammar_from(origin_, name_, [this] { return Grammar::json_schema(json()); });
  } else if (name_ == "choice") {
    options.grammar = grammar_from(origin_, name_, [texts = strings()] { return Grammar::choice(texts); });
  } else {
    const auto make = name_ == "regex" ? Grammar::regex : Grammar::gbnf;
    options.grammar = grammar_from(origin_, name_, [make, source = text()] { return make(source); });
  }
  return true;
}

// OpenAI has the schema within "json_schema", and llama.cpp also beside the type.
Grammar RequestMember::response_format() const {
  const std::string_view type = text_member(value_, "type");
  if (type != "json_object" && type != "json_schema") refuse();
  const Value* wrapper = member_of(value_, "json_schema", Kind::dict);
  const Value* schema = (wrapper ? *wrapper : value_).as_dict().find("schema");
  if (schema && !schema->is(Kind::none)) {
    return grammar_from(origin_, name_, [schema] { return Grammar::json_schema(to_json(*schema).view()); });
  }
  expect(type == "json_object", R"(an object whose "json_schema" has a "schema")");
  return Grammar::json();
}

void require_one_grammar(const Dict& request, std::string_view origin) {
  std::string_view first;
  for (const auto& [key, value] : request) {
    if (!gives_grammar(key.as_bytes(), value)) continue;
    if (!first.empty())
      fail(ErrorCode::bad_file, R"({}: "{}" and "{}" cannot both be followed)", origin, first, key.as_bytes());
    first = key.as_bytes();
  }
}

}  // namespace ingot::chat
