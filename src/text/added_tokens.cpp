#include "text/added_tokens.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "io/utf8.hpp"
#include "text/json_fields.hpp"
#include "text/oniguruma.hpp"
#include "text/pattern.hpp"

namespace ingot::text {
namespace {

bool is_space(std::string_view character) {
  static const Pattern space{R"(\p{White_Space})"};
  return space.find(character).has_value();
}

bool is_word(std::string_view character) {
  static const Pattern word{R"([\p{Alphabetic}\p{Nd}\p{Pc}\p{Join_Control})" + category_members("L") +
                            category_members("M") + ']'};
  return word.find(character).has_value();
}

bool stands_alone(std::string_view before, std::string_view after) {
  return (before.empty() || !is_word(last_character(before))) && (after.empty() || !is_word(first_character(after)));
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_space(last_character(text))) text.remove_suffix(last_character(text).size());
  return text;
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_space(first_character(text))) text.remove_prefix(first_character(text).size());
  return text;
}

}  // namespace

AddedToken read_added_token(const Json& settings) {
  const bool special = field_or(settings, "special", false);
  return {.content = settings.at("content"),
          .special = special,
          .normalized = field_or(settings, "normalized", !special),
          .single_word = field_or(settings, "single_word", false),
          .strip_left = field_or(settings, "lstrip", false),
          .strip_right = field_or(settings, "rstrip", false)};
}

void AddedTokens::add(AddedToken token, std::optional<TokenId> stated_id, const Vocabulary& vocabulary) {
  if (token.content.empty()) return;
  if (const auto earlier = tokens_.find(token.content); earlier != tokens_.end()) {
    token.id = earlier->second.id;
    token.special = token.special || earlier->second.special;
  } else if (const auto known = vocabulary.find(token.content)) {
    token.id = *known;
  } else {
    token.id = std::max(end_id_, vocabulary.count());
    if (!vocabulary.spelling(token.id).empty()) fail(ErrorCode::bad_file, "two tokens have the id {}", token.id);
  }
  if (stated_id && *stated_id != token.id) {
    fail(ErrorCode::bad_file, "the added token '{:.100}' is given the id {}, but its place in the vocabulary is {}",
         token.content, *stated_id, token.id);
  }
  end_id_ = std::max(end_id_, token.id + 1);
  AddedToken& entry = tokens_[token.content];
  entry = std::move(token);
}

AddedTokenFinder::AddedTokenFinder(const AddedTokens& tokens) {
  for (const auto& [content, token] : tokens.by_content()) {
    if (!token.normalized) tokens_.push_back(token);
  }
  index();
}

AddedTokenFinder::AddedTokenFinder(const AddedTokens& tokens, const Normalizer& normalizer) {
  for (const auto& [content, token] : tokens.by_content()) {
    if (token.normalized) tokens_.emplace_back(token).content = normalizer.normalize(content);
  }
  std::erase_if(tokens_, [](const AddedToken& token) { return token.content.empty(); });
  index();
}

void AddedTokenFinder::index() {
  std::ranges::sort(tokens_, {}, [](const AddedToken& token) { return std::tie(token.content, token.id); });
  for (const AddedToken& token : tokens_) first_bytes_.set(static_cast<unsigned char>(token.content.front()));
}

// The sorted list serves as a trie: each byte narrows it to the tokens that agree with the text so far.
// A special token that is partly plain is no match at all, so that plain text cannot hide a token beside it.
const AddedToken* AddedTokenFinder::longest_prefix(MarkedView source) const {
  const std::string_view text = source.text;
  if (!first_bytes_[static_cast<unsigned char>(text.front())]) return nullptr;
  const AddedToken* longest = nullptr;
  std::span<const AddedToken> agreeing = tokens_;
  for (std::size_t i = 0; i < text.size() && !agreeing.empty(); ++i) {
    const auto byte_of = [i](const AddedToken& token) { return std::string_view{token.content}.substr(i, 1); };
    agreeing = std::ranges::equal_range(agreeing, text.substr(i, 1), {}, byte_of);
    if (agreeing.empty() || agreeing.front().content.size() != i + 1) continue;
    if (!agreeing.front().special || !source.part(0, i + 1).partly_plain()) longest = &agreeing.front();
  }
  return longest;
}

void AddedTokenFinder::encode(MarkedView source, bool find_special, std::vector<TokenId>& tokens,
                              const std::function<void(MarkedView)>& encode_rest) const {
  const std::string_view text = source.text;
  std::size_t encoded = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    const AddedToken* token = longest_prefix(source.part(offset));
    const std::size_t begin = offset;
    // As in `tokenizers`, a token that is turned down below still hides those that overlap it.
    offset += token ? token->content.size() : 1;
    if (!token) continue;
    if (token->special && (!find_special || source.part(begin, offset - begin).any_plain())) continue;

    const std::string_view after = text.substr(offset);
    if (token->single_word && !stands_alone(text.substr(0, begin), after)) continue;
    if (begin > encoded) {
      const std::string_view before = text.substr(encoded, begin - encoded);
      encode_rest(source.part(encoded, (token->strip_left ? without_trailing_space(before) : before).size()));
    }
    tokens.push_back(token->id);
    encoded = token->strip_right ? text.size() - without_leading_space(after).size() : offset;
  }
  encode_rest(source.part(encoded));
}

}  // namespace ingot::text
