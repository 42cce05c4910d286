#pragma once

#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <optional>
#include <vector>

#include "io/json.hpp"

namespace ingot::text {

/// A part of the template for two texts.
struct PairPiece {
  std::vector<TokenId> tokens{};
  std::optional<std::size_t> text{};  ///< If it is set, the piece is the first or the second text.
  std::int32_t type = 0;
};

/// The "post_processor" of tokenizer.json: the tokens that go around a text.
struct PostProcessor {
  std::vector<TokenId> before;
  std::vector<TokenId> after;
  std::vector<PairPiece> pair{{.text = 0}, {.text = 1, .type = 1}};
};

/// Throws Error (bad_file) for an id that is not below `token_count`.
PostProcessor read_post_processor(const io::Json& settings, std::int64_t token_count);

}  // namespace ingot::text
