#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "text/chat/syntax.hpp"

// Most templates write each message in one pass of a loop, and write it the same way at every turn. So a rendering
// notes what those passes read, and the next one skips them if it would read the same.
namespace ingot::chat {

/// All passes but the last of a loop at a template's top level. They can change nothing but the output and namespaces,
/// and those that touch a namespace never hold again.
class Passes {
 public:
  /// They have read a variable from outside the loop: all of it, or one item of a list.
  void note(const std::string& name, const Value& value, std::optional<std::size_t> index = {});

  /// Whether a loop over `new_items` starts with the same passes. `look_up` gives the variables outside it.
  bool hold_for(const Value& new_items, const std::function<Value(const std::string&)>& look_up) const;

  Value items;  ///< With that of the last pass, which the one before could see.
  Text output;
  bool has_finished_one = false;  ///< Without `continue`.

 private:
  struct Read {
    Value value;
    std::optional<std::size_t> first_items;  ///< If only so many of a list matter.
  };

  std::map<std::string, Read> reads_;
};

/// By their loops. It must be destroyed outside any Budget, since it outlives the one that paid for it.
using LoopMemory = std::map<const Statement*, Passes>;

}  // namespace ingot::chat
