#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <ingot/engine.hpp>
#include <mutex>
#include <thread>
#include <utility>

#include "engine/core.hpp"
#include "engine/job.hpp"
#include "engine/pacer.hpp"
#include "engine/request.hpp"

namespace ingot {

using engine::Job;

struct Engine::State {
  State(LanguageModel loaded, const EngineOptions& options)
      : model{std::move(loaded)},
        settings{engine::CoreSettings::for_engine(models::loaded(model), options)},
        stream{Stream::current(model.device())},
        core{models::loaded(model), settings},
        pacer{options.max_slowdown},
        statistics{.context = settings.pool.context, .cache_limit_bytes = settings.pool.bytes()} {
    // The CPU is slow to copy a cache that grows, but commits a page only when it is used.
    if (pacer && model.device() == Device::cpu()) core.reserve_kept_pages();
    thread = std::thread{[this] { serve(); }};
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    {
      const std::scoped_lock lock{mutex};
      is_closing = true;
    }
    has_news.notify_one();
    thread.join();
  }

  LanguageModel model_for(const Request& request) const {
    return request.adapter.empty() ? model : model.with_adapter(request.adapter);
  }

  Reply submit(const Request& request, engine::Prompt prompt) {
    auto job = std::make_shared<Job>(model_for(request), request, std::move(prompt), settings.pool.context, withdrawn);
    Reply reply = engine::reply_of(job);
    {
      const std::scoped_lock lock{mutex};
      queue.push_back(std::move(job));
      ++statistics.submitted;
    }
    has_news.notify_one();
    return reply;
  }

  void serve() {
    const StreamScope scope{stream};
    while (take_arrivals()) {
      for (const auto& job : active) {
        if (job->is_cancelled()) job->generator().stop();
      }
      if (!end_done_jobs()) step();
    }
    close();
  }

  /// Waits until there is work. Only as many jobs as may run leave the queue, so a step's cost does not grow with it.
  bool take_arrivals() {
    std::unique_lock lock{mutex};
    while (!is_closing) {
      for (; !queue.empty() && std::ssize(active) < settings.limits.sequences; queue.pop_front()) {
        if (!queue.front()->start()) continue;
        core.scheduler().add(queue.front()->sequence());
        active.push_back(std::move(queue.front()));
      }
      if (!active.empty()) return true;
      has_news.wait(lock);
    }
    return false;
  }

  /// If others have taken the memory that the budget counted on, fewer requests run at once. Any other failure of a
  /// step takes the running requests with it, and the waiting ones go on.
  void step() {
    EngineStatistics added;
    try {
      paced_step(added);
      for (const auto& job : active) {
        for (; job->publish(); ++added.accepted_tokens) {
          ++added.generated_tokens;
          if (!core.accept_draft(job->sequence())) break;
        }
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || !core.scheduler().run_fewer()) fail_running();
    } catch (...) {
      fail_running();
    }
    {
      const std::scoped_lock lock{mutex};
      ++statistics.steps;
      statistics.read_tokens += added.read_tokens + added.accepted_tokens;
      statistics.generated_tokens += added.generated_tokens;
      statistics.drafted_tokens += added.drafted_tokens;
      statistics.accepted_tokens += added.accepted_tokens;
    }
    end_done_jobs();
  }

  /// Counts its rows.
  void paced_step(EngineStatistics& added) {
    const std::int64_t replies = core.scheduler().replies();
    if (pacer) core.scheduler().limit_prompt_rows(replies > 0 ? pacer->prompt_rows(replies) : settings.limits.rows);
    const auto start = std::chrono::steady_clock::now();
    for (const engine::Chunk& chunk : core.step()) {
      added.read_tokens += chunk.count;
      added.drafted_tokens += std::ssize(chunk.sequence->draft);
    }
    if (pacer) core.commit_ahead();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (pacer && core.has_drafted()) {
      pacer->forget_replies();
    } else if (pacer && added.read_tokens >= replies) {
      pacer->record(replies, added.read_tokens - replies, time.count());
    }
  }

  void fail_running() {
    for (engine::SequenceState* sequence : core.scheduler().running())
      sequence->generator->fail(std::current_exception());
  }

  /// Returns whether there were any. The statistics have them before their readers hear of the end.
  bool end_done_jobs() {
    const auto done = std::ranges::partition(active, [](const auto& job) { return !job->generator().is_done(); });
    for (const auto& job : done) core.scheduler().remove(job->sequence());
    update_statistics(done);
    for (const auto& job : done) job->end();
    active.erase(done.begin(), done.end());
    return !done.empty();
  }

  void update_statistics(std::span<const std::shared_ptr<Job>> done) {
    const std::scoped_lock lock{mutex};
    for (const auto& job : done) {
      const engine::SequenceState& sequence = job->sequence();
      ++statistics.finished;
      if (sequence.cached < 0) continue;
      statistics.prompt_tokens += sequence.prompt_size;
      statistics.cached_tokens += sequence.cached;
    }
    statistics.running = std::ssize(core.scheduler().running());
    statistics.set_aside = core.scheduler().times_set_aside();
    statistics.cache_bytes = statistics.held_cache_bytes = 0;
    for (std::size_t group = 0; group < settings.pool.groups.size(); ++group) {
      const std::uint64_t page_bytes = settings.pool.groups[group].page_bytes;
      statistics.cache_bytes += core.pool().pages(group).size() * page_bytes;
      statistics.held_cache_bytes += core.pool().pages(group).held() * page_bytes;
    }
  }

  void close() {
    for (std::shared_ptr<Job>& job : queue) {
      if (job->start()) active.push_back(std::move(job));
    }
    const auto failure = std::make_exception_ptr(Error{ErrorCode::cancelled, "the engine was destroyed"});
    for (const auto& job : active) {
      job->generator().fail(failure);
      job->end();
    }
  }

  const LanguageModel model;
  const engine::CoreSettings settings;
  const Stream stream;
  const Job::Counter withdrawn = std::make_shared<std::atomic<std::int64_t>>();

  // These belong to the thread.
  engine::Core core;
  std::optional<engine::Pacer> pacer;
  std::vector<std::shared_ptr<Job>> active;

  std::mutex mutex;
  std::condition_variable has_news;
  std::deque<std::shared_ptr<Job>> queue;
  EngineStatistics statistics;
  bool is_closing = false;

  std::thread thread;
};

Engine::Engine(const LanguageModel& model, const EngineOptions& options)
    : state_{std::make_unique<State>(model, options)} {}
Engine::~Engine() = default;
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;

Reply Engine::submit(const Request& request) {
  return state_->submit(request, engine::Prompt::of(request, state_->model_for(request)));
}

std::vector<Reply> Engine::submit(Request request, std::int64_t count) {
  const engine::Prompt prompt = engine::Prompt::of(request, state_->model_for(request));
  std::vector<Reply> replies;
  while (std::ssize(replies) < count) {
    replies.push_back(state_->submit(request, prompt));
    if (std::optional<std::uint64_t>& seed = request.generation.seed) ++*seed;
  }
  return replies;
}

std::vector<TokenId> Engine::prompt_of(const Request& request) const {
  return engine::Prompt::of(request, state_->model_for(request)).tokens;
}

EngineStatistics Engine::statistics() const {
  const std::scoped_lock lock{state_->mutex};
  EngineStatistics now = state_->statistics;
  now.finished += *state_->withdrawn;
  now.waiting = now.submitted - now.finished - now.running;
  return now;
}

}  // namespace ingot
