#include "text/grammar/token_index.hpp"

#include <algorithm>
#include <memory>
#include <mutex>

#include "io/utf8.hpp"
#include "text/tokenizer_state.hpp"

namespace ingot::grammar {
namespace {

// In characters; npos unless all are plain.
std::size_t plain_length(std::string_view bytes) {
  if (find_invalid_utf8(bytes) != std::string_view::npos) return std::string_view::npos;
  std::size_t length = 0;
  for (; !bytes.empty(); ++length) {
    if (!CharSet::plain().contains(take_code_point(bytes))) return std::string_view::npos;
  }
  return length;
}

}  // namespace

TokenIndex::Trie::Trie(Entries entries, TokenId no_token) {
  std::ranges::sort(entries);
  std::vector<std::size_t> path;
  const auto close_to = [&](std::size_t depth) {
    for (; path.size() > depth; path.pop_back()) nodes_[path.back()].end = static_cast<std::uint32_t>(nodes_.size());
  };
  for (std::string_view previous; const auto& [bytes, token] : entries) {
    const auto shared = static_cast<std::size_t>(std::ranges::mismatch(bytes, previous).in1 - bytes.begin());
    close_to(std::min(shared, bytes.size() - 1));  // A token with the bytes of another gets a last node of its own.
    while (path.size() < bytes.size()) {
      const auto depth = static_cast<std::uint32_t>(path.size());
      path.push_back(nodes_.size());
      nodes_.push_back({depth & 0xFFFFFF, static_cast<std::uint8_t>(bytes[depth]), 0, no_token});
    }
    nodes_.back().token = token;
    depth_ = std::max(depth_, bytes.size());
    previous = bytes;
  }
  close_to(0);
}

void TokenIndex::Trie::mark_allowed(Recognizer& recognizer, TokenBits& bits) const {
  std::vector<Recognizer::StateId> states(depth_ + 1, recognizer.current());
  for (std::size_t i = 0; i < nodes_.size();) {
    const Node node = nodes_[i];
    const Recognizer::StateId next = recognizer.step(states[node.depth], static_cast<std::uint8_t>(node.byte));
    if (next == Recognizer::dead) {
      i = node.end;
      continue;
    }
    states[node.depth + 1] = next;
    set_bit(bits, node.token);
    ++i;
  }
}

const TokenIndex& TokenIndex::of(const Tokenizer& tokenizer, bool is_first) {
  const auto& state = *detail::Access::state(tokenizer);
  is_first = is_first && state.decoder.has_first_bytes();
  auto& lazy = state.token_indexes[is_first ? 1 : 0];
  std::call_once(lazy.once, [&] { lazy.index = std::make_shared<const TokenIndex>(tokenizer, is_first); });
  return *lazy.index;
}

TokenIndex::TokenIndex(const Tokenizer& tokenizer, bool is_first) : no_token_{static_cast<TokenId>(tokenizer.size())} {
  const text::Decoder& decoder = detail::Access::state(tokenizer)->decoder;
  plain_up_to_.fill(TokenBits(no_token_ / 32 + 1));
  Entries plain;
  Entries others;
  for (TokenId token = 0; token < no_token_; ++token) {
    if (decoder.is_special(token) || decoder.bytes(token).empty()) continue;
    const std::string_view bytes = is_first ? decoder.first_bytes(token) : decoder.bytes(token);
    const std::size_t length = plain_length(bytes);
    for (std::size_t most = length; most <= max_plain_length; ++most) set_bit(plain_up_to_[most], token);
    if (!bytes.empty()) (length <= max_plain_length ? plain : others).emplace_back(bytes, token);
  }
  plain_ = {std::move(plain), no_token_};
  others_ = {std::move(others), no_token_};
}

TokenBits TokenIndex::allowed(Recognizer& recognizer, PlainWalk& last) const {
  const Recognizer::StateId state = recognizer.current();
  const std::optional<std::size_t> room = recognizer.room_for_plain(state, max_plain_length);
  if (!room) {
    if (last.state == Recognizer::dead || !recognizer.agree_on_plain(last.state, state, max_plain_length)) {
      last = {.bits = plain_up_to_[0]};
      plain_.mark_allowed(recognizer, last.bits);
    }
    last.state = state;
  }
  TokenBits bits = room ? plain_up_to_[*room] : last.bits;
  others_.mark_allowed(recognizer, bits);
  bits.back() &= ~(1U << (no_token_ % 32));
  return bits;
}

}  // namespace ingot::grammar
