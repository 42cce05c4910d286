#include <ingot/language_model.hpp>
#include <ingot/sequence.hpp>

#include "base/fail.hpp"
#include "engine/core.hpp"
#include "models/loader.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

/// Makes the buffers of a Sequence that fills the context, so the code that uses the memory also predicts it.
void measure_sequence(const models::LoadedModel& model, ModelInfo& info) {
  const tensor::DryRun dry_run;
  const engine::CoreSettings settings = engine::CoreSettings::for_one_sequence(model);
  engine::Runner runner{model, settings.limits};
  for (std::size_t i = 0; i < settings.pool.groups.size(); ++i) runner.reserve(i, settings.pool.groups[i].limit);
  runner.prepare({});
  runner.prepare({.rows = settings.limits.rows, .one_token_each = settings.limits.rows == 1});
  info.cache_bytes = runner.memory().bytes();
  info.workspace_bytes = dry_run.bytes() - info.cache_bytes;
}

/// By config.json alone if the folder has no weights.
models::Loader dry_run_of(const std::filesystem::path& folder, const LoadOptions& options) {
  return {folder, options, options.random_weights || !io::ModelSource{folder}.has_weights(), measure_sequence};
}

}  // namespace

void ModelInfo::require_fit(std::int64_t tokens, std::string_view what) const {
  if (tokens <= context) return;
  fail(ErrorCode::context_full, "{} has {} tokens, but the context holds {}", what, tokens, context);
}

LanguageModel LanguageModel::load(const std::filesystem::path& folder, const LoadOptions& options) {
  models::Loader loader{folder, options, options.random_weights, measure_sequence};
  if (!loader.is_causal()) {
    fail(ErrorCode::unsupported,
         "{}: a model of the type {} writes no text; it is an encoder, which embeds or reranks texts", folder.string(),
         loader.info().model_type);
  }
  return LanguageModel{std::make_shared<const State>(std::move(loader).load())};
}

ModelInfo LanguageModel::inspect(const std::filesystem::path& folder, const LoadOptions& options) {
  return dry_run_of(folder, options).info();
}

void LanguageModel::require_memory(const std::filesystem::path& folder, const LoadOptions& options) {
  dry_run_of(folder, options).require_memory();
}

const ModelInfo& LanguageModel::info() const noexcept { return state_->info; }

Device LanguageModel::device() const noexcept { return state_->device; }

const Tokenizer& LanguageModel::tokenizer() const { return models::value_or_throw(state_->tokenizer); }

const std::optional<ChatTemplate>& LanguageModel::chat_template() const {
  return models::value_or_throw(state_->chat_template);
}

Generation LanguageModel::generate(std::string_view prompt, const GenerateOptions& options,
                                   const TokenCallback& on_token) const {
  return generate(tokenizer().encode_prompt(prompt, {.context = info().context}), options, on_token);
}

Generation LanguageModel::generate(std::span<const TokenId> prompt, const GenerateOptions& options,
                                   const TokenCallback& on_token) const {
  return Sequence{*this}.generate(prompt, options, on_token);
}

}  // namespace ingot
