#pragma once

#include <functional>
#include <ingot/tensor.hpp>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

namespace ingot {

/// Ops recorded once and replayed cheaply: fused where they can be, with their intermediate results in one arena.
/// A run allocates no tensor memory. On the CPU it allocates nothing and is one parallel region; on a GPU it is one
/// Graph. One thread runs a Program at a time.
class Program {
 public:
  using Body = std::function<std::vector<Tensor>(std::span<const Tensor> inputs)>;

  /// Calls `body` once, and records the ops that it calls on this thread instead of running them. Any other tensor that
  /// they use is kept alive and read afresh at each run. Of the ops' results, only those that `body` returns have
  /// values. Recordings do not nest. A value that changes between runs is an input, if only a scalar.
  Program(const std::vector<TensorSpec>& inputs, const Body& body, Device device = Device::current());
  ~Program();
  Program(Program&& other) noexcept;
  Program& operator=(Program&& other) noexcept;

  /// Queues a run on the current stream. The outputs are the same tensors each time, overwritten by each run.
  /// Throws Error (invalid_argument) if an input's shape, type or device is not the recorded one.
  std::span<const Tensor> run(std::span<const Tensor> inputs);
  std::span<const Tensor> run(std::initializer_list<Tensor> inputs) { return run({inputs.begin(), inputs.size()}); }

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot
