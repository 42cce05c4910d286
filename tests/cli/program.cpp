#include "cli/program.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <utility>

namespace ingot::test {

#ifdef __APPLE__
constexpr std::uint64_t resident_unit_bytes = 1;
#else
constexpr std::uint64_t resident_unit_bytes = 1024;
#endif

Process::Process(std::vector<std::string> launcher, const std::vector<std::string>& arguments) {
  std::vector<std::string> words = std::move(launcher);
  words.emplace_back(INGOT_PROGRAM);
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();

  const std::string out = folder_ / "out";
  const std::string err = folder_ / "err";
  write_file(out, "");
  write_file(err, "");
  id_ = ::fork();
  if (id_ < 0) throw std::runtime_error{"cannot run ingot"};
  if (id_ == 0) {
    ::dup2(::creat(out.c_str(), S_IRUSR | S_IWUSR), STDOUT_FILENO);
    ::dup2(::creat(err.c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
    ::execvp(pointers.front(), pointers.data());
    ::_exit(127);
  }
}

Process::~Process() {
  send(SIGKILL);
  if (id_ > 0) ::waitpid(id_, nullptr, 0);
}

void Process::send(int signal) const {
  if (id_ > 0) ::kill(id_, signal);
}

Outcome Process::wait() {
  int status = 0;
  rusage usage{};
  if (::wait4(std::exchange(id_, 0), &status, 0, &usage) < 0) throw std::runtime_error{"cannot wait for ingot"};
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(folder_ / "out"), read_file(folder_ / "err"),
          static_cast<std::uint64_t>(usage.ru_maxrss) * resident_unit_bytes};
}

Outcome run_ingot(const std::vector<std::string>& arguments, const std::vector<std::string>& settings) {
  std::vector<std::string> launcher{"env"};
  launcher.insert(launcher.end(), settings.begin(), settings.end());
  return Process{launcher, arguments}.wait();
}

Json ingot_json(std::vector<std::string> arguments) {
  arguments.emplace_back("--json");
  const Outcome outcome = run_ingot(arguments);
  if (outcome.status != 0) throw std::runtime_error{outcome.err};
  return Json::parse(outcome.out);
}

}  // namespace ingot::test
