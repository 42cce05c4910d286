#include "text/bpe.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "text/byte_level.hpp"
#include "text/json_fields.hpp"

namespace ingot::text {
namespace {

const Json& checked_model(const TokenizerFile& file) {
  const Json& model = file.settings.at("model");
  if (!model.at("vocab").is_object() || !model.at("merges").is_array()) {
    fail(ErrorCode::bad_file, "model.vocab must be an object and model.merges an array");
  }
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json& value = optional_field(model, key);
    const bool is_off = value.is_null() || value == 0 || value == Json(false) || value == Json("");
    if (!is_off) fail(ErrorCode::unsupported, "BPE with {} is not supported", key);
  }
  return model;
}

}  // namespace

Bpe::Bpe(const TokenizerFile& file, bool byte_level)
    : vocabulary_{file.spellings, file.ids},
      alphabet_{checked_model(file), vocabulary_, byte_level},
      seams_{vocabulary_},
      prefer_whole_words_{field_or(file.settings.at("model"), "ignore_merges", false)} {
  read_merges(file.merges, field_or(file.settings.at("model"), "merge_ranks", std::vector<std::uint32_t>{}));
}

// Only the vocabulary of a GGUF file lists ranks. Of two merges with one rank, the leftmost comes first.
void Bpe::read_merges(const StringList& parts, const std::vector<std::uint32_t>& ranks) {
  const std::size_t count = parts.size() / 2;
  merges_.resize(std::bit_ceil(count + count / 2 + 1));
  const auto token = [&](std::string_view spelling) { return vocabulary_.at(spelling, "a merge"); };
  std::string joined;
  for (std::size_t rank = 0; rank < count; ++rank) {
    const std::string_view left = parts[2 * rank];
    const std::string_view right = parts[2 * rank + 1];
    const Merge merge{token(left), token(right), token(joined.assign(left).append(right)),
                      rank < ranks.size() ? ranks[rank] : static_cast<std::uint32_t>(rank)};
    merges_[slot_of(merge.left, merge.right)] = merge;
    seams_.add_merge(merge.left, merge.right);
  }
}

std::size_t Bpe::slot_of(TokenId left, TokenId right) const noexcept {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  const std::uint64_t pair = static_cast<std::uint64_t>(left) * max_token_count + right;
  const std::size_t mask = merges_.size() - 1;
  for (std::size_t slot = (pair * golden_ratio >> 36) & mask;; slot = (slot + 1) & mask) {
    const Merge& merge = merges_[slot];
    if (merge.result == none || (merge.left == left && merge.right == right)) return slot;
  }
}

void Bpe::encode(std::string_view word, Workspace& workspace, std::vector<TokenId>& tokens) const {
  if (prefer_whole_words_) {
    workspace.spelling.clear();
    if (alphabet_.byte_level()) append_byte_level_spelling(workspace.spelling, word);
    if (const auto whole = vocabulary_.find(alphabet_.byte_level() ? workspace.spelling : word)) {
      tokens.push_back(*whole);
      return;
    }
  }
  require(word.size() < std::numeric_limits<std::int32_t>::max(), "encode: a word of {} bytes is too long",
          word.size());
  auto& letters = workspace.letters;
  letters.clear();
  alphabet_.spell(word, vocabulary_, letters);

  // Without a pre-tokenizer a whole text is one word. Its parts fit the cache, and their heaps are shallow.
  for (std::size_t begin = 0, end = 1; end <= letters.size(); ++end) {
    if (end < letters.size() && seams_.may_join(letters[end - 1], letters[end])) continue;
    encode_letters(std::span{letters}.subspan(begin, end - begin), workspace, tokens);
    begin = end;
  }
}

void Bpe::encode_letters(std::span<const TokenId> letters, Workspace& workspace, std::vector<TokenId>& tokens) const {
  auto& symbols = workspace.symbols;
  symbols.clear();
  for (std::int32_t index = 0; const TokenId letter : letters) {
    symbols.push_back({letter, index - 1, index + 1});
    ++index;
  }
  symbols.back().next = none;
  merge_symbols(workspace);
  for (const auto& symbol : symbols) {
    if (symbol.token != none) tokens.push_back(symbol.token);
  }
}

void Bpe::merge_symbols(Workspace& workspace) const {
  auto& symbols = workspace.symbols;
  auto& candidates = workspace.candidates;
  const auto merge_at = [&](std::int32_t left) -> const Merge* {
    if (left == none || symbols[left].token == none || symbols[left].next == none) return nullptr;
    const Merge& merge = merges_[slot_of(symbols[left].token, symbols[symbols[left].next].token)];
    return merge.result == none ? nullptr : &merge;
  };
  const auto propose = [&](std::int32_t left) {
    if (const Merge* merge = merge_at(left)) {
      candidates.push_back(std::uint64_t{merge->rank} << 32 | left);
      std::ranges::push_heap(candidates, std::greater{});
    }
  };

  for (std::int32_t left = 0; left < std::ssize(symbols); ++left) propose(left);
  while (!candidates.empty()) {
    std::ranges::pop_heap(candidates, std::greater{});
    const auto rank = static_cast<std::uint32_t>(candidates.back() >> 32);
    const auto left = static_cast<std::int32_t>(candidates.back());
    candidates.pop_back();

    // A candidate is stale if either of its symbols has been merged since.
    const Merge* merge = merge_at(left);
    if (!merge || merge->rank != rank) continue;

    auto& kept = symbols[left];
    auto& absorbed = symbols[kept.next];
    kept.token = merge->result;
    kept.next = absorbed.next;
    absorbed.token = none;
    if (kept.next != none) symbols[kept.next].previous = left;
    propose(kept.previous);
    propose(left);
  }
}

}  // namespace ingot::text
