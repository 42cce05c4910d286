#pragma once

#include <ingot/chat_template.hpp>
#include <ingot/tokenizer.hpp>
#include <string>
#include <vector>

namespace ingot::cli {

/// The text of a file or pipe. Unless `exact`, what an editor adds is taken off: a byte-order mark, and the carriage
/// returns of a file whose lines all end in CRLF.
std::string read_text(const std::string& path, bool exact);

/// The tokens of that text, which must be UTF-8.
std::vector<TokenId> tokenize_file(const Tokenizer& tokenizer, const std::string& path, bool exact);

Conversation read_conversation(const std::string& path);

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline constexpr auto exact_help = "Keep the file's byte-order mark and CRLF line ends";

}  // namespace ingot::cli
