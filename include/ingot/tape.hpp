#pragma once

#include <ingot/tensor.hpp>
#include <memory>

namespace ingot {

/// Gradients, in f32, under the names of their trainable tensors.
using Gradients = NamedTensors;

/// Remembers, for as long as it lives, the ops that its thread applies to trainable tensors and to what came of them.
/// Of several Tapes on a thread the newest records. It works inside a Program too. It keeps tensors, not copies, so
/// ask for gradients before an optimizer changes the weights.
class Tape {
 public:
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// The gradient of a loss of one element, for each trainable tensor that it depends on.
  /// Throws Error (unsupported), with the op's name, if it depends on one through an op that has no gradient.
  Gradients gradients(const Tensor& loss) const;

  /// While one exists, no Tape that its thread already had records.
  class Pause {
   public:
    Pause();
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
  };

 private:
  friend struct detail::Access;
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot
