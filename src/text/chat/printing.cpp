#include "text/chat/printing.hpp"

#include <utf8proc.h>

#include <cmath>
#include <cstdint>
#include <string>

#include "base/fail.hpp"
#include "io/utf8.hpp"
#include "text/chat/operators.hpp"

namespace ingot::chat {
namespace {

// fmt picks the same digits as Python, and an exponent for the same numbers.
std::string spell_real(double value) {
  if (std::isnan(value)) return "nan";
  std::string digits = fmt::format("{}", value);
  if (digits.find_first_not_of("-0123456789") == std::string::npos) digits += ".0";
  return digits;
}

bool is_printable(std::uint32_t code_point) {
  const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code_point));
  return code_point == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

// An escape is empty for a character that stands for itself.
using Escape = std::string (*)(std::uint32_t code_point);

std::string python_escape(std::uint32_t code_point) {
  if (is_printable(code_point)) return {};
  if (code_point <= 0xFF) return fmt::format("\\x{:02x}", code_point);
  return code_point <= 0xFFFF ? fmt::format("\\u{:04x}", code_point) : fmt::format("\\U{:08x}", code_point);
}

std::string json_escape(std::uint32_t code_point) {
  if (code_point == '\b') return "\\b";
  if (code_point == '\f') return "\\f";
  return code_point < ' ' ? fmt::format("\\u{:04x}", code_point) : "";
}

std::string ascii_json_escape(std::uint32_t code_point) {
  if (code_point <= '~') return json_escape(code_point);
  if (code_point <= 0xFFFF) return fmt::format("\\u{:04x}", code_point);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code_point >> 10U), 0xDC00 + (code_point & 0x3FFU));
}

std::string escape_of(char32_t code_point, char quote, Escape otherwise) {
  if (code_point == '\n') return "\\n";
  if (code_point == '\r') return "\\r";
  if (code_point == '\t') return "\\t";
  if (code_point == '\\' || code_point == static_cast<char32_t>(quote)) return {'\\', static_cast<char>(code_point)};
  return otherwise(code_point);
}

void print_quoted(Text& output, const Text& text, char quote, Escape escape) {
  Budget::spend(text.size() / 2);
  output.append({&quote, 1});
  std::size_t copied = 0;
  for (std::string_view rest = text.view(); !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    const std::string escaped = escape_of(take_code_point(rest), quote, escape);
    if (escaped.empty()) continue;
    output.append(text, copied, offset);
    output.append(escaped, text.author_at(offset));
    copied = text.size() - rest.size();
  }
  output.append(text, copied, text.size());
  output.append({&quote, 1});
}

void print_repr(Text& output, const Value& value) {
  if (value.is(Kind::undefined)) {
    output.append("Undefined");
  } else if (value.is(Kind::string)) {
    const auto holds = [&](char quote) { return value.as_bytes().find(quote) != std::string_view::npos; };
    if (value.is_markup()) output.append("Markup(");
    print_quoted(output, value.as_text(), holds('\'') && !holds('"') ? '"' : '\'', python_escape);
    if (value.is_markup()) output.append(")");
  } else {
    print(output, value);
  }
}

void print_list(Text& output, const List& items, std::string_view open, std::string_view close) {
  output.append(open);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) output.append(", ");
    print_repr(output, items[i]);
  }
  output.append(close);
}

void print_dict(Text& output, const Dict& entries) {
  output.append("{");
  std::string_view separator;
  for (const auto& [key, value] : entries) {
    output.append(std::exchange(separator, ", "));
    print_repr(output, key);
    output.append(": ");
    print_repr(output, value);
  }
  output.append("}");
}

class JsonWriter {
 public:
  JsonWriter(Text& output, const JsonStyle& style) : output_{output}, style_{style} {}

  void write(const Value& value, int level) {
    Budget::spend();
    switch (value.kind()) {
      case Kind::none: output_.append("null"); break;
      case Kind::boolean: output_.append(value.is_true() ? "true" : "false"); break;
      case Kind::integer: print(output_, value); break;
      case Kind::real: write_real(value.as_real()); break;
      case Kind::string:
        print_quoted(output_, value.as_text(), '"', style_.ensure_ascii ? ascii_json_escape : json_escape);
        break;
      case Kind::list:
      case Kind::tuple: write_container(value, value.as_list(), level); break;
      case Kind::dict: {
        const Value keys = iterate(value);
        write_container(value, style_.sort_keys ? sorted(keys.as_list(), keys.as_list()) : keys.as_list(), level);
        break;
      }
      default: value.reject("a value that JSON can hold");
    }
  }

 private:
  void write_real(double value) {
    if (std::isinf(value)) {
      output_.append(value < 0 ? "-Infinity" : "Infinity");
    } else {
      output_.append(std::isnan(value) ? "NaN" : spell_real(value));
    }
  }

  // The `items` of a dict are its keys.
  void write_container(const Value& container, const List& items, int level) {
    const bool is_dict = container.is(Kind::dict);
    output_.append(is_dict ? "{" : "[");
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) output_.append(style_.after_item);
      start_line(level + 1);
      if (is_dict) write_key(items[i]);
      write(is_dict ? get_item(container, items[i]) : items[i], level + 1);
    }
    if (items.size() > 0) start_line(level);
    output_.append(is_dict ? "}" : "]");
  }

  void write_key(const Value& key) {
    if (key.holds_list()) key.reject("a key that JSON can hold");
    write(key.is(Kind::string) ? key : Value{to_json(key)}, 0);
    output_.append(style_.after_key);
  }

  void start_line(int level) {
    if (!style_.indent) return;
    output_.append("\n");
    for (int i = 0; i < level; ++i) output_.append(*style_.indent);
  }

  Text& output_;
  const JsonStyle& style_;
};

}  // namespace

void print(Text& output, const Value& value) {
  Budget::spend();
  switch (value.kind()) {
    case Kind::undefined: break;
    case Kind::none: output.append("None"); break;
    case Kind::boolean: output.append(value.is_true() ? "True" : "False"); break;
    case Kind::integer: output.append(std::to_string(value.as_integer())); break;
    case Kind::real: output.append(spell_real(value.as_real())); break;
    case Kind::string: output.append(value.as_text()); break;
    case Kind::list: print_list(output, value.as_list(), "[", "]"); break;
    case Kind::tuple: print_list(output, value.as_list(), "(", value.as_list().size() == 1 ? ",)" : ")"); break;
    case Kind::dict: print_dict(output, value.as_dict()); break;
    default: fail(ErrorCode::unsupported, "printing {} is not supported", value.type_name());
  }
}

Value to_string(const Value& value) {
  if (value.is(Kind::string)) return value;
  Text text;
  print(text, value);
  return Value{std::move(text)};
}

Text to_json(const Value& value, const JsonStyle& style) {
  Text output;
  JsonWriter{output, style}.write(value, 0);
  return output;
}

}  // namespace ingot::chat
