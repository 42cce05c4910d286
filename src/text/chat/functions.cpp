#include <array>
#include <ctime>
#include <string>

#include "base/fail.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/operators.hpp"
#include "text/chat/printing.hpp"

namespace ingot::chat {
namespace {

Value raise_exception(const Value& /*subject*/, Arguments& arguments) {
  fail(ErrorCode::invalid_argument, "{:.2000}", to_string(arguments.take("message")).as_bytes());
}

Value range(const Value& /*subject*/, Arguments& arguments) {
  const std::int64_t first = arguments.take("start").as_integer();
  const std::optional<Value> second = arguments.take_if_given("stop");
  const std::int64_t step = arguments.take("step", Value::integer(1)).as_integer();
  if (step == 0) fail(ErrorCode::bad_file, "the step of a range is zero");
  const std::int64_t stop = second ? second->as_integer() : first;
  List items;
  for (std::int64_t i = second ? first : 0; step > 0 ? i < stop : i > stop;) {
    if (items.size() == max_range_size) fail(ErrorCode::bad_file, "a range passes the limit of {} items", items.size());
    items.push(Value::integer(i));
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return Value{std::move(items), Kind::range};
}

// Python leaves names in English, whatever locale the program has set.
std::string format_time_field(const std::tm& time, std::string_view field) {
  static constexpr std::array days{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
  static constexpr std::array months{"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};
  if (field == "%A" || field == "%a") return fmt::format("{:.{}}", days[time.tm_wday], field == "%A" ? 9 : 3);
  if (field == "%B" || field == "%b") return fmt::format("{:.{}}", months[time.tm_mon], field == "%B" ? 9 : 3);
  if (field == "%p") return time.tm_hour < 12 ? "AM" : "PM";
  if (field == "%z" || field == "%Z") return "";  // Its time has no zone.
  if (field.size() < 2 || std::string_view{"%deDFHIjmMRSTuwyY"}.find(field.back()) == std::string_view::npos)
    refuse_builtin("time format", field);
  std::array<char, 32> digits{};
  return {digits.data(), std::strftime(digits.data(), digits.size(), std::string{field}.c_str(), &time)};
}

Value strftime_now(const Value& /*subject*/, Arguments& arguments) {
  const Value format = arguments.take("format");
  const std::string_view bytes = format.as_bytes();
  Budget::spend(16 + 2 * bytes.size());
  const std::time_t now = std::time(nullptr);
  std::tm time{};
  ::localtime_r(&now, &time);
  Text result;
  for (std::size_t offset = 0; offset < bytes.size();) {
    const std::size_t found = std::min(bytes.find('%', offset), bytes.size());
    result.append(format.as_text(), offset, found);
    const std::string_view field = bytes.substr(found, bytes.substr(found).starts_with("%-") ? 3 : 2);
    if (!field.empty()) result.append(format_time_field(time, field));
    offset = found + field.size();
  }
  return Value{std::move(result)};
}

Value dict(const Value& /*subject*/, Arguments& arguments) { return Value{make_dict(arguments)}; }

constexpr auto functions = std::to_array<Builtin>({
    {"dict", dict},
    {"namespace", dict},  // The evaluator takes the result into its care.
    {"raise_exception", raise_exception},
    {"range", range},
    {"strftime_now", strftime_now},
    {"cycler", [](const Value&, Arguments&) -> Value { refuse_builtin("function", "cycler"); }},
    {"joiner", [](const Value&, Arguments&) -> Value { refuse_builtin("function", "joiner"); }},
    {"lipsum", [](const Value&, Arguments&) -> Value { refuse_builtin("function", "lipsum"); }},
});

}  // namespace

const Builtin* find_function(std::string_view name) { return find_builtin(functions, name); }

Dict make_dict(Arguments& arguments) {
  const Dict named = arguments.take_named();
  const Value source = arguments.take("source", Value{List{}});
  if (source.is(Kind::undefined)) source.reject("a dict");
  const Value pairs = source.is(Kind::dict) ? Value{dict_items(source.as_dict())} : iterate(source);
  Dict entries;
  for (const Value& item : pairs.as_list()) {
    const Value pair = iterate(item);
    if (pair.as_list().size() != 2) item.reject("a key with its value");
    entries.set(pair.as_list()[0], pair.as_list()[1]);
  }
  for (const auto& [key, value] : named) entries.set(key, value);
  return entries;
}

List dict_items(const Dict& entries) {
  List items;
  for (const auto& [key, value] : entries) items.push(Value::pair(key, value));
  return items;
}

}  // namespace ingot::chat
