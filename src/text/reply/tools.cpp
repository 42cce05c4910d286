#include "text/reply/tools.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/printing.hpp"

namespace ingot::reply {
namespace {

constexpr std::size_t max_name_bytes = 128;

}  // namespace

void Tool::read_schema(const chat::CallFormat& format) try {
  if (format.tags.before_name.empty()) {
    object = grammar::arguments_object(schema, format.notation);
    return;
  }
  arguments = grammar::arguments_of(schema, format.tags.after_value);
  for (const grammar::Argument& argument : arguments) {
    if (argument.name.find('\n') == std::string::npos) continue;
    fail(ErrorCode::unsupported, "this model cannot write a parameter whose name has several lines");
  }
} catch (const Error& error) {
  fail(error.code(), "the tool \"{}\": {}", name, error.what());
}

bool is_name_character(char c) {
  const auto is_within = [c](char first, char last) { return c >= first && c <= last; };
  return is_within('a', 'z') || is_within('A', 'Z') || is_within('0', '9') || static_cast<unsigned char>(c) > 0x7F ||
         std::string_view{"_-.:/"}.find(c) != std::string_view::npos;
}

std::vector<Tool> read_tools(std::string_view json) {
  const chat::Value list = chat::read_json(json, chat::Author::user, "the tools", ErrorCode::invalid_argument);
  require(list.as_list().size() <= max_tools, "there are {} tools, but the limit is {}", list.as_list().size(),
          max_tools);
  std::vector<Tool> tools;
  std::set<std::string_view> names;
  for (const chat::Value& entry : list.as_list()) {
    const chat::Value* wrapped = member_of(entry, "function", chat::Kind::dict);
    const chat::Value& function = wrapped ? *wrapped : entry;
    const chat::Value* found = member_of(function, "name", chat::Kind::string);
    const std::string_view name = found ? found->as_bytes() : "";
    require(!name.empty() && name.size() <= max_name_bytes && std::ranges::all_of(name, is_name_character),
            "tool {} needs a \"name\" of 1 to {} letters, digits or any of _-.:/", names.size() + 1, max_name_bytes);
    require(names.insert(name).second, "two tools have the name \"{}\"", name);
    const chat::Value* schema = function.as_dict().find("parameters");
    if (!schema) schema = function.as_dict().find("input_schema");
    tools.push_back(
        {std::string{name}, std::string{schema && !schema->is(chat::Kind::none) ? to_json(*schema).view() : "{}"}});
  }
  return tools;
}

}  // namespace ingot::reply
