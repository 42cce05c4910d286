#include "engine/drafting/drafter.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "engine/drafting/draft_model.hpp"
#include "engine/generator.hpp"

namespace ingot::engine {
namespace {

/// A draft must promise this much more speed, since the estimates err.
constexpr double least_gain = 1.05;

/// A lookup that is as sure as this needs no model.
constexpr float sure_chance = 0.7F;

const Guesses& guesses_of(const SequenceState& sequence) { return sequence.generator->guesses(); }

/// Arithmetic is the cheaper beside reading, the more bytes a weight has.
StepCosts usual_costs(const models::LoadedModel& model) {
  const auto read = static_cast<double>(std::max<std::uint64_t>(model.info.token_bytes, 1));
  const double operations_per_byte = model.device == Device::cpu() ? 20 : 200;
  const auto operations = static_cast<double>(model.info.token_operations);
  return {model.has_experts ? std::min(1.0, read / static_cast<double>(model.info.weight_bytes)) : 1,
          operations / read / operations_per_byte};
}

}  // namespace

Drafter::Drafter(const models::LoadedModel& model, const CoreSettings& settings)
    : limits_{settings.limits}, costs_{usual_costs(model)} {
  offers_.reserve(longest_draft);
  if (!model.draft_model) return;
  model_ = std::make_unique<DraftModel>(*model.draft_model, *settings.of_draft_model);
  model_cost_ = usual_model_cost_ = static_cast<double>(model.draft_model->info.token_bytes) /
                                    static_cast<double>(std::max<std::uint64_t>(model.info.token_bytes, 1));
}

Drafter::~Drafter() = default;

void Drafter::propose(std::span<const Chunk> chunks, std::int64_t most_rows) {
  for (const Chunk& chunk : chunks) chunk.sequence->generator->guess(room_after(*chunk.sequence));
  if (model_) ask_model(chunks, most_rows);
  offers_.clear();
  for (const Chunk& chunk : chunks) {
    for (const Guesses::Guess& guess : guesses_of(*chunk.sequence).all())
      offers_.push_back({guess.chance, chunk.sequence});
  }
  std::ranges::sort(offers_, std::greater{}, &Offer::chance);
  for (const Offer& offer : std::span{offers_}.first(best_count(std::ssize(chunks), most_rows))) {
    std::vector<TokenId>& draft = offer.sequence->draft;
    draft.push_back(guesses_of(*offer.sequence).all()[draft.size()].token);
  }
}

/// The state of a sequence that passes the short length is made anew.
std::int64_t Drafter::room_after(const SequenceState& sequence) const {
  return limits_.short_length && !sequence.scope.is_long ? *limits_.short_length - sequence.size() : longest_draft;
}

/// The model guesses a token at a time, for as long as one more is likely to pay for its own step and for its row.
void Drafter::ask_model(std::span<const Chunk> chunks, std::int64_t most_rows) {
  constexpr double cost_gain = 0.2;
  constexpr double forgetting = 0.02;
  model_cost_ = std::lerp(model_cost_, usual_model_cost_, forgetting);
  std::vector<const SequenceState*> asking;
  for (const Chunk& chunk : chunks) {
    const std::span found = guesses_of(*chunk.sequence).all();
    if (found.empty() || found.front().chance < sure_chance) asking.push_back(chunk.sequence);
  }
  const std::int64_t replies = std::ssize(chunks);
  std::int64_t rows = replies;
  auto tokens = static_cast<double>(replies);
  for (int round = 0; !asking.empty() && rows + std::ssize(asking) <= replies + most_rows; ++round) {
    double more = 0;
    for (const SequenceState* sequence : asking) more += guesses_of(*sequence).chance_with_model(round);
    const double spent = round * model_cost_ * cost(replies);
    const double next = cost(rows + std::ssize(asking)) + spent + model_cost_ * cost(replies);
    if ((tokens + more) / next <= tokens / (cost(rows) + spent)) return;
    if (round == 0) model_->follow(chunks, asking);
    const std::optional<double> seconds = model_->guess(asking);
    if (const double own = costs_.seconds(replies); seconds && own > 0)
      model_cost_ = std::lerp(model_cost_, std::min(*seconds / own, 2 * model_cost_), cost_gain);
    rows += std::ssize(asking);
    for (const SequenceState* sequence : asking) tokens += guesses_of(*sequence).all().back().chance;
    std::erase_if(asking, [](const SequenceState* sequence) { return guesses_of(*sequence).is_full(); });
  }
}

std::int64_t Drafter::best_count(std::int64_t replies, std::int64_t most_rows) const {
  auto tokens = static_cast<double>(replies);
  double best_speed = least_gain * tokens / cost(replies);
  std::int64_t best = 0;
  for (std::int64_t count = 1; count <= std::min(most_rows, std::ssize(offers_)); ++count) {
    tokens += offers_[count - 1].chance;
    if (const double speed = tokens / cost(replies + count); speed > best_speed) {
      best_speed = speed;
      best = count;
    }
  }
  return best;
}

}  // namespace ingot::engine
