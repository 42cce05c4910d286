#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/model.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

struct TrainableModelOptions {
  std::optional<Device> device{};  ///< Device::current() by default.
  /// The precision of the products: by default bf16 for bf16 files, else f32. What trains is kept in f32 either way.
  /// With `lora` it is also the format of the frozen weights, and may be q8 or q4.
  std::optional<Weights> weights{};
  std::optional<LoraOptions> lora{};
  std::uint64_t seed = 0;             ///< Of new weights.
  std::optional<std::string> name{};  ///< What a saved adapter calls this model; by default the folder's absolute path.
  Monitor monitor{};                  ///< Stage "load".
  /// In place of `lora`: the folder of an adapter to train further, with its own rank, layers, tokenizer and template.
  std::optional<std::filesystem::path> adapter{};
  bool any_base = false;  ///< As in LoadOptions.
};

struct PassOptions {
  Tensor seeds{};  ///< With u64 [sequences] the pass is a step of training, which has dropout.
  /// If there are any, a row of the tokens is several sequences with no padding, which do not see each other. These are
  /// their lengths, in order, through all rows.
  std::vector<std::int64_t> lengths{};
  Tensor token_types{};  ///< Like the tokens: see Context.
  /// With i32 [count], only these tokens get logits, which are [count, vocabulary]. They are numbered through all rows.
  Tensor rows{};
};

/// A model of any known family, with weights that an optimizer can change. Copies share them.
class TrainableModel {
 public:
  /// A folder with config.json and no weights of any format gives new ones. Throws as LanguageModel::load does.
  static TrainableModel load(const std::filesystem::path& folder, const TrainableModelOptions& options = {});

  ModelSizes sizes() const;
  Device device() const noexcept;

  /// Whether the folder had no weights.
  bool is_new() const noexcept;

  /// Those that train, under their names in the files.
  const NamedTensors& weights() const noexcept;

  /// i32 [sequences, length] to [sequences, length, vocabulary]. An encoder gives its hidden states instead or, if it
  /// classifies sequences, scores, of which those of a sequence's first token count.
  /// Throws Error (context_full) for a length past the model's context.
  Tensor logits(const Tensor& tokens, const PassOptions& options = {}) const;

  /// Writes a folder that `transformers` loads, with f32 weights; with LoRA, one that `peft` loads. It replaces
  /// what an earlier `save` wrote, and keeps what the user added or edited there. Throws Error (bad_file), and changes
  /// nothing, for a run's folder, a foreign one, or one with edits to another model's files.
  void save(const std::filesystem::path& folder) const;

 private:
  friend struct detail::Access;
  struct State;

  explicit TrainableModel(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

}  // namespace ingot
