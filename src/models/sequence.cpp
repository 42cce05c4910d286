#include <algorithm>
#include <ingot/sequence.hpp>
#include <vector>

#include "models/loaded_model.hpp"
#include "models/runner.hpp"
#include "models/sequence_logits.hpp"
#include "runtime/fail.hpp"
#include "runtime/memory.hpp"

namespace ingot {
namespace {

constexpr std::int64_t least_capacity = 256;

/// Logits are computed for this many tokens at a time: enough for a fast product, and little memory.
constexpr std::int64_t predicted_rows = 96;

}  // namespace

struct Sequence::State {
  explicit State(LanguageModel loaded)
      : owner{std::move(loaded)},
        model{*detail::Access::state(owner)->model},
        runner{model, owner.device(), owner.info().weights} {}

  void require_fit(std::int64_t size) const {
    if (size <= owner.info().context) return;
    fail(ErrorCode::context_full, "the text has {} tokens, but the context holds {}", size, owner.info().context);
  }

  void grow(std::int64_t capacity) {
    const ModelInfo& info = owner.info();
    runtime::require_free_memory(owner.device(), info.cache_bytes / info.context * (capacity - runner.capacity()),
                                 fmt::format("a KV cache of {} tokens", capacity));
    forget_logits();
    tokens.reserve(capacity);
    host_logits.resize(info.vocabulary);
    runner.grow(capacity);
  }

  void forget_logits() {
    logits = {};
    logits_are_on_host = false;
  }

  void predict(const Tensor& hidden, std::int64_t first_position, const AppendOptions& options) const {
    const DeviceScope scope{owner.device()};
    const std::int64_t count = hidden.shape()[0];
    const std::int64_t vocabulary = owner.info().vocabulary;
    for (std::int64_t first = 0; first < count; first += predicted_rows) {
      const std::int64_t end = std::min(count, first + predicted_rows);
      const std::vector<float> rows = model.head(slice(hidden, 0, first, end)).to_vector();
      for (std::int64_t row = first; row < end; ++row) {
        options.on_prediction({first_position + row, std::span{rows}.subspan((row - first) * vocabulary, vocabulary)});
      }
    }
  }

  LanguageModel owner;
  const Model& model;
  models::Runner runner;
  std::vector<TokenId> tokens;
  Tensor logits;  ///< Of the last token; null if they must be computed again.
  std::vector<float> host_logits;
  bool logits_are_on_host = false;
};

Sequence::Sequence(const LanguageModel& model) : state_{std::make_unique<State>(model)} {}
Sequence::~Sequence() = default;
Sequence::Sequence(Sequence&& other) noexcept = default;
Sequence& Sequence::operator=(Sequence&& other) noexcept = default;

void Sequence::append(std::span<const TokenId> tokens, const AppendOptions& options) {
  State& state = *state_;
  const ModelInfo& info = state.owner.info();
  const std::int64_t wanted = size() + std::ssize(tokens);
  state.require_fit(wanted);
  for (const TokenId token : tokens) {
    require(token >= 0 && token < info.vocabulary,
            "the token id {} is outside the model's vocabulary of {}; is the tokenizer its own?", token,
            info.vocabulary);
  }
  std::vector<TokenId> copy;  // The caller may have passed this sequence's own tokens, which growing moves.
  if (wanted > state.runner.capacity()) {
    copy.assign(tokens.begin(), tokens.end());
    tokens = copy;
    state.grow(std::min(info.context, std::max({wanted, 2 * state.runner.capacity(), least_capacity})));
  }

  for (std::size_t done = 0;;) {
    options.monitor.report({"prompt", done, tokens.size()});
    if (done == tokens.size()) return;
    const std::span run = tokens.subspan(done, std::min<std::size_t>(tokens.size() - done, models::Runner::max_run));
    const std::int64_t first_position = size();
    state.forget_logits();
    const models::Runner::Result result = state.runner.run(run, first_position);
    for (const TokenId token : run) state.tokens.push_back(token);
    state.logits = result.logits;
    if (options.on_prediction) state.predict(result.hidden, first_position, options);
    done += run.size();
  }
}

const Tensor& models::device_logits(Sequence& sequence) {
  auto& state = *detail::Access::state(sequence);
  require(sequence.size() > 0, "logits: the sequence is empty");
  if (!state.logits) state.logits = state.runner.run(sequence.tokens().last(1), sequence.size() - 1).logits;
  return state.logits;
}

std::span<const float> Sequence::logits() {
  State& state = *state_;
  if (!state.logits_are_on_host) models::device_logits(*this).read(std::span{state.host_logits});
  state.logits_are_on_host = true;
  return state.host_logits;
}

std::int64_t Sequence::size() const noexcept { return std::ssize(state_->tokens); }

std::span<const TokenId> Sequence::tokens() const noexcept { return state_->tokens; }

void Sequence::truncate(std::int64_t size) {
  require(size >= 0 && size <= this->size(), "truncate: the sequence has {} tokens, so it cannot keep {}", this->size(),
          size);
  if (size < this->size()) state_->forget_logits();
  state_->tokens.resize(size);
}

void Sequence::reserve(std::int64_t size) {
  state_->require_fit(size);
  if (size > state_->runner.capacity()) state_->grow(size);
}

}  // namespace ingot
