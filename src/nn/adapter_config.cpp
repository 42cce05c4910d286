#include "nn/adapter_config.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.hpp"
#include "io/json.hpp"

namespace ingot::nn {
namespace {

/// These, or the tensors that they bring, would change what the adapter computes.
constexpr auto unsupported_keys = std::to_array<std::string_view>(
    {"alora_invocation_tokens", "alpha_pattern", "layer_replication", "lora_bias", "modules_to_save", "rank_pattern",
     "target_parameters", "trainable_token_indices"});

/// Of the keys that are named like a method: one that is followed, and those that matter only in training or beside
/// a key that is refused.
constexpr auto harmless_methods =
    std::to_array<std::string_view>({"use_rslora", "corda_config", "eva_config", "loftq_config", "runtime_config"});

/// peft calls the key of each further method "use_NAME" or "NAME_config", so those of later versions are refused too.
/// Any other key that it does not know, it ignores.
bool asks_for_more_than_lora(std::string_view key) {
  const bool is_method = key.starts_with("use_") || key.ends_with("_config");
  return is_method ? std::ranges::count(harmless_methods, key) == 0 : std::ranges::count(unsupported_keys, key) > 0;
}

/// Their models end in another head.
constexpr auto other_tasks = std::to_array<std::string_view>({"QUESTION_ANS", "SEQ_CLS", "TOKEN_CLS"});

/// The other ways to start an adapter also change the base model's weights, or what the adapter computes.
constexpr std::array harmless_starts{"gaussian", "eva", "orthogonal"};

/// The keys of one file, with messages that name them.
class AdapterKeys {
 public:
  explicit AdapterKeys(const std::filesystem::path& file) : file_{file}, keys_(io::read_json_object(file)) {}

  io::Json at(const char* key) const { return keys_.value(key, io::Json{}); }

  template <class T>
  T get(const char* key, const T& fallback) const {
    return at(key).is_null() ? fallback : convert<T>(key, at(key));
  }

  /// One value stands for a list of it.
  template <class T>
  std::vector<T> list(const char* key) const {
    std::vector<T> values;
    for (const io::Json& value : at(key)) values.push_back(convert<T>(key, value));
    return values;
  }

  text::Pattern pattern(const char* key, const std::string& source) const {
    try {
      return text::Pattern{source};
    } catch (const Error& error) {
      fail(error.code(), "{}: \"{}\": {}", file_.string(), key, error.what());
    }
  }

  void refuse_all_but_lora() const {
    if (at("peft_type") != "LORA") refuse("peft_type");
    if (std::ranges::count(other_tasks, get<std::string>("task_type", "")) > 0) refuse("task_type");
    const io::Json start = at("init_lora_weights");
    if (start.is_string() && std::ranges::count(harmless_starts, start.get<std::string>()) == 0) {
      refuse("init_lora_weights");
    }
    for (const auto& [key, value] : keys_.items()) {
      const bool is_off = value.empty() || value == false || value == 0;
      if (!is_off && asks_for_more_than_lora(key)) refuse(key.c_str());
    }
  }

  [[noreturn]] void reject(const char* key, std::string_view wanted) const {
    fail(ErrorCode::bad_file, "{}: \"{}\" is {:.100}, but must be {}", file_.string(), key, at(key).dump(), wanted);
  }

 private:
  template <class T>
  T convert(const char* key, const io::Json& value) const {
    try {
      return value.get<T>();
    } catch (const io::Json::type_error&) {
      reject(key, fmt::format("of the type {}", io::Json(T{}).type_name()));
    }
  }

  [[noreturn]] void refuse(const char* key) const {
    fail(ErrorCode::unsupported,
         "{}: \"{:.100}\" is {:.100}, but only plain LoRA and rsLoRA of a causal language model are supported",
         file_.string(), key, at(key).dump());
  }

  std::filesystem::path file_;
  io::Json keys_;
};

}  // namespace

AdapterConfig::AdapterConfig(const std::filesystem::path& folder) {
  const AdapterKeys keys{folder / adapter_config_file};
  keys.refuse_all_but_lora();
  const auto rank = keys.get<io::Json>("r", 8);
  if (!rank.is_number_integer() || rank < 1 || rank > max_lora_rank) {
    keys.reject("r", fmt::format("a whole number from 1 to {}", max_lora_rank));
  }
  rank_ = rank;
  scale_ =
      keys.get("lora_alpha", 8.0) / (keys.get("use_rslora", false) ? std::sqrt(rank_) : static_cast<double>(rank_));
  if (!std::isfinite(scale_)) keys.reject("lora_alpha", "finite");
  revision_ = keys.get<std::string>("revision", "main");

  const auto modules = [&](const char* key) -> Modules {
    if (!keys.at(key).is_string()) return {.endings = keys.list<std::string>(key)};
    const std::string source = keys.at(key);
    return {.pattern = keys.pattern(key, fmt::format(R"(\A(?:{})\z)", source == "all-linear" ? ".*" : source))};
  };
  if (!keys.at("target_modules").empty()) targets_ = modules("target_modules");
  excluded_ = modules("exclude_modules");

  layers_ = keys.list<std::int64_t>("layers_to_transform");
  std::vector<std::string> lists = keys.list<std::string>("layers_pattern");
  std::erase(lists, "");
  if (lists.empty()) lists.emplace_back(R"(.*?\.[^.]*)");
  for (const std::string& list : lists) {
    layer_finders_.push_back(keys.pattern("layers_pattern", fmt::format(R"(\A(?:|.*?\.)(?:{})\.\K\d+(?=\.))", list)));
  }
}

std::optional<std::string_view> AdapterConfig::key_that_excludes(const std::string& module) const {
  if (excluded_.contains(module)) return "exclude_modules";
  if (!targets_) return std::nullopt;
  if (!targets_->contains(module)) return "target_modules";
  const bool is_named_in_full = targets_->pattern || std::ranges::count(targets_->endings, module) > 0;
  if (!is_named_in_full && !is_in_chosen_layer(module)) return "layers_to_transform";
  return std::nullopt;
}

bool AdapterConfig::is_in_chosen_layer(const std::string& module) const {
  if (layers_.empty()) return true;
  for (const text::Pattern& finder : layer_finders_) {
    const auto match = finder.find(module);
    if (!match) continue;
    const std::string number = module.substr(match->begin, match->end - match->begin);
    return std::ranges::any_of(layers_, [&](std::int64_t layer) { return std::to_string(layer) == number; });
  }
  return false;
}

bool AdapterConfig::Modules::contains(const std::string& module) const {
  if (pattern) return pattern->find(module).has_value();
  return std::ranges::any_of(
      endings, [&](const std::string& ending) { return module == ending || module.ends_with('.' + ending); });
}

}  // namespace ingot::nn
