#pragma once

#include <cstdint>
#include <ingot/embedding.hpp>
#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"

namespace ingot::cli {

/// --input and --truncate, for a command that reads many texts: lines that are not blank, or JSON Lines with "text".
class TextLines {
 public:
  void declare(Arguments& arguments);

  /// Throws UsageError without --input, and Error (bad_file) with the line.
  void read();

  const std::vector<std::string>& texts() const { return texts_; }
  const std::vector<std::int64_t>& line_numbers() const { return line_numbers_; }

  /// With which an error names the line. They refer to this object.
  ReadOptions options() const;

 private:
  std::optional<std::string> input_;
  bool truncate_ = false;
  std::string name_;
  std::vector<std::string> texts_;
  std::vector<std::int64_t> line_numbers_;
};

/// As JSON, each in the fewest digits that read back exactly.
std::string json_list(const std::vector<float>& numbers);

}  // namespace ingot::cli
