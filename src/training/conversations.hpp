#pragma once

#include "training/examples.hpp"
#include "training/tokenized_data.hpp"

namespace ingot::training {

/// Each conversation is an example, and a batch packs their sequences with no padding.
class Conversations final : public Examples {
 public:
  /// The data must outlive it.
  Conversations(const TokenizedData& data, bool holds_out);

  std::int64_t trained() const override { return std::ssize(data_->conversations()) - held_out_; }
  std::int64_t held_out() const override { return held_out_; }
  ExampleSize size_of(std::int64_t example) const override;
  std::int64_t longest() const override;
  void append(std::int64_t example, Batch& batch) const override;
  Batch largest_batch(std::int64_t count) const override;

 private:
  const TokenizedData* data_;
  std::int64_t held_out_;
};

}  // namespace ingot::training
