#include "models/model_folder.hpp"

#include "base/fail.hpp"
#include "io/checkpoint.hpp"
#include "io/hub/model_files.hpp"
#include "models/families/families.hpp"
#include "models/unused_tensors.hpp"
#include "nn/adapters.hpp"
#include "nn/stored_parameters.hpp"
#include "tensor/state.hpp"

namespace ingot::models {
namespace {

Config read_config(const std::filesystem::path& folder) {
  if (std::error_code ignored; !is_directory(folder, ignored)) {
    fail(ErrorCode::bad_file, "{}: not a folder; a model is a folder with config.json and safetensors weights",
         folder.string());
  }
  if (!io::is_listed(folder / hub::config_file) && io::is_listed(folder / nn::adapter_config_file)) {
    fail(ErrorCode::bad_file, "{}: this is an adapter; load its model, with this folder as LoadOptions::adapter",
         folder.string());
  }
  return Config::load(folder / hub::config_file);
}

}  // namespace

ModelFolder::ModelFolder(const std::filesystem::path& path, bool has_chosen_adapter)
    : path_{path}, config_{read_config(path)}, family_{find_family(config_)} {
  if (!has_chosen_adapter && io::is_listed(path / nn::adapter_config_file)) {
    fail(ErrorCode::unsupported,
         "{}: it has both a model and an {}; remove that if the two are merged, and else give the folder as "
         "LoadOptions::adapter too",
         path.string(), nn::adapter_config_file);
  }
  if (config_.contains("quantization_config")) config_.refuse("quantization_config", "f32, f16 and bf16 checkpoints");
  for (const Config& part : {config_, config_.section("text_config")}) {
    if (!part.flag("is_causal", true)) part.refuse("is_causal");
  }
  if (const std::string file = config_.text("transformers_weights", hub::weights_file);
      file != hub::weights_file && file != hub::index_file) {
    config_.refuse("transformers_weights", "weights under their usual names");
  }
}

Weights ModelFolder::usual_format(bool stored) const {
  if (!stored)
    return config_.text("dtype", config_.text("torch_dtype", "")) == "bfloat16" ? Weights::bf16 : Weights::f32;
  // By the type that holds the most bytes, since many bf16 checkpoints keep their norms in f32.
  std::uint64_t bf16_bytes = 0;
  std::uint64_t other_bytes = 0;
  for (const auto& [name, tensor] : io::open_checkpoint(path_)) {
    (tensor.type == ElementType::bf16 ? bf16_bytes : other_bytes) += tensor.bytes;
  }
  return bf16_bytes > other_bytes ? Weights::bf16 : Weights::f32;
}

ModelFolder::Built ModelFolder::build(bool stored, Device device, ParameterOptions options) const {
  const bool is_dry = tensor::DryRun::active();
  const Monitor monitor = options.monitor;
  const auto latest = std::make_shared<Progress>();
  options.monitor = {};
  if (!is_dry) options.monitor.on_progress = [=](const Progress& progress) { monitor.report(*latest = progress); };

  const DeviceScope scope{device};
  const Parameters parameters = stored ? Parameters::open(path_, device, options) : Parameters{device, options};
  std::unique_ptr<const Model> model = blaming_config([&] { return family_(config_, parameters); });
  require(model != nullptr, "the factory of \"{}\" returned no model", config_.text("model_type"));
  require_all_tensors_used(parameters, config_, path_);
  nn::require_adapter_used(parameters);

  if (latest->done < latest->total) monitor.report({"load", latest->total, latest->total});  // Some were not needed.
  return {parameters, std::move(model)};
}

void ModelFolder::blame_config(const std::exception& error) const {
  fail(ErrorCode::bad_file, "{}: {}", (path_ / hub::config_file).string(), error.what());
}

}  // namespace ingot::models
