#include "terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <ingot/bytes.hpp>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string>
#include <system_error>
#include <utility>

#include "printable.hpp"

namespace ingot::cli {
namespace {

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

class ProgressBar {
 public:
  void show(const Progress& progress) {
    if (progress.stage == "generate" || progress.stage == "train") return;  // These show their own progress.
    const std::scoped_lock lock{mutex_};
    const auto now = Clock::now();
    if (progress.stage == "prompt" && progress.done == 0) stage_.clear();  // A chat has one for each reply.
    if (progress.stage != stage_) {
      stage_ = progress.stage;
      next_drawing_ = now + interval;
      if (!is_terminal_ && stage_ == "download") tell("downloading", format_bytes(progress.total - progress.done));
    }
    if (!is_terminal_ && (stage_ == "sample" || stage_ == "weigh" || stage_ == "round")) {  // These take minutes.
      show_line(fmt::format("{:<9}{}", stage_, describe(progress)), /*is_last=*/false);
    }
    if (!is_terminal_ || now < next_drawing_) return;
    next_drawing_ = now + interval;
    write_to_stderr(fmt::format("\r{:<9}{}\033[K", stage_, describe(progress)));
    is_drawn_ = true;
  }

  void show_line(std::string_view line, bool is_last) {
    const std::scoped_lock lock{mutex_};
    const auto now = Clock::now();
    if (now < next_line_ && !is_last) return;
    next_line_ = now + (is_terminal_ ? interval : log_interval);
    write_to_stderr(is_terminal_ ? fmt::format("\r{}\033[K", line) : std::string{line});
    is_drawn_ = is_terminal_ && !is_last;
    if (!is_drawn_) write_to_stderr("\n");
  }

  void erase() {
    const std::scoped_lock lock{mutex_};
    if (std::exchange(is_drawn_, false)) write_to_stderr("\r\033[K");
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{200};
  static constexpr std::chrono::milliseconds log_interval{5000};
  static constexpr std::uint64_t width = 30;

  std::string describe(const Progress& progress) const {
    const bool counts_bytes = stage_ == "download" || stage_ == "load" || stage_ == "data";
    const auto amount = [&](std::uint64_t count) { return counts_bytes ? format_bytes(count) : std::to_string(count); };
    if (progress.total == 0) return amount(progress.done);
    const std::string filled(std::min(width, width * progress.done / progress.total), '#');
    if (stage_ == "round") return fmt::format("[{:<{}}] {}%", filled, width, 100 * progress.done / progress.total);
    return fmt::format("[{:<{}}] {} of {}", filled, width, amount(progress.done), amount(progress.total));
  }

  std::recursive_mutex mutex_;  ///< A warning, which erases the bar, may come on any thread.
  bool is_terminal_ = ::isatty(STDERR_FILENO) == 1;
  bool is_drawn_ = false;
  std::string stage_;
  Clock::time_point next_drawing_;
  Clock::time_point next_line_;
};

ProgressBar& bar() {
  static ProgressBar instance;
  return instance;
}

}  // namespace

void print(std::string_view text) {
  static const bool is_terminal = ::isatty(STDOUT_FILENO) == 1;
  bar().erase();
  const std::string shown = is_terminal ? printable(text) : "";
  if (is_terminal) text = shown;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error{errno, std::generic_category(), "standard output cannot be written"};
  }
}

void print_json(const Json& value) { print(value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'); }

void print_aside(std::string_view text) {
  bar().erase();
  write_to_stderr(::isatty(STDERR_FILENO) == 1 ? fmt::format("\033[2m{}\033[22m", printable(text)) : std::string{text});
}

void tell(std::string_view kind, std::string_view message) {
  bar().erase();
  const std::string line = fmt::format("ingot: {}: {}\n", kind, message);
  write_to_stderr(::isatty(STDERR_FILENO) == 1 ? printable(line) : line);
}

void warn(const Warning& warning) { tell("warning", warning.message); }

void show_status(std::string_view line, bool is_last) { bar().show_line(line, is_last); }

Monitor terminal_monitor() {
  return {.on_progress = [](const Progress& progress) { bar().show(progress); }, .on_warning = warn};
}

}  // namespace ingot::cli
