#include "text/chat/json_reader.hpp"

#include <string>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "io/json.hpp"
#include "io/utf8.hpp"

namespace ingot::chat {
namespace {

// Takes the events of nlohmann's parser, whose own objects would sort their keys.
class ValueBuilder {
 public:
  ValueBuilder(Author author, std::string_view origin, ErrorCode code)
      : author_{author}, origin_{origin}, code_{code} {}

  const Value& result() const { return result_; }

  bool null() { return add(Value::none()); }
  bool boolean(bool value) { return add(Value::boolean(value)); }
  bool string(const std::string& value) { return add(Value::string(value, author_)); }
  bool number_integer(std::int64_t value) { return add(Value::integer(value)); }
  static bool binary(const io::Json::binary_t& /*value*/) { return false; }

  bool number_unsigned(std::uint64_t value) {
    if (!std::in_range<std::int64_t>(value)) refuse_integer(std::to_string(value));
    return add(Value::count(value));
  }

  bool number_float(double value, const std::string& spelling) {
    if (spelling.find_first_not_of("-0123456789") == std::string::npos) refuse_integer(spelling);
    return add(Value::real(value));
  }

  bool start_array(std::size_t /*size*/) {
    if (open_.size() == io::max_json_depth)
      fail(code_, "{}: JSON is nested more than {} levels deep", origin_, io::max_json_depth);
    open_.emplace_back();
    return true;
  }

  bool end_array() { return add(Value{close()}); }

  // An open object is a list in which keys and values alternate.
  bool start_object(std::size_t size) { return start_array(size); }
  bool key(const std::string& name) { return string(name); }

  bool end_object() {
    const List items = close();
    Dict entries;
    for (std::size_t i = 0; i < items.size(); i += 2) entries.set(items[i], items[i + 1]);
    return add(Value{std::move(entries)});
  }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/, const std::exception& error) const {
    const std::string_view reason = error.what();  // "[json.exception.parse_error.101] parse error at line 1, ..."
    fail(code_, "{}: not valid JSON, or cut off: {}", origin_, reason.substr(reason.find(' ') + 1, 200));
  }

 private:
  [[noreturn]] void refuse_integer(std::string_view spelling) const {
    fail(ErrorCode::unsupported, "{}: the integer {:.40} is not supported, since it needs more than 64 bits", origin_,
         spelling);
  }

  List close() {
    List items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  bool add(Value value) {
    if (++count_ > io::max_json_values) fail(code_, "{}: JSON has more than {} values", origin_, io::max_json_values);
    if (open_.empty()) {
      result_ = std::move(value);
    } else {
      open_.back().push(std::move(value));
    }
    return true;
  }

  Author author_;
  std::string_view origin_;
  ErrorCode code_;
  std::vector<List> open_;
  std::size_t count_ = 0;
  Value result_;
};

}  // namespace

Value read_json(std::string_view json, Author author, std::string_view origin, ErrorCode code) {
  check_utf8(json, origin, code);
  ValueBuilder builder{author, origin, code};
  io::Json::sax_parse(json, &builder);
  return builder.result();
}

void check_utf8(std::string_view bytes, std::string_view origin, ErrorCode code) {
  if (const std::size_t offset = find_invalid_utf8(bytes); offset != std::string_view::npos)
    fail(code, "{}: not UTF-8 at byte {}; convert it to UTF-8", origin, offset);
}

}  // namespace ingot::chat
