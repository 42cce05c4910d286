#pragma once

#include <ingot/generation.hpp>
#include <utility>
#include <vector>

namespace ingot::test {

/// Makes a model write these tokens, one after the other.
inline GenerateOptions dictating(std::vector<TokenId> tokens) {
  const auto count = std::ssize(tokens);
  const auto dictate = [tokens = std::move(tokens), next = 0](const TokenChoice& choice) mutable {
    choice.logits[tokens.at(next++)] = 1e9F;
  };
  return {.max_tokens = count, .on_logits = dictate};
}

}  // namespace ingot::test
