#pragma once

#include <ingot/chat_template.hpp>
#include <string_view>
#include <vector>

namespace ingot::training {

/// What a record of the data says, if it is a conversation.
struct Dialogue {
  /// From "messages", or else "prompt" and "completion", which are texts or lists of messages. Of its other members
  /// only "tools" and "chat_template_kwargs" matter. Throws Error (bad_file), starting with `place`.
  static Dialogue parse(std::string_view json, std::string_view place);

  Conversation conversation;
  std::vector<std::size_t> replies;  ///< The messages to learn, of which there is at least one.
  bool is_pair_of_texts = false;     ///< A model with no template can learn those too.
};

}  // namespace ingot::training
