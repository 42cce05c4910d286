#include <cstdint>
#include <cstdlib>
#include <ingot/error.hpp>
#include <nlohmann/json.hpp>

#include "io/utf8.hpp"
#include "text/grammar/walk.hpp"

namespace ingot::test {
namespace {

// Reads a grammar and takes random tokens under it. What ends must be UTF-8 that matches, and JSON for a schema.
void follows_grammar(std::string_view kind, const std::string& source) {
  static const Tokenizer tokenizer = Tokenizer::load(INGOT_FUZZ_TOKENIZER);
  try {
    const Grammar grammar = grammar_of(kind, source);
    const std::optional<std::string> text = random_walk(grammar, tokenizer, static_cast<unsigned>(source.size()), 24);
    if (!text) return;
    if (!grammar.matches(*text) || find_invalid_utf8(*text) != std::string_view::npos) std::abort();
    if (kind == "schema" && !nlohmann::json::accept(*text)) std::abort();
  } catch (const Error& error) {
    const std::string_view message = error.what();  // The tokenizer has every byte, so these would be dead ends.
    if (message.ends_with("come next")) std::abort();
  }
}

}  // namespace
}  // namespace ingot::test

// An input that starts with a brace is a JSON Schema, one that starts with "root" is GBNF, and any other is a regular
// expression.
//
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::string source{reinterpret_cast<const char*>(bytes), size};
  const char* kind = source.starts_with("root") ? "gbnf" : "regex";
  ingot::test::follows_grammar(source.starts_with('{') ? "schema" : kind, source);
  return 0;
}
