#include "calls.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <map>
#include <thread>
#include <utility>

namespace ingot::python {
namespace {

std::atomic<bool> is_used{false};
std::atomic<bool> was_used_before_fork{false};

std::atomic<int> unlocked_calls{0};

/// Guarded by the GIL.
std::map<const StopAtExit*, std::function<void()>>& stops() {
  static std::map<const StopAtExit*, std::function<void()>> all;
  return all;
}

void stop_everything() {
  if (is_orphaned()) return;
  while (unlocked_calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  for (const auto& [owner, stop] : stops()) stop();
}

struct Warnings {
  std::mutex mutex;
  std::vector<std::string> messages;
};

Warnings& pending_warnings() {
  static Warnings warnings;
  return warnings;
}

void keep_warning(const Warning& warning) {
  const std::scoped_lock lock{pending_warnings().mutex};
  pending_warnings().messages.emplace_back(warning.message);
}

[[noreturn]] void raise_after(const Error& error, const nb::python_error& earlier) {
  const nb::object exception = exception_of(error);
  exception.attr("__context__") = earlier.value();
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error{};
}

}  // namespace

void prepare_calls() {
  set_warning_handler(keep_warning);
  Py_AtExit(stop_everything);
  ::pthread_atfork(nullptr, nullptr, [] { was_used_before_fork = is_used.load(); });
}

nb::str message_of(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::object exception_of(const Error& error) {
  return nb::module_::import_("ingot._errors")
      .attr("BY_CODE")[static_cast<int>(error.code())](message_of(error.what()));
}

void issue_warnings() {
  std::unique_lock lock{pending_warnings().mutex};
  const std::vector messages = std::exchange(pending_warnings().messages, {});
  lock.unlock();
  for (const std::string& message : messages) nb::module_::import_("ingot._errors").attr("warn")(message_of(message));
}

bool is_orphaned() { return was_used_before_fork; }

Unlocked::Unlocked() {
  if (is_orphaned()) {
    throw Error{ErrorCode::unsupported,
                "this process is a fork of one that had used Ingot, and lacks its threads; start it with "
                "multiprocessing's \"spawn\" or \"forkserver\""};
  }
  is_used = true;
  ++unlocked_calls;
  thread_ = PyEval_SaveThread();
}

/// At its exit, Python before 3.14 ends a daemon thread by unwinding it from here, which would abort the process.
Unlocked::~Unlocked() {
  --unlocked_calls;
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    for (;;) ::pause();
  }
}

StopAtExit::StopAtExit(std::function<void()> stop) { stops().emplace(this, std::move(stop)); }

StopAtExit::~StopAtExit() { stops().erase(this); }

Monitor LongCall::monitor() {
  const auto keep_progress = [this](const Progress& progress) {
    const std::scoped_lock lock{mutex_};
    if (stages_.empty() || stages_.back().name != progress.stage) stages_.push_back({std::string{progress.stage}});
    stages_.back().done = progress.done;
    stages_.back().total = progress.total;
  };
  return {.on_progress = keep_progress, .on_warning = keep_warning, .cancellation = &cancellation_};
}

void LongCall::change(const std::function<void()>& update) {
  const std::scoped_lock lock{mutex_};
  update();
  changed_.notify_all();
}

void LongCall::call_back(std::function<void()> action) {
  change([&] { action_ = std::move(action); });
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return !action_ || cancellation_.cancelled(); });
}

void LongCall::wait_for(const std::function<void()>& work) {
  std::packaged_task<void()> task{work};
  std::future<void> result = task.get_future();
  std::future<void> thread;
  const auto stop = [&] {
    change([this] { cancellation_.cancel(); });
    if (thread.valid()) thread.wait();
  };
  const auto run_task = [&] {
    task();
    change([this] { has_ended_ = true; });
  };
  const StopAtExit at_exit{stop};
  try {
    for (bool has_ended = false; !has_ended; deliver()) {
      const Unlocked without_gil;
      if (!thread.valid()) thread = std::async(std::launch::async, run_task);
      std::unique_lock lock{mutex_};
      changed_.wait_for(lock, signal_interval, [this] { return has_ended_ || action_; });
      has_ended = has_ended_;
    }
  } catch (const nb::python_error& interruption) {
    try {
      const Unlocked without_gil;
      stop();
      result.get();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cancelled) raise_after(error, interruption);
    }
    throw;
  } catch (const std::exception&) {
    stop();
    throw;
  }
  result.get();
}

void LongCall::deliver() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error{};
  std::unique_lock lock{mutex_};
  const std::vector stages = std::exchange(stages_, {});
  const std::function action = action_;
  lock.unlock();
  issue_warnings();
  for (const Stage& stage : stages) on_progress_(stage.name, stage.done, stage.total);
  if (!action) return;
  action();
  change([this] { action_ = nullptr; });
}

}  // namespace ingot::python
