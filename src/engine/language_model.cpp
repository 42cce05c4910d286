#include <algorithm>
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

void require_same_tokens(const Tokenizer& own, const Tokenizer& other, const std::filesystem::path& folder) {
  for (TokenId token = 0; token < std::min(own.size(), other.size()); ++token) {
    if (own.bytes(token) == other.bytes(token) || own.is_special(token) || other.is_special(token)) continue;
    fail(ErrorCode::invalid_argument, "{}: a draft model needs the model's own tokenizer, but its token {} is another",
         folder.string(), token);
  }
}

/// Its weights need not be exact, so they have at most 8 bits.
LanguageModel load_draft_model(const std::filesystem::path& folder, const LoadOptions& options, const ModelInfo& main) {
  LoadOptions own{.device = options.device,
                  .random_weights = options.random_weights,
                  .monitor = options.monitor,
                  .cache = options.cache,
                  .draft = Draft::off};
  const ModelInfo stored = LanguageModel::inspect(folder, own);
  own.context = std::min(stored.context, main.context);
  if (stored.quantization.empty()) own.weights = tensor::quantized_bits(main.weights) ? main.weights : Weights::q8;
  return LanguageModel::load(folder, own);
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
  const auto* draft_folder = options.draft ? std::get_if<std::filesystem::path>(&*options.draft) : nullptr;
  if (!draft_folder) return LanguageModel{std::make_shared<const State>(std::move(loader).load())};
  const LanguageModel small = load_draft_model(*draft_folder, options, loader.info());
  State state = std::move(loader).load();
  if (!options.random_weights)
    require_same_tokens(models::value_or_throw(state.tokenizer), small.tokenizer(), *draft_folder);
  state.draft_model = small.state_;
  for (auto& [name, adapted] : state.adapted) {
    State drafting = *adapted;
    drafting.draft_model = small.state_;
    adapted = std::make_shared<const State>(std::move(drafting));
  }
  return LanguageModel{std::make_shared<const State>(std::move(state))};
}

ModelInfo LanguageModel::inspect(const std::filesystem::path& folder, const LoadOptions& options) {
  return dry_run_of(folder, options).info();
}

void LanguageModel::require_memory(const std::filesystem::path& folder, const LoadOptions& options) {
  dry_run_of(folder, options).require_memory();
}

const ModelInfo& LanguageModel::info() const noexcept { return state_->info; }

Device LanguageModel::device() const noexcept { return state_->device; }

LanguageModel LanguageModel::with_adapter(std::string_view name) const {
  const auto found = state_->adapted.find(name);
  require(found != state_->adapted.end(), "the model was loaded with no adapter named \"{:.100}\"", name);
  return LanguageModel{found->second};
}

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
