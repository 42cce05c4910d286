#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.hpp"

namespace ingot::text {

/// The "normalizer" of tokenizer.json: rewrites text before it is split.
class Normalizer {
 public:
  explicit Normalizer(const io::Json& settings);

  std::string normalize(std::string_view text) const;

 private:
  std::vector<std::function<std::string(std::string_view)>> steps_;
};

}  // namespace ingot::text
