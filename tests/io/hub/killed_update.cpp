// Updates the model that its argument names, and dies halfway with no chance to clean up. It is a program of its own
// because a death test would fork while the mock hub's threads run.
#include <csignal>
#include <ingot/hub.hpp>

int main(int /*count*/, char** arguments) {
  const auto die_halfway = [](const ingot::Progress& progress) {
    if (progress.done > progress.total / 2) std::raise(SIGKILL);
  };
  ingot::pull(arguments[1], {.update = true, .monitor = {.on_progress = die_halfway}});
}
