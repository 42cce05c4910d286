#include "models/model_folder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "io/quantized/rotated.hpp"
#include "models/config_state.hpp"
#include "models/families/families.hpp"
#include "models/unused_tensors.hpp"
#include "nn/adapters.hpp"
#include "nn/stored_parameters.hpp"
#include "tensor/state.hpp"

namespace ingot::models {
namespace {

Config read_config(const io::ModelSource& source) {
  const std::filesystem::path& folder = source.path();
  source.require_existing();
  if (!io::is_listed(folder / hub::config_file) && io::is_listed(folder / nn::adapter_config_file)) {
    fail(ErrorCode::bad_file, "{}: this is an adapter; load its model, with this folder as LoadOptions::adapter",
         folder.string());
  }
  return config_in(source, hub::config_file);
}

}  // namespace

ModelFolder::ModelFolder(const std::filesystem::path& path, bool has_chosen_adapter)
    : source_{path}, config_{read_config(source_)}, family_{find_family(config_)} {
  if (!has_chosen_adapter && io::is_listed(path / nn::adapter_config_file)) {
    fail(ErrorCode::unsupported,
         "{}: it has both a model and an {}; remove that if the two are merged, and else give the folder as "
         "LoadOptions::adapter too",
         path.string(), nn::adapter_config_file);
  }
  source_.quantization();
  for (const Config& part : {config_, config_.section("text_config")}) {
    if (!part.flag("is_causal", true)) part.refuse("is_causal");
  }
  if (const std::string file = config_.text("transformers_weights", hub::weights_file);
      file != hub::weights_file && file != hub::index_file) {
    config_.refuse("transformers_weights", "weights under their usual names");
  }
}

const io::StoredWeights& ModelFolder::weights() const {
  if (!weights_) weights_ = std::make_shared<const io::StoredWeights>(source_.weights());
  return *weights_;
}

Weights ModelFolder::usual_format(bool stored) const {
  if (const io::Json settings = source_.quantization(); !settings.is_null()) {
    for (const Weights format : {Weights::q4, Weights::q5, Weights::q6, Weights::q8}) {
      if (settings.at("quant_method") == io::own_method && settings.value("weights", io::Json{}) == to_string(format))
        return format;
    }
    // With no weights yet, this is what counts their memory best.
    const bool has_nibbles = settings.at("quant_method") == "mxfp4" || settings.value("bits", io::Json{}) == 4;
    if (!stored) return has_nibbles ? Weights::q4 : Weights::q8;
    return Weights::stored;
  }
  if (!stored)
    return config_.text("dtype", config_.text("torch_dtype", "")) == "bfloat16" ? Weights::bf16 : Weights::f32;
  const auto is_f32 = [](const auto& entry) { return entry.second.tensor.type == ElementType::f32; };
  return source_.is_gguf() && !std::ranges::all_of(weights(), is_f32) ? Weights::stored : float_format();
}

// By the type that holds the most bytes, since many bf16 checkpoints keep their norms in f32.
Weights ModelFolder::float_format() const {
  std::uint64_t bf16_bytes = 0;
  std::uint64_t other_bytes = 0;
  for (const auto& [name, weight] : weights()) {
    (weight.tensor.type == ElementType::bf16 ? bf16_bytes : other_bytes) += weight.bytes();
  }
  return bf16_bytes > other_bytes ? Weights::bf16 : Weights::f32;
}

std::string ModelFolder::quantization(bool stored) const {
  if (!stored) return "";
  std::map<std::string_view, std::uint64_t> bytes;
  for (const auto& [name, weight] : weights()) {
    if (weight.encoded) bytes[weight.tensor.type_name] += weight.bytes();
  }
  std::vector<std::string_view> names(bytes.size());
  std::ranges::copy(std::views::keys(bytes), names.begin());
  std::ranges::sort(names, std::greater{}, [&](std::string_view name) { return std::pair{bytes[name], name}; });
  return fmt::format("{}", fmt::join(names, ", "));
}

void ModelFolder::require_effect_of(Weights format) const {
  constexpr std::uint64_t least_share = 20;  // Routers are far under a twentieth.
  if (!tensor::quantized_bits(format) || format == usual_format(/*stored=*/true)) return;
  std::uint64_t quantized_bytes = 0;
  std::uint64_t float_bytes = 0;
  for (const auto& [name, weight] : weights()) {
    if (weight.tensor.shape.rank() > 1) (weight.encoded ? quantized_bytes : float_bytes) += weight.bytes();
  }
  require(float_bytes * least_share >= quantized_bytes,
          "{}: the weights are quantized already, as {}, and are not rounded again to {}; ask for no format, or for "
          "f32 or bf16",
          path().string(), quantization(/*stored=*/true), to_string(format));
}

ModelFolder::Built ModelFolder::build(bool stored, Device device, ParameterOptions options,
                                      const NamedAdapters& adapters) const {
  const bool is_dry = tensor::DryRun::active();
  const Monitor monitor = options.monitor;
  const auto latest = std::make_shared<Progress>();
  options.monitor = {};
  if (!is_dry) options.monitor.on_progress = [=](const Progress& progress) { monitor.report(*latest = progress); };

  const DeviceScope scope{device};
  const Parameters parameters =
      stored ? nn::parameters_of(weights(), path(), device, options) : Parameters{device, options};
  for (const auto& [name, folder] : adapters) nn::add_stacked_adapter(parameters, folder);
  std::unique_ptr<const Model> model = blaming_config([&] { return family_(config_, parameters); });
  require(model != nullptr, "the factory of \"{}\" returned no model", config_.text("model_type"));
  require_all_tensors_used(parameters, config_, path());
  nn::require_adapter_used(parameters);

  if (latest->done < latest->total) monitor.report({"load", latest->total, latest->total});  // Some were not needed.
  return {parameters, std::move(model)};
}

void ModelFolder::blame_config(const std::exception& error) const {
  fail(ErrorCode::bad_file, "{}: {}", source_.origin(hub::config_file).string(), error.what());
}

}  // namespace ingot::models
