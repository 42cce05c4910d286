#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <ingot/engine.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "engine/request.hpp"

namespace ingot::engine {

/// A request from its submission to its end. The engine's thread writes the reply, and its reader takes it.
class Job {
 public:
  struct OwnedToken {
    TokenId id;
    std::string text;
    std::optional<ScoredToken> logprobs;
    std::string reasoning;
    std::vector<ToolCallPiece> tool_calls;
  };

  using Counter = std::shared_ptr<std::atomic<std::int64_t>>;

  /// `withdrawn` counts it if it is cancelled before its start. Throws Error for a request that cannot be followed.
  Job(LanguageModel model, const Request& request, Prompt prompt, std::int64_t context, Counter withdrawn);

  // For the engine's thread, which alone uses the sequence and the generator once the job has started.

  /// False if it was cancelled while it waited.
  bool start();
  SequenceState& sequence() { return sequence_; }
  Generator& generator() { return *generator_; }
  bool is_cancelled() const { return is_cancelled_; }

  /// Shows the reader what the last step brought. Returns whether that was a token.
  bool publish();

  /// Once the generator is done, and the engine has let go of the sequence.
  void end();

  // For any thread.

  void cancel();
  bool is_ready() const;
  bool has_ended() const;

  /// Until none of the request's callbacks runs, or will.
  void wait_for_callbacks();

  // For the reader. They report to the request's monitor, and throw its failure.

  std::optional<OwnedToken> next_token();
  const Generation& result();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void end(Lock lock);

  /// Until it has ended, or has a token if the reader takes those.
  void wait(Lock& lock, bool takes_tokens);

  LanguageModel model_;
  GenerateOptions options_;
  SequenceState sequence_;
  std::unique_ptr<Generator> generator_;  ///< Its memory goes at the end, since a reply may wait long for its reader.
  std::function<void()> on_token_;
  std::function<void()> on_end_;
  Counter withdrawn_;
  std::atomic<bool> is_cancelled_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool has_callbacks_;
  bool has_started_ = false;
  bool has_ended_ = false;
  bool wakes_reader_ = false;  ///< Whether a step is news to the reader, or only the end is.
  Progress progress_{"prompt"};
  Progress reported_{"prompt"};
  std::deque<OwnedToken> tokens_;
  Generation result_;
  std::exception_ptr failure_;
};

Reply reply_of(std::shared_ptr<Job> job);

}  // namespace ingot::engine
