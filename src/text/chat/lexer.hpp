#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot::chat {

struct Token {
  enum class Kind { data, open_output, open_block, close, name, string, number, symbol, end };

  Kind kind;
  std::string text;  ///< Of a string, with its escapes resolved; of data, without the white space that tags remove.
  int line;
};

/// Cuts UTF-8 into tokens, as Jinja does with trim_blocks and lstrip_blocks. The last is of the kind `end`.
/// `line` follows the progress, so that it tells where an Error was thrown.
std::vector<Token> read_tokens(std::string_view source, int& line);

}  // namespace ingot::chat
