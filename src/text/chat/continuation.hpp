#pragma once

#include "text/chat/inputs.hpp"

// A template closes every message. To continue the last, its text gets a mark, and the rendering is cut there.
// Both throw Error (unsupported) for a message that cannot be continued.
namespace ingot::chat {

Messages with_end_mark(Messages messages);
Text up_to_end_mark(const Text& text);

}  // namespace ingot::chat
