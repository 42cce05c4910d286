#include "text/vocabulary.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/fail.hpp"

namespace ingot::text {
namespace {

constexpr TokenId vacant = -1;

StringList ordered_by_id(const StringList& spellings, const std::vector<TokenId>& ids) {
  std::vector<std::int32_t> index_of_id(ids.empty() ? 0 : std::ranges::max(ids) + 1, vacant);
  for (std::int32_t index = 0; const TokenId id : ids) {
    if (index_of_id[id] != vacant) fail(ErrorCode::bad_file, "two tokens have the id {}", id);
    index_of_id[id] = index++;
  }
  StringList ordered;
  for (const std::int32_t index : index_of_id) ordered.push_back(index == vacant ? "" : spellings[index]);
  return ordered;
}

}  // namespace

TokenId read_token_id(const io::Json& value) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() >= max_token_count) {
    fail(ErrorCode::bad_file, "the token id {:.40} is not an integer from 0 to {}", value.dump(), max_token_count - 1);
  }
  return value.get<TokenId>();
}

Vocabulary::Vocabulary(const StringList& spellings, const std::vector<TokenId>& ids)
    : count_{static_cast<TokenId>(ids.size())},
      spellings_{ordered_by_id(spellings, ids)},
      slots_(std::bit_ceil(2 * ids.size()), vacant) {
  for (const TokenId id : ids) {
    TokenId& slot = slots_[slot_of(spellings_[id])];
    if (slot != vacant) fail(ErrorCode::bad_file, "the token '{:.100}' is listed twice", spellings_[id]);
    slot = id;
  }
}

std::optional<TokenId> Vocabulary::find(std::string_view spelling) const noexcept {
  const TokenId token = slots_[slot_of(spelling)];
  return token == vacant ? std::nullopt : std::optional{token};
}

TokenId Vocabulary::at(std::string_view spelling, std::string_view user) const {
  if (spelling.empty()) fail(ErrorCode::bad_file, "{} needs a token that is not empty", user);
  const auto token = find(spelling);
  if (!token) fail(ErrorCode::bad_file, "{} needs the token '{:.100}', which is not in the vocabulary", user, spelling);
  return *token;
}

std::size_t Vocabulary::slot_of(std::string_view spelling) const noexcept {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>{}(spelling)&mask;
  while (slots_[slot] != vacant && spellings_[slots_[slot]] != spelling) slot = (slot + 1) & mask;
  return slot;
}

}  // namespace ingot::text
