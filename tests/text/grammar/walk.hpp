#pragma once

#include <bit>
#include <ingot/grammar.hpp>
#include <ingot/tokenizer.hpp>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "text/grammar/matcher.hpp"

namespace ingot::test {

/// `kind` is "schema", "regex" or "gbnf".
inline Grammar grammar_of(std::string_view kind, const std::string& source) {
  if (kind == "schema") return Grammar::json_schema(source);
  return kind == "regex" ? Grammar::regex(source) : Grammar::gbnf(source);
}

/// In order, among the first `count` ids.
inline std::vector<TokenId> allowed_tokens(grammar::Matcher& matcher, std::int64_t count) {
  std::vector<std::uint32_t> words((count + 31) / 32, ~0U);
  matcher.mask(words);
  std::vector<TokenId> tokens;
  for (TokenId first = 0; std::uint32_t word : words) {
    for (; word != 0; word &= word - 1) tokens.push_back(first + std::countr_zero(word));
    first += 32;
  }
  return tokens;
}

/// The text of random tokens that the masks allow, or nothing if it has not ended after `most`. It favours tokens that
/// close something, and throws std::logic_error at a dead end.
inline std::optional<std::string> random_walk(const Grammar& grammar, const Tokenizer& tokenizer, unsigned seed,
                                              int most = 2000) {
  const auto end = static_cast<TokenId>(tokenizer.size());
  grammar::Matcher matcher{grammar, tokenizer, {.end_tokens = {end}, .continues = true}};
  std::mt19937 random{seed};
  std::string text;
  for (int step = 0; step < most; ++step) {
    const std::vector<TokenId> tokens = allowed_tokens(matcher, end + 1);
    if (tokens.empty()) throw std::logic_error{"a dead end after " + text};
    const auto pick = [&] { return tokens[random() % tokens.size()]; };
    const auto closes = [&](TokenId token) { return tokenizer.bytes(token).find_first_of("\"]},") == 0; };
    TokenId token = tokens.back() == end && random() % 4 == 0 ? end : pick();
    for (int tries = random() % 4 == 0 ? 200 : 0; tries > 0 && token != end && !closes(token); --tries) token = pick();
    if (token == end) return text;
    matcher.accept(token);
    text += tokenizer.bytes(token);
  }
  return std::nullopt;
}

}  // namespace ingot::test
