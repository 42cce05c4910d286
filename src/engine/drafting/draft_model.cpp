#include "engine/drafting/draft_model.hpp"

#include <algorithm>
#include <chrono>

#include "base/warn.hpp"
#include "engine/generator.hpp"

namespace ingot::engine {
namespace {

/// Of the prompts that it catches up with in one step, while other replies wait.
constexpr std::int64_t shared_prompt_rows = 32;

}  // namespace

DraftModel::DraftModel(const models::LoadedModel& model, const CoreSettings& settings)
    : info_{&model.info}, context_{settings.pool.context}, core_{model, settings} {}

void DraftModel::follow(std::span<const Chunk> running, std::vector<const SequenceState*>& asking) {
  for (auto entry = shadows_.begin(); entry != shadows_.end();) {
    const bool runs = std::ranges::find(running, entry->first, &Chunk::sequence) != running.end();
    if (!runs) core_.scheduler().remove(entry->second);
    entry = runs ? std::next(entry) : shadows_.erase(entry);
  }
  std::erase_if(asking, [this](const SequenceState* reply) {
    return has_failed_ || reply->size() > context_ || std::ranges::max(reply->tokens) >= info_->vocabulary;
  });
  for (const SequenceState* reply : asking) follow(*reply);
  core_.scheduler().limit_prompt_rows(running.size() > 1 ? shared_prompt_rows + 2 * std::ssize(running) : context_);
  has_guessed_ = false;
}

/// A shadow that has read a wrong guess starts again from what the pool has kept of it. For recurrent state that is
/// the snapshot before its prompt's last token, so its first guess is made to count as that.
void DraftModel::follow(const SequenceState& reply) {
  const auto [entry, is_new] = shadows_.try_emplace(&reply);
  SequenceState& shadow = entry->second;
  const std::span known = std::span{reply.tokens}.first(reply.size() - 1);
  const bool starts_again = is_new || shadow.scope.name != reply.scope.name ||
                            std::ranges::mismatch(known, shadow.tokens).in1 - known.begin() < shadow.stored;
  if (starts_again) core_.scheduler().remove(shadow);
  shadow.tokens = reply.tokens;
  shadow.scope.name = reply.scope.name;
  shadow.prompt_size = shadow.size() + 1;
  if (starts_again) core_.scheduler().add(shadow);
}

std::optional<double> DraftModel::guess(std::vector<const SequenceState*>& asking) try {
  std::erase_if(asking,
                [this](const SequenceState* reply) { return has_guessed_ && shadows_.at(reply).size() == context_; });
  if (asking.empty()) return std::nullopt;
  for (const SequenceState* reply : asking) {
    if (has_guessed_) shadows_.at(reply).tokens.push_back(reply->generator->guesses().all().back().token);
  }
  for (auto& [reply, shadow] : shadows_) shadow.first_logits = shadow.size() - 1;  // Also if it has to read again.
  const auto start = std::chrono::steady_clock::now();
  const std::span chunks = core_.step();
  const std::map likeliest = likeliest_after(chunks);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::erase_if(asking, [&](const SequenceState* reply) {
    const auto found = likeliest.find(&shadows_.at(reply));
    return found == likeliest.end() || !reply->generator->take_guess(found->second, /*is_first=*/!has_guessed_);
  });
  has_guessed_ = true;
  const bool is_usual = std::ranges::all_of(chunks, [](const Chunk& chunk) { return chunk.count <= 2; });
  return is_usual && !chunks.empty() ? std::optional{time.count()} : std::nullopt;
} catch (const Error& error) {
  has_failed_ = true;
  asking.clear();
  warn(std::string{"the draft model is no longer used: "} + error.what());
  return std::nullopt;
}

/// For each shadow that the step has read to its end.
std::map<const SequenceState*, TokenLogprob> DraftModel::likeliest_after(std::span<const Chunk> chunks) {
  std::vector<const SequenceState*> ended;
  for (const Chunk& chunk : chunks) {
    if (chunk.sequence->unread() == 0) ended.push_back(chunk.sequence);
  }
  if (ended.empty()) return {};
  const std::vector rows(ended.size(), SampleRow{.options = {.temperature = 0}, .logprobs = 0});
  const std::vector<ScoredToken> choices = sample(core_.runner().logits(0, std::ssize(rows)), rows);
  std::map<const SequenceState*, TokenLogprob> likeliest;
  for (std::size_t i = 0; i < ended.size(); ++i) likeliest[ended[i]] = {choices[i].token, choices[i].logprob};
  return likeliest;
}

}  // namespace ingot::engine
