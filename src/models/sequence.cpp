#include <algorithm>
#include <ingot/sequence.hpp>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "models/loaded_model.hpp"
#include "models/sequence_state.hpp"
#include "runtime/memory.hpp"

namespace ingot {
namespace {

constexpr std::int64_t least_capacity = 256;

/// Logits are computed for this many tokens at a time: enough for a fast product, and little memory.
constexpr std::int64_t predicted_rows = 96;

}  // namespace

Sequence::State::State(LanguageModel loaded)
    : owner{std::move(loaded)},
      model{*detail::Access::state(owner)->model},
      runner{model, owner.device(), owner.info().weights} {}

void Sequence::State::grow(std::int64_t capacity) {
  const ModelInfo& info = owner.info();
  const nn::CacheSizes& sizes = detail::Access::state(owner)->cache_sizes;
  runtime::require_free_memory(owner.device(), sizes.bytes_for(capacity) - sizes.bytes_for(runner.capacity()),
                               fmt::format("a KV cache of {} tokens", capacity));
  forget_logits();
  tokens.reserve(capacity);
  host_logits.resize(info.vocabulary);
  runner.grow(capacity);
}

void Sequence::State::grow_for(std::int64_t size) {
  grow(std::min(owner.info().context, std::max({size, 2 * runner.capacity(), least_capacity})));
}

void Sequence::State::forget_logits() {
  logits = {};
  logits_are_on_host = false;
}

void Sequence::State::catch_up(const Monitor& monitor) {
  if (std::ssize(tokens) > runner.capacity()) grow_for(std::ssize(tokens));
  const std::int64_t total = unread;
  while (unread > 0) {
    monitor.report({"prompt", static_cast<std::uint64_t>(total - unread), static_cast<std::uint64_t>(total)});
    const std::span chunk = std::span{tokens}.last(unread).first(std::min(unread, runner.max_chunk()));
    const Tensor after_chunk = runner.run(chunk, std::ssize(tokens) - unread).logits;
    unread -= std::ssize(chunk);
    if (unread == 0) logits = after_chunk;
  }
}

const Tensor& Sequence::State::device_logits() {
  require(!tokens.empty(), "logits: the sequence is empty");
  if (!logits) logits = runner.run(std::span{tokens}.last(1), std::ssize(tokens) - 1).logits;
  return logits;
}

void Sequence::State::predict(const Tensor& hidden, std::int64_t count, const AppendOptions& options) const {
  const DeviceScope scope{owner.device()};
  const std::int64_t rows = hidden.shape()[0];
  const std::int64_t first_position = std::ssize(tokens) - rows;
  const std::int64_t vocabulary = owner.info().vocabulary;
  for (std::int64_t first = rows - count; first < rows; first += predicted_rows) {
    const std::int64_t end = std::min(rows, first + predicted_rows);
    const std::vector<float> values = model.head(slice(hidden, 0, first, end)).to_vector();
    for (std::int64_t row = first; row < end; ++row) {
      options.on_prediction({first_position + row, std::span{values}.subspan((row - first) * vocabulary, vocabulary)});
    }
  }
}

Sequence::Sequence(const LanguageModel& model) : state_{std::make_unique<State>(model)} {}
Sequence::~Sequence() = default;
Sequence::Sequence(Sequence&& other) noexcept = default;
Sequence& Sequence::operator=(Sequence&& other) noexcept = default;

void Sequence::append(std::span<const TokenId> tokens, const AppendOptions& options) {
  State& state = *state_;
  const ModelInfo& info = state.owner.info();
  const std::int64_t wanted = size() + std::ssize(tokens);
  info.require_fit(wanted);
  for (const TokenId token : tokens) {
    require(token >= 0 && token < info.vocabulary,
            "the token id {} is outside the model's vocabulary of {}; is the tokenizer its own?", token,
            info.vocabulary);
  }
  std::vector<TokenId> copy;  // The caller may have passed this sequence's own tokens, which growing moves.
  if (wanted > state.runner.capacity()) {
    copy.assign(tokens.begin(), tokens.end());
    tokens = copy;
    state.grow_for(wanted);
  }

  state.catch_up(options.monitor);

  // The chunks have one length, so that one Program serves them all. To have it, the last may read a few tokens again.
  const std::int64_t count = std::ssize(tokens);
  if (count == 0) return;
  for (std::int64_t done = 0;;) {
    options.monitor.report({"prompt", static_cast<std::uint64_t>(done), tokens.size()});
    if (done == count) return;
    const std::int64_t length = divide_up(count, divide_up(count, state.runner.max_chunk()));
    const std::int64_t fresh = std::min(length, count - done);
    const std::span chunk = tokens.subspan(done + fresh - length, length);
    state.forget_logits();
    const models::Runner::Result result = state.runner.run(chunk, size() + fresh - length);
    for (const TokenId token : chunk.last(fresh)) state.tokens.push_back(token);
    state.logits = result.logits;
    if (options.on_prediction) state.predict(result.hidden, fresh, options);
    done += fresh;
  }
}

std::span<const float> Sequence::logits(const Monitor& monitor) {
  State& state = *state_;
  state.catch_up(monitor);
  if (!state.logits_are_on_host) state.device_logits().read(std::span{state.host_logits});
  state.logits_are_on_host = true;
  return state.host_logits;
}

std::int64_t Sequence::size() const noexcept { return std::ssize(state_->tokens); }

std::span<const TokenId> Sequence::tokens() const noexcept { return state_->tokens; }

void Sequence::truncate(std::int64_t size) {
  require(size >= 0 && size <= this->size(), "truncate: the sequence has {} tokens, so it cannot keep {}", this->size(),
          size);
  if (size == this->size()) return;
  State& state = *state_;
  state.furthest = std::max(state.furthest, this->size() - state.unread);
  std::int64_t cached = std::min(size, this->size() - state.unread);
  // The keys that a ring has replaced depend on all the tokens before them.
  if (!state.runner.caches().serves(cached - 1, state.furthest)) cached = state.furthest = 0;
  state.forget_logits();
  state.tokens.resize(size);
  state.unread = size - cached;
}

void Sequence::reserve(std::int64_t size) {
  state_->owner.info().require_fit(size);
  if (size > state_->runner.capacity()) state_->grow(size);
}

}  // namespace ingot
