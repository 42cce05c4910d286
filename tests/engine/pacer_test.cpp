#include "engine/pacer.hpp"

#include <gmock/gmock.h>

namespace ingot::engine {
namespace {

/// A device on which a step costs `base` rows besides its own, and a prompt's last row three times as much as its
/// first. Returns the longest step as a multiple of one without the prompt, and the share of the time that the prompt
/// got.
std::pair<double, double> read_prompt(Pacer& pacer, double base, std::int64_t replies) {
  constexpr std::int64_t size = 20'000;
  const double usual = base + static_cast<double>(replies);
  double longest = 0;
  double total = 0;
  double steps = 0;
  for (std::int64_t position = 0; position < size; ++steps) {
    const std::int64_t rows = std::min(pacer.prompt_rows(replies), size - position);
    const double time = usual + static_cast<double>(rows) * (1 + 2.0 * static_cast<double>(position) / size);
    pacer.record(replies, rows, time);
    longest = std::max(longest, time / usual);
    total += time;
    position += rows;
  }
  return {longest, 1 - steps * usual / total};
}

TEST(Pacer, GivesAPromptMostOfTheTimeThatTheRepliesCanSpare) {
  for (const double base : {3.0, 100.0}) {
    Pacer pacer{5};
    for (const std::int64_t replies : {1, 15, 2}) {
      const auto [longest, share] = read_prompt(pacer, base, replies);
      EXPECT_LT(longest, 5.5) << base << ' ' << replies;
      EXPECT_GT(share, 0.7) << base << ' ' << replies;
    }
  }
}

TEST(Pacer, IsNotMisledByOneOddStep) {
  Pacer pacer{5};
  read_prompt(pacer, 20, 4);
  const std::int64_t rows = pacer.prompt_rows(4);
  pacer.record(4, 0, 5000);
  pacer.record(4, rows, 1);
  EXPECT_LT(pacer.prompt_rows(4), 2 * rows);
}

}  // namespace
}  // namespace ingot::engine
