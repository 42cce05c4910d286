#include "text/decoder.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <utility>

#include "text/byte_level.hpp"
#include "text/json_fields.hpp"
#include "text/replacement.hpp"

namespace ingot::text {
namespace {

// "<0x41>" is "A".
std::string fallback_byte_or_same(std::string spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>')) return spelling;
  unsigned char byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr == &spelling[5]) {
    spelling.assign(1, static_cast<char>(byte));
  }
  return spelling;
}

// Without the space that WordPiece puts before each word, for those that English writes without one.
std::string joined_word(const std::string& word) {
  const bool clings = std::ranges::any_of(std::array{".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re"},
                                          [&](const char* start) { return word.starts_with(start); });
  return clings ? word : ' ' + word;
}

// Either ByteLevel or WordPiece alone, or some of these in this order. In another, a token's text would depend on its
// neighbours.
struct DecoderSteps {
  bool byte_level = false;
  std::optional<std::string> piece_prefix;  // WordPiece.
  bool joins_words = false;
  std::optional<Replacement> replacement;  // Replace or Metaspace.
  bool drops_first_marks = false;          // Metaspace drops every mark in the first token.
  bool byte_fallback = false;
  std::string stripped;  // Fuse, then Strip: taken once from the start of the text.

  std::string bytes(std::string spelling, bool is_first) const {
    if (byte_level) return byte_level_bytes(spelling);
    if (piece_prefix && !is_first && !spelling.empty()) {
      if (spelling.starts_with(*piece_prefix)) return spelling.substr(piece_prefix->size());
      return joins_words ? joined_word(spelling) : ' ' + spelling;
    }
    if (replacement) {
      spelling =
          is_first && drops_first_marks ? Replacement{replacement->pattern, ""}(spelling) : (*replacement)(spelling);
    }
    if (byte_fallback) spelling = fallback_byte_or_same(std::move(spelling));
    if (is_first && spelling.starts_with(stripped)) spelling.erase(0, stripped.size());
    return spelling;
  }
};

std::string read_stripped(const Json& step) {
  const std::string content = step.at("content");
  if (step.at("stop") != 0 || (step.at("start") != 0 && step.at("start") != 1) || content.size() != 1) {
    fail(ErrorCode::unsupported, "Strip is supported only for one ASCII character at the start");
  }
  return step.at("start") == 1 ? content : "";
}

DecoderSteps read_decoder_steps(const Json& settings) {
  const std::vector<Json> list = flatten_sequences(settings, "decoders");
  if (list.empty()) fail(ErrorCode::unsupported, "a tokenizer with 0 decoders is not supported");
  auto next = list.begin();
  const auto take = [&](std::string_view type) {
    return next != list.end() && type_of(*next) == type ? &*next++ : nullptr;
  };

  DecoderSteps steps;
  steps.byte_level = take("ByteLevel") != nullptr;
  if (const Json* pieces = steps.byte_level ? nullptr : take("WordPiece")) {
    steps.piece_prefix = field_or<std::string>(*pieces, "prefix", "##");
    steps.joins_words = field_or(*pieces, "cleanup", true);
  } else if (!steps.byte_level) {
    if (const Json* replace = take("Replace")) {
      steps.replacement = read_replacement(*replace);
    } else if (const Json* step = take("Metaspace")) {
      const Metaspace metaspace = read_metaspace(*step);
      steps.replacement = {metaspace.mark, " "};
      steps.drops_first_marks = metaspace.prepend != Metaspace::Prepend::never;
    }
    steps.byte_fallback = take("ByteFallback") != nullptr;
    if (take("Fuse") && !steps.drops_first_marks) {
      if (const Json* strip = take("Strip")) steps.stripped = read_stripped(*strip);
    }
  }
  if (next != list.end()) {
    fail(ErrorCode::unsupported, "the decoder {} is not supported{}", type_of(*next),
         next == list.begin() ? "" : " after " + type_of(*(next - 1)));
  }
  return steps;
}

// Null for the ids that only the vocabulary has, or nothing does.
std::vector<const AddedToken*> added_tokens_by_id(const Vocabulary& vocabulary, const AddedTokens& added) {
  std::vector<const AddedToken*> tokens(vocabulary.end_id());
  for (const auto& [content, token] : added.by_content()) {
    if (token.id >= std::ssize(tokens)) tokens.resize(token.id + 1);
    tokens[token.id] = &token;
  }
  return tokens;
}

}  // namespace

Decoder::Decoder(const Json& settings, const Vocabulary& vocabulary, const AddedTokens& added,
                 const Normalizer& normalizer) {
  const DecoderSteps steps = read_decoder_steps(settings);
  replaces_each_byte_ = steps.byte_fallback;
  for (TokenId id = 0; const AddedToken* token : added_tokens_by_id(vocabulary, added)) {
    std::string spelling{token ? token->content : vocabulary.spelling(id)};
    if (token && token->normalized) spelling = normalizer.normalize(spelling);
    bytes_.push_back(steps.bytes(spelling, false));
    if (steps.piece_prefix || steps.drops_first_marks || !steps.stripped.empty())
      first_bytes_.push_back(steps.bytes(spelling, true));
    special_.push_back(token != nullptr && token->special);
    longest_token_ = std::max({longest_token_, bytes_[id].size(), first_bytes(id).size()});
    ++id;
  }
}

}  // namespace ingot::text
