#include "engine/drafting/lookup.hpp"

#include <algorithm>

namespace ingot::engine {

Repetition find_repetition(std::span<const TokenId> tokens, std::int64_t resume) {
  const std::int64_t size = std::ssize(tokens);
  Repetition best;
  const auto consider = [&](std::int64_t next) {
    const std::int64_t most = std::min(next, +Repetition::longest);
    std::int64_t length = 0;
    while (length < most && tokens[next - 1 - length] == tokens[size - 1 - length]) ++length;
    if (length > best.length) best = {next, length};
  };
  resume = std::min(resume, size);
  for (std::int64_t next = resume; next < size && best.length < Repetition::longest; ++next) consider(next);
  for (std::int64_t next = resume - 1; next > 0 && best.length < Repetition::longest; --next) consider(next);
  return best;
}

}  // namespace ingot::engine
