#pragma once

#include <cstdint>
#include <ingot/generation.hpp>
#include <string>
#include <string_view>

#include "server/json.hpp"
#include "server/usage.hpp"

// Parts of a reply that several APIs have.
namespace ingot::server {

/// The prefix, and random digits.
std::string fresh_id(std::string_view prefix);
std::int64_t unix_time();

bool is_utf8(std::string_view bytes);
Json byte_values(std::string_view bytes);

/// A token's text; for part of a character, as in "bytes:\xe2\x80".
std::string spelling(const Tokenizer& tokenizer, TokenId token);

/// JSON has no minus infinity, and OpenAI writes -9999 for it.
float finite_logprob(float logprob);

/// With "token", "logprob", "bytes" and "top_logprobs".
Json logprob_entry(const Tokenizer& tokenizer, const ScoredToken& token);

/// The call within which the reply was cut off, or null.
const ToolCall* cut_off_call(const Generation& result);

/// What a stream adds to that call, since clients take no arguments at all for an empty object. Mostly nothing.
std::string_view cut_off_mark(const Generation& result);

/// OpenAI's word for how it ended. With a call that was cut off, that is always "length".
std::string_view finish_name(const Generation& result);

/// llama-server's.
Json timings_of(const Usage& usage);

}  // namespace ingot::server
