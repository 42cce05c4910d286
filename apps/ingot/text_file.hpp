#pragma once

#include <cstddef>
#include <ingot/chat_template.hpp>
#include <string>

namespace ingot::cli {

inline constexpr std::size_t max_text_bytes = std::size_t{256} << 20;

/// All of a file or pipe, or of standard input for "-", as a TextReader gives it.
std::string read_text(const std::string& path, bool exact);

Conversation read_conversation(const std::string& path);

inline constexpr auto exact_help = "Keep the file's byte-order mark and carriage returns";

}  // namespace ingot::cli
