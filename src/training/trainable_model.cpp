#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "io/checkpoint.hpp"
#include "io/hub/model_files.hpp"
#include "io/json.hpp"
#include "models/model_identity.hpp"
#include "nn/adapters.hpp"
#include "nn/context.hpp"
#include "nn/stored_parameters.hpp"
#include "runtime/memory.hpp"
#include "tensor/state.hpp"
#include "training/saved_run.hpp"
#include "training/saved_tensors.hpp"
#include "training/settings_files.hpp"
#include "training/trainable_state.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;

/// Weights that cannot be read must be an error, and not be taken for none.
bool has_any_weights(const fs::path& folder) {
  constexpr std::array extensions{".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".h5", ".msgpack", ".onnx"};
  std::error_code ignored;
  return io::has_checkpoint(folder) ||
         std::ranges::any_of(fs::directory_iterator{folder, ignored}, [&](const auto& entry) {
           return std::ranges::count(extensions, entry.path().extension().string()) > 0;
         });
}

}  // namespace

TrainableModel TrainableModel::load(const fs::path& folder, const TrainableModelOptions& options) {
  require(!options.lora || !options.adapter, "an adapter that trains further keeps its rank, and takes no other");
  const models::ModelFolder source{folder, options.adapter.has_value()};
  const Device device = options.device ? *options.device : Device::current();
  const bool is_stored = source.source().is_gguf() || has_any_weights(folder);
  const bool is_adapted = options.lora || options.adapter;
  const Weights format = options.weights ? *options.weights : source.usual_format(is_stored);
  require(is_adapted || format == Weights::f32 || format == Weights::bf16,
          "{} weights train only through LoRA; use that, or f32 or bf16", to_string(format));
  if (is_stored) source.require_effect_of(format);
  require(is_stored || !is_adapted, "{}: there are no weights for LoRA to adapt", folder.string());
  if (options.adapter && !options.any_base) models::require_base_of_adapter(*options.adapter, folder);
  const ParameterOptions parameters{.seed = options.seed,
                                    .deviation = source.config().number("initializer_range", 0.02),
                                    .frozen = is_adapted ? std::optional{format} : std::nullopt,
                                    .precision = format == Weights::f32 ? ElementType::f32 : ElementType::bf16,
                                    .lora = options.lora,
                                    .adapter = options.adapter,
                                    .monitor = options.monitor,
                                    .trains_adapter = true};
  const auto measure = [&] {
    const tensor::DryRun dry_run;
    const models::ModelFolder::Built built = source.build(is_stored, device, parameters);
    return dry_run.bytes();
  };
  runtime::require_free_memory(device, measure(), "the model");

  models::ModelFolder::Built built = source.build(is_stored, device, parameters);
  NamedTensors weights = built.parameters.trainable();
  require(!is_adapted || !weights.empty(), "{}: the model has no Linear for LoRA to adapt", folder.string());
  return TrainableModel{std::make_shared<const State>(State{
      source, std::move(built), std::move(weights), format, options.lora, !is_stored,
      options.name.value_or(fs::absolute(folder).lexically_normal()),
      options.name ? models::snapshot_of(folder).filename() : "", is_adapted ? models::digest_of_weights(folder) : "",
      options.adapter, options.adapter ? models::digest_of_adapter(*options.adapter) : ""})};
}

ModelSizes TrainableModel::sizes() const { return state_->built.model->sizes(); }

Device TrainableModel::device() const noexcept { return state_->built.parameters.device(); }

bool TrainableModel::is_new() const noexcept { return state_->is_new; }

const NamedTensors& TrainableModel::weights() const noexcept { return state_->weights; }

Tensor TrainableModel::logits(const Tensor& tokens, const PassOptions& options) const {
  const Tensor& seeds = options.seeds;
  const Shape& shape = tokens.shape();
  require(shape.rank() == 2 && shape.count() > 0 && (!seeds || seeds.shape() == Shape{shape[0]}),
          "logits: the tokens are {} and the seeds {}, but they must be [sequences, length] and [sequences]", tokens,
          seeds);
  require(!options.token_types || options.token_types.shape() == shape,
          "logits: the token types are {}, for tokens of {}", options.token_types, tokens);
  require(!options.rows || options.rows.shape().rank() == 1, "logits: the rows are {}, not [count]", options.rows);
  std::vector<std::int32_t> positions;
  std::vector<std::int32_t> lengths;
  for (const std::int64_t length : options.lengths.empty() ? std::vector(shape[0], shape[1]) : options.lengths) {
    if (length > sizes().context) {
      fail(ErrorCode::context_full, "a sequence has {} tokens, but the context holds {}", length, sizes().context);
    }
    require(
        length > 0 && std::ssize(positions) % shape[1] + length <= shape[1] && std::ssize(positions) < shape.count(),
        "logits: a sequence of {} tokens does not fit the rest of its row of {}", length, tokens);
    for (std::int32_t position = 0; position < length; ++position) positions.push_back(position);
    lengths.resize(positions.size(), static_cast<std::int32_t>(length));
  }
  require(std::ssize(positions) == shape.count(), "logits: the lengths add up to {}, for {}", positions.size(), tokens);

  const DeviceScope scope{device()};
  detail::Access::State<Context> state{
      .positions = Tensor::from(positions, {shape.count()}),
      .lengths = Tensor::from(lengths, {shape.count()}),
      .token_types = options.token_types ? reshape(options.token_types, {shape.count()}) : Tensor{},
      .is_packed = !options.lengths.empty(),
      .sequences = shape[0],
      .seeds = seeds};
  auto context = detail::Access::make<Context>(state);
  const Model& model = *state_->built.model;
  const Tensor hidden = model.forward(reshape(tokens, {shape.count()}), context);
  if (options.rows) return model.head(embedding(hidden, options.rows));
  const Tensor rows = model.head(hidden);
  return reshape(rows, {shape[0], shape[1], rows.shape()[-1]});
}

void TrainableModel::save(const fs::path& folder) const {
  training::OutputFolder out{folder};
  if (out.has(models::checkpoint_file)) {
    fail(ErrorCode::bad_file, "{}: it holds a run of training; choose another folder", folder.string());
  }
  if (std::error_code ignored; !state_->is_adapted() && equivalent(folder, state_->folder.path(), ignored)) {
    require(state_->folder.source().quantization().is_null(), "{}: it holds the quantized model; choose another folder",
            folder.string());
    state_->save_weights(folder);  // The other files are this model's as they are.
    return;
  }
  const training::SettingsFiles files = state_->settings_files();
  state_->require_room_in(out, files);
  state_->save_weights(folder);
  out.update(files);
}

training::SettingsFiles TrainableModel::State::settings_files() const {
  training::SettingsFiles files = training::read_text_settings(adapter ? io::ModelSource{*adapter} : folder.source());
  if (is_adapted()) {
    files[nn::adapter_config_file] = nn::adapters_of(built.parameters).config_text(name, commit);
  } else {
    files[hub::config_file] = training::config_of_floats(folder.source(), ElementType::f32);
  }
  return files;
}

void TrainableModel::State::require_room_in(const training::OutputFolder& out,
                                            const training::SettingsFiles& files) const {
  if (const char* other = is_adapted() ? hub::weights_file : nn::adapter_weights_file; out.has(other)) {
    fail(ErrorCode::bad_file, "{}: it has a {}, so another kind of model; choose another folder", out.path().string(),
         other);
  }
  const char* config = is_adapted() ? nn::adapter_config_file : hub::config_file;
  if (out.has(models::checkpoint_file) || out.started_as(config, files.at(config))) return;
  for (const auto& [file, contents] : files) {
    if (!out.keeps_other_than(file, contents)) continue;
    fail(ErrorCode::bad_file, "{}: it is not this model's, and may hold your edits; move it, or choose another folder",
         (out.path() / file).string());
  }
}

void TrainableModel::State::save_weights(const fs::path& out) const {
  if (is_adapted()) {
    NamedTensors all = nn::adapters_of(built.parameters).read_unused();
    all.insert(weights.begin(), weights.end());
    io::write_safetensors(out / nn::adapter_weights_file, all, {{models::base_digest_key, base_digest}});
    return;
  }
  NamedTensors all = nn::read_set_aside(built.parameters);
  all.insert(weights.begin(), weights.end());
  std::set<std::string> names;
  for (const auto& [own, tensor] : all) names.insert(own);
  NamedTensors saved;
  for (const auto& [whole, parts] : training::parts_to_save(names))
    saved[whole] = training::join_parts(parts, [&](const std::string& part) { return all.at(part); });
  io::write_safetensors(out / hub::weights_file, saved, {});
}

}  // namespace ingot
