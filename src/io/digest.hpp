#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/file.hpp"

namespace ingot::io {

/// Tells bytes from those that an accident or an edit has made of them, as fast as they can be read. It always notices
/// one changed byte, but is no defence against forgery. Stored files depend on it, so it never changes.
class Digest {
 public:
  /// It does not matter how the bytes are split among calls.
  Digest& add(std::string_view bytes);

  /// The first `length` bytes of a file.
  Digest& add(const InputFile& file, std::uint64_t length);

  std::uint64_t value() const;

 private:
  void mix(const char* stripe);

  std::array<std::uint64_t, 4> lanes_{};  ///< Each takes one word of every stripe.
  std::string rest_;                      ///< Less than a stripe.
};

}  // namespace ingot::io
