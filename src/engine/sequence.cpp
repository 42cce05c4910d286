#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "engine/lone_sequence.hpp"

namespace ingot {
namespace {

constexpr std::int64_t least_capacity = 256;

/// Appends tokens to a sequence. If an exception follows, those that have not been read are removed again.
class Appending {
 public:
  /// `tokens` may be the sequence's own.
  Appending(engine::SequenceState& sequence, std::span<const TokenId> tokens)
      : sequence_{&sequence}, old_size_{sequence.size()} {
    std::vector<TokenId> copy;
    if (sequence.tokens.size() + tokens.size() > sequence.tokens.capacity()) {
      copy.assign(tokens.begin(), tokens.end());
      tokens = copy;
    }
    for (const TokenId token : tokens) sequence.tokens.push_back(token);
  }

  ~Appending() {
    if (std::uncaught_exceptions() > exceptions_) sequence_->tokens.resize(std::max(old_size_, sequence_->stored));
  }

  Appending(const Appending&) = delete;
  Appending& operator=(const Appending&) = delete;

 private:
  engine::SequenceState* sequence_;
  std::int64_t old_size_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace

Sequence::State::State(LanguageModel loaded)
    : model{std::move(loaded)},
      core{models::loaded(model), engine::CoreSettings::for_one_sequence(models::loaded(model))},
      logits(model.info().vocabulary) {
  sequence.scope.adapter = models::loaded(model).adapter;
  core.scheduler().add_running(sequence);
}

void Sequence::State::grow_for(std::int64_t size) {
  if (size <= capacity) return;
  const std::int64_t wanted = std::min(model.info().context, std::max({size, 2 * capacity, least_capacity}));
  core.reserve(sequence, wanted);
  capacity = wanted;
}

void Sequence::State::rewind(std::int64_t size) {
  if (size >= sequence.stored) return;
  logit_row.reset();
  core.pool().rewind(sequence, size);
}

void Sequence::State::read(std::int64_t end, const AppendOptions& options) {
  const std::int64_t start = sequence.stored;
  for (;;) {
    const std::int64_t done = std::max<std::int64_t>(0, sequence.stored - start);  // It may have started again.
    options.monitor.report({"prompt", static_cast<std::uint64_t>(done), static_cast<std::uint64_t>(end - start)});
    if (sequence.stored == end) return;
    logit_row.reset();
    logits_are_read = false;
    const std::int64_t first_logits = sequence.first_logits;
    core.step();
    if (sequence.stored == sequence.size()) logit_row = sequence.stored - first_logits - 1;
    for (std::int64_t position = first_logits; options.on_prediction && position < sequence.stored; ++position) {
      core.runner().read_logits(position - first_logits, logits);
      options.on_prediction({position, logits});
    }
  }
}

Generation Sequence::State::generate(std::span<const TokenId> tokens, const GenerateOptions& options,
                                     const TokenCallback& on_token, const engine::TextKind& kind, Message* message) {
  const std::int64_t context = model.info().context;
  if (!tokens.empty()) logit_row.reset();
  const Appending appending{sequence, tokens};
  engine::Generator generator{model, sequence, options, kind, context};
  grow_for(sequence.size() + generator.reserved_tokens() - 1);
  rewind(sequence.first_logits);
  sequence.cached = sequence.stored;
  read(sequence.size(), {.monitor = options.monitor});

  for (std::uint64_t count = 1; std::optional<Token> token = generator.new_token(); ++count) {
    logit_row.reset();
    if (on_token) on_token(*token);
    if (token->stop) generator.stop();
    options.monitor.report({"generate", count, static_cast<std::uint64_t>(generator.limit())});
    if (core.accept_draft(sequence)) continue;
    for (const std::int64_t end = sequence.size(); !generator.is_done() && sequence.stored < end;) core.step();
  }
  if (sequence.size() > context) sequence.tokens.pop_back();
  if (message) *message = generator.message();
  return generator.finish();
}

Sequence::Sequence(const LanguageModel& model) : state_{std::make_unique<State>(model)} {}
Sequence::~Sequence() = default;
Sequence::Sequence(Sequence&& other) noexcept = default;
Sequence& Sequence::operator=(Sequence&& other) noexcept = default;

void Sequence::append(std::span<const TokenId> tokens, const AppendOptions& options) {
  State& state = *state_;
  const std::int64_t old_size = size();
  state.model.info().require_fit(old_size + std::ssize(tokens));
  engine::check_tokens(tokens, state.model.info());
  if (tokens.empty()) return;
  const Appending appending{state.sequence, tokens};
  state.grow_for(size());
  state.sequence.first_logits = options.on_prediction ? old_size : size() - 1;
  if (tokens.size() > 1) state.sequence.prompt_size = size();
  state.read(size(), options);
}

Generation Sequence::generate(std::span<const TokenId> tokens, const GenerateOptions& options,
                              const TokenCallback& on_token) {
  return state_->generate(tokens, options, on_token);
}

std::span<const float> Sequence::logits(const Monitor& monitor) {
  State& state = *state_;
  require(size() > 0, "logits: the sequence is empty");
  if (!state.logit_row) {
    state.sequence.first_logits = size() - 1;
    state.rewind(size() - 1);
    state.read(size(), {.monitor = monitor});
  }
  if (!state.logits_are_read) state.core.runner().read_logits(state.logit_row.value_or(0), state.logits);
  state.logits_are_read = true;
  return state.logits;
}

std::int64_t Sequence::size() const noexcept { return state_->sequence.size(); }

std::span<const TokenId> Sequence::tokens() const noexcept { return state_->sequence.tokens; }

void Sequence::truncate(std::int64_t size) {
  require(size >= 0 && size <= this->size(), "truncate: the sequence has {} tokens, so it cannot keep {}", this->size(),
          size);
  state_->sequence.tokens.resize(size);
  state_->rewind(size);
}

void Sequence::reserve(std::int64_t size) {
  state_->model.info().require_fit(size);
  if (size <= state_->capacity) return;
  state_->core.reserve(state_->sequence, size);
  state_->capacity = size;
}

}  // namespace ingot
