#pragma once

#include <cstdint>
#include <ingot/model.hpp>
#include <ingot/program.hpp>
#include <ingot/tokenizer.hpp>
#include <optional>
#include <span>
#include <vector>

#include "nn/context.hpp"

namespace ingot::models {

/// Runs a model over one sequence's caches, through two Programs: one for a single token, and one for the length of
/// the latest chunk of a prompt.
class Runner {
 public:
  struct Result {
    Tensor hidden;  ///< [tokens, width]
    Tensor logits;  ///< [1, vocabulary], of the last token.
  };

  Runner(const Model& model, Device device, Weights weights);

  /// More tokens than this at once would take more memory, and leave no more of the device busy.
  std::int64_t max_chunk() const { return device_ == Device::cpu() ? 512 : 2048; }

  const nn::Caches& caches() const { return caches_; }
  std::int64_t capacity() const { return caches_.capacity(); }

  /// Keeps the contents. The caches and the Program for a single token exist afterwards.
  void grow(std::int64_t capacity);

  /// Records the Program for this many tokens, unless it is there.
  void prepare(std::int64_t tokens) { pass_for(tokens); }

  /// The result is overwritten by the next run.
  Result run(std::span<const TokenId> tokens, std::int64_t first_position);

  /// The size of a run's inputs, which are its tokens and then their positions.
  static std::int64_t input_words(std::int64_t tokens);
  static void write_inputs(std::span<std::int32_t> inputs, std::span<const TokenId> tokens,
                           std::int64_t first_position);

  /// Runs one token, whose inputs it copies from a buffer. A Graph can hold that, until the next `grow`.
  Result run_one(const Buffer& inputs);

  /// The matrices that one token is multiplied by, once for each product.
  struct Matrices {
    std::vector<Tensor> layers;
    std::vector<Tensor> head;
  };
  Matrices matrices();

 private:
  struct Pass {
    Result run();

    std::int64_t tokens;
    Tensor inputs;  ///< The Program reads them in place.
    std::vector<std::int32_t> host_inputs;
    Program program;
  };

  Pass& pass_for(std::int64_t tokens);
  Tensor forward(const Tensor& tokens, const Tensor& positions);
  std::vector<Tensor> record(const Tensor& tokens, const Tensor& positions);

  const Model* model_;
  Device device_;
  nn::Caches caches_;
  std::optional<Pass> single_;
  std::optional<Pass> several_;
};

}  // namespace ingot::models
