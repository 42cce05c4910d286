#pragma once

#include <algorithm>
#include <cmath>

namespace ingot::training {

/// Tells a loss that has exploded from one that is noisy. All losses are in nats, without dropout, and on the same
/// sample of the training data: a batch's loss is too noisy, and the held-out loss also rises when a model overfits.
class LossLimit {
 public:
  /// The losses of the model before any training, and where this run takes it up.
  LossLimit(float untrained, float first) : untrained_{untrained}, lowest_{first}, saved_{first} {}

  /// Twice the lowest so far, and two more. A checkpoint also gives way to no model that is clearly worse and has lost
  /// half of what training gained.
  float value(bool has_checkpoint) const {
    const float exploded = 2 * lowest_ + 2;
    return has_checkpoint ? std::min(exploded, std::fmax((untrained_ + saved_) / 2, saved_ + 1)) : exploded;
  }

  /// That of the last checkpoint, or of the start.
  float saved() const { return saved_; }

  void note_saved(float loss) {
    saved_ = loss;
    lowest_ = std::min(lowest_, loss);
  }

 private:
  float untrained_;
  float lowest_;
  float saved_;
};

}  // namespace ingot::training
