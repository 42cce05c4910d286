#include "engine/constraint.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "ops/sampling.hpp"

namespace ingot::engine {

Constraint::Constraint(const reply::Form& form, const Tokenizer& tokenizer, const grammar::MatcherOptions& options,
                       std::int64_t vocabulary)
    : mask_(divide_up(vocabulary, ops::mask_word_bits)) {
  for (const Grammar& grammar : form.grammars) {
    require(matchers_.emplace_back(grammar, tokenizer, options).accept(form.begun_text),
            "the assistant's last message is not the start of any text that the grammar allows");
  }
  update_mask();
}

bool Constraint::is_exhausted() const {
  return std::ranges::all_of(mask_, [](std::uint32_t word) { return word == 0; });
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
