#include "nn/adapters.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/json.hpp"
#include "io/output_file.hpp"
#include "nn/finite_weights.hpp"
#include "nn/initial_values.hpp"
#include "runtime/fail.hpp"
#include "tensor/state.hpp"

namespace ingot::nn {
namespace {

constexpr std::int64_t max_rank = 4096;
constexpr std::string_view peft_scope = "base_model.model.";

std::string factor_name(const std::string& module, char letter) {
  return fmt::format("{}{}lora_{}.weight", peft_scope, module, letter);
}

/// Settings that change what an adapter computes, and need not show in the names of its tensors.
constexpr std::array other_methods{"alora_invocation_tokens",
                                   "alpha_pattern",
                                   "arrow_config",
                                   "layer_replication",
                                   "rank_pattern",
                                   "use_bdlora",
                                   "use_dora",
                                   "use_qalora"};

/// The other ways to start an adapter also change the base model's weights.
constexpr std::array harmless_starts{"gaussian", "eva", "orthogonal"};

void refuse_other_methods(const io::Json& config, const std::filesystem::path& file) {
  const auto refuse = [&](const char* key) {
    fail(ErrorCode::unsupported, "{}: \"{}\" is {:.100}, but only plain LoRA and rsLoRA are supported", file.string(),
         key, config.value(key, io::Json{}).dump());
  };
  if (config.value("peft_type", io::Json{}) != "LORA") refuse("peft_type");
  for (const char* key : other_methods) {
    if (const io::Json value = config.value(key, io::Json{}); !value.empty() && value != false) refuse(key);
  }
  const io::Json start = config.value("init_lora_weights", io::Json{});
  if (start.is_string() && std::ranges::count(harmless_starts, start.get<std::string>()) == 0) {
    refuse("init_lora_weights");
  }
}

}  // namespace

Adapters::Adapters(Device device, const ParameterOptions& options)
    : device_{device}, seed_{options.seed}, precision_{options.precision} {
  if (!options.lora && !options.adapter) return;
  require(options.frozen && !(options.lora && options.adapter),
          "Parameters: an adapter needs frozen weights, and is either new or stored");
  if (options.adapter) {
    open(*options.adapter);
    return;
  }
  rank_ = options.lora->rank;
  alpha_ = alpha_of(*options.lora);
  require(rank_ >= 1 && rank_ <= max_rank && std::isfinite(alpha_) && alpha_ > 0,
          "LoRA: the rank is {} and alpha {}, but they must be from 1 to {} and above 0", rank_, alpha_, max_rank);
  scale_ = alpha_ / static_cast<double>(rank_);
}

void Adapters::open(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / adapter_config_file;
  const io::Json config = io::read_json_object(file);
  refuse_other_methods(config, file);
  const io::Json rank = config.value("r", io::Json(8));
  const io::Json alpha = config.value("lora_alpha", io::Json(8));
  if (!rank.is_number_integer() || rank < 1 || rank > max_rank || !alpha.is_number()) {
    fail(ErrorCode::bad_file, R"({}: "r" must be a whole number from 1 to {}, and "lora_alpha" a number)",
         file.string(), max_rank);
  }
  rank_ = rank;
  alpha_ = alpha;
  scale_ = alpha_ / (config.value("use_rslora", io::Json{}) == true ? std::sqrt(rank_) : static_cast<double>(rank_));
  file_ = folder / adapter_weights_file;
  stored_ = io::open_checkpoint(file_);
}

Adapter Adapters::make(const std::string& module, const LinearOptions& linear) {
  if (rank_ == 0) return {};
  if (!file_.empty() && !has_stored(module)) return {};
  const std::string path = module.substr(0, module.size() - 1);
  targets_.insert(path.substr(path.rfind('.') + 1));
  adapts_transposed_ |= linear.transposed;
  return {matrix(factor_name(module, 'A'), {rank_, linear.in}, linear_values(linear.in)),
          matrix(factor_name(module, 'B'), {linear.out, rank_}, {}), static_cast<float>(scale_)};
}

bool Adapters::has_stored(const std::string& module) const {
  return stored_.contains(factor_name(module, 'A')) || stored_.contains(factor_name(module, 'B'));
}

Tensor Adapters::matrix(const std::string& name, const Shape& shape, const Initial& initial) {
  if (const auto made = made_.find(name); made != made_.end()) return made->second;
  if (file_.empty()) {
    return made_[name] = trainable(initial_tensor(shape, 0, seed_, name, initial, device_), name, {precision_});
  }
  const auto found = stored_.find(name);
  if (found == stored_.end() || found->second.shape != shape || !found->second.type ||
      !tensor::is_float(*found->second.type)) {
    fail(ErrorCode::bad_file, "{}: there is no tensor \"{}\" of {} floats; the adapter may be for another model",
         file_.string(), name, to_string(shape));
  }
  return made_[name] =
             pack(convert(found->second.read(device_, finite_in(Weights::f32, found->second)), ElementType::f32),
                  Weights::f32);
}

void Adapters::require_all_used(const std::function<bool(const std::string&)>& is_excused) const {
  for (const auto& [name, stored] : stored_) {
    if (made_.contains(name) || (name.starts_with(peft_scope) && is_excused(name.substr(peft_scope.size())))) continue;
    fail(ErrorCode::unsupported,
         "{}: \"{:.200}\" belongs to no linear layer of this model; merge such an adapter with peft first",
         file_.string(), name);
  }
}

void Adapters::save(const std::filesystem::path& folder, const std::string& base) const {
  const io::Json config{
      {"peft_type", "LORA"},  {"task_type", "CAUSAL_LM"},   {"base_model_name_or_path", base},     {"r", rank_},
      {"lora_alpha", alpha_}, {"target_modules", targets_}, {"fan_in_fan_out", adapts_transposed_}};
  io::write_safetensors(folder / adapter_weights_file, made_, {});
  io::replace_file(folder / adapter_config_file, config.dump(2, ' ', false, io::Json::error_handler_t::replace) + '\n');
}

}  // namespace ingot::nn
