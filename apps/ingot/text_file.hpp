#pragma once

#include <ingot/tokenizer.hpp>
#include <string>
#include <vector>

namespace ingot::cli {

/// The tokens of a UTF-8 file or pipe. Unless `exact`, what an editor adds is taken off first: a byte-order mark, and
/// the carriage returns of a file whose lines all end in CRLF.
std::vector<TokenId> tokenize_file(const Tokenizer& tokenizer, const std::string& path, bool exact);

inline constexpr auto exact_help = "Keep the file's byte-order mark and CRLF line ends";

}  // namespace ingot::cli
