#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "text/marked_text.hpp"

namespace ingot::text {

/// The "normalizer" of tokenizer.json: rewrites text before it is split.
class Normalizer {
 public:
  explicit Normalizer(const io::Json& settings);

  /// What is made from a plain byte is plain.
  MarkedText normalize(MarkedView text) const;
  std::string normalize(std::string_view text) const { return normalize(MarkedView{text, {}}).text; }

 private:
  std::vector<std::function<MarkedText(MarkedView)>> steps_;
};

/// Of valid UTF-8.
std::string lower_case(std::string_view text);

}  // namespace ingot::text
