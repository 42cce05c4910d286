// Loading. A model is built twice: first in a dry run, which checks every tensor and counts the memory, then for real.
#include <algorithm>
#include <ingot/language_model.hpp>
#include <utility>

#include "base/fail.hpp"
#include "io/checkpoint.hpp"
#include "models/loaded_model.hpp"
#include "models/model_folder.hpp"
#include "models/model_identity.hpp"
#include "models/runner.hpp"
#include "runtime/memory.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;

class Loader {
 public:
  Loader(const fs::path& folder, const LoadOptions& options, bool random_weights)
      : folder_{folder, options.adapter.has_value()},
        generation_{models::GenerationConfig::read(folder, folder_.config(), options.adapter)},
        device_{options.device ? *options.device : Device::current()},
        is_stored_{!random_weights} {
    info_.model_type = folder_.config().text("model_type");
    info_.weights = options.weights ? *options.weights : folder_.usual_format(is_stored_);
    if (options.adapter && is_stored_ && !options.any_base) models::require_base_of_adapter(*options.adapter, folder);
    measure(options);
  }

  const models::GenerationConfig& generation() const { return generation_; }
  const ModelInfo& info() const { return info_; }
  const nn::CacheSizes& cache_sizes() const { return cache_sizes_; }
  Device device() const { return device_; }

  std::unique_ptr<const Model> load(const LoadOptions& options) const {
    runtime::require_free_memory(device_, info_.weight_bytes, "the model");
    return build(options).model;
  }

 private:
  models::ModelFolder::Built build(const LoadOptions& options) const {
    return folder_.build(is_stored_, device_,
                         {.frozen = info_.weights, .adapter = options.adapter, .monitor = options.monitor});
  }

  void measure(const LoadOptions& options) {
    const tensor::DryRun dry_run;
    const models::ModelFolder::Built built = build(options);
    info_.weight_bytes = dry_run.bytes();
    for (const auto& [name, tensor] : built.parameters.tensors()) info_.parameters += tensor.shape().count();

    const ModelSizes sizes = built.model->sizes();
    info_.vocabulary = sizes.vocabulary;
    info_.context = options.context.value_or(sizes.context);
    require(info_.context >= 1 && info_.context <= sizes.context,
            "the context is {} tokens, but this model takes 1 to {}", info_.context, sizes.context);

    models::Runner runner{*built.model, device_, info_.weights};
    folder_.blaming_config([&] { runner.grow(info_.context); });
    runner.prepare(std::min(info_.context, runner.max_chunk()));
    info_.cache_bytes = runner.caches().bytes();
    cache_sizes_ = runner.caches().sizes();
    info_.workspace_bytes = dry_run.bytes() - info_.weight_bytes - info_.cache_bytes;
    count_work(runner.matrices());
  }

  void count_work(const models::Runner::Matrices& matrices) {
    for (const Tensor& matrix : matrices.layers) info_.token_operations += 2 * matrix.shape().count();
    for (const auto* part : {&matrices.layers, &matrices.head}) {
      for (const Tensor& matrix : *part) info_.token_bytes += tensor::storage_of(matrix).bytes();
    }
  }

  models::ModelFolder folder_;
  models::GenerationConfig generation_;
  Device device_;
  bool is_stored_;
  ModelInfo info_;
  nn::CacheSizes cache_sizes_;
};

std::variant<Tokenizer, Error> tokenizer_or_reason(const fs::path& folder, const LoadOptions& options) {
  try {
    return options.tokenizer ? *options.tokenizer : Tokenizer::load(options.adapter.value_or(folder), folder);
  } catch (const Error& error) {
    return error;
  }
}

std::variant<std::optional<ChatTemplate>, Error> template_or_reason(const fs::path& folder,
                                                                    const LoadOptions& options) {
  try {
    const std::optional<ChatTemplate> own = options.adapter ? ChatTemplate::load(*options.adapter) : std::nullopt;
    return own ? own : ChatTemplate::load(folder);
  } catch (const Error& error) {
    return error;
  }
}

template <class T>
const T& value_or_throw(const std::variant<T, Error>& part) {
  if (const auto* reason = std::get_if<Error>(&part)) throw Error{*reason};
  return std::get<T>(part);
}

}  // namespace

void ModelInfo::require_fit(std::int64_t tokens, std::string_view what) const {
  if (tokens <= context) return;
  fail(ErrorCode::context_full, "{} has {} tokens, but the context holds {}", what, tokens, context);
}

LanguageModel LanguageModel::load(const fs::path& folder, const LoadOptions& options) {
  const Loader loader{folder, options, options.random_weights};
  State state{loader.info(),
              loader.cache_sizes(),
              loader.device(),
              loader.generation(),
              tokenizer_or_reason(folder, options),
              template_or_reason(folder, options),
              loader.load(options)};
  if (const auto* tokenizer = std::get_if<Tokenizer>(&state.tokenizer)) state.generation.add_tokens_of(*tokenizer);
  return LanguageModel{std::make_shared<const State>(std::move(state))};
}

ModelInfo LanguageModel::inspect(const fs::path& folder, const LoadOptions& options) {
  const bool is_random = options.random_weights || !io::has_checkpoint(folder);
  return Loader{folder, options, is_random}.info();
}

const ModelInfo& LanguageModel::info() const noexcept { return state_->info; }

Device LanguageModel::device() const noexcept { return state_->device; }

const Tokenizer& LanguageModel::tokenizer() const { return value_or_throw(state_->tokenizer); }

const std::optional<ChatTemplate>& LanguageModel::chat_template() const {
  return value_or_throw(state_->chat_template);
}

}  // namespace ingot
