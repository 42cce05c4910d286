#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

struct pcre2_real_code_8;

namespace ingot::text {

/// A compiled PCRE2 pattern over valid UTF-8. Copies share it, and any thread may use it.
class Pattern {
 public:
  enum class Syntax { regex, literal };

  struct Match {
    std::size_t begin;
    std::size_t end;
  };

  /// Throws Error (unsupported) if PCRE2 refuses it.
  explicit Pattern(std::string_view source, Syntax syntax = Syntax::regex);

  /// The first match at or after the character at `offset`. Throws Error (unsupported) if it backtracks without end.
  std::optional<Match> find(std::string_view text, std::size_t offset = 0) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace ingot::text
