#pragma once

#include <ingot/tokenizer.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer_state.hpp"

namespace ingot::text {

/// Encodes texts that mostly start as the one before did, such as the prompts of a chat. The tokens are those of
/// Tokenizer::encode without `add_special_tokens`, but it goes back only to an added token before the first difference.
class IncrementalEncoder {
 public:
  explicit IncrementalEncoder(Tokenizer tokenizer);

  /// Valid until the next call.
  const std::vector<TokenId>& encode(std::string_view text, const std::vector<TextRange>& plain,
                                     std::optional<std::int64_t> context);

 private:
  std::size_t shared_bytes(std::string_view text, const std::vector<TextRange>& plain) const;

  Tokenizer tokenizer_;
  std::size_t reach_ = 0;  ///< How far past its start the text decides whether an added token is there.
  std::string text_;
  std::vector<TextRange> plain_;
  std::vector<TokenId> tokens_;
  std::vector<Cut> cuts_;
};

}  // namespace ingot::text
