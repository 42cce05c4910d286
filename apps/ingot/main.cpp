#include <array>
#include <csignal>
#include <exception>
#include <ingot/memory_limit.hpp>
#include <new>

#include "commands.hpp"
#include "terminal.hpp"

int main(int argc, char** argv) {
  using namespace ingot::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A file past its size limit is then an error like a full disk.
  try {
    ingot::set_warning_handler(warn);
    const std::array commands{run_command(),      chat_command(),     batch_command(),
#if INGOT_SERVER
                              serve_command(),
#endif
                              embed_command(),    rerank_command(),   train_command(), merge_command(),
                              quantize_command(), tokenize_command(), eval_command(),  bench_command(),
                              inspect_command(),  pull_command(),     list_command(),  remove_command(),
                              devices_command(),  selftest_command()};
    if (Command* command = parse({argv, argv + argc}, commands)) command->run();
    return 0;
  } catch (const UsageError& error) {
    tell("error", error.what());
    tell("usage", "`ingot --help` lists the commands, and `ingot COMMAND --help` their arguments");
    return 2;
  } catch (const std::bad_alloc&) {
    const std::string limit = ingot::describe_memory_limit();
    tell("error", limit.empty() ? "out of memory" : "out of memory, since " + limit);
  } catch (const std::exception& error) {
    tell("error", error.what());
  }
  return 1;
}
