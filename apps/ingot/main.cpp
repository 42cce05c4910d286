#include <array>
#include <exception>
#include <new>

#include "commands.hpp"
#include "terminal.hpp"

int main(int argc, char** argv) {
  using namespace ingot::cli;
  try {
    ingot::set_warning_handler(warn);
    const std::array commands{run_command(),     chat_command(),    train_command(),   tokenize_command(),
                              eval_command(),    bench_command(),   inspect_command(), pull_command(),
                              devices_command(), selftest_command()};
    if (Command* command = parse({argv, argv + argc}, commands)) command->run();
    return 0;
  } catch (const UsageError& error) {
    tell("error", error.what());
    tell("usage", "`ingot --help` lists the commands, and `ingot COMMAND --help` their arguments");
    return 2;
  } catch (const std::bad_alloc&) {
    tell("error", "out of memory");
  } catch (const std::exception& error) {
    tell("error", error.what());
  }
  return 1;
}
