#include "text/chat/formatting.hpp"

#include <algorithm>
#include <string>

#include "base/fail.hpp"
#include "text/chat/operators.hpp"
#include "text/chat/printing.hpp"

namespace ingot::chat {
namespace {

[[noreturn]] void refuse_format(std::string_view field) {
  fail(ErrorCode::unsupported, "the format '{:.20}' is not supported", field);
}

const Value& format_argument(const List& values, std::size_t index) {
  if (index >= values.size()) fail(ErrorCode::bad_file, "the format has too few arguments");
  return values[index];
}

}  // namespace

Value format_with_percent(const Value& pattern, const Value& values) {
  if (pattern.is_markup()) fail(ErrorCode::unsupported, "formatting after the filter 'safe' is not supported");
  List single;
  single.push(values);
  const List& items = values.is(Kind::tuple) ? values.as_list() : single;
  const std::string_view bytes = pattern.as_bytes();
  Text result;
  std::size_t used = 0;
  for (std::size_t offset = 0; offset < bytes.size(); offset += 2) {
    const std::size_t found = std::min(bytes.find('%', offset), bytes.size());
    result.append(pattern.as_text(), std::exchange(offset, found), found);
    const std::string_view field = bytes.substr(found, 2);
    if (field == "%%") {
      result.append(pattern.as_text(), found, found + 1);
    } else if (field == "%s") {
      print(result, format_argument(items, used++));
    } else if (field == "%d") {
      const Value& number = format_argument(items, used++);
      print(result, Value::integer(number.is_whole() ? number.as_integer() : truncate(number.as_real())));
    } else if (!field.empty()) {
      refuse_format(bytes.substr(found));
    }
  }
  if (used < items.size()) fail(ErrorCode::bad_file, "the format has too many arguments");
  return Value{std::move(result)};
}

Value format_with_braces(const Value& pattern, Arguments& arguments) {
  const List positional = arguments.take_positional();
  const Dict named = arguments.take_named();
  const std::string_view bytes = pattern.as_bytes();
  Budget::spend(bytes.size() / 4);
  Text result;
  std::size_t used = 0;
  for (std::size_t offset = 0; offset < bytes.size();) {
    const std::size_t open = std::min(bytes.find_first_of("{}", offset), bytes.size());
    const std::string_view rest = bytes.substr(open);
    const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
    result.append(pattern.as_text(), offset, open + (doubled ? 1 : 0));
    offset = open + 2;
    if (doubled || rest.empty()) continue;
    const std::size_t close = rest.find('}');
    if (close == 0 || close == std::string_view::npos) fail(ErrorCode::bad_file, "the format has a lone brace");
    const std::string_view field = rest.substr(1, close - 1);
    if (field.empty()) {
      print(result, format_argument(positional, used++));
    } else if (field.size() == 1 && field[0] >= '0' && field[0] <= '9') {
      print(result, format_argument(positional, field[0] - '0'));
    } else if (const Value* value = named.find(field)) {
      print(result, *value);
    } else {
      refuse_format(rest.substr(0, close + 1));
    }
    offset = open + close + 1;
  }
  return Value{std::move(result)};
}

}  // namespace ingot::chat
