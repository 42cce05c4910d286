#pragma once

#include <ingot/chat_template.hpp>
#include <string_view>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// Follows each member of a request but "messages", as the APIs of chat models spell them. Throws Error, starting with
/// `origin`: bad_file for a value of the wrong kind, or unsupported for a member that asks for something else.
void read_request_members(const Dict& request, std::string_view origin, Conversation& conversation);

}  // namespace ingot::chat
