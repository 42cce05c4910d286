#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/pattern.hpp"

namespace ingot::nn {

inline constexpr auto adapter_config_file = "adapter_config.json";
inline constexpr std::int64_t max_lora_rank = 4096;

/// What the adapter_config.json of peft says. A key is honoured here, is known to have no effect, or is refused.
class AdapterConfig {
 public:
  /// Throws Error: bad_file, or unsupported with the name of the key.
  explicit AdapterConfig(const std::filesystem::path& folder);

  std::int64_t rank() const { return rank_; }
  double scale() const { return scale_; }

  /// The branch, tag or commit of the base model.
  const std::string& revision() const { return revision_; }

  /// If not, peft chooses by the kind of model, and the stored tensors show how.
  bool names_targets() const { return targets_.has_value(); }

  /// Nothing if peft adapts the module, such as "model.layers.0.mlp.up_proj".
  std::optional<std::string_view> key_that_excludes(const std::string& module) const;

 private:
  /// Chosen by a pattern for the whole name, or by a list of its last parts.
  struct Modules {
    std::optional<text::Pattern> pattern;
    std::vector<std::string> endings;

    bool contains(const std::string& module) const;
  };

  bool is_in_chosen_layer(const std::string& module) const;

  std::int64_t rank_ = 0;
  double scale_ = 0;
  std::string revision_;
  std::optional<Modules> targets_;
  Modules excluded_;
  std::vector<std::int64_t> layers_;          ///< Empty for all.
  std::vector<text::Pattern> layer_finders_;  ///< Each matches the number of a module's layer.
};

}  // namespace ingot::nn
