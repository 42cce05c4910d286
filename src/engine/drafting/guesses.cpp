#include "engine/drafting/guesses.hpp"

#include <algorithm>

#include "engine/drafting/lookup.hpp"

namespace ingot::engine {
namespace {

// The kinds of guess: a lookup's by the length of its repetition, a grammar's, and a model's by its probability.
constexpr auto least_lengths = std::to_array<std::int64_t>({1, 2, 3, 4, 6, 9, 16, Repetition::longest});
constexpr std::array least_probabilities{0.0F, 0.3F, 0.6F, 0.9F};
constexpr std::size_t forced_kind = least_lengths.size();
constexpr std::size_t last_forced_kind = forced_kind + 1;  // The model may write it together with what follows.
constexpr std::size_t any_model_kind = last_forced_kind + 1;
constexpr std::size_t first_model_kind = any_model_kind + 1;

// clang-format off
constexpr std::array usual_chances{0.15F, 0.3F, 0.45F, 0.6F, 0.72F, 0.84F, 0.92F, 0.96F,
                                   0.9F, 0.5F,
                                   0.65F, 0.2F, 0.45F, 0.72F, 0.93F};
// clang-format on

constexpr float weight_of_usual = 6;      ///< In guesses.
constexpr float kept_per_token = 0.99F;   ///< Of a record. So a kind that failed is tried again in time.
constexpr std::int64_t least_copied = 4;  ///< A shorter repetition is likely to be chance.

/// That of the last bound which the value reaches.
std::size_t index_among(const auto& bounds, auto value) {
  return std::ranges::upper_bound(bounds, value) - bounds.begin() - 1;
}

}  // namespace

void Guesses::look_up(std::span<const TokenId> tokens, std::span<const TokenId> forced, std::int64_t most) {
  guesses_.clear();
  most_ = std::min(most, longest_draft);
  const auto [next, length] = find_repetition(tokens, resume_);
  if (length >= least_copied) resume_ = next;
  bool repeats = length > 0;
  for (std::int64_t i = 0; i < most_; ++i) {
    const TokenId repeated = repeats ? tokens[next + i % (std::ssize(tokens) - next)] : 0;
    const bool is_forced = i + 1 < std::ssize(forced);
    if (is_forced || (i < std::ssize(forced) && !repeats)) {
      add(forced[i], is_forced ? forced_kind : last_forced_kind);
      repeats = repeats && repeated == forced[i];
    } else if (repeats) {
      add(repeated, index_among(least_lengths, length + i));
    }
  }
}

void Guesses::add_from_model(TokenId token, float probability) {
  add(token, first_model_kind + index_among(least_probabilities, probability));
}

float Guesses::chance_with_model(std::size_t count) const { return chance_after(count, any_model_kind); }

void Guesses::observe(TokenId token) {
  for (Record& record : records_) record = {record.right * kept_per_token, record.all * kept_per_token};
  if (guesses_.empty()) return;
  const bool is_right = guesses_.front().token == token;
  const auto count = [is_right](Record& record) { record = {record.right + (is_right ? 1.0F : 0.0F), record.all + 1}; };
  count(records_[guesses_.front().kind]);
  if (guesses_.front().kind >= first_model_kind) count(records_[any_model_kind]);
  guesses_.erase(guesses_.begin(), is_right ? guesses_.begin() + 1 : guesses_.end());
}

void Guesses::add(TokenId token, std::size_t kind) {
  guesses_.push_back({token, chance_after(guesses_.size(), kind), kind});
}

float Guesses::chance_after(std::size_t count, std::size_t kind) const {
  static_assert(usual_chances.size() == kinds && first_model_kind + least_probabilities.size() == kinds);
  const auto [right, all] = records_[kind];
  const float own = (right + weight_of_usual * usual_chances[kind]) / (all + weight_of_usual);
  return count == 0 ? own : own * guesses_[count - 1].chance;
}

}  // namespace ingot::engine
