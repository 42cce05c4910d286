#include <ingot/grammar.hpp>

#include "io/utf8.hpp"
#include "text/grammar/builder.hpp"
#include "text/grammar/recognizer.hpp"
#include "text/grammar/regex.hpp"

namespace ingot {

Grammar Grammar::json() {
  static const Grammar object = json_schema(R"({"type": "object"})");
  return object;
}

Grammar Grammar::regex(std::string_view pattern) {
  grammar::Builder builder;
  const grammar::Automaton texts = grammar::regex_automaton(pattern, builder.budget());
  return builder.finish(builder.text(texts, grammar::Spelling::utf8), "regex");
}

Grammar Grammar::choice(const std::vector<std::string>& texts) {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    require(find_invalid_utf8(texts[i]) == std::string_view::npos, "choice: the text at index {} is not UTF-8", i);
  }
  grammar::Builder builder;
  const grammar::Automaton trie = grammar::Automaton::of(texts, builder.budget());
  return builder.finish(builder.text(trie, grammar::Spelling::utf8), "choice");
}

bool Grammar::matches(std::string_view text) const {
  grammar::Recognizer recognizer{state_->root};
  return recognizer.read_long(text) && recognizer.can_end(recognizer.current());
}

}  // namespace ingot
