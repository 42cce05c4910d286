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

  /// Each returns what it adds to the text, which is valid until the next call. The second lets go of all that was
  /// held.
  std::string_view push(std::string_view written);
  std::string_view finish();

  /// Gives a token the reasoning and the pieces of calls that have come since the last, until the next call.
  void take_parts(Token& token);

  bool is_reasoning() const { return place_ == Place::reasoning; }
  bool is_in_calls() const { return place_ == Place::calls; }

  const std::string& reasoning() const { return reasoning_; }
  std::int64_t reasoning_tokens() const { return reasoning_tokens_; }
  const std::vector<ToolCall>& calls() const { return call_parser_.calls(); }

  /// The assistant's message, from one with only the text. With whole calls it has the form of OpenAI's API. Otherwise
  /// it has the reasoning as it was written, so that it can be continued.
  Message message(Message text) const;

 private:
  enum class Place { start, reasoning, gap, before_text, text, calls };

  // Each uses up what it can of the held text, and returns whether it has come to another place.
  bool read();
  bool read_start();
  bool read_reasoning();
  bool read_gap();
  bool read_before_text();
  bool read_header();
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
  std::size_t taken_reasoning_ = 0;
  bool was_reasoning_ = place_ == Place::reasoning;  ///< At the last token.
  std::string lead_;                                 ///< All that was written up to the text.
  std::string text_;                                 ///< What is new of it.
  CallParser call_parser_;
  std::vector<ToolCallPiece> pieces_;
  std::vector<ToolCallPiece> taken_pieces_;
};

}  // namespace ingot::reply
