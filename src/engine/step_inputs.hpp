#pragma once

#include <cstdint>
#include <ingot/stream.hpp>
#include <ingot/tensor.hpp>

#include "engine/step.hpp"

namespace ingot::engine {

/// A view of a tensor's elements from `first` on. Unlike the op `slice`, it shares the memory.
Tensor view_of(const Tensor& whole, std::int64_t first, const Shape& shape);

/// Gives a result that has no memory yet the first elements of `whole`.
void place_in(const Tensor& whole, const Tensor& result);

/// A Step as one tensor of words, which Programs read in place. Its arrays have fixed places, with the lists last.
class StepInputs {
 public:
  StepInputs(Device device, const StepLimits& limits, std::size_t groups, std::int64_t list_words);

  std::int64_t list_words() const { return list_words_; }

  /// Into pinned memory, padded to these sizes. No earlier upload may be unfinished.
  void write(const Step& step, std::int64_t rows, std::int64_t logit_rows, std::int64_t needed_rows) const;

  /// Queues the copy to the device. A Graph can hold it.
  void upload(const Stream& stream) const { stream.copy(words_.buffer(), staging_); }

  enum class Array {
    tokens,
    positions,         ///< 0 for padding, so that a model can look them up.
    stored_positions,  ///< Negative for padding.
    lengths,
    adapters,
    sources,
    targets,
    needed_rows,
    logit_rows,  ///< Among the needed rows, if there are any.
    starts,      ///< One for each group.
  };

  Tensor array(Array which, std::int64_t rows, std::size_t group = 0) const;
  Tensor sampling(std::int64_t rows) const;
  Tensor lists() const { return view_of(words_, first_list_word_, {list_words_}); }

 private:
  std::int64_t first_word(Array which, std::size_t group = 0) const;

  std::int64_t array_words_;
  std::int64_t first_sampling_word_;
  std::int64_t first_list_word_;
  std::int64_t list_words_;
  Tensor words_;
  Buffer staging_;
};

}  // namespace ingot::engine
