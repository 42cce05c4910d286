#pragma once

#include <functional>
#include <optional>
#include <string>

#include "arguments.hpp"

namespace ingot::cli {

/// The option --trace FILE.
class TraceFile {
 public:
  void declare(Arguments& arguments);

  /// Calls `work` and, if the option was given, writes its trace, also when it throws.
  void around(const std::function<void()>& work) const;

 private:
  std::optional<std::string> path_;
};

}  // namespace ingot::cli
