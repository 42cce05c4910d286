#pragma once

#include <bitset>
#include <functional>
#include <ingot/tokenizer.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "text/marked_text.hpp"
#include "text/normalizer.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// A token that is looked for in the text itself, ahead of the model.
struct AddedToken {
  std::string content;
  TokenId id = 0;
  bool special = false;
  bool normalized = false;   ///< Looked for after the normalizer has run, not before.
  bool single_word = false;  ///< Not found next to a word character.
  bool strip_left = false;   ///< Takes in the white space before it.
  bool strip_right = false;
};

/// All but the id.
AddedToken read_added_token(const io::Json& settings);

/// Collects added tokens from the files that name them, and numbers them as `tokenizers` does.
class AddedTokens {
 public:
  /// A token keeps any id that it has here or in the vocabulary, else takes the next one. `tokenizers` overrules a
  /// file that states another id; the model would then get wrong ids, so this throws Error (bad_file).
  void add(AddedToken token, std::optional<TokenId> stated_id, const Vocabulary& vocabulary);

  void make_special(std::string_view content) {
    if (const auto found = tokens_.find(content); found != tokens_.end()) found->second.special = true;
  }

  const auto& by_content() const noexcept { return tokens_; }

 private:
  std::map<std::string, AddedToken, std::less<>> tokens_;
  TokenId end_id_ = 0;
};

/// Finds added tokens in a text: the leftmost first, and of those the longest.
class AddedTokenFinder {
 public:
  /// Finds those that are looked for before normalizing.
  explicit AddedTokenFinder(const AddedTokens& tokens);

  /// Finds the others.
  AddedTokenFinder(const AddedTokens& tokens, const Normalizer& normalizer);

  /// Appends the tokens found to `tokens`, and in between has `encode_rest` append those of the other text.
  void encode(MarkedView source, bool find_special, std::vector<TokenId>& tokens,
              const std::function<void(MarkedView)>& encode_rest) const;

 private:
  void index();
  const AddedToken* longest_prefix(MarkedView source) const;

  std::vector<AddedToken> tokens_;  // Sorted by content.
  std::bitset<256> first_bytes_;
};

}  // namespace ingot::text
