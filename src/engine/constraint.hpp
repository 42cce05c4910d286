#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "text/grammar/matcher.hpp"

namespace ingot::engine {

/// The tokens that a grammar lets come next. It is a token ahead, so that a text which cannot go on ends without a
/// step, and so that the first mask, with all that it prepares, is made before the request is queued.
class Constraint {
 public:
  /// `begun` is what the text has already. Throws Error (invalid_argument) if the grammar does not allow it.
  Constraint(const Grammar& grammar, const Tokenizer& tokenizer, grammar::MatcherOptions options,
             std::string_view begun, std::int64_t vocabulary);

  std::span<const std::uint32_t> mask() const { return mask_; }

  /// Whether no token may follow, as when the text is whole and there is no end token.
  bool is_exhausted() const;

  /// Throws as Matcher::mask does.
  void accept(TokenId token);

 private:
  void update_mask();

  grammar::Matcher matcher_;
  std::vector<std::uint32_t> mask_;
};

}  // namespace ingot::engine
