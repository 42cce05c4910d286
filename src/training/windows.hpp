#pragma once

#include <cstdint>
#include <ingot/training.hpp>
#include <vector>

#include "training/tokenized_data.hpp"

namespace ingot::training {

/// How the data is cut into sequences: first those to train on, then those that are held out.
class Windows {
 public:
  /// The data must outlive it. Throws Error: bad_file if the data is shorter than one window, or invalid_argument.
  Windows(const TokenizedData& data, const TrainingOptions& options, std::int64_t longest);

  std::int64_t length() const { return length_; }
  std::int64_t trained() const { return trained_; }
  std::int64_t held_out() const { return held_out_; }

  /// Its inputs and one more token, the last label. It opens with the model's start tokens, once, wherever it is cut.
  std::vector<TokenId> read(std::int64_t window) const;

 private:
  const TokenizedData* data_;
  std::int64_t length_;
  std::int64_t stride_;  ///< The tokens of the data that a window has to predict.
  std::int64_t trained_tokens_;
  std::int64_t trained_;
  std::int64_t held_out_;
};

}  // namespace ingot::training
