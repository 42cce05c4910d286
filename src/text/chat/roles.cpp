#include "text/chat/roles.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace ingot::chat {
namespace {

bool is_instruction(const Message& message) { return message.role == "system" || message.role == "developer"; }

bool has_plain_content(const Message& message) { return message.fields.find("\"content\"") == std::string::npos; }

/// Whether every template takes the two in this order.
bool is_usual_pair(const Message& first, const Message& second) {
  return first.role != "developer" && !is_instruction(second) && (first.role != "tool" || second.role != "user");
}

}  // namespace

std::optional<std::vector<Message>> adapt_roles(std::span<const Message> messages, const Probes& probes) {
  if (std::ranges::adjacent_find(messages, std::not_fn(is_usual_pair)) == messages.end()) return std::nullopt;
  const bool takes_developer = probes.mentions("developer");
  const bool takes_second_system = probes.takes_roles({"system", "system", "user"});
  const bool takes_late_system = probes.takes_roles({"system", "user", "assistant", "system", "user"});
  const bool takes_user_after_tool = probes.takes_user_after_tool();

  std::vector<Message> adapted;
  bool is_at_start = true;
  bool follows_instruction = false;  // One that has become a user's message.
  for (Message message : messages) {
    is_at_start = is_at_start && is_instruction(message);
    if (message.role == "developer" && !takes_developer) message.role = "system";
    const bool is_recast = is_instruction(message) && !is_at_start && !takes_late_system;
    if (is_recast) message.role = "user";

    const std::string_view last = adapted.empty() ? std::string_view{} : adapted.back().role;
    const bool joins = message.role == "user" ? (last == "user" && (is_recast || follows_instruction)) ||
                                                    (last == "tool" && !takes_user_after_tool)
                                              : is_at_start && !last.empty() && !takes_second_system;
    follows_instruction = is_recast;
    if (joins && has_plain_content(message) && has_plain_content(adapted.back())) {
      adapted.back().content.append("\n\n").append(message.content);
    } else {
      adapted.push_back(std::move(message));
    }
  }
  return adapted;
}

}  // namespace ingot::chat
