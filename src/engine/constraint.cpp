#include "engine/constraint.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "ops/sampling.hpp"

namespace ingot::engine {

Constraint::Constraint(const reply::Form& form, const Tokenizer& tokenizer, const grammar::MatcherOptions& options,
                       std::int64_t vocabulary)
    : tokenizer_{tokenizer}, vocabulary_{vocabulary}, mask_(divide_up(vocabulary, ops::mask_word_bits)) {
  for (const Grammar& grammar : form.grammars) {
    require(matchers_.emplace_back(grammar, tokenizer, options).accept(form.begun_text),
            "the assistant's last message is not the start of any text that the grammar allows");
  }
  update_mask();
}

bool Constraint::is_exhausted() const {
  return std::ranges::all_of(mask_, [](std::uint32_t word) { return word == 0; });
}

bool Constraint::allows(TokenId token) const {
  return (mask_[token / ops::mask_word_bits] >> token % ops::mask_word_bits & 1U) != 0;
}

// The line break takes whatever a tokenizer puts before a text.
std::vector<TokenId> Constraint::forced_tokens() try {
  std::string text;
  for (grammar::Matcher& matcher : matchers_) {
    if (text.empty()) text = matcher.forced_bytes();
  }
  if (text.empty()) return {};
  const std::vector<TokenId> tokens = tokenizer_.encode('\n' + text, {.add_special_tokens = false});
  auto first = tokens.end();
  std::size_t size = 0;
  while (size < text.size() && first != tokens.begin()) size += tokenizer_.bytes(*--first).size();
  if (size != text.size()) return {};
  return {first, std::find_if(first, tokens.end(), [this](TokenId token) { return token >= vocabulary_; })};
} catch (const Error& /*error*/) {
  return {};  // The text has a part of a character, or following it takes too long.
}

void Constraint::accept(TokenId token) {
  for (grammar::Matcher& matcher : matchers_) matcher.accept(token);
  update_mask();
}

void Constraint::update_mask() {
  std::ranges::fill(mask_, ~0U);
  for (grammar::Matcher& matcher : matchers_) matcher.mask(mask_);
}

}  // namespace ingot::engine
