#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/monitor.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/tensor.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Low-rank adaptation: a Linear adds `alpha / rank` times the product with two thin matrices, which alone train.
struct LoraOptions {
  std::int64_t rank = 8;
  std::optional<double> alpha{};  ///< Twice the rank by default.
};

struct ParameterOptions {
  std::uint64_t seed = 0;
  /// If set, it replaces the deviation of every new matrix, and new vectors start at their mean, as in `transformers`.
  std::optional<double> deviation{};
  /// If set, nothing trains and matrices are packed in this format. Otherwise every parameter is trainable and f32,
  /// with the name and layout that it has in a checkpoint.
  std::optional<Weights> frozen{};
  ElementType precision = ElementType::f32;  ///< Of the trainable parameters: see TrainableTensorOptions.
  /// At most one of these two, with `frozen`: a new adapter for every Linear, under the names that `peft` gives them;
  /// or the folder of a LoRA adapter that `peft` or Ingot saved, which is frozen too.
  std::optional<LoraOptions> lora{};
  std::optional<std::filesystem::path> adapter{};
  Monitor monitor{};            ///< Stage "load", as parameters are asked for: what it refers to must last until then.
  bool needs_head = true;       ///< If not, a TokenEmbedding takes no matrix for logits, and the checkpoint needs none.
  bool trains_adapter = false;  ///< The stored `adapter` is not frozen.
};

/// A new parameter's values: uniform around `mean`, with this standard deviation.
struct Initial {
  double mean = 0;
  double deviation = 0;
};

struct MatrixOptions {
  std::optional<Initial> initial{};  ///< By default as for a Linear.
  bool transposed = false;           ///< Checkpoints hold it as [in, out], as GPT-2's do.
  int least_bits = 0;                ///< See PackOptions.
};

/// The named source that layers take their weights from: a checkpoint, or new values that depend on the seed and the
/// name alone. Copies and scopes share the parameters, and a name gives the same tensor each time. For one thread at a
/// time; the tensors outlive it.
class Parameters {
 public:
  explicit Parameters(Device device = Device::current(), const ParameterOptions& options = {});

  /// From a safetensors file, a model's folder or a GGUF file. Tensors are read when they are asked for. One that is
  /// missing, has another shape, or holds a value that is not finite in the format that is asked for then throws Error
  /// (bad_file), and one that is neither f32, f16 or bf16 nor quantized throws Error (unsupported).
  static Parameters open(const std::filesystem::path& path, Device device = Device::current(),
                         const ParameterOptions& options = {});

  Device device() const;

  /// The same parameters, with `name` and a dot put before every name.
  Parameters scope(std::string_view name) const;
  Parameters scope(std::int64_t index) const;

  /// The scope that holds all of a model but its head. A checkpoint may leave its name out, as `transformers` does for
  /// a model without a head, and then has `member` outside it.
  Parameters body(std::string_view name, std::string_view member) const;

  /// This scope, for a checkpoint that holds it under another full name. New adapters keep the scope's own.
  Parameters stored_as(std::string_view name) const;

  /// Whether the checkpoint has this tensor.
  bool contains(std::string_view name) const;

  /// An f32 parameter in the plain layout, for any op. A new one is zeros by default.
  Tensor tensor(std::string_view name, const Shape& shape, const Initial& initial = {}) const;

  /// The weight of `linear` or the table of `embedding`, and for no other op. Frozen, it is packed and [out, in].
  /// Otherwise it is as stored.
  Tensor matrix(std::string_view name, std::int64_t out, std::int64_t in, const MatrixOptions& options = {}) const;

  /// The same for the stack of `expert_linear`, which is stored as one tensor of `count` matrices.
  Tensor stack(std::string_view name, std::int64_t count, std::int64_t out, std::int64_t in,
               const MatrixOptions& options = {}) const;

  /// What PyTorch calls a buffer: an f32 tensor that never trains, and is saved as it is.
  Tensor constant(std::string_view name, const Shape& shape, const Initial& initial = {}) const;

  /// Says that a tensor which the checkpoint may have is not needed. A name that ends in a dot sets a whole scope
  /// aside, such as an encoder of images: a trained model is saved with those tensors as they were.
  void skip(std::string_view name) const;

  /// Under their full names, the parameters of this scope that were asked for.
  NamedTensors tensors() const;

  /// What an optimizer takes: all those of every scope that train.
  NamedTensors trainable() const;

  /// The full names of the checkpoint's tensors in this scope that were neither asked for nor skipped.
  std::vector<std::string> unused() const;

 private:
  friend struct detail::Access;
  struct State;

  std::shared_ptr<State> state_;
  std::string prefix_;
  std::string module_;  ///< The same as the model names it, which the checkpoint may not.
};

}  // namespace ingot
