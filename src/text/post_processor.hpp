#pragma once

#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <vector>

#include "io/json.hpp"

namespace ingot::text {

/// The "post_processor" of tokenizer.json: the tokens that go around a text.
struct PostProcessor {
  std::vector<TokenId> before;
  std::vector<TokenId> after;
};

/// Throws Error (bad_file) for an id that is not below `token_count`.
PostProcessor read_post_processor(const io::Json& settings, std::int64_t token_count);

}  // namespace ingot::text
