#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ingot/language_model.hpp>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

struct EngineOptions {
  std::int64_t parallel = 16;  ///< The most requests that run at once, up to 4,096. The others wait.
  /// The most memory for keys, values and recurrent state, which is taken only as it is used. By default that of
  /// `parallel` full contexts, or four fifths of what is free if that is less. Less than one context shortens it.
  std::optional<std::uint64_t> cache_bytes{};
  /// The most tokens in a step: one of each running reply, and then prompts. By default 512, or 2048 on a GPU.
  std::optional<std::int64_t> step_tokens{};
  /// Up to this size, the cache grows to keep what finished requests read. Beyond it, only running ones make it grow.
  std::int64_t kept_tokens = 2048;
  /// If set, prompts are read in such small chunks that they slow the running replies by about this factor at most.
  std::optional<double> max_slowdown{};
};

/// It has one of `prompt`, `messages` and `tokens`.
struct Request {
  std::optional<std::string> prompt{};  ///< Continued as it is, as by LanguageModel::generate.
  /// Answered with the model's chat template. A last one of the assistant's is continued, unless `chat` says not to.
  std::vector<Message> messages{};
  std::optional<std::vector<TokenId>> tokens{};
  ChatTemplateOptions chat{};
  /// Its `on_logits` and `on_mask` run on the engine's thread, and hold up every request meanwhile. They must not wait
  /// for a Reply or destroy one. Its monitor runs on the thread that reads the Reply.
  GenerateOptions generation{};
  /// Called once, when the reply has ended for any reason: on the engine's thread, or within the call that cancels or
  /// destroys the Reply. It must not throw, nor use the Reply or the Engine.
  std::function<void()> on_end{};
  /// Called on the engine's thread after each token, which the Reply then has ready. It has the same duties.
  std::function<void()> on_token{};
  /// Requests share cached prefixes only if this is the same, so that no one learns from the time, or from
  /// `cached_tokens`, what someone else has asked.
  std::string cache_scope{};
  std::string adapter{};  ///< Empty, or one of LoadOptions::adapters. Requests for different ones share their steps.

  /// From a JSON object with "prompt", "messages" or "tokens", and the other members that Conversation::parse takes.
  /// These replace the `defaults`. It throws as that does.
  static Request parse(std::string_view json, std::string_view origin = "the request",
                       const GenerateOptions& defaults = {});
};

/// The answer to a request, while it is being written. One thread at a time reads it, and any may call `cancel`,
/// `is_ready` and `has_ended`. It may outlive its engine. Its destructor cancels the request, and waits until none
/// of the request's callbacks can run.
class Reply {
 public:
  ~Reply();
  Reply(Reply&& other) noexcept;
  Reply& operator=(Reply&& other) noexcept;

  /// Waits for the next token, which is valid until the next call; null after the last. Once the tokens before a
  /// failure have been taken, it throws that. So it does what the monitor throws, which also cancels the request.
  const Token* next();

  /// Waits for the end, and throws likewise. The result has every token, whether or not `next` has given it.
  const Generation& wait();

  /// Whether `next` would return, or throw, at once.
  bool is_ready() const;

  /// Whether `wait` would return, or throw, at once.
  bool has_ended() const;

  /// Ends the reply after the current step, with what it has by then and FinishReason::caller.
  void cancel() const;

  class Iterator {
   public:
    using difference_type = std::ptrdiff_t;
    using value_type = Token;

    explicit Iterator(Reply& reply) : reply_{&reply}, token_{reply.next()} {}

    const Token& operator*() const { return *token_; }
    Iterator& operator++() {
      token_ = reply_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return token_ == nullptr; }

   private:
    Reply* reply_;
    const Token* token_;
  };

  /// Over the tokens that `next` gives.
  Iterator begin() { return Iterator{*this}; }
  static std::default_sentinel_t end() { return {}; }

 private:
  friend struct detail::Access;
  struct State;

  explicit Reply(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

/// As of the end of the latest step.
struct EngineStatistics {
  std::int64_t context = 0;  ///< The most tokens in a sequence: the model's, or fewer if the cache holds fewer.

  // Requests.
  std::int64_t submitted = 0;
  std::int64_t waiting = 0;
  std::int64_t running = 0;
  std::int64_t finished = 0;   ///< Also by a failure or a cancellation.
  std::int64_t set_aside = 0;  ///< How often one had to wait again, because the cache was full.

  std::int64_t steps = 0;
  std::int64_t read_tokens = 0;  ///< That went through the model, of prompts and of replies, but not wrong guesses.
  std::int64_t generated_tokens = 0;
  std::int64_t prompt_tokens = 0;  ///< Of the finished requests that had started.
  std::int64_t cached_tokens = 0;  ///< Those of them that came from the cache.

  std::uint64_t cache_limit_bytes = 0;
  std::uint64_t cache_bytes = 0;       ///< Of the pages that have been used.
  std::uint64_t held_cache_bytes = 0;  ///< Of those that running requests hold.

  std::int64_t drafted_tokens = 0;  ///< This and the next are as in Generation.
  std::int64_t accepted_tokens = 0;
};

/// Answers many requests at once, on a thread of its own and on the stream that is current when it is made. Any thread
/// may use it. On the CPU a request's tokens and log-probabilities are the same bits whatever else it does.
class Engine {
 public:
  /// Throws Error: invalid_argument for a wrong option, or out_of_memory.
  explicit Engine(const LanguageModel& model, const EngineOptions& options = {});

  /// Replies that have not ended then fail with Error (cancelled).
  ~Engine();
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;

  /// Tokenizes and checks the request on the calling thread, and queues it. Throws Error as LanguageModel::generate or
  /// Chat::reply would before their first token.
  [[nodiscard]] Reply submit(const Request& request);

  /// The same for several replies to one request, which is prepared only once. Each further one has the next seed.
  [[nodiscard]] std::vector<Reply> submit(Request request, std::int64_t count);

  /// The tokens that `submit` would have the model read, even if they are somewhat more than the context holds.
  std::vector<TokenId> prompt_of(const Request& request) const;

  EngineStatistics statistics() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot
