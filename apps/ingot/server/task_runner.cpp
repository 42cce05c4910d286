#include "server/task_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>

namespace ingot::server {
namespace {

/// A reader who has fallen behind catches up in pieces of about this size.
constexpr std::size_t piece_bytes = 16384;

ApiError queue_is_full(std::int64_t places) {
  return {503, fmt::format("the queue is full: {} replies are running or waiting", places), "", "server_overloaded"};
}

double seconds_between(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>{end - start}.count();
}

}  // namespace

/// Carries a task's tokens from the engine to its writer. A Reply keeps its tokens until they are taken, so the engine
/// never waits for a client.
class TaskRunner::Run final : public PendingResponse {
 public:
  Run(TaskRunner& runner, Task& task, Dialect dialect, Wake wake)
      : runner_{&runner},
        writer_{std::move(task.writer)},
        choices_per_prompt_{task.choices_per_prompt},
        dialect_{dialect},
        wake_{std::move(wake)},
        is_quick_{writer_->is_streamed() && writer_->is_quick()},
        held_places_{static_cast<std::int64_t>(task.prompts.size() * task.choices_per_prompt)} {
    runner.take_places(held_places_);
  }

  ~Run() override {
    cancel_replies();  // All at once, since the destructor of each waits for a step.
    choices_.clear();
    runner_->taken_ -= held_places_;
  }

  void submit(Request request) {
    request.on_token = [this] {
      note_time();
      if (writer_->is_streamed()) wake_();
    };
    request.on_end = [this] {
      --held_places_;
      --runner_->taken_;
      if (first_token_.load() == Clock::time_point{}) note_time();
      wake_();
    };
    for (Reply& reply : runner_->engine_->submit(std::move(request), static_cast<std::int64_t>(choices_per_prompt_))) {
      choices_.push_back({std::move(reply)});
    }
  }

  bool is_quick() const override { return is_quick_ || is_abandoned_; }

  bool is_ready() const override {
    if (!writer_->is_streamed() || is_abandoned_ || failure_)
      return std::ranges::all_of(choices_, [](const Choice& choice) { return choice.reply.has_ended(); });
    return !has_begun_ || std::ranges::any_of(choices_, [](const Choice& choice) {
      return !choice.is_written && choice.reply.is_ready();
    });
  }

  HttpResponse take() override {
    if (is_abandoned_) return {.is_last = is_ready()};
    try {
      if (!failure_) return take_written();
    } catch (...) {
      failure_ = ApiError::current();
      cancel_replies();
      if (writer_->is_streamed()) return events(false);
    }
    if (!writer_->is_streamed()) return failure_->to_response(dialect_);
    writer_->fail(*failure_);
    return events(true);
  }

  void cancel() override {
    if (!is_abandoned_.exchange(true)) runner_->metrics_->count_abandoned();
    cancel_replies();
  }

 private:
  struct Choice {
    Reply reply;
    bool is_written = false;
  };

  void cancel_replies() const {
    for (const Choice& choice : choices_) choice.reply.cancel();
  }

  void note_time() {
    last_token_ = Clock::now();
    if (first_token_.load() == Clock::time_point{}) first_token_ = last_token_.load();
  }

  HttpResponse take_written() {
    if (!std::exchange(has_begun_, true)) writer_->begin();
    for (std::size_t index = 0; index < choices_.size(); ++index) write(index);
    if (!std::ranges::all_of(choices_, &Choice::is_written)) return events(false);

    const Clock::time_point first = std::max(start_, first_token_.load());
    usage_.prompt_seconds = seconds_between(start_, first);
    usage_.later_seconds = seconds_between(first, std::max(first, last_token_.load()));
    runner_->metrics_->count_reply(usage_);
    const Json document = writer_->finish(usage_);
    return writer_->is_streamed() ? events(true) : json_response(document);
  }

  void write(std::size_t index) {
    auto& [reply, is_written] = choices_[index];
    while (!is_written && reply.is_ready() && writer_->event_bytes() < piece_bytes) {
      if (const Token* token = reply.next()) {
        writer_->add(index, *token);
      } else {
        writer_->end(index, reply.wait());
        count(reply.wait(), /*counts_prompt=*/index % choices_per_prompt_ == 0);
        is_written = true;
      }
    }
  }

  void count(const Generation& result, bool counts_prompt) {
    usage_.generated_tokens += std::ssize(result.tokens);
    usage_.later_tokens += std::max<std::int64_t>(std::ssize(result.tokens) - 1, 0);
    usage_.reasoning_tokens += result.reasoning_tokens;
    usage_.drafted_tokens += result.drafted_tokens;
    usage_.accepted_tokens += result.accepted_tokens;
    if (!counts_prompt) return;
    usage_.prompt_tokens += result.prompt_tokens;
    usage_.cached_tokens += result.cached_tokens;
  }

  HttpResponse events(bool is_last) {
    return {200, {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}}, writer_->take_events(), is_last};
  }

  TaskRunner* runner_;
  std::unique_ptr<ReplyWriter> writer_;
  std::size_t choices_per_prompt_;
  Dialect dialect_;
  Wake wake_;
  bool is_quick_;
  std::atomic<std::int64_t> held_places_;  ///< Each reply gives its own back when it ends.
  bool has_begun_ = false;
  std::atomic<bool> is_abandoned_ = false;
  std::optional<ApiError> failure_;
  Usage usage_;
  Clock::time_point start_ = Clock::now();
  std::atomic<Clock::time_point> first_token_;
  std::atomic<Clock::time_point> last_token_;
  std::deque<Choice> choices_;
};

std::unique_ptr<PendingResponse> TaskRunner::start(Task task, const std::string& cache_scope, Dialect dialect,
                                                   Wake wake) {
  auto run = std::make_unique<Run>(*this, task, dialect, std::move(wake));
  for (Request& request : task.prompts) {
    request.cache_scope = task.uses_cache ? cache_scope : fmt::format("private {}", ++private_scopes_);
    run->submit(std::move(request));
  }
  return run;
}

void TaskRunner::require_room() const {
  if (taken_ >= places_) throw queue_is_full(places_);
}

void TaskRunner::take_places(std::int64_t count) {
  if (count > places_)
    throw ApiError{400, fmt::format("the request is for {} replies, but only {} may run or wait", count, places_), "n"};
  for (std::int64_t taken = taken_; taken + count <= places_;) {
    if (taken_.compare_exchange_weak(taken, taken + count)) return;
  }
  throw queue_is_full(places_);
}

}  // namespace ingot::server
