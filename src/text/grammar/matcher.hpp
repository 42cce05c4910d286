#pragma once

#include <cstdint>
#include <ingot/grammar.hpp>
#include <ingot/tokenizer.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace ingot::grammar {

struct MatcherOptions {
  std::vector<TokenId> end_tokens;      ///< Allowed just where the text may end.
  std::vector<TokenId> spelled_tokens;  ///< Special tokens that count as their bytes. No other is allowed.
  bool continues = false;               ///< As in DecodeOptions.
};

/// Follows one text through a grammar, a token at a time. For one thread at a time.
class Matcher {
 public:
  Matcher(const Grammar& grammar, const Tokenizer& tokenizer, MatcherOptions options);
  ~Matcher();

  /// Clears the bits, as in TokenMask, of the tokens after which the text could not be completed. `allowed` may be
  /// longer or shorter than the tokenizer. Throws Error (invalid_argument) if that takes more work than its limit.
  void mask(std::span<std::uint32_t> allowed);

  /// The start of what must come next, if anything must. Throws as `mask` does.
  std::string forced_bytes();

  /// One that `mask` allowed, and no end token.
  void accept(TokenId token);

  /// Before the first token: bytes that the text has already. Returns false if no text of the grammar starts so.
  bool accept(std::string_view bytes);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot::grammar
