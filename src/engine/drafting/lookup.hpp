#pragma once

#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <span>

namespace ingot::engine {

/// A place where a text had the same tokens as at its end.
struct Repetition {
  static constexpr std::int64_t longest = 32;

  std::int64_t next = 0;    ///< The position after them.
  std::int64_t length = 0;  ///< How many they are, up to `longest`; 0 if the last token is new.
};

/// The longest. Among equals it is the first from `resume` on, where an edited copy is likely to go on, or else the
/// latest.
Repetition find_repetition(std::span<const TokenId> tokens, std::int64_t resume);

}  // namespace ingot::engine
