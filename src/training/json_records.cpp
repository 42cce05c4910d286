#include "training/json_records.hpp"

#include <algorithm>
#include <array>
#include <ingot/bytes.hpp>
#include <optional>

#include "base/fail.hpp"
#include "io/json.hpp"

namespace ingot::training {
namespace {

constexpr std::size_t max_record_bytes = std::size_t{16} << 20;

/// What this and other trainers take in place of a "text".
constexpr std::array dialogue_keys{"messages", "conversations", "prompt", "completion", "instruction", "chosen"};

/// The offset of the first byte from `offset` on that is not among `skipped`, within a record's length.
std::size_t skip(TextBuffer& text, std::size_t offset, std::string_view skipped = " \t\n") {
  const std::size_t limit = offset + max_record_bytes;
  while (offset < limit && skipped.find(text.at(offset)) != std::string_view::npos) ++offset;
  return offset;
}

/// The text from `offset` to where its brackets close. A string that is cut off by the end of its line ends it too,
/// and so does passing the limit.
std::string_view bracketed(TextBuffer& text, std::size_t offset) {
  std::size_t length = 0;
  int depth = 0;
  bool in_string = false;
  do {
    const char letter = text.at(offset + length++);
    if (letter == '\0' || (in_string && letter == '\n')) return text.view(offset, length - 1);
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++length;
    } else if (letter == '{' || letter == '[') {
      ++depth;
    } else if (letter == '}' || letter == ']') {
      --depth;
    }
  } while (depth > 0 && length <= max_record_bytes);
  return text.view(offset, length);
}

/// An object that was found while looking ahead.
struct Sighting {
  std::size_t end;
  bool is_record;  ///< It has a key that data for training has, or is too long to tell.
};

std::optional<Sighting> object_at(TextBuffer& text, std::size_t offset) {
  if (text.at(offset) != '{' || text.at(skip(text, offset + 1)) != '"') return std::nullopt;
  const std::string_view source = bracketed(text, offset);
  if (source.size() > max_record_bytes) return Sighting{offset + source.size(), true};
  try {
    const io::Json object = io::parse_json_object(source, "");
    const auto has = [&](const char* key) { return object.contains(key); };
    return Sighting{offset + source.size(), has("text") || std::ranges::any_of(dialogue_keys, has)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// As under a title, or after a first record that is damaged.
bool has_two_records_after_line(TextBuffer& text, std::size_t offset) {
  const std::size_t limit = offset + max_record_bytes;
  while (offset < limit && text.at(offset) != '\n' && text.at(offset) != '\0') ++offset;
  for (int i = 0; i < 2; ++i) {
    const std::optional<Sighting> object = object_at(text, skip(text, offset, " \t\n,["));
    if (!object || !object->is_record) return false;
    offset = object->end;
  }
  return true;
}

/// The next byte that is not a space, which becomes the first.
char next_sign(TextBuffer& text) {
  while (const std::size_t spaces = skip(text, 0)) text.drop(spaces);
  return text.at(0);
}

[[noreturn]] void refuse_record(const TextBuffer& text, std::string_view reason) {
  fail(ErrorCode::bad_file, "{}: {}", text.place(), reason);
}

void read_record(TextBuffer& text, const std::function<void(const Passage&)>& take) {
  if (next_sign(text) != '{') refuse_record(text, R"(the data is JSON, but this is no object such as {"text": "..."})");
  const std::string_view source = bracketed(text, 0);
  if (source.size() > max_record_bytes) {
    refuse_record(text, fmt::format("the object is not closed within the limit of {}", format_bytes(max_record_bytes)));
  }
  const std::string place = text.place();
  io::Json record = io::parse_json_object(source, place);
  const auto has = [&](const char* key) { return !record[key].is_null(); };
  // Data often keeps a conversation's rendering as its "text", which would teach the questions too.
  const bool has_text = record["text"].is_string();
  if ((has_text ? record["messages"].is_array() : has("messages")) || (has("prompt") && has("completion"))) {
    take({source, Passage::Kind::conversation, place});
  } else if (has_text) {
    take({record["text"].get_ref<const std::string&>(), Passage::Kind::document, place});
  } else {
    const auto* other = std::ranges::find_if(dialogue_keys, has);
    refuse_record(text, fmt::format(R"(the object has {}no "text" that is a string, no "messages", and no pair of )"
                                    R"("prompt" and "completion")",
                                    other == dialogue_keys.end() ? "" : fmt::format("\"{}\", but ", *other)));
  }
  text.drop(source.size());
}

void read_array(TextBuffer& text, const std::function<void(const Passage&)>& take) {
  text.drop(1);
  for (bool is_first = true; next_sign(text) != ']'; is_first = false) {
    if (text.at(0) == '\0') refuse_record(text, "the array is not closed; the file may be cut off");
    if (!is_first) {
      if (text.at(0) != ',') refuse_record(text, "the objects of an array need a comma between them");
      text.drop(1);
      if (next_sign(text) == ']') refuse_record(text, "JSON allows no comma after the last object of an array");
    }
    read_record(text, take);
  }
  text.drop(1);
  if (next_sign(text) != '\0') refuse_record(text, "the data goes on after the end of its array");
}

}  // namespace

bool starts_with_records(TextBuffer& text) {
  const std::size_t start = skip(text, 0);
  const std::optional<Sighting> first = object_at(text, text.at(start) == '[' ? skip(text, start + 1) : start);
  if (!first) return has_two_records_after_line(text, start);
  const std::size_t next = skip(text, first->end, " \t\n,[]");
  return first->is_record || text.at(next) == '\0' || object_at(text, next);
}

void read_records(TextBuffer& text, const std::function<void(const Passage&)>& take) {
  if (next_sign(text) == '[') read_array(text, take);
  while (next_sign(text) != '\0') read_record(text, take);
}

}  // namespace ingot::training
