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

  /// Calls `sink` with each word in order, as plain bytes and never empty. `is_first`: nothing comes before `text`.
  void split(std::string_view text, bool is_first, const Sink& sink) const { split_from(0, text, is_first, sink); }

 private:
  void add_byte_level(const io::Json& step, const TokenizerConfig& config);
  void add_metaspace(const io::Json& step);
  void split_from(std::size_t step, std::string_view text, bool is_first, const Sink& sink) const;

  std::vector<std::function<void(std::string_view, bool is_first, const Sink&)>> steps_;
};

/// Whether the vocabulary spells bytes, not characters. `steps` are all those of tokenizer.json.
bool is_byte_level(const io::Json& steps);

}  // namespace ingot::text
