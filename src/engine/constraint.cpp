#include "engine/constraint.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "ops/sampling.hpp"

namespace ingot::engine {

Constraint::Constraint(const Grammar& grammar, const Tokenizer& tokenizer, grammar::MatcherOptions options,
                       std::string_view begun, std::int64_t vocabulary)
    : matcher_{grammar, tokenizer, std::move(options)}, mask_(divide_up(vocabulary, ops::mask_word_bits)) {
  require(matcher_.accept(begun), "the assistant's last message is not the start of any text that the grammar allows");
  update_mask();
}

bool Constraint::is_exhausted() const {
  return std::ranges::all_of(mask_, [](std::uint32_t word) { return word == 0; });
}

void Constraint::accept(TokenId token) {
  matcher_.accept(token);
  update_mask();
}

void Constraint::update_mask() {
  std::ranges::fill(mask_, ~0U);
  matcher_.mask(mask_);
}

}  // namespace ingot::engine
