#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "server/guard.hpp"

namespace ingot::cli {

/// The options that say who may use a server.
class GuardArguments {
 public:
  void declare(Arguments& arguments);

  /// Throws UsageError for a server that anyone could reach, unless that was asked for.
  server::Guard guard(const std::string& host, bool is_loopback) const;

 private:
  std::vector<std::string> read_keys() const;

  std::vector<std::string> keys_;
  std::optional<std::string> key_file_;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
  bool needs_no_key_ = false;
};

/// The items of lists with commas, without the spaces around them.
std::vector<std::string> split_lists(const std::vector<std::string>& lists);

}  // namespace ingot::cli
