#include <chrono>
#include <utility>

#include "engine/job.hpp"

namespace ingot {
namespace engine {
namespace {

/// A Cancellation cannot wake a thread, so a reader that has one looks this often.
constexpr std::chrono::milliseconds cancellation_interval{20};

}  // namespace

Job::Job(LanguageModel model, const Request& request, Prompt prompt, std::int64_t context, Counter withdrawn)
    : model_{std::move(model)},
      options_{request.generation},
      on_token_{request.on_token},
      on_end_{request.on_end},
      withdrawn_{std::move(withdrawn)},
      has_callbacks_{on_token_ || on_end_ || options_.on_logits || options_.on_mask} {
  sequence_.tokens = std::move(prompt.tokens);
  sequence_.scope.name = request.cache_scope;
  sequence_.scope.adapter = models::loaded(model_).adapter;
  generator_ = std::make_unique<Generator>(model_, sequence_, options_, prompt.kind, context);
}

bool Job::start() {
  const Lock lock{mutex_};
  has_started_ = !has_ended_;
  return has_started_;
}

bool Job::publish() {
  const std::optional<Token> token = generator_->new_token();
  const auto written = static_cast<std::uint64_t>(sequence_.size() - sequence_.prompt_size);
  Lock lock{mutex_};
  if (token) {
    tokens_.push_back({token->id,
                       std::string{token->text},
                       token->logprobs ? std::optional{*token->logprobs} : std::nullopt,
                       std::string{token->reasoning},
                       {token->tool_calls.begin(), token->tool_calls.end()}});
    progress_ = {"generate", written, static_cast<std::uint64_t>(generator_->limit())};
  } else if (written == 0) {
    progress_ = {"prompt", static_cast<std::uint64_t>(sequence_.stored), sequence_.tokens.size()};
  }
  if (wakes_reader_) changed_.notify_all();
  lock.unlock();
  if (token && on_token_) on_token_();
  return token.has_value();
}

void Job::end() { end(Lock{mutex_}); }

void Job::end(Lock lock) {
  try {
    result_ = generator_->finish();
  } catch (...) {
    failure_ = std::current_exception();
  }
  generator_.reset();
  sequence_ = {};
  has_ended_ = true;
  changed_.notify_all();
  lock.unlock();
  if (on_end_) on_end_();
  lock.lock();
  has_callbacks_ = false;
  changed_.notify_all();
}

void Job::cancel() {
  is_cancelled_ = true;
  Lock lock{mutex_};
  if (has_started_ || has_ended_) return;
  ++*withdrawn_;
  generator_->stop();
  end(std::move(lock));
}

bool Job::is_ready() const {
  const Lock lock{mutex_};
  return has_ended_ || !tokens_.empty();
}

bool Job::has_ended() const {
  const Lock lock{mutex_};
  return has_ended_;
}

void Job::wait_for_callbacks() {
  Lock lock{mutex_};
  changed_.wait(lock, [this] { return !has_callbacks_; });
}

std::optional<Job::OwnedToken> Job::next_token() {
  Lock lock{mutex_};
  wait(lock, /*takes_tokens=*/true);
  if (tokens_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  }
  OwnedToken token = std::move(tokens_.front());
  tokens_.pop_front();
  return token;
}

const Generation& Job::result() {
  Lock lock{mutex_};
  wait(lock, /*takes_tokens=*/false);
  if (failure_) std::rethrow_exception(failure_);
  return result_;
}

void Job::wait(Lock& lock, bool takes_tokens) {
  const Monitor& monitor = options_.monitor;
  wakes_reader_ = takes_tokens || monitor.on_progress;
  for (;;) {
    const bool is_news = progress_.stage != reported_.stage || progress_.done != reported_.done;
    if (is_news || (monitor.cancellation && monitor.cancellation->cancelled())) {
      const Progress progress = reported_ = progress_;
      lock.unlock();
      try {
        monitor.report(progress);
      } catch (...) {
        cancel();
        throw;
      }
      lock.lock();
    } else if (has_ended_ || (takes_tokens && !tokens_.empty())) {
      return;
    } else if (monitor.cancellation) {
      changed_.wait_for(lock, cancellation_interval);
    } else {
      changed_.wait(lock);
    }
  }
}

}  // namespace engine

struct Reply::State {
  explicit State(std::shared_ptr<engine::Job> of) : job{std::move(of)} {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    job->cancel();
    job->wait_for_callbacks();
  }

  std::shared_ptr<engine::Job> job;
  std::optional<engine::Job::OwnedToken> latest;
  Token token;
};

Reply::Reply(std::unique_ptr<State> state) noexcept : state_{std::move(state)} {}
Reply::~Reply() = default;
Reply::Reply(Reply&& other) noexcept = default;
Reply& Reply::operator=(Reply&& other) noexcept = default;

const Token* Reply::next() {
  const std::optional<engine::Job::OwnedToken>& latest = state_->latest = state_->job->next_token();
  if (!latest) return nullptr;
  state_->token = {.id = latest->id,
                   .text = latest->text,
                   .logprobs = latest->logprobs ? &*latest->logprobs : nullptr,
                   .reasoning = latest->reasoning,
                   .tool_calls = latest->tool_calls};
  return &state_->token;
}

const Generation& Reply::wait() { return state_->job->result(); }

bool Reply::is_ready() const { return state_->job->is_ready(); }

bool Reply::has_ended() const { return state_->job->has_ended(); }

void Reply::cancel() const { state_->job->cancel(); }

Reply engine::reply_of(std::shared_ptr<Job> job) {
  return detail::Access::make<Reply>(std::make_unique<detail::Access::State<Reply>>(std::move(job)));
}

}  // namespace ingot
