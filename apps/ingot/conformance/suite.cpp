#include "conformance/suite.hpp"

#include <algorithm>
#include <ingot/stream.hpp>
#include <mutex>
#include <utility>

#include "conformance/check.hpp"
#include "conformance/threads.hpp"

namespace ingot::conformance {
namespace {

struct Skip {
  std::string reason;
};

struct Running {
  Settings settings;
  std::mutex mutex;
  std::vector<std::string> failures;
};

Running running;
thread_local std::vector<std::string> notes;

std::vector<Check>& registry() {
  static std::vector<Check> all;
  return all;
}

void add_failure(std::string message) {
  for (const std::string& note : notes) message += "; " + note;
  const std::scoped_lock lock{running.mutex};
  running.failures.push_back(std::move(message));
}

void report_what_escapes(const std::function<void()>& action) {
  const DeviceScope scope{device()};
  try {
    action();
  } catch (const std::exception& error) {
    add_failure(fmt::format("threw \"{}\"", error.what()));
  }
}

bool holds_in_order(std::string_view name, std::string_view pattern) {
  const std::string_view first = pattern.substr(0, pattern.find('*'));
  const std::size_t start = name.find(first);
  if (start == std::string_view::npos) return false;
  return first == pattern || holds_in_order(name.substr(start + first.size()), pattern.substr(first.size() + 1));
}

}  // namespace

bool add_check(const char* area, const char* fixture, const char* behaviour, Length length, void (*body)()) {
  const std::string group = fmt::format("{}.{}", area, fixture);
  std::vector<Check>& all = registry();
  all.insert(std::ranges::upper_bound(all, group, {}, &Check::group), {group, behaviour, length, body});
  return true;
}

std::vector<Check> checks() { return registry(); }

bool matches(std::string_view name, std::string_view patterns) {
  const std::string_view first = patterns.substr(0, patterns.find(','));
  if (!first.empty() && holds_in_order(name, first)) return true;
  return first != patterns && matches(name, patterns.substr(first.size() + 1));
}

Outcome run(const Check& check, const Settings& settings) {
  running.settings = settings;
  Outcome outcome;
  try {
    report_what_escapes(check.body);
  } catch (const Skip& skipped) {
    outcome.skipped = skipped.reason;
  }
  // A failure that the check left in the stream is its own, not the next one's.
  report_what_escapes([] { Stream::current(device()).wait(); });
  outcome.failures = std::exchange(running.failures, {});
  return outcome;
}

Device device() { return running.settings.device; }
bool is_quick() { return running.settings.quick; }

// NOLINTNEXTLINE(bugprone-std-exception-baseclass): a check that catches exceptions must not catch this
void skip(const std::string& reason) { throw Skip{reason}; }

void on_threads(int count, const std::function<void(int)>& body) {
  run_together(count, [&](int index) { report_what_escapes([&] { body(index); }); });
}

Note::Note(std::string text) { notes.push_back(std::move(text)); }
Note::~Note() { notes.pop_back(); }

void report_failure(const std::string& message, Place place) {
  const std::string_view path = place.file_name();
  add_failure(fmt::format("{}:{}: {}", path.substr(path.find_last_of('/') + 1), place.line(), message));
}

void expect(bool holds, const char* claim, Place place) {
  if (!holds) report_failure(fmt::format("expected that {}", claim), place);
}

void expect_error(const std::function<void()>& action, ErrorCode code, const std::vector<std::string>& parts,
                  Place place) {
  try {
    action();
    report_failure("nothing was thrown", place);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code) {
      report_failure(fmt::format("\"{}\" has the code {}, not {}", message, static_cast<int>(error.code()),
                                 static_cast<int>(code)),
                     place);
    }
    for (const std::string& part : parts) {
      if (message.find(part) != std::string_view::npos) continue;
      report_failure(fmt::format(R"("{}" does not mention "{}")", message, part), place);
    }
  }
}

}  // namespace ingot::conformance
