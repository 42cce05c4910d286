#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ingot::training {

/// What one pass takes. Each label is the token after an input.
struct Batch {
  std::vector<std::int32_t> inputs;
  std::vector<std::int32_t> labels;
  std::vector<std::uint64_t> seeds;  ///< One for each example.

  // Without these two, the examples are sequences of one length, and each input has a label.
  std::vector<std::int64_t> lengths;  ///< Of the sequences, which are packed in one row.
  std::vector<std::int32_t> rows;     ///< The inputs that have labels.
};

struct ExampleSize {
  std::int64_t inputs = 0;
  std::int64_t labels = 0;
};

/// The data as a run takes it, one example at a time: first those to train on, then those that are held out.
class Examples {
 public:
  virtual ~Examples() = default;

  virtual std::int64_t trained() const = 0;
  virtual std::int64_t held_out() const = 0;
  virtual ExampleSize size_of(std::int64_t example) const = 0;
  virtual std::int64_t longest() const = 0;  ///< In inputs.

  /// All but its seed.
  virtual void append(std::int64_t example, Batch& batch) const = 0;

  /// One of `count` examples that takes as much memory as any may. Only its sizes mean something.
  virtual Batch largest_batch(std::int64_t count) const = 0;

 protected:
  /// A twentieth, up to 32.
  static std::int64_t usual_held_out(std::int64_t examples) {
    return examples < 5 ? 0 : std::clamp<std::int64_t>(examples / 20, 1, 32);
  }
};

}  // namespace ingot::training
