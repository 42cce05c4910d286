#pragma once

#include <cstddef>
#include <ingot/chat_template.hpp>
#include <span>

#include "text/chat/value.hpp"

namespace ingot::chat {

std::size_t count_input_bytes(std::span<const Message> messages, const ChatTemplateOptions& options);

/// Adds the variables that `apply_chat_template` passes. Throws Error (invalid_argument) for malformed input.
void add_inputs(Dict& variables, std::span<const Message> messages, const ChatTemplateOptions& options);

}  // namespace ingot::chat
