#include "models/chooser.hpp"

#include "models/sequence_state.hpp"

namespace ingot::models {

Chooser::Chooser(Sequence& sequence, const GenerationSettings& settings, const GenerateOptions& options,
                 std::span<const TokenId> end_tokens)
    : sequence_{&sequence}, options_{&options}, rules_{settings.rules.empty() ? nullptr : &settings.rules} {
  const SamplerOptions sampling = settings.sampler_for(options);
  sampler_ = Sampler{sampling};
  step_ = {.end_tokens = end_tokens, .repetition_penalty = sampling.repetition_penalty};
  const bool needs_host = options.on_logits || rules_ != nullptr || !DeviceSampler::supports(sampling);
  if (!needs_host && detail::Access::state(sequence)->owner.device() != Device::cpu()) {
    on_device_.emplace(sequence, sampling);
  }
}

TokenId Chooser::next(bool is_last) {
  if (on_device_) return last_.emplace(last_ ? on_device_->after(*last_) : on_device_->first());
  if (last_) {
    sequence_->append(*last_);
  } else {
    step_.prompt_size = sequence_->size();
  }
  return last_.emplace(choose_on_host(is_last));
}

TokenId Chooser::choose_on_host(bool is_last) {
  const std::span<const float> logits = sequence_->logits();
  const std::span<const TokenId> tokens = sequence_->tokens();
  if (!options_->on_logits && !rules_) return sampler_.sample(logits, tokens);

  edited_.assign(logits.begin(), logits.end());
  if (options_->on_logits) options_->on_logits({edited_, tokens});
  if (!rules_) return sampler_.sample(edited_, tokens);
  step_.tokens = tokens;
  step_.is_last = is_last;
  rules_->apply(edited_, step_);
  return sampler_.sample(edited_);  // The rules have applied the repetition penalty.
}

}  // namespace ingot::models
