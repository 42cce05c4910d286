#include "server/logprob_limit.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::server {

Task with_limited_logprobs(Task task, const Served& served) {
  constexpr std::int64_t max_logprobs = 1'000'000;
  constexpr std::int64_t ample_tokens = 4096;
  const std::int64_t context = served.model.info().context;
  const auto replies = static_cast<std::int64_t>(task.prompts.size() * task.choices_per_prompt);
  for (Request& request : task.prompts) {
    GenerateOptions& options = request.generation;
    if (!options.logprobs) continue;
    const std::int64_t share = max_logprobs / (replies * (*options.logprobs + 1));
    const std::int64_t wanted = options.max_tokens.value_or(context + 1);
    if (std::min(wanted, context) <= share) continue;
    if (wanted <= context || share < ample_tokens) {
      throw ApiError{400,
                     fmt::format("the replies could have more than {} log-probabilities; ask for fewer, or for at most "
                                 "{} tokens in each reply",
                                 max_logprobs, share),
                     "logprobs", "invalid_value"};
    }
    options.max_tokens = share;
  }
  return task;
}

}  // namespace ingot::server
