#include "text/grammar/matcher.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/fail.hpp"
#include "text/grammar/token_index.hpp"
#include "text/tokenizer_state.hpp"

namespace ingot::grammar {

struct Matcher::State {
  static constexpr std::size_t max_masks = 128;

  std::string_view bytes_of(TokenId token) const {
    return is_first ? detail::Access::state(tokenizer)->decoder.first_bytes(token) : tokenizer.bytes(token);
  }

  TokenBits find_allowed() {
    recognizer.renew_budget();
    TokenBits bits = TokenIndex::of(tokenizer, is_first).allowed(recognizer, last_walk);
    for (const TokenId token : options.spelled_tokens) {
      if (tokenizer.bytes(token).empty()) continue;
      if (recognizer.step(recognizer.current(), bytes_of(token)) != Recognizer::dead) set_bit(bits, token);
    }
    const bool can_end = recognizer.can_end(recognizer.current());
    for (const TokenId token : options.end_tokens) {
      if (token < 0 || token >= text::max_token_count) continue;
      bits.resize(std::max<std::size_t>(bits.size(), token / 32 + 1));
      bits[token / 32] &= ~(1U << (token % 32));
      if (can_end) set_bit(bits, token);
    }
    require(can_end || std::ranges::any_of(bits, [](std::uint32_t word) { return word != 0; }),
            "grammar: the tokenizer has no token for what must come next");
    return bits;
  }

  void forget_masks() {
    masks.clear();
    last_walk = {};
  }

  const TokenBits& allowed() {
    if (recognizer.make_room() || masks.size() >= max_masks) forget_masks();
    const auto found = masks.find(recognizer.current());
    return found != masks.end() ? found->second : masks[recognizer.current()] = find_allowed();
  }

  Grammar grammar;
  Tokenizer tokenizer;
  MatcherOptions options;
  bool is_first = !options.continues;
  Recognizer recognizer{root_of(grammar)};
  std::unordered_map<Recognizer::StateId, TokenBits> masks{};
  TokenIndex::PlainWalk last_walk{};
};

Matcher::Matcher(const Grammar& grammar, const Tokenizer& tokenizer, MatcherOptions options)
    : state_{std::make_unique<State>(State{grammar, tokenizer, std::move(options)})} {
  // Whoever makes the first matcher waits for these, rather than the thread that masks.
  for (const bool is_first : {false, state_->is_first}) TokenIndex::of(tokenizer, is_first);
}

Matcher::~Matcher() = default;

void Matcher::mask(std::span<std::uint32_t> allowed) {
  const TokenBits& bits = state_->allowed();
  const std::size_t common = std::min(bits.size(), allowed.size());
  for (std::size_t i = 0; i < common; ++i) allowed[i] &= bits[i];
  std::ranges::fill(allowed.subspan(common), 0);
}

std::string Matcher::forced_bytes() {
  constexpr std::size_t most_bytes = 96;
  return state_->recognizer.forced_bytes(most_bytes);
}

void Matcher::accept(TokenId token) {
  require(state_->recognizer.read(state_->bytes_of(token)), "grammar: the token {} cannot come next", token);
  if (std::exchange(state_->is_first, false)) state_->forget_masks();
}

bool Matcher::accept(std::string_view bytes) {
  state_->forget_masks();
  return state_->recognizer.read_long(bytes);
}

}  // namespace ingot::grammar
