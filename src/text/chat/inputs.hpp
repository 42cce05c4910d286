#pragma once

#include <cstddef>
#include <ingot/chat_template.hpp>
#include <utility>
#include <vector>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// Messages as a template sees them. They are made outside any Budget, and so can serve many renderings.
class Messages {
 public:
  /// Throws Error (invalid_argument) for a malformed one.
  void push(const Message& message);
  void truncate(std::size_t size);
  void replace(std::size_t index, Value message) { values_[index] = std::move(message); }

  const std::vector<Value>& values() const { return values_; }
  std::size_t bytes() const { return ends_.empty() ? 0 : ends_.back(); }

 private:
  std::vector<Value> values_;
  std::vector<std::size_t> ends_;  ///< The bytes of each and all before it.
};

/// Adds the variables that `apply_chat_template` passes. Throws Error (invalid_argument) for malformed input.
void add_inputs(Dict& variables, const Messages& messages, const ChatTemplateOptions& options);

}  // namespace ingot::chat
