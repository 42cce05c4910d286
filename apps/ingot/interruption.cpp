#include "interruption.hpp"

namespace ingot::cli {
namespace {

/// It outlives every Interruption, since a handler may still be running on another thread.
Cancellation keyboard_cancellation;

}  // namespace

Interruption::Interruption() {
  keyboard_cancellation.reset();
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { keyboard_cancellation.cancel(); };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, &before_);
}

Interruption::~Interruption() { ::sigaction(SIGINT, &before_, nullptr); }

const Cancellation& Interruption::cancellation() { return keyboard_cancellation; }

}  // namespace ingot::cli
