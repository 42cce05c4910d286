#pragma once

#include <ingot/sequence.hpp>
#include <span>

namespace ingot::models {

/// A reply is a text of its own, so it loses the space that a tokenizer puts before a first word. It may also be
/// longer.
enum class Text { continuation, reply };

/// Sequence::generate, except that the sequence does not gain the last token.
Generation generate(Sequence& sequence, std::span<const TokenId> tokens, Text kind, const GenerateOptions& options,
                    const TokenCallback& on_token);

}  // namespace ingot::models
