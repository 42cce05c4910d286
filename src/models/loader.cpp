#include "models/loader.hpp"

#include <ingot/bytes.hpp>
#include <utility>

#include "base/fail.hpp"
#include "models/model_identity.hpp"
#include "nn/context.hpp"
#include "ops/backend.hpp"
#include "ops/dispatch.hpp"
#include "runtime/memory.hpp"

namespace ingot::models {
namespace {

template <class T, class Load>
std::variant<T, Error> value_or_reason(const Load& load) {
  try {
    return load();
  } catch (const Error& error) {
    return error;
  }
}

/// Of the matrices that one token is multiplied by.
struct TokenCost {
  std::int64_t weights = 0;
  std::uint64_t bytes = 0;
  bool has_experts = false;
};

TokenCost take_cost(ops::Recording& recording) {
  TokenCost cost;
  const auto add = [&cost](const Tensor& matrices, std::int64_t used, std::int64_t all) {
    cost.weights += matrices.shape().count() / all * used;
    cost.bytes += tensor::storage_of(matrices).bytes() / all * used;
  };
  for (const ops::Node& node : recording.take_nodes()) {
    if (node.is<ops::Linear>()) add(ops::product_of(node, 0).weights, 1, 1);
    if (node.is<ops::ExpertProduct>()) {
      const auto in = node.inputs_of<ops::ExpertProduct>();
      add(in.stack, in.ids.shape().count(), in.stack.shape()[0]);
      cost.has_experts = true;
    }
  }
  return cost;
}

}  // namespace

std::optional<ChatTemplate> load_template(const std::filesystem::path& folder,
                                          const std::optional<std::filesystem::path>& adapter) {
  const std::optional<ChatTemplate> own = adapter ? ChatTemplate::load(*adapter) : std::nullopt;
  return own ? own : ChatTemplate::load(folder);
}

Loader::Loader(const std::filesystem::path& folder, const LoadOptions& options, bool random_weights,
               const Measure& measure)
    : options_{&options},
      folder_{folder, options.adapter.has_value()},
      is_stored_{!random_weights},
      needs_head_{measure != nullptr},
      loaded_{.device = options.device ? *options.device : Device::current(),
              .generation = GenerationConfig::read(folder_.source(), folder_.config(), options.adapter)} {
  ModelInfo& info = loaded_.info;
  info.model_type = folder_.config().text("model_type");
  info.weights = options.weights ? *options.weights : folder_.usual_format(is_stored_);
  info.quantization = folder_.quantization(is_stored_);
  if (is_stored_) folder_.require_effect_of(info.weights);
  info.cache = options.cache.value_or(info.weights == Weights::f32 ? Weights::f32 : Weights::bf16);
  require(info.cache == Weights::f32 || info.cache == Weights::bf16 || info.cache == Weights::q8,
          "the cache is {}, but must be f32, bf16 or q8", to_string(info.cache));
  loaded_.drafts =
      options.draft ? *options.draft != Drafting{Draft::off} : ops::backend_for(loaded_.device).is_invariant();
  require(options.adapters.empty() || (!options.adapter && measure && !options.adapters.contains("")),
          "named adapters need names, and a model that writes text and has no adapter of its own");
  loaded_.stacks_adapters = !options.adapters.empty();
  if (is_stored_ && !options.any_base) {
    if (options.adapter) require_base_of_adapter(*options.adapter, folder);
    for (const auto& [name, adapter] : options.adapters) require_base_of_adapter(adapter, folder);
  }

  const tensor::DryRun dry_run;
  ModelFolder::Built built = build(info.weights);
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
    if (measure && is_causal()) measure(loaded_, info);
  });
  loaded_.model.reset();
}

LoadedModel Loader::load(std::optional<Parameters>* parameters) && {
  read_text_settings(loaded_, options_->adapter);
  require_memory();
  ModelFolder::Built built = build(loaded_.info.weights);
  loaded_.model = std::move(built.model);
  if (parameters) *parameters = built.parameters;
  LoadedModel variant = loaded_;
  for (const auto& [name, adapter] : options_->adapters) {
    ++variant.adapter;
    variant.generation = GenerationConfig::read(folder_.source(), folder_.config(), adapter);
    read_text_settings(variant, adapter);
    loaded_.adapted.emplace(name, std::make_shared<const LoadedModel>(variant));
  }
  return std::move(loaded_);
}

void Loader::read_text_settings(LoadedModel& model, const std::optional<std::filesystem::path>& adapter) const {
  const std::filesystem::path& folder = folder_.path();
  model.tokenizer = value_or_reason<Tokenizer>(
      [&] { return options_->tokenizer ? *options_->tokenizer : Tokenizer::load(adapter.value_or(folder), folder); });
  if (const auto* tokenizer = std::get_if<Tokenizer>(&model.tokenizer)) model.generation.add_tokens_of(*tokenizer);
  model.chat_template = value_or_reason<std::optional<ChatTemplate>>([&] { return load_template(folder, adapter); });
}

void Loader::require_memory() const try {
  runtime::require_free_memory(loaded_.device, loaded_.info.weight_bytes, "the model");
} catch (const Error& shortage) {
  if (!loaded_.info.quantization.empty()) throw;
  std::uint64_t bytes = 0;
  for (const Weights format : {Weights::bf16, Weights::q8, Weights::q6, Weights::q5, Weights::q4}) {
    const tensor::DryRun dry_run;
    const ModelFolder::Built built = build(format);
    bytes = dry_run.bytes();
    if (bytes + loaded_.info.workspace_bytes > loaded_.device.free_memory()) continue;
    fail(shortage.code(), "{}; with weights in {} it needs {}, and would fit", shortage.what(), to_string(format),
         format_bytes(bytes));
  }
  fail(shortage.code(), "{}; even with weights in q4 it needs {}", shortage.what(), format_bytes(bytes));
}

ModelFolder::Built Loader::build(Weights format) const {
  return folder_.build(
      is_stored_, loaded_.device,
      {.frozen = format, .adapter = options_->adapter, .monitor = options_->monitor, .needs_head = needs_head_},
      options_->adapters);
}

void Loader::trace_pass() {
  ModelInfo& info = loaded_.info;
  const DeviceScope scope{loaded_.device};
  const Tensor index = Tensor::empty({1}, ElementType::i32);
  nn::StateDeclarations declarations{info.cache == Weights::q8 ? ElementType::i8 : tensor::element_type_for(info.cache),
                                     info.context};
  detail::Access::State<Context> state{.positions = index, .lengths = index, .declared = &declarations};
  auto context = detail::Access::make<Context>(state);
  ops::Recording recording{loaded_.device};

  const Tensor hidden = loaded_.model->forward(index, context);
  require(hidden.shape().rank() == 2 && hidden.shape()[0] == 1, "forward: it returned {} for 1 token", hidden);
  loaded_.layout = declarations.layout();
  loaded_.drops_rows = state.has_dropped_rows && !loaded_.stacks_adapters;
  loaded_.width = hidden.shape()[1];
  const TokenCost of_layers = take_cost(recording);
  loaded_.outputs = loaded_.model->head(hidden).shape()[-1];
  loaded_.has_experts = of_layers.has_experts;
  info.token_operations = 2 * of_layers.weights;
  info.token_bytes = of_layers.bytes + take_cost(recording).bytes;
}

}  // namespace ingot::models
