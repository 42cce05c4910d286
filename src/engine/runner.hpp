#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <ingot/graph.hpp>
#include <ingot/sampler.hpp>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/state_memory.hpp"
#include "engine/step_inputs.hpp"
#include "models/loaded_model.hpp"
#include "ops/plan.hpp"
#include "runtime/faults.hpp"

namespace ingot::engine {

/// Runs steps on a model's device. A step is up to three recorded passes: the layers, the head for the rows that need
/// logits, and sampling. Each is recorded once for each padded size, and on a GPU one Graph runs all three.
class Runner {
 public:
  /// What a step's recording depends on.
  struct Form {
    std::int64_t rows = 1;
    bool one_token_each = true;
    std::int64_t logit_rows = 1;
    std::optional<ops::Sample> sample;

    auto operator<=>(const Form&) const = default;
  };

  /// The model must outlive it.
  Runner(const models::LoadedModel& model, const StepLimits& limits);

  const StateMemory& memory() const { return memory_; }

  /// Grows a group's memory to this many pages, if it has fewer.
  void reserve(std::size_t group, std::int64_t pages);

  /// Records what steps of this form need, unless it is there. Every group must have memory.
  void prepare(const Form& form);

  /// On the current stream, for which it waits. Returns the seconds that it took, without any recording.
  double run(const Step& step);

  // The results of the last step, by its rows of logits.

  Tensor logits(std::int64_t first_row, std::int64_t rows) const;
  void read_logits(std::int64_t row, std::span<float> logits) const;
  ScoredToken choice(std::int64_t row, const SampleSettings& settings) const;

 private:
  struct Pass {
    std::int64_t rows;
    std::vector<Tensor> outputs;
    ops::Plan plan;
  };

  /// Passes that never run at once, and so share an arena.
  template <class Key>
  struct Passes {
    std::map<Key, Pass> by_key;
    Tensor arena;
  };

  struct StepGraph {
    Graph graph;
    runtime::FaultReport faults;
  };

  /// What the pass through the layers depends on.
  struct Forward {
    std::int64_t rows;
    bool one_token_each;
    std::int64_t needed_rows;  ///< If it is not 0, the result has only so many, which start with those for logits.

    auto operator<=>(const Forward&) const = default;
  };

  Form form_of(const Step& step) const;
  Forward forward_of(const Form& form) const;

  template <class Key>
  void record(Passes<Key>& passes, const Key& key, std::int64_t rows, const std::function<std::vector<Tensor>()>& body);

  Tensor forward(const Forward& pass) const;
  Tensor head(std::int64_t rows) const;
  void submit(const Form& form);
  void submit_as_graph(const Form& form);

  const models::LoadedModel* model_;
  StepLimits limits_;
  StateMemory memory_;
  StepInputs inputs_;
  Tensor hidden_;
  Tensor logits_;   ///< For the most rows so far.
  Buffer choices_;  ///< This and the next are pinned copies of the sampler's outputs.
  Buffer logprobs_;
  Passes<Forward> forwards_;
  Passes<std::int64_t> heads_;
  Passes<std::pair<std::int64_t, ops::Sample>> samplers_;
  std::map<Form, StepGraph> graphs_;
};

}  // namespace ingot::engine
