#pragma once

#include <cstddef>
#include <ingot/chat_template.hpp>
#include <ingot/generation.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "text/reply/call_parser.hpp"

namespace ingot::reply {

/// Takes a reply apart while it is written. The parts are the same however the text is cut. They lack the markers, and
/// the blanks beside those.
class ReplyParser {
 public:
  /// The form must outlive it.
  explicit ReplyParser(const Form& form);

  /// Replaces the token's text with what that adds to each part, until the next call. The last gets all that was held.
  void split(Token& token, bool is_last);

  const std::string& reasoning() const { return reasoning_; }
  std::int64_t reasoning_tokens() const { return reasoning_tokens_; }
  const std::string& text() const { return text_; }
  const std::vector<ToolCall>& calls() const { return call_parser_.calls(); }

  /// As OpenAI's API has an assistant's message with calls.
  Message message() const;

 private:
  enum class Place { start, reasoning, gap, before_text, text, calls };

  // Each uses up what it can of the held text, and returns whether it has come to another place.
  bool read();
  bool read_start();
  bool read_reasoning();
  bool read_gap();
  bool read_before_text();
  bool read_text();

  /// Whether the held text has one of these, or may yet have, after any blanks that the form allows.
  enum class Opening { none, possible, whole };
  Opening opening(std::string_view marker) const;

  /// Moves the held text up to `end` to a part, but for the blanks at its end.
  void move_to(std::string& part, std::size_t end);
  bool go_to(Place place);

  const Form* form_;
  Place place_;
  bool is_last_ = false;
  std::string held_;
  std::string reasoning_;
  std::int64_t reasoning_tokens_ = 0;
  std::string text_;
  CallParser call_parser_;
  std::vector<ToolCallPiece> pieces_;
};

}  // namespace ingot::reply
