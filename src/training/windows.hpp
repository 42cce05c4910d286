#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "training/examples.hpp"
#include "training/tokenized_data.hpp"

namespace ingot::training {

/// The usual length of a window of this data, for a model whose context is `longest`.
std::int64_t usual_window(const TokenizedData& data, std::int64_t longest);

/// Text, cut into sequences of one length.
class Windows final : public Examples {
 public:
  /// The data must outlive it. Throws Error: bad_file if the data is shorter than one window, or invalid_argument.
  Windows(const TokenizedData& data, std::int64_t length, bool holds_out);

  std::int64_t trained() const override { return trained_; }
  std::int64_t held_out() const override { return held_out_; }
  ExampleSize size_of(std::int64_t /*example*/) const override { return {length_, length_}; }
  std::int64_t longest() const override { return length_; }
  void append(std::int64_t example, Batch& batch) const override;
  Batch largest_batch(std::int64_t count) const override;

 private:
  /// Its inputs and one more token, the last label. It opens with the model's start tokens, once, wherever it is cut.
  std::vector<TokenId> read(std::int64_t window) const;

  const TokenizedData* data_;
  std::int64_t length_;
  std::int64_t stride_;  ///< The tokens of the data that a window has to predict.
  std::int64_t trained_tokens_;
  std::int64_t trained_;
  std::int64_t held_out_;
};

}  // namespace ingot::training
