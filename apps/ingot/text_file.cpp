#include "text_file.hpp"

#include <ingot/text_file.hpp>

namespace ingot::cli {

std::string read_text(const std::string& path, bool exact) {
  return TextReader{path, {exact}}.read_rest(max_text_bytes);
}

Conversation read_conversation(const std::string& path) {
  TextReader reader{path};
  return Conversation::parse(reader.read_rest(max_text_bytes), reader.name());
}

}  // namespace ingot::cli
