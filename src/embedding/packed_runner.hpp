#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <ingot/program.hpp>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "engine/step.hpp"
#include "models/loaded_model.hpp"

namespace ingot::sentences {

struct TokenizedText {
  std::vector<TokenId> tokens;
  std::vector<std::int32_t> types{};  ///< Empty if all are 0.
};

/// Runs a model over whole texts, which it packs into steps with no padding between them. It has no thread of its own:
/// whichever caller finds it idle takes a step for all that wait.
class PackedRunner {
 public:
  /// Gets the hidden states [tokens, width] of one text, possibly on another caller's thread.
  using Sink = std::function<void(std::size_t index, std::span<const float> rows)>;

  /// The model must outlive it.
  explicit PackedRunner(const models::LoadedModel& model);

  /// No text may be empty.
  void run(std::span<const TokenizedText> texts, const Sink& sink, const Monitor& monitor);

 private:
  struct Call {
    std::span<const TokenizedText> texts;
    const Sink* sink;
    std::multimap<std::size_t, std::size_t> waiting{};  ///< Their indices, by their lengths.
    std::uint64_t done_tokens = 0;
    bool is_in_step = false;
    std::exception_ptr failure{};
  };

  struct Entry {
    Call* call;
    std::size_t index;

    const TokenizedText& text() const { return call->texts[index]; }
  };

  void take_step(std::unique_lock<std::mutex>& lock);
  std::vector<Entry> fill_step();
  void compute(std::span<const Entry> entries);
  Program& program_for(std::int64_t rows);

  const models::LoadedModel* model_;
  engine::StepLimits limits_;
  std::mutex mutex_;
  std::condition_variable step_has_ended_;
  std::list<Call> calls_;
  bool is_busy_ = false;

  // These belong to the caller that is taking a step.
  std::map<std::int64_t, Program> programs_;  ///< By their rows.
  std::vector<float> hidden_;
};

}  // namespace ingot::sentences
