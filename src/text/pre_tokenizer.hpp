#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "text/tokenizer_config.hpp"

namespace ingot::text {

/// The "pre_tokenizer" of tokenizer.json: splits text into words, which no token crosses.
class PreTokenizer {
 public:
  using Sink = std::function<void(std::string_view word)>;

  PreTokenizer(const io::Json& settings, const TokenizerConfig& config);

  /// Calls `sink` with each word in order, as plain bytes and never empty.
  void split(std::string_view text, const Sink& sink) const { split_from(0, text, sink); }

 private:
  void add_byte_level(const io::Json& step, const TokenizerConfig& config);
  void split_from(std::size_t step, std::string_view text, const Sink& sink) const;

  std::vector<std::function<void(std::string_view, const Sink&)>> steps_;
};

}  // namespace ingot::text
