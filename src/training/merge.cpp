#include <ingot/chat_template.hpp>
#include <ingot/merge.hpp>
#include <ingot/ops.hpp>

#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "io/staged_folder.hpp"
#include "models/model_folder.hpp"
#include "models/model_identity.hpp"
#include "nn/adapters.hpp"
#include "nn/stored_parameters.hpp"
#include "nn/weight_rows.hpp"
#include "tensor/state.hpp"
#include "training/saved_tensors.hpp"
#include "training/settings_files.hpp"

namespace ingot {
namespace training {
namespace {

/// The model's, with the adapter's in their place. A template may stand in any of several files.
SettingsFiles merged_settings(const io::ModelSource& model, const std::filesystem::path& adapter) {
  constexpr auto tokenizer_config = "tokenizer_config.json";
  SettingsFiles files = read_text_settings(io::ModelSource{adapter});
  SettingsFiles of_model = read_text_settings(model);
  if (ChatTemplate::load(adapter)) {
    std::erase_if(of_model, [](const auto& file) { return file.first.find("chat_template") != std::string::npos; });
  } else if (const io::Json own = model.object_or_empty(tokenizer_config);
             own.contains("chat_template") && files.contains(tokenizer_config)) {
    io::Json config = io::read_json_object(adapter / tokenizer_config);
    config["chat_template"] = own["chat_template"];
    files[tokenizer_config] = config.dump(2) + '\n';
  }
  files.merge(of_model);
  return files;
}

/// Only its names are of use.
Parameters trace_parameters(const models::ModelFolder& folder, const std::filesystem::path& adapter) {
  const tensor::DryRun dry_run;
  return folder.build(/*stored=*/true, Device::cpu(), {.frozen = Weights::f32, .adapter = adapter}).parameters;
}

class Merger {
 public:
  Merger(const models::ModelFolder& folder, const std::filesystem::path& adapter, const MergeOptions& options)
      : options_{options},
        parameters_{trace_parameters(folder, adapter)},
        weights_{folder.source().weights()},
        files_{merged_settings(folder.source(), adapter)} {
    const NamedTensors used = parameters_.tensors();
    std::erase_if(weights_, [&](const auto& entry) { return entry.second.is_optional && !used.contains(entry.first); });
    for (const auto& [name, change] : nn::adapters_of(parameters_).changes()) {
      constexpr std::string_view body = "model.";  // transformers has the layers for images in it; checkpoints may not.
      const std::string stored = weights_.contains(name) || !name.starts_with(body) ? name : name.substr(body.size());
      if (weights_.contains(stored) && changes_.emplace(stored, change).second) continue;
      fail(ErrorCode::unsupported, "{}: it adapts \"{:.200}\", which the weights lack; merge it with peft",
           adapter.string(), name);
    }
    std::set<std::string> names;
    for (const auto& [name, weight] : weights_) names.insert(name);
    parts_ = parts_to_save(names);
    std::optional<ElementType> type;
    if (!folder.quantization(/*stored=*/true).empty()) type = ElementType::bf16;
    if (options.weights) type = tensor::element_type_for(*options.weights);
    files_[hub::config_file] = config_of_floats(folder.source(), type);
  }

  void write(const std::filesystem::path& out) {
    const std::vector<std::vector<std::string>> shards = plan_shards();
    io::Json index{{"metadata", {{"total_size", progress_.total}}}};
    for (std::size_t i = 0; i < shards.size(); ++i) {
      const std::string file = shards.size() == 1
                                   ? hub::weights_file
                                   : fmt::format("model-{:05}-of-{:05}.safetensors", i + 1, shards.size());
      NamedTensors tensors;
      for (const std::string& name : shards[i]) {
        options_.monitor.report(progress_);
        tensors[name] = join_parts(parts_.at(name), std::bind_front(&Merger::merged, this));
        progress_.done += tensors[name].buffer().size();
        index["weight_map"][name] = file;
      }
      io::write_safetensors(out / file, tensors, {});
    }
    if (shards.size() > 1) files_[hub::index_file] = index.dump(2) + '\n';
    write_settings(out, files_);
    options_.monitor.report(progress_);
  }

 private:
  /// Vectors are never rounded: they are small, and some checkpoints keep them in f32 on purpose.
  ElementType type_for(const io::StoredWeight& weight) const {
    const ElementType own = weight.encoded ? ElementType::bf16 : weight.tensor.type.value_or(ElementType::f32);
    if (!options_.weights || !tensor::is_float(own)) return own;
    return weight.tensor.shape.rank() < 2 && options_.weights == Weights::bf16
               ? own
               : tensor::element_type_for(*options_.weights);
  }

  std::vector<std::vector<std::string>> plan_shards() {
    std::vector<std::vector<std::string>> shards;
    std::uint64_t filled = 0;
    for (const auto& [name, parts] : parts_) {
      const io::StoredWeight& weight = weights_.at(parts.front());
      const std::uint64_t bytes = parts.size() * storage_size(type_for(weight), weight.tensor.shape.count());
      if (shards.empty() || filled + bytes > options_.shard_bytes) {
        shards.emplace_back();
        filled = 0;
      }
      shards.back().push_back(name);
      filled += bytes;
      progress_.total += bytes;
    }
    return shards;
  }

  Tensor merged(const std::string& name) const {
    const io::StoredWeight& weight = weights_.at(name);
    Tensor values =
        weight.encoded ? nn::read_whole(weight, Weights::f32, Device::cpu()) : weight.tensor.read(Device::cpu());
    const bool is_transposed = nn::is_transposed(parameters_, name);
    if (is_transposed && weight.rows_are_outputs) values = transpose(values);
    if (const auto found = changes_.find(name); found != changes_.end()) {
      const Tensor change = is_transposed ? transpose(found->second()) : found->second();
      if (change.shape() != values.shape())
        fail(ErrorCode::bad_file, "the adapter adds {} to \"{:.200}\", which is {}", change, name, values);
      values = convert(values, ElementType::f32) + change;
    }
    return convert(values, type_for(weight));
  }

  const MergeOptions& options_;
  Parameters parameters_;
  io::StoredWeights weights_;
  std::map<std::string, std::function<Tensor()>> changes_;
  std::map<std::string, std::vector<std::string>> parts_;
  SettingsFiles files_;
  Progress progress_{"merge"};
};

}  // namespace
}  // namespace training

void merge(const std::filesystem::path& model, const std::filesystem::path& adapter, const std::filesystem::path& out,
           const MergeOptions& options) {
  const Weights format = options.weights.value_or(Weights::f32);
  require(format == Weights::f32 || format == Weights::bf16,
          "merge: the format is {}, but must be f32 or bf16; quantize the merged model afterwards", to_string(format));
  const DeviceScope scope{Device::cpu()};
  const models::ModelFolder folder{model, /*has_chosen_adapter=*/true};
  if (!options.any_base) models::require_base_of_adapter(adapter, model);
  training::Merger merger{folder, adapter, options};
  io::StagedFolder staged{out};
  merger.write(staged.path());
  staged.commit();
}

}  // namespace ingot
