#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/probes.hpp"

// Programs write conversations as OpenAI's API has them, and each template expects a form of its own.
namespace ingot::chat {

/// The parts of a message's content as one text. Nothing unless all of them are text.
std::optional<std::string> joined_parts(const List& parts);

/// The messages in that form, or nothing if none has to change. What is malformed stays, for the template to refuse.
std::optional<std::vector<Message>> adapt_messages(std::span<const Message> messages, const Probes& probes);

/// The same for tools. Those that only a hosted service can run, such as its search, are left out; empty if all are.
std::string adapt_tools(const std::string& tools, const Probes& probes);

}  // namespace ingot::chat
