// Loading. A model is built twice: first in a dry run, which checks every tensor and counts the memory, then for real.
#include <algorithm>
#include <ingot/language_model.hpp>
#include <utility>

#include "io/checkpoint.hpp"
#include "io/hub/model_files.hpp"
#include "models/families.hpp"
#include "models/loaded_model.hpp"
#include "models/runner.hpp"
#include "runtime/fail.hpp"
#include "runtime/memory.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;

Config read_config(const fs::path& folder) {
  if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
    fail(ErrorCode::bad_file, "{}: not a folder; a model is a folder with config.json and safetensors weights",
         folder.string());
  }
  return Config::load(folder / "config.json");
}

/// Goes by the type that holds the most bytes, since many bf16 checkpoints keep their norms in f32.
Weights stored_format(const fs::path& folder) {
  std::uint64_t bf16_bytes = 0;
  std::uint64_t other_bytes = 0;
  for (const auto& [name, stored] : io::open_checkpoint(folder)) {
    (stored.type == ElementType::bf16 ? bf16_bytes : other_bytes) += stored.bytes;
  }
  return bf16_bytes > other_bytes ? Weights::bf16 : Weights::f32;
}

Weights declared_format(const Config& config) {
  return config.text("dtype", config.text("torch_dtype", "")) == "bfloat16" ? Weights::bf16 : Weights::f32;
}

class Loader {
 public:
  Loader(const fs::path& folder, const LoadOptions& options, bool random_weights)
      : folder_{folder},
        config_{read_config(folder)},
        family_{models::find_family(config_)},
        generation_{models::GenerationConfig::read(folder, config_)},
        device_{options.device ? *options.device : Device::current()},
        random_weights_{random_weights} {
    if (config_.contains("quantization_config")) config_.refuse("quantization_config", "f32, f16 and bf16 checkpoints");
    if (!config_.flag("is_causal", true)) config_.refuse("is_causal");
    if (const std::string file = config_.text("transformers_weights", hub::weights_file);
        file != hub::weights_file && file != hub::index_file) {
      config_.refuse("transformers_weights", "weights under their usual names");
    }
    info_.model_type = config_.text("model_type");
    if (options.weights) {
      info_.weights = *options.weights;
    } else {
      info_.weights = random_weights ? declared_format(config_) : stored_format(folder);
    }
    measure(options);
  }

  const models::GenerationConfig& generation() const { return generation_; }
  const ModelInfo& info() const { return info_; }
  Device device() const { return device_; }

  std::unique_ptr<Model> load(const Monitor& monitor) const {
    runtime::require_free_memory(device_, info_.weight_bytes, "the model");
    Progress latest{"load"};
    Monitor watched = monitor;
    watched.on_progress = [&](const Progress& progress) { monitor.report(latest = progress); };
    std::unique_ptr<Model> model = build(open(watched));
    if (latest.done < latest.total) monitor.report({"load", latest.total, latest.total});  // Some were not needed.
    return model;
  }

 private:
  Parameters open(const Monitor& monitor) const {
    const ParameterOptions options{.frozen = info_.weights, .monitor = monitor};
    return random_weights_ ? Parameters{device_, options} : Parameters::open(folder_, device_, options);
  }

  std::unique_ptr<Model> build(const Parameters& parameters) const {
    const DeviceScope scope{device_};
    std::unique_ptr<Model> model = blaming_config([&] { return family_(config_, parameters); });
    require(model != nullptr, "the factory of \"{}\" returned no model", info_.model_type);
    return model;
  }

  /// Layers and ops refuse their arguments without knowing that these came from a file.
  template <class Step>
  std::invoke_result_t<Step> blaming_config(const Step& step) const {
    try {
      return step();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      fail(ErrorCode::bad_file, "{}: {}", (folder_ / "config.json").string(), error.what());
    } catch (const std::overflow_error& error) {
      fail(ErrorCode::bad_file, "{}: {}", (folder_ / "config.json").string(), error.what());
    }
  }

  void measure(const LoadOptions& options) {
    const tensor::DryRun dry_run;
    const Parameters parameters = open({});
    const std::unique_ptr<Model> model = build(parameters);
    info_.weight_bytes = dry_run.bytes();
    for (const auto& [name, tensor] : parameters.tensors()) info_.parameters += tensor.shape().count();
    if (const auto unused = parameters.unused(); !unused.empty()) {
      options.monitor.warn(fmt::format("{}: the model does not use {} of the stored tensors, such as \"{:.200}\"",
                                       folder_.string(), unused.size(), unused.front()));
    }

    const ModelSizes sizes = model->sizes();
    info_.vocabulary = sizes.vocabulary;
    info_.context = options.context.value_or(sizes.context);
    require(info_.context >= 1 && info_.context <= sizes.context,
            "the context is {} tokens, but this model takes 1 to {}", info_.context, sizes.context);

    models::Runner runner{*model, device_, info_.weights};
    blaming_config([&] { runner.grow(info_.context); });
    runner.prepare(std::min(info_.context, runner.max_run()));
    info_.cache_bytes = runner.cache_bytes();
    info_.workspace_bytes = dry_run.bytes() - info_.weight_bytes - info_.cache_bytes;
    count_work(runner.matrices());
  }

  void count_work(const models::Runner::Matrices& matrices) {
    for (const Tensor& matrix : matrices.layers) info_.token_operations += 2 * matrix.shape().count();
    for (const auto* part : {&matrices.layers, &matrices.head}) {
      for (const Tensor& matrix : *part) info_.token_bytes += tensor::storage_of(matrix).bytes();
    }
  }

  fs::path folder_;
  Config config_;
  ModelFactory family_;
  models::GenerationConfig generation_;
  Device device_;
  bool random_weights_;
  ModelInfo info_;
};

std::variant<Tokenizer, Error> tokenizer_or_reason(const fs::path& folder, const LoadOptions& options,
                                                   std::int64_t vocabulary) {
  try {
    Tokenizer tokenizer = options.tokenizer ? *options.tokenizer : Tokenizer::load(folder);
    // Models pad their vocabulary, and tokenizers gain a few tokens, but neither by this much.
    if (std::abs(tokenizer.size() - vocabulary) > vocabulary / 10) {
      options.monitor.warn(
          fmt::format("{}: tokenizer.json has {} tokens but the model has {}; they may not belong together",
                      folder.string(), tokenizer.size(), vocabulary));
    }
    return tokenizer;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace

void ModelInfo::require_fit(std::int64_t tokens, std::string_view what) const {
  if (tokens <= context) return;
  fail(ErrorCode::context_full, "{} has {} tokens, but the context holds {}", what, tokens, context);
}

LanguageModel LanguageModel::load(const fs::path& folder, const LoadOptions& options) {
  const Loader loader{folder, options, options.random_weights};
  return LanguageModel{std::make_shared<const State>(
      State{loader.info(), loader.device(), loader.generation(),
            tokenizer_or_reason(folder, options, loader.info().vocabulary), loader.load(options.monitor)})};
}

ModelInfo LanguageModel::inspect(const fs::path& folder, const LoadOptions& options) {
  return Loader{folder, options, options.random_weights || !io::has_checkpoint(folder)}.info();
}

const ModelInfo& LanguageModel::info() const noexcept { return state_->info; }

Device LanguageModel::device() const noexcept { return state_->device; }

const Tokenizer& LanguageModel::tokenizer() const {
  if (const auto* reason = std::get_if<Error>(&state_->tokenizer)) throw Error{*reason};
  return std::get<Tokenizer>(state_->tokenizer);
}

}  // namespace ingot
