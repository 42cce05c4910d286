#include "nn/adapters.hpp"

#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "io/json.hpp"
#include "nn/finite_weights.hpp"
#include "nn/initial_values.hpp"
#include "tensor/state.hpp"

namespace ingot::nn {
namespace {

constexpr std::string_view peft_scope = "base_model.model.";

std::string factor_name(const std::string& module, char letter) {
  return fmt::format("{}{}lora_{}.weight", peft_scope, module, letter);
}

Tensor read_factor(const io::StoredTensor& stored, Device device) {
  return convert(stored.read(device, finite_in(Weights::f32, stored)), ElementType::f32);
}

}  // namespace

Adapters::Adapters(Device device, const ParameterOptions& options)
    : device_{device},
      seed_{options.seed},
      precision_{options.precision},
      use_{options.trains_adapter ? Use::trained : Use::frozen} {
  if (!options.lora && !options.adapter) return;
  require(options.frozen && !(options.lora && options.adapter),
          "Parameters: an adapter needs frozen weights, and is either new or stored");
  if (options.adapter) {
    open(*options.adapter);
    return;
  }
  rank_ = options.lora->rank;
  alpha_ = alpha_of(*options.lora);
  require(rank_ >= 1 && rank_ <= max_lora_rank && std::isfinite(alpha_) && alpha_ > 0,
          "LoRA: the rank is {} and alpha {}, but they must be from 1 to {} and above 0", rank_, alpha_, max_lora_rank);
  scale_ = alpha_ / static_cast<double>(rank_);
}

Adapters::Adapters(Device device, const std::filesystem::path& folder) : device_{device}, use_{Use::lent} {
  open(folder);
}

void Adapters::open(const std::filesystem::path& folder) {
  const AdapterConfig& config = config_.emplace(folder);
  rank_ = config.rank();
  scale_ = config.scale();
  file_ = folder / adapter_weights_file;
  stored_ = io::open_checkpoint(file_);
}

Adapter Adapters::make(const std::string& in_model, const std::string& as_stored, const LinearOptions& linear) {
  if (rank_ == 0) return {};
  const std::string& module = has_stored(as_stored) ? as_stored : in_model;
  stored_scopes_[module] = as_stored;
  const std::string path = module.substr(0, module.size() - 1);
  if (config_) {
    const std::optional<std::string_view> excluding_key = config_->key_that_excludes(path);
    if (!has_stored(module)) {
      if (config_->names_targets() && !excluding_key && !first_missing_) first_missing_ = path;
      return {};
    }
    if (excluding_key) {
      fail(ErrorCode::bad_file, R"({}: it adapts "{}", but "{}" in its {} leaves that layer out)", file_.string(), path,
           *excluding_key, adapter_config_file);
    }
  }
  targets_.insert(path);  // Its last part alone would also name layers for images, or experts.
  adapts_transposed_ |= linear.transposed;
  return {matrix(factor_name(module, 'A'), {rank_, linear.in}, linear_values(linear.in)),
          matrix(factor_name(module, 'B'), {linear.out, rank_}, {}), static_cast<float>(scale_)};
}

bool Adapters::has_stored(const std::string& module) const {
  return stored_.contains(factor_name(module, 'A')) || stored_.contains(factor_name(module, 'B'));
}

Tensor Adapters::matrix(const std::string& name, const Shape& shape, const Initial& initial) {
  if (const auto made = made_.find(name); made != made_.end() && made->second) return made->second;
  if (file_.empty()) {
    return made_[name] = trainable(initial_tensor(shape, 0, seed_, name, initial, device_), name, {precision_});
  }
  const auto found = stored_.find(name);
  if (found == stored_.end() || found->second.shape != shape || !found->second.type ||
      !tensor::is_float(*found->second.type)) {
    fail(ErrorCode::bad_file, "{}: there is no tensor \"{}\" of {} floats; the adapter may be for another model",
         file_.string(), name, to_string(shape));
  }
  Tensor values = read_factor(found->second, device_);
  if (use_ == Use::lent) {
    made_[name] = {};
    return values;
  }
  return made_[name] = use_ == Use::trained ? trainable(values, name, {precision_}) : pack(values, Weights::f32);
}

NamedTensors Adapters::read_unused() const {
  NamedTensors unused;
  for (const auto& [name, stored] : stored_) {
    if (!made_.contains(name)) unused.emplace(name, stored.read(Device::cpu()));
  }
  return unused;
}

std::map<std::string, std::function<Tensor()>> Adapters::changes() const {
  constexpr std::size_t ending = std::string_view{"lora_A.weight"}.size();
  std::map<std::string, std::function<Tensor()>> all;
  for (const auto& [name, stored] : stored_) {
    const std::string module = name.substr(peft_scope.size(), name.size() - peft_scope.size() - ending);
    const auto in = stored_.find(factor_name(module, 'A'));
    const auto out = stored_.find(factor_name(module, 'B'));
    if (in == stored_.end() || out == stored_.end() || (name != in->first && name != out->first))
      fail(ErrorCode::unsupported, "{}: \"{:.200}\" is not one of a linear layer's two factors", file_.string(), name);
    const auto scope = stored_scopes_.find(module);
    all[(scope == stored_scopes_.end() ? module : scope->second) + "weight"] = [in = in->second, out = out->second,
                                                                                scale = static_cast<float>(scale_)] {
      return matmul(read_factor(out, Device::cpu()) * scale, read_factor(in, Device::cpu()));
    };
  }
  return all;
}

void Adapters::require_all_used(const std::function<bool(const std::string&)>& is_excused) const {
  for (const auto& [name, stored] : stored_) {
    if (made_.contains(name) || (name.starts_with(peft_scope) && is_excused(name.substr(peft_scope.size())))) continue;
    fail(ErrorCode::unsupported,
         "{}: \"{:.200}\" belongs to no linear layer of this model; merge such an adapter with peft first",
         file_.string(), name);
  }
  if (first_missing_) {
    fail(ErrorCode::bad_file,
         R"({}: it has nothing for "{}", which is among its "target_modules"; it is incomplete, or for another model)",
         file_.string(), *first_missing_);
  }
}

std::string Adapters::config_text(const std::string& base, const std::string& commit) const {
  io::Json config{{"peft_type", "LORA"},  {"task_type", "CAUSAL_LM"},   {"r", rank_},
                  {"lora_alpha", alpha_}, {"target_modules", targets_}, {"fan_in_fan_out", adapts_transposed_}};
  if (config_) config = io::read_json_object(file_.parent_path() / adapter_config_file);
  if (std::exchange(config["base_model_name_or_path"], base) != base) config.erase("revision");
  if (!commit.empty()) config["revision"] = commit;
  return config.dump(2, ' ', false, io::Json::error_handler_t::replace) + '\n';
}

}  // namespace ingot::nn
