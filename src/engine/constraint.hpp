#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "text/grammar/matcher.hpp"
#include "text/reply/reply_form.hpp"

namespace ingot::engine {

/// The tokens that a grammar lets come next. It is a token ahead, so that a text which cannot go on ends without a
/// step, and so that the first mask, with all that it prepares, is made before the request is queued.
class Constraint {
 public:
  /// Throws Error (invalid_argument) if the form's grammars do not allow the text that has begun.
  Constraint(const reply::Form& form, const Tokenizer& tokenizer, const grammar::MatcherOptions& options,
             std::int64_t vocabulary);

  std::span<const std::uint32_t> mask() const { return mask_; }

  /// Whether no token may follow, as when the text is whole and there is no end token.
  bool is_exhausted() const;

  bool allows(TokenId token) const;

  /// The tokenizer's own for the text that must come next. The model may spell it with others.
  std::vector<TokenId> forced_tokens();

  /// Throws as Matcher::mask does.
  void accept(TokenId token);

 private:
  void update_mask();

  Tokenizer tokenizer_;
  std::int64_t vocabulary_;
  std::deque<grammar::Matcher> matchers_;
  std::vector<std::uint32_t> mask_;
};

}  // namespace ingot::engine
