#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/models.hpp"

namespace ingot::test {

struct Outcome {
  int status = 0;  ///< -1 if a signal ended it.
  std::string out;
  std::string err;
  std::uint64_t peak_resident_bytes = 0;
};

/// Runs `ingot`, with `settings` such as "NAME=value" added to its environment.
Outcome run_ingot(const std::vector<std::string>& arguments, const std::vector<std::string>& settings = {});

/// Adds --json. Throws unless it succeeds.
Json ingot_json(std::vector<std::string> arguments);

}  // namespace ingot::test
