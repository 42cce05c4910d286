#pragma once

#include <ingot/chat_template.hpp>
#include <ingot/sequence.hpp>
#include <optional>
#include <span>

namespace ingot::models {

/// A reply is a text of its own, so it loses the space that a tokenizer puts before a first word. It may also be
/// longer than a continuation.
struct Reply {
  std::optional<TokenId> end_of_turn;  ///< One more of the model's end tokens.
  Message message;                     ///< Set by `generate`.
};

/// Sequence::generate, except that the sequence does not gain the last token. Without a reply, it continues the text.
Generation generate(Sequence& sequence, std::span<const TokenId> tokens, const GenerateOptions& options,
                    const TokenCallback& on_token, Reply* reply = nullptr);

}  // namespace ingot::models
