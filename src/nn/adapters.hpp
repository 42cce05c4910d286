#pragma once

#include <filesystem>
#include <functional>
#include <ingot/layers.hpp>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "io/checkpoint.hpp"
#include "nn/adapter_config.hpp"

// LoRA, in the files and under the names of peft.
namespace ingot::nn {

inline double alpha_of(const LoraOptions& lora) { return lora.alpha.value_or(2 * static_cast<double>(lora.rank)); }

inline constexpr auto adapter_weights_file = "adapter_model.safetensors";

/// What one Linear adds: x times `in` [rank, in], times the scale, times `out` [out, rank]. Both may be null, or
/// stacks.
struct Adapter {
  Tensor in;
  Tensor out;
  float scale = 0;
};

/// Those of one Parameters: none, new ones, or stored ones.
class Adapters {
 public:
  /// Throws Error: invalid_argument, bad_file, or unsupported for a kind of adapter that is more than LoRA.
  Adapters(Device device, const ParameterOptions& options);

  /// Stored ones whose factors are handed out in the plain layout, and not kept.
  Adapters(Device device, const std::filesystem::path& folder);

  /// Both are a Linear's scope, with its last dot: as `transformers` names it, and as the checkpoint does.
  Adapter make(const std::string& in_model, const std::string& as_stored, const LinearOptions& linear);

  /// What the stored adapter adds to each matrix, by that one's name in the checkpoint. Each reads its [out, in] on the
  /// CPU. For a layer that the model does not run, the name is the one that peft gave.
  std::map<std::string, std::function<Tensor()>> changes() const;

  const NamedTensors& tensors() const { return made_; }

  /// Throws Error (unsupported) if a stored tensor belongs to no Linear, since the model would be another without it.
  /// `is_excused` gets its name within the model. Throws Error (bad_file) if a Linear lacks the tensors that it should
  /// have.
  void require_all_used(const std::function<bool(const std::string&)>& is_excused) const;

  /// The stored tensors that no Linear has taken, such as those for images, on the CPU.
  NamedTensors read_unused() const;

  /// Their adapter_config.json. `base` names the model that they adapt, and `commit`, unless it is empty, its revision.
  std::string config_text(const std::string& base, const std::string& commit) const;

 private:
  enum class Use { frozen, trained, lent };

  bool has_stored(const std::string& module) const;
  void open(const std::filesystem::path& folder);
  Tensor matrix(const std::string& name, const Shape& shape, const Initial& initial);

  Device device_;
  std::uint64_t seed_ = 0;
  ElementType precision_ = ElementType::f32;
  Use use_;  ///< Of stored ones.
  std::int64_t rank_ = 0;
  double alpha_ = 0;
  double scale_ = 0;
  std::optional<AdapterConfig> config_;  ///< This and the next two are empty unless they are stored.
  std::filesystem::path file_;
  io::Checkpoint stored_;
  std::optional<std::string> first_missing_;
  NamedTensors made_;
  std::set<std::string> targets_;
  std::map<std::string, std::string> stored_scopes_;  ///< By the module.
  bool adapts_transposed_ = false;
};

Adapters& adapters_of(const Parameters& parameters);

/// That of the Linear in this scope.
Adapter adapter_for(const Parameters& scope, const LinearOptions& linear);

}  // namespace ingot::nn
