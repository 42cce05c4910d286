#pragma once

#include <cstdint>
#include <functional>
#include <ingot/attention.hpp>
#include <ingot/config.hpp>
#include <ingot/parameters.hpp>
#include <memory>
#include <string>
#include <vector>

namespace ingot {

struct ModelSizes {
  std::int64_t vocabulary = 0;
  std::int64_t context = 0;  ///< The most tokens in a sequence.
};

/// A causal language model, written once for every device and weight format. Its functions are recorded into Programs,
/// possibly by several threads at once: they call ops, change nothing, and read no tensor on the host.
class Model {
 public:
  virtual ~Model() = default;

  virtual ModelSizes sizes() const = 0;

  /// i32 [tokens] to hidden states [tokens, width]. The tokens are those of several sequences, and in generation
  /// only their newest, so nothing but the context may carry values from one row to another.
  virtual Tensor forward(const Tensor& tokens, Context& context) const = 0;

  /// Some of those rows to logits [rows, vocabulary].
  virtual Tensor head(const Tensor& hidden) const = 0;
};

/// Builds a model on `Device::current()`. It is also called to measure one: tensors then have no memory and read as 0.
/// What it computes from a parameter does not follow training, so that belongs in `forward`.
using ModelFactory = std::function<std::unique_ptr<Model>(const Config&, const Parameters&)>;

/// Lets LanguageModel load folders whose config.json has this `model_type`, in place of any earlier family of that
/// name. Any thread may call it.
void register_model(std::string model_type, ModelFactory factory);

/// The built-in and registered families, in alphabetical order.
std::vector<std::string> model_types();

}  // namespace ingot
