#pragma once

#include <string_view>
#include <vector>

#include "text/grammar/notation.hpp"

namespace ingot::chat {

/// How a family of models writes its calls of tools:
///
///     first NAME before_arguments ARGUMENTS after_arguments (next NAME ... after_arguments)... last
///
/// Those five are regular expressions, in which `~` stands for a few blanks or none.
struct CallFormat {
  /// What its templates write, without blanks, for a conversation in which the tool "probe" is offered and called.
  std::string_view sign{};
  /// The texts with which the calls may start. One with NAME stands for each tool's.
  std::vector<std::string_view> openings{};
  bool only_opens_reply = false;  ///< Anywhere else, an opening is text.
  /// Those of its markers that a tokenizer may have as special tokens.
  std::vector<std::string_view> markers{};

  std::string_view first{};
  std::string_view next{};  ///< Empty if there is only one call.
  std::string_view before_arguments{};
  std::string_view after_arguments{};
  std::string_view last{};
  std::string_view before_name{};  ///< What `first` and `next` end with, without blanks; in Python, `[` or `,`.

  grammar::Notation notation = grammar::Notation::json;

  /// If these are empty, the arguments are an object. Else they stand one by one, and strings have no quotes.
  struct Tags {
    std::string_view before_name{};
    std::string_view after_name{};
    std::string_view after_value{};
    std::string_view last{};
  } tags{};

  /// For a template that leaves a message's calls out: what surrounds each `{"name": ..., "arguments": ...}`, or each
  /// call of Python.
  struct Spelling {
    std::string_view first{};
    std::string_view next{};
    std::string_view last{};
  } spelling{};
};

/// The format whose sign is in that conversation's text, or null.
const CallFormat* call_format_in(std::string_view text);

}  // namespace ingot::chat
