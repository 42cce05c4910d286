#pragma once

#include <csignal>
#include <ingot/monitor.hpp>

namespace ingot::cli {

/// While it lives, Ctrl-C sets its cancellation and does not end the program. One at a time.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  static const Cancellation& cancellation();

 private:
  struct sigaction before_{};
};

}  // namespace ingot::cli
