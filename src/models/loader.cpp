#include "models/loader.hpp"

#include <utility>

#include "base/fail.hpp"
#include "models/model_identity.hpp"
#include "nn/context.hpp"
#include "ops/dispatch.hpp"
#include "runtime/memory.hpp"

namespace ingot::models {
namespace {

std::optional<ChatTemplate> load_template(const std::filesystem::path& folder, const LoadOptions& options) {
  const std::optional<ChatTemplate> own = options.adapter ? ChatTemplate::load(*options.adapter) : std::nullopt;
  return own ? own : ChatTemplate::load(folder);
}

template <class T, class Load>
std::variant<T, Error> value_or_reason(const Load& load) {
  try {
    return load();
  } catch (const Error& error) {
    return error;
  }
}

std::vector<Tensor> take_matrices(ops::Recording& recording) {
  std::vector<Tensor> matrices;
  for (const ops::Node& node : recording.take_nodes()) {
    if (node.is<ops::Linear>()) matrices.push_back(ops::product_of(node, 0).weights);
  }
  return matrices;
}

}  // namespace

Loader::Loader(const std::filesystem::path& folder, const LoadOptions& options, bool random_weights,
               const Measure& measure)
    : options_{&options},
      folder_{folder, options.adapter.has_value()},
      is_stored_{!random_weights},
      loaded_{.device = options.device ? *options.device : Device::current(),
              .generation = GenerationConfig::read(folder, folder_.config(), options.adapter)} {
  ModelInfo& info = loaded_.info;
  info.model_type = folder_.config().text("model_type");
  info.weights = options.weights ? *options.weights : folder_.usual_format(is_stored_);
  if (options.adapter && is_stored_ && !options.any_base) require_base_of_adapter(*options.adapter, folder);

  const tensor::DryRun dry_run;
  ModelFolder::Built built = build();
  info.weight_bytes = dry_run.bytes();
  for (const auto& [name, tensor] : built.parameters.tensors()) info.parameters += tensor.shape().count();
  const ModelSizes sizes = built.model->sizes();
  info.vocabulary = sizes.vocabulary;
  info.context = options.context.value_or(sizes.context);
  require(info.context >= 1 && info.context <= sizes.context, "the context is {} tokens, but this model takes 1 to {}",
          info.context, sizes.context);

  loaded_.model = std::move(built.model);
  folder_.blaming_config([&] {
    trace_pass();
    measure(loaded_, info);
  });
  loaded_.model.reset();
}

LoadedModel Loader::load() && {
  const LoadOptions& options = *options_;
  const std::filesystem::path& folder = folder_.path();
  loaded_.tokenizer = value_or_reason<Tokenizer>([&] {
    return options.tokenizer ? *options.tokenizer : Tokenizer::load(options.adapter.value_or(folder), folder);
  });
  if (const auto* tokenizer = std::get_if<Tokenizer>(&loaded_.tokenizer)) loaded_.generation.add_tokens_of(*tokenizer);
  loaded_.chat_template = value_or_reason<std::optional<ChatTemplate>>([&] { return load_template(folder, options); });
  runtime::require_free_memory(loaded_.device, loaded_.info.weight_bytes, "the model");
  loaded_.model = build().model;
  return std::move(loaded_);
}

ModelFolder::Built Loader::build() const {
  return folder_.build(is_stored_, loaded_.device,
                       {.frozen = loaded_.info.weights, .adapter = options_->adapter, .monitor = options_->monitor});
}

void Loader::trace_pass() {
  ModelInfo& info = loaded_.info;
  const DeviceScope scope{loaded_.device};
  const Tensor index = Tensor::empty({1}, ElementType::i32);
  nn::StateDeclarations declarations{tensor::element_type_for(info.weights), info.context};
  detail::Access::State<Context> state{.positions = index, .declared = &declarations};
  auto context = detail::Access::make<Context>(state);
  ops::Recording recording{loaded_.device};

  const Tensor hidden = loaded_.model->forward(index, context);
  require(hidden.shape().rank() == 2 && hidden.shape()[0] == 1, "forward: it returned {} for 1 token", hidden);
  loaded_.layout = declarations.layout();
  loaded_.width = hidden.shape()[1];
  for (const Tensor& matrix : take_matrices(recording)) {
    info.token_operations += 2 * matrix.shape().count();
    info.token_bytes += tensor::storage_of(matrix).bytes();
  }
  loaded_.model->head(hidden);
  for (const Tensor& matrix : take_matrices(recording)) info.token_bytes += tensor::storage_of(matrix).bytes();
}

}  // namespace ingot::models
