#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/gguf/keys.hpp"

namespace ingot::gguf {

enum class TokenType { undefined, normal, unknown, control, user_defined, unused, byte };

/// A file's vocabulary, and the roles of its tokens.
struct Tokens {
  explicit Tokens(const File& file);

  /// That of a role such as "bos", which the file names or its kind of tokenizer implies.
  std::optional<std::int64_t> of_role(std::string_view role) const;

  bool is_added(std::size_t id) const;

  /// Whether a user's text must not be able to spell it.
  bool is_special(std::size_t id) const;

  /// All that end a reply.
  std::vector<std::int64_t> end_tokens() const;

  Keys keys;
  std::string model;  ///< The kind of tokenizer.
  std::vector<std::string_view> spellings;
  std::vector<TokenType> types;
};

}  // namespace ingot::gguf
