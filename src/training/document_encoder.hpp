#pragma once

#include <cstddef>
#include <functional>
#include <ingot/tokenizer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::training {

/// Gives a text that comes in stretches the tokens that it would have as a whole, with its start and end tokens once.
class DocumentEncoder {
 public:
  using Sink = std::function<void(std::span<const TokenId>)>;

  /// `end_tokens` are those at which the model stops.
  DocumentEncoder(Tokenizer tokenizer, std::vector<TokenId> end_tokens, Sink sink);

  /// Whole characters.
  void add(std::string_view text);

  /// Ends the text, so that another may follow. A record gets an end token even if the tokenizer adds none.
  void finish(bool is_record);

 private:
  std::vector<TokenId> encode(std::string_view text) const;
  void take_in_waiting();
  bool splice_waiting();
  void give(std::size_t end);
  bool has_end_token() const;

  Tokenizer tokenizer_;
  std::span<const TokenId> before_;  ///< What the tokenizer puts around a text.
  std::span<const TokenId> after_;
  std::vector<TokenId> end_tokens_;
  Sink sink_;

  std::string text_;             ///< The latest stretch, after the end of the one before.
  std::vector<TokenId> tokens_;  ///< Of `text_`. The last few may change with what follows.
  std::size_t given_ = 0;        ///< So many of them stand for text that the sink already has.
  std::string waiting_;          ///< What follows `text_`.
  bool has_started_ = false;
};

}  // namespace ingot::training
