#include "text/unigram.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/utf8.hpp"
#include "text/json_fields.hpp"

namespace ingot::text {
namespace {

constexpr std::size_t max_piece_bytes = 256;  ///< Each character of a text costs this many lookups.
constexpr double unknown_penalty = 10;        ///< As in SentencePiece.

}  // namespace

Unigram::Unigram(const TokenizerFile& file)
    : vocabulary_{file.spellings, file.ids},
      scores_{file.scores},
      unknown_{read_token_id(file.settings.at("model").at("unk_id"))},
      unknown_score_{scores_.empty() ? 0 : std::ranges::min(scores_) - unknown_penalty} {
  if (scores_.size() != file.ids.size() || unknown_ >= vocabulary_.count()) {
    fail(ErrorCode::bad_file, "model.vocab must be a list of tokens with their scores, and unk_id one of them");
  }
  if (field_or(file.settings.at("model"), "byte_fallback", false)) {
    fail(ErrorCode::unsupported, "Unigram with byte_fallback is not supported");
  }
  for (const TokenId token : file.ids) longest_ = std::max(longest_, vocabulary_.spelling(token).size());
  if (longest_ > max_piece_bytes) {
    fail(ErrorCode::unsupported, "a token of Unigram has {} bytes, but may have {}", longest_, max_piece_bytes);
  }
}

void Unigram::exclude(TokenId token) {
  if (token < std::ssize(scores_)) scores_[token] = -std::numeric_limits<double>::infinity();
}

void Unigram::encode(std::string_view word, Workspace& paths, std::vector<TokenId>& tokens) const {
  paths.assign(word.size() + 1, {});
  for (std::size_t start = 0; start < word.size();) {
    const auto offer = [&](std::size_t length, TokenId token, double score) {
      const Path path{paths[start].score + score, static_cast<std::uint32_t>(length), token};
      if (Path& best = paths[start + length]; best.length == 0 || path.score > best.score) best = path;
    };
    const std::string_view rest = word.substr(start);
    const std::size_t first = first_character(rest).size();
    for (std::size_t length = first; length <= std::min(std::max(longest_, first), rest.size()); ++length) {
      if (length < rest.size() && is_continuation(rest[length])) continue;
      if (const auto token = vocabulary_.find(rest.substr(0, length)); token && std::isfinite(scores_[*token])) {
        offer(length, *token, scores_[*token]);
      } else if (length == first) {
        offer(length, unknown_, unknown_score_);
      }
    }
    start += first;
  }

  const auto before = std::ssize(tokens);
  for (std::size_t end = word.size(); end > 0; end -= paths[end].length) {
    const bool joins_unknown = paths[end].token == unknown_ && std::ssize(tokens) > before && tokens.back() == unknown_;
    if (!joins_unknown) tokens.push_back(paths[end].token);
  }
  std::reverse(tokens.begin() + before, tokens.end());
}

}  // namespace ingot::text
