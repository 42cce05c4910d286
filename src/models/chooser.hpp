#pragma once

#include <cstdint>
#include <ingot/sampler.hpp>
#include <ingot/sequence.hpp>
#include <optional>
#include <span>
#include <vector>

#include "models/device_chooser.hpp"
#include "models/generation_config.hpp"

namespace ingot::models {

/// Chooses the tokens that follow a sequence. On a GPU the logits stay there, unless the caller or a setting of the
/// model's needs them on the host.
class Chooser {
 public:
  /// All must outlive it.
  Chooser(Sequence& sequence, const GenerationSettings& settings, const GenerateOptions& options,
          std::span<const TokenId> end_tokens);

  /// Appends the token that it chose before, if any. The first call follows the prompt.
  TokenId next(bool is_last);

 private:
  TokenId choose_on_host(bool is_last);

  Sequence* sequence_;
  const GenerateOptions* options_;
  const LogitRules* rules_;  ///< Null if there are none.
  LogitRules::Step step_{};
  Sampler sampler_;
  std::optional<DeviceChooser> on_device_;
  std::optional<TokenId> last_;
  std::vector<float> edited_;
};

}  // namespace ingot::models
