#pragma once

#include <stdexcept>
#include <string>

namespace ingot {

/// The kind of an Error. Values never change; later releases may add more.
enum class ErrorCode {
  invalid_argument,  ///< The call itself is wrong: a shape, an id, an option.
  out_of_memory,
  cancelled,
  context_full,
  unsupported,  ///< Valid input that Ingot does not implement.
  bad_file,     ///< A file is missing, damaged, inconsistent or cannot be written.
  network,
  device_lost,
  diverged,  ///< A loss or a gradient of training is not finite.
};

/// What Ingot throws. The message names the file, op or device, and the remedy where there is one.
/// A size that overflows 64 bits is the one exception: it throws std::overflow_error.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error{message}, code_{code} {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace ingot
