#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "models/loaded_model.hpp"
#include "nn/stored_parameters.hpp"
#include "ops/node.hpp"
#include "tensor/state.hpp"

namespace ingot::quantizing {

/// A matrix or a stack to be quantized.
struct Matrix {
  std::int64_t count() const { return working.shape().rank() == 3 ? working.shape()[0] : 1; }
  std::int64_t depth() const { return working.shape()[-1]; }
  std::int64_t bytes_in(quantized::Code own) const {
    return count() * quantized::Layout{own, depth()}.bytes_for(working.shape()[-2]);
  }

  std::string name;
  Tensor working;
  nn::OriginalMatrix original;
  quantized::Code code;  ///< That it is to have.

  /// What the divergence would grow by through its products and its lookups, if its errors were as large as its
  /// weights.
  double product_loss = 0;
  double lookup_loss = 0;
  double share_read = 0;  ///< Of its bytes, for each generated token.
};

/// Sequences of one length, one after another.
struct Text {
  std::int64_t sequences() const { return std::ssize(tokens) / length; }
  std::span<const TokenId> sequence(std::int64_t index) const {
    return std::span{tokens}.subspan(index * length, length);
  }

  std::vector<TokenId> tokens;
  std::int64_t length = 1;
  std::vector<std::int64_t> openings{};  ///< If the model wrote them: how many tokens of each it was given.
};

/// The model rounded without calibration. It writes the text and shows what each matrix matters, and its ops are those
/// that the original's weights are then put through.
class WorkingModel {
 public:
  WorkingModel(const std::filesystem::path& path, const LoadOptions& options);

  const LanguageModel& language_model() const { return *model_; }  // NOLINT(bugprone-unchecked-optional-access)
  const models::LoadedModel& loaded() const { return models::loaded(language_model()); }
  const Parameters& parameters() const { return *parameters_; }  // NOLINT(bugprone-unchecked-optional-access)

  std::span<Matrix> matrices() { return matrices_; }

  /// The one that a node multiplies by or looks up, if any.
  Matrix* matrix_of(const ops::Node& node);

  /// Hidden states of whole sequences of one length, whose tokens are i32 [sequences * length].
  Tensor forward(const Tensor& tokens, std::int64_t sequences) const;

  /// Frees the matrices, after which the model no longer runs.
  void release_matrices();

 private:
  std::optional<Parameters> parameters_;
  std::optional<LanguageModel> model_;
  std::vector<Matrix> matrices_;
  std::unordered_map<const tensor::Storage*, Matrix*> by_storage_;
};

}  // namespace ingot::quantizing
