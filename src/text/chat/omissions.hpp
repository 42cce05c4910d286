#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// A message without one thing that a model must see. If it renders as the whole does, the template leaves that out.
struct Omission {
  std::string what;  ///< Such as "the content".
  Value rest;
};

/// Those of a message's words and tool calls. The assistant's words are not among them, since templates drop its
/// thinking. Throws Error, with the message's number: unsupported for what is no text, such as an image, or
/// invalid_argument if words that it should have are missing.
std::vector<Omission> omissions_from(const Value& message, std::size_t number);

}  // namespace ingot::chat
