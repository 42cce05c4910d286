#pragma once

#include <ingot/generation.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "text/reply/object_reader.hpp"
#include "text/reply/reply_form.hpp"

namespace ingot::reply {

/// Turns the text of a reply's calls, from their opening on, into structures. It counts on the form's grammar to have
/// checked that text.
class CallParser {
 public:
  /// The form must outlive it.
  explicit CallParser(const Form& form)
      : form_{&form}, object_{form.calls ? form.calls->notation : grammar::Notation::json} {}

  /// Appends to `pieces` what the text, of whole characters, adds to each call.
  void push(std::string_view text, std::vector<ToolCallPiece>& pieces);

  const std::vector<ToolCall>& calls() const { return calls_; }

 private:
  enum class Place { before_name, name, object, between_tags, argument_name, value };

  void read(char c);
  void read_before_name(char c);
  void read_name(char c);
  void read_between_tags(char c);
  void read_argument_name(char c);
  void read_value(char c);

  /// Collects what is not blank, and returns whether that now ends with `marker`.
  bool reaches(std::string_view marker, char c);
  bool streams_value() const { return argument_ == nullptr || !argument_->other_value; }
  void go_to(Place place);
  void end_call();

  const Form* form_;
  std::vector<ToolCall> calls_;
  Place place_ = Place::before_name;
  std::string held_;
  ObjectReader object_;
  const grammar::Argument* argument_ = nullptr;
};

}  // namespace ingot::reply
