// In the trace a device is a process and a stream is a thread. Process 0 is the host, with the waits of its threads.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <ingot/trace.hpp>
#include <map>
#include <mutex>
#include <set>
#include <system_error>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/tracing.hpp"

namespace ingot {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::size_t max_spans = 1'000'000;

struct Span {
  Device device;
  int row;
  std::string_view category;
  std::string name;
  std::shared_ptr<runtime::Fence> begin;  ///< Null for the host's, which has the times below.
  std::shared_ptr<runtime::Fence> end;
  Clock::time_point host_begin;
  Clock::time_point host_end;
};

std::mutex spans_mutex;
std::atomic<std::vector<Span>*> active_spans{nullptr};

void add(Span span) {
  const std::scoped_lock lock{spans_mutex};
  std::vector<Span>* spans = active_spans;
  if (spans && spans->size() < max_spans) spans->push_back(std::move(span));
}

/// The host's time at which the device's clock read 0. Each try is late by the time that it takes to hear of a fence.
Clock::time_point clock_origin(Device device) {
  if (device.type() == DeviceType::cpu) return {};
  const auto queue = runtime::record_of(device).driver->open_queue(device.ordinal(), nullptr);
  Clock::time_point origin = Clock::time_point::max();
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto fence = queue->record();
    fence->wait();
    origin = std::min(origin, Clock::now() - fence->time());
  }
  return origin;
}

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const bool is_plain = static_cast<unsigned char>(letter) >= ' ' && letter != '"' && letter != '\\';
    result += is_plain ? std::string{letter} : fmt::format("\\u{:04x}", static_cast<int>(letter));
  }
  return result + '"';
}

class Writer {
 public:
  explicit Writer(Clock::time_point start) : start_{start} { name("process_name", 0, 0, "host"); }

  void write(const Span& span) {
    if (!span.begin) {
      interval(0, span, span.host_begin, span.host_end);
      return;
    }
    span.end->wait();
    if (span.end->failure()) return;  // Work that failed or was skipped has no times.
    const Process& process = process_of(span.device);
    if (rows_.emplace(process.id, span.row).second) {
      name("thread_name", process.id, span.row, span.row == 0 ? "default stream" : fmt::format("stream {}", span.row));
    }
    interval(process.id, span, process.origin + span.begin->time(), process.origin + span.end->time());
  }

  std::string text() const { return fmt::format("{{\"traceEvents\": [\n{}\n]}}\n", fmt::join(events_, ",\n")); }

 private:
  struct Process {
    int id;
    Clock::time_point origin;
  };

  const Process& process_of(Device device) {
    const auto [entry, is_new] = processes_.try_emplace(device.id());
    if (is_new) {
      entry->second = {static_cast<int>(processes_.size()), clock_origin(device)};
      name("process_name", entry->second.id, 0, fmt::format("{} {}", device.id(), device.capabilities().name));
    }
    return entry->second;
  }

  void name(std::string_view kind, int process, int row, std::string_view text) {
    events_.push_back(fmt::format(R"({{"ph": "M", "name": "{}", "pid": {}, "tid": {}, "args": {{"name": {}}}}})", kind,
                                  process, row, json_string(text)));
  }

  void interval(int process, const Span& span, Clock::time_point begin, Clock::time_point end) {
    events_.push_back(
        fmt::format(R"({{"ph": "X", "name": {}, "cat": "{}", "pid": {}, "tid": {}, "ts": {:.3f}, "dur": {:.3f}}})",
                    json_string(span.name), span.category, process, span.row, Microseconds{begin - start_}.count(),
                    Microseconds{end - begin}.count()));
  }

  Clock::time_point start_;
  std::map<std::string, Process> processes_;
  std::set<std::pair<int, int>> rows_;
  std::vector<std::string> events_;
};

}  // namespace

namespace runtime {

Label label_of(const Command& command) {
  if (const auto* launch = std::get_if<Launch>(&command)) return {"kernel", launch->function->name};
  return {"copy", std::holds_alternative<Copy>(command) ? "copy" : "fill"};
}

bool is_tracing() { return active_spans.load(std::memory_order_relaxed) != nullptr; }

void trace_work(Device device, int stream, Label label, std::shared_ptr<Fence> begin, std::shared_ptr<Fence> end) {
  add({device, stream, label.category, std::string{label.name}, std::move(begin), std::move(end)});
}

HostWait::HostWait(Device device) : device_{device} {
  if (is_tracing()) begin_ = Clock::now();
}

HostWait::~HostWait() {
  static std::atomic<int> threads{0};
  if (!begin_) return;
  thread_local const int thread = ++threads;
  add({device_, thread, "wait", "wait for " + device_.id(), nullptr, nullptr, *begin_, Clock::now()});
}

}  // namespace runtime

struct Trace::State {
  Clock::time_point start = Clock::now();
  std::vector<Span> spans;
};

Trace::Trace() : state_{std::make_shared<State>()} {
  const std::scoped_lock lock{spans_mutex};
  require(active_spans == nullptr, "Trace: another one exists");
  active_spans = &state_->spans;
}

Trace::~Trace() {
  const std::scoped_lock lock{spans_mutex};
  active_spans = nullptr;
}

std::string Trace::json() const {
  std::unique_lock lock{spans_mutex};
  const std::vector<Span> spans = state_->spans;
  lock.unlock();
  Writer writer{state_->start};
  for (const Span& span : spans) writer.write(span);
  return writer.text();
}

void Trace::save(const std::filesystem::path& path) const {
  const std::string text = json();
  std::error_code error;
  const bool is_device = exists(path, error) && !is_regular_file(path, error);
  // An older file is replaced only by a whole one.
  const std::filesystem::path target = is_device ? path : weakly_canonical(path, error);
  const std::string partial = is_device ? path.string() : fmt::format("{}.{}.partial", target.string(), ::getpid());
  if (!target.empty() && std::ofstream{partial, std::ios::binary} << text << std::flush &&
      (is_device || std::rename(partial.c_str(), target.c_str()) == 0)) {
    return;
  }
  const std::string reason = std::generic_category().message(errno);
  if (!is_device) std::remove(partial.c_str());
  fail(ErrorCode::bad_file, "{}: cannot be written: {}", path.string(), reason);
}

}  // namespace ingot
