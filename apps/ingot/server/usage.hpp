#pragma once

#include <cstdint>

namespace ingot::server {

/// What a request took. A prompt counts once, however many choices it has.
struct Usage {
  std::int64_t prompt_tokens = 0;
  std::int64_t cached_tokens = 0;
  std::int64_t generated_tokens = 0;
  std::int64_t reasoning_tokens = 0;
  std::int64_t later_tokens = 0;  ///< All but the first of each choice, which comes with the prompt.
  std::int64_t drafted_tokens = 0;
  std::int64_t accepted_tokens = 0;
  double prompt_seconds = 0;  ///< Until the first token, with the wait in the queue.
  double later_seconds = 0;
};

}  // namespace ingot::server
