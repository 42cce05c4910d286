#include <fmt/core.h>

#include <ingot/error.hpp>
#include <ingot/ops.hpp>
#include <ingot/version.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "conformance/suite.hpp"
#include "terminal.hpp"
#include "trace_file.hpp"

namespace ingot::cli {
namespace {

/// One fault tends to fail every case of a check.
constexpr std::size_t most_failures_shown = 5;

std::string driver_of(Device device) {
  return device == Device::cpu() ? fmt::format("{} kernels", cpu_path()) : device.capabilities().driver;
}

std::string to_text(const conformance::Outcome& outcome) {
  if (outcome.failures.empty()) return "skipped: " + outcome.skipped + '\n';
  std::string text = "FAILED\n";
  const std::size_t shown = std::min(outcome.failures.size(), most_failures_shown);
  for (std::size_t i = 0; i < shown; ++i) text += fmt::format("    {}\n", outcome.failures[i]);
  if (shown < outcome.failures.size()) text += fmt::format("    and {} more\n", outcome.failures.size() - shown);
  return text;
}

class Selftest final : public Command {
 public:
  Selftest() : Command{"selftest", "Check that a device behaves, and computes, as it should"} {}

  void declare(Arguments& arguments) override {
    arguments.option("--device ID", device_, "One of `ingot devices` (default: the fastest)");
    arguments.option("--only PATTERN", only_, "The checks whose names hold this; * is any text, and a comma means or");
    arguments.flag("--quick", quick_, "Fewer checks and tiny shapes, which still reach every kernel");
    arguments.flag("--verbose", verbose_, "Name every check as it starts, to find one that crashes or hangs");
    arguments.flag("--json", json_, "Print the result as JSON");
    trace_.declare(arguments);
  }

  void run() override {
    const std::vector<conformance::Check> checks = chosen_checks();
    const Device device = device_ ? Device::get(*device_) : Device::best();
    result_ = {{"version", version()},        {"device", device.id()},   {"name", device.capabilities().name},
               {"driver", driver_of(device)}, {"quick", quick_},         {"passed", 0},
               {"failed", Json::array()},     {"skipped", Json::array()}};
    say(fmt::format("ingot    {}\ndevice   {}, {}\ndriver   {}\n", version(), device.id(), device.capabilities().name,
                    driver_of(device)));
    trace_.around({}, [&] {
      for (const conformance::Check& check : checks) run_one(check, device);
    });

    const std::size_t failed = result_["failed"].size();
    const std::size_t skipped = result_["skipped"].size();
    const std::size_t passed = checks.size() - failed - skipped;
    result_["passed"] = passed;
    say(fmt::format("{} passed, {} failed, {} skipped{}\n", passed, failed, skipped, quick_ ? " (quick run)" : ""));
    if (json_) print_json(result_);
    if (failed > 0)
      throw std::runtime_error{fmt::format("{} failed {} of {} checks", device.id(), failed, checks.size())};
  }

 private:
  std::vector<conformance::Check> chosen_checks() const {
    std::vector<conformance::Check> checks = conformance::checks();
    std::erase_if(checks, [&](const conformance::Check& check) {
      return (quick_ && check.length == conformance::Length::full) ||
             !conformance::matches(check.name(), only_.value_or("*"));
    });
    if (checks.empty()) {
      throw UsageError{
          fmt::format(R"(--only: no {}check has "{}" in its name; names start with "dialect.", "ops." or "runtime.")",
                      quick_ ? "quick " : "", only_.value_or(""))};
    }
    return checks;
  }

  void run_one(const conformance::Check& check, Device device) {
    if (verbose_) tell("checking", check.name());
    const conformance::Outcome outcome = conformance::run(check, {.device = device, .quick = quick_});
    if (!outcome.failures.empty()) {
      result_["failed"].push_back({{"name", check.name()}, {"failures", outcome.failures}});
    } else if (!outcome.skipped.empty()) {
      result_["skipped"].push_back({{"name", check.name()}, {"reason", outcome.skipped}});
    } else {
      return;
    }
    say(check.name() + ' ' + to_text(outcome));
  }

  void say(const std::string& text) const {
    if (!json_) print(text);
  }

  std::optional<std::string> device_;
  std::optional<std::string> only_;
  bool quick_ = false;
  bool verbose_ = false;
  bool json_ = false;
  TraceFile trace_;
  Json result_;
};

}  // namespace

std::unique_ptr<Command> selftest_command() { return std::make_unique<Selftest>(); }

}  // namespace ingot::cli
