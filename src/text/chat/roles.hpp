#pragma once

#include <optional>
#include <span>
#include <vector>

#include "text/chat/probes.hpp"

namespace ingot::chat {

/// The messages in an order of roles that the template takes, or nothing if none has to change. No word is lost:
/// a message gets another role, or joins its neighbour.
std::optional<std::vector<Message>> adapt_roles(std::span<const Message> messages, const Probes& probes);

}  // namespace ingot::chat
