// The config.json of each architecture, from a file's keys and from which tensors it has. Where a file is silent, the
// settings are those that llama.cpp assumes.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "io/gguf/keys.hpp"
#include "io/gguf/model.hpp"
#include "io/gguf/tensor_view.hpp"

namespace ingot::gguf {
namespace {

using io::Json;

constexpr auto any_decoder = "ModelForCausalLM";

class ConfigWriter {
 public:
  explicit ConfigWriter(const File& file) : file_{file}, keys_{file, architecture_of(file)} {
    constexpr std::int64_t max_layers = 10'000;
    const std::int64_t layers = keys_.size("block_count") - keys_.size("nextn_predict_layers", 0);
    if (layers < 1 || layers > max_layers) keys_.reject("block_count", fmt::format("1 to {}", max_layers));
    layers_ = static_cast<std::size_t>(layers);
    width_ = keys_.size("embedding_length");
    heads_ = largest_of("attention.head_count");
    head_size_ = keys_.size("attention.key_length", width_ / heads_);
    config_ = {{"num_hidden_layers", layers},
               {"hidden_size", width_},
               {"num_attention_heads", heads_},
               {"max_position_embeddings", keys_.size("context_length")},
               {"vocab_size", tensor("token_embd.weight").shape()[0]},
               {"tie_word_embeddings", !has("output.weight")},
               {"pad_token_id", nullptr}};
  }

  Json take(std::string_view model_type) && {
    config_.emplace("model_type", model_type);
    return std::move(config_);
  }

  void llama() {
    decoder();
    if (keys_.size("expert_count", 0) > 0) config_["model_type"] = "mixtral";
  }

  void mistral3() {
    llama();
    if (keys_.number("attention.temperature_scale", 0) == 0) return;
    config_["model_type"] = "ministral3";
    config_["rope_parameters"]["llama_4_scaling_beta"] = keys_.number("attention.temperature_scale");
  }

  void smollm3() { decoder(); }

  void granite() {
    decoder();
    config_["attention_multiplier"] = nonzero("attention.scale", 1 / std::sqrt(head_size_));
    config_["embedding_multiplier"] = nonzero("embedding_scale", 1);
    config_["residual_multiplier"] = nonzero("residual_scale", 1);
    config_["logits_scaling"] = nonzero("logit_scale", 1);
    if (!keys_.flag("rope.scaling.finetuned", true)) keys_.refuse("rope.scaling.finetuned", "Granite with RoPE");
  }

  void qwen() {
    decoder();
    config_["norm_topk_prob"] = keys_.flag("expert_weights_norm", true);
    for (std::size_t layer = 0; layer < layers_ && keys_.size("expert_count", 0) > 0; ++layer) {
      if (!has(fmt::format("blk.{}.ffn_gate_inp.weight", layer))) config_["mlp_only_layers"].push_back(layer);
    }
  }

  void qwen3_5() {
    decoder();
    config_["linear_conv_kernel_dim"] = keys_.size("ssm.conv_kernel");
    config_["linear_key_head_dim"] = keys_.size("ssm.state_size");
    config_["linear_num_key_heads"] = keys_.size("ssm.group_count");
    config_["linear_num_value_heads"] = largest_of("ssm.time_step_rank");
    config_["linear_value_head_dim"] = keys_.size("ssm.inner_size") / largest_of("ssm.time_step_rank");
    copy_size("expert_shared_feed_forward_length", "shared_expert_intermediate_size");
    set_layer_types("linear_attention", [this](std::size_t layer) { return has(fmt::format("blk.{}.ssm_a", layer)); });
  }

  void lfm2() {
    decoder();
    config_["norm_eps"] = config_["rms_norm_eps"];
    config_["block_auto_adjust_ff_dim"] = false;
    config_["conv_L_cache"] = keys_.size("shortconv.l_cache");
    config_["conv_bias"] = has_in_layer("shortconv.in_proj.bias");
    if (keys_.size("attention.sliding_window", 0) > 0) keys_.refuse("attention.sliding_window", "LFM2 with no window");
    set_layer_types("conv", [heads = keys_.numbers("attention.head_count_kv", layers_)](std::size_t layer) {
      return heads[layer] == 0;
    });
  }

  void phi3() {
    decoder();
    if (keys_.size("attention.sliding_window", 0) > 0) copy_size("attention.sliding_window", "sliding_window");
    if (!has("rope_factors_long.weight")) return;
    copy_size("rope.scaling.original_context_length", "original_max_position_embeddings");
    divide_frequencies("rope_factors_short.weight", "rope_factors_long.weight",
                       keys_.number("rope.scaling.attn_factor", 1));
  }

  void gpt_oss() {
    decoder();
    windows(2);
    config_["intermediate_size"] =
        keys_.size(keys_.has("expert_feed_forward_length") ? "expert_feed_forward_length" : "feed_forward_length");
    config_["rope_parameters"]["truncate"] = keys_.flag("rope.scaling.yarn_truncate", false);
  }

  void gemma3() {
    constexpr std::size_t layers_of_27b = 62;  // Whose scores alone are not scaled by the size of a head.
    gemma();
    config_["query_pre_attn_scalar"] = layers_ == layers_of_27b ? width_ / heads_ : head_size_;
  }

  void gemma4() {
    const std::vector<bool> slides = gemma();
    const std::int64_t sliding_size = keys_.size("attention.key_length_swa");
    const std::vector<double> kv_heads = keys_.numbers("attention.head_count_kv", layers_);
    const std::vector<double> hidden = keys_.numbers("feed_forward_length", layers_);
    config_["head_dim"] = sliding_size;
    config_["intermediate_size"] = whole(hidden.front());
    config_["use_double_wide_mlp"] = hidden.back() > hidden.front();
    config_["num_kv_shared_layers"] = keys_.size("attention.shared_kv_layers", 0);
    config_["hidden_size_per_layer_input"] = keys_.size("embedding_length_per_layer_input", 0);
    if (has("per_layer_token_embd.weight"))
      config_["vocab_size_per_layer_input"] = tensor("per_layer_token_embd.weight").shape()[0];
    config_["enable_moe_block"] = keys_.size("expert_count", 0) > 0;
    copy_size("expert_used_count", "top_k_experts");
    for (std::size_t layer = 0; layer < layers_; ++layer) {
      config_["per_layer_config"][std::to_string(layer)] = {{"head_dim", slides[layer] ? sliding_size : head_size_},
                                                            {"num_key_value_heads", whole(kv_heads[layer])}};
      if (has(fmt::format("blk.{}.attn_k.weight", layer)) && !has(fmt::format("blk.{}.attn_v.weight", layer))) {
        config_["attention_k_eq_v"] = true;
      }
    }
    // The frequencies that do not turn are divided by 1e30.
    const std::vector<float> divisors = tensor("rope_freqs.weight").values();
    const auto turning = static_cast<double>(std::ranges::count(divisors, 1.0F));
    config_["rope_parameters"]["full_attention"] = {{"rope_type", "proportional"},
                                                    {"rope_theta", keys_.number("rope.freq_base")},
                                                    {"partial_rotary_factor", share_of(turning, std::ssize(divisors))}};
  }

  void gpt2() {
    config_["architectures"] = {"GPT2LMHeadModel"};
    config_["n_inner"] = largest_of("feed_forward_length");
    config_["layer_norm_epsilon"] = keys_.number("attention.layer_norm_epsilon");
  }

  // The converter takes XLM-RoBERTa's first positions away, which leaves a BERT with one type of token.
  void bert() {
    config_["intermediate_size"] = largest_of("feed_forward_length");
    config_["layer_norm_eps"] = keys_.number("attention.layer_norm_epsilon");
    config_["type_vocab_size"] = tensor("token_types.weight").shape().count() / std::max<std::int64_t>(width_, 1);
    if (!has("cls.output.weight")) return;
    if (!has("cls.weight")) {
      fail(ErrorCode::unsupported,
           "{}: the file's converter left out the pooler of this reranker, so its scores would be wrong; use the "
           "model's own folder",
           file_.path().string());
    }
    config_["architectures"] = {"BertForSequenceClassification"};
    config_["num_labels"] = tensor("cls.output.weight").shape().count() / std::max<std::int64_t>(width_, 1);
  }

 private:
  /// A part of a count, which gives that part again when it is multiplied and rounded down.
  static double share_of(double part, std::int64_t count) {
    return std::min((part + 0.25) / static_cast<double>(count), 1.0);
  }

  static std::int64_t whole(double size) { return std::llround(std::clamp<double>(size, 0, Keys::max_size)); }

  bool has(std::string_view name) const { return file_.tensors().contains(name); }

  bool has_in_layer(std::string_view name) const {
    return std::ranges::any_of(file_.tensors(), [&](const auto& entry) { return entry.first.ends_with(name); });
  }

  TensorView tensor(std::string_view name) const {
    const auto found = file_.tensors().find(name);
    if (found == file_.tensors().end())
      fail(ErrorCode::bad_file, "{}: the file has no tensor \"{}\"", file_.path().string(), name);
    return TensorView{found->second};
  }

  /// Of a key that may have a value for each layer.
  std::int64_t largest_of(std::string_view key, std::optional<double> fallback = {}) const {
    const std::int64_t largest = whole(std::ranges::max(keys_.numbers(key, layers_, fallback)));
    if (largest == 0) keys_.reject(key, "positive");
    return largest;
  }

  double nonzero(std::string_view key, double fallback) const {
    return keys_.number(key, 0) != 0 ? keys_.number(key) : fallback;
  }

  void copy_size(std::string_view key, const char* name) {
    if (keys_.has(key)) config_[name] = largest_of(key);
  }

  void decoder() {
    config_["architectures"] = {any_decoder};
    config_["head_dim"] = head_size_;
    config_["num_key_value_heads"] = largest_of("attention.head_count_kv", heads_);
    config_["rms_norm_eps"] = keys_.number("attention.layer_norm_rms_epsilon");
    config_["attention_bias"] = has_in_layer("attn_output.bias");
    config_["mlp_bias"] = has_in_layer("ffn_down.bias");
    config_["is_causal"] = keys_.flag("attention.causal", true);
    if (keys_.size("attention.value_length", head_size_) != head_size_)
      keys_.refuse("attention.value_length", "that of the keys");
    copy_size("feed_forward_length", "intermediate_size");
    if (keys_.size("expert_count", 0) > 0) {
      config_["num_experts"] = config_["num_local_experts"] = keys_.size("expert_count");
      copy_size("expert_used_count", "num_experts_per_tok");
      copy_size("expert_feed_forward_length", "moe_intermediate_size");
    }
    config_["rope_parameters"] = rope();
    // Llama 3's scaling comes as a divisor for each frequency.
    if (has("rope_freqs.weight")) divide_frequencies("rope_freqs.weight", "rope_freqs.weight", 1);
  }

  Json rope() const {
    const std::string type = keys_.text("rope.scaling.type", "linear");
    const double factor = nonzero("rope.scaling.factor", nonzero("rope.scale_linear", 1));
    Json rope{{"rope_theta", keys_.number("rope.freq_base", 1e4)}, {"rope_type", "default"}};
    if (const std::int64_t size = keys_.size("rope.dimension_count", head_size_); size != head_size_) {
      rope["partial_rotary_factor"] = share_of(static_cast<double>(size), head_size_);
    }
    if (type != "none" && type != "linear" && type != "yarn" && type != "longrope")
      keys_.refuse("rope.scaling.type", "none, linear, yarn and longrope");
    if (type == "linear" && factor != 1) rope.update({{"rope_type", type}, {"factor", factor}});
    if (type != "yarn") return rope;
    rope.update({{"rope_type", type},
                 {"factor", factor},
                 {"original_max_position_embeddings",
                  keys_.size("rope.scaling.original_context_length", keys_.size("context_length"))},
                 {"truncate", keys_.flag("rope.scaling.yarn_truncate", true)},
                 {"beta_fast", keys_.number("rope.scaling.yarn_beta_fast", 32)},
                 {"beta_slow", keys_.number("rope.scaling.yarn_beta_slow", 1)},
                 {"mscale", 1},
                 {"mscale_all_dim", keys_.number("rope.scaling.yarn_log_multiplier", 0)}});
    if (keys_.has("rope.scaling.yarn_attn_factor"))
      rope["attention_factor"] = keys_.number("rope.scaling.yarn_attn_factor");
    return rope;
  }

  void divide_frequencies(std::string_view of_short, std::string_view of_long, double amplitude) {
    if (config_["rope_parameters"]["rope_type"] != "default")
      keys_.refuse("rope.scaling.factor", "that or a tensor of factors, but not both");
    config_["rope_parameters"].update({{"rope_type", "longrope"},
                                       {"short_factor", tensor(of_short).values()},
                                       {"long_factor", tensor(of_long).values()},
                                       {"attention_factor", amplitude}});
  }

  template <class IsOther>
  void set_layer_types(std::string_view other_type, const IsOther& is_other) {
    for (std::size_t layer = 0; layer < layers_; ++layer) {
      config_["layer_types"].push_back(is_other(layer) ? other_type : "full_attention");
    }
  }

  /// Returns which layers have one. The file lists them, or says after how many comes one without.
  std::vector<bool> windows(std::int64_t usual_period) {
    constexpr std::string_view key = "attention.sliding_window_pattern";
    const bool is_listed = keys_.value(key).is_array();
    const std::vector<double> pattern = keys_.numbers(key, layers_, usual_period);
    std::vector<bool> slides(layers_);
    for (std::size_t layer = 0; layer < layers_ && keys_.size("attention.sliding_window", 0) > 0; ++layer) {
      slides[layer] = is_listed ? pattern[layer] != 0 : std::fmod(layer + 1, pattern[layer]) != 0;
      config_["sliding_window"] = keys_.size("attention.sliding_window");
    }
    set_layer_types("sliding_attention", [&](std::size_t layer) -> bool { return slides[layer]; });
    return slides;
  }

  std::vector<bool> gemma() {
    decoder();
    config_["rope_parameters"] = {
        {"full_attention", config_["rope_parameters"]},
        {"sliding_attention", {{"rope_type", "default"}, {"rope_theta", keys_.number("rope.freq_base_swa", 1e4)}}}};
    if (keys_.number("final_logit_softcapping", 0) != 0)
      config_["final_logit_softcapping"] = keys_.number("final_logit_softcapping");
    return windows(6);
  }

  const File& file_;
  Keys keys_;
  std::size_t layers_ = 0;
  std::int64_t width_ = 0;
  std::int64_t heads_ = 0;
  std::int64_t head_size_ = 0;
  Json config_;
};

struct Architecture {
  std::string_view name;
  std::string_view model_type;
  void (ConfigWriter::*write)();
};

constexpr auto architectures = std::to_array<Architecture>({
    {"bert", "bert", &ConfigWriter::bert},
    {"gemma3", "gemma3_text", &ConfigWriter::gemma3},
    {"gemma4", "gemma4_text", &ConfigWriter::gemma4},
    {"gpt-oss", "gpt_oss", &ConfigWriter::gpt_oss},
    {"gpt2", "gpt2", &ConfigWriter::gpt2},
    {"granite", "granite", &ConfigWriter::granite},
    {"granitemoe", "granitemoe", &ConfigWriter::granite},
    {"lfm2", "lfm2", &ConfigWriter::lfm2},
    {"llama", "llama", &ConfigWriter::llama},
    {"mistral3", "llama", &ConfigWriter::mistral3},
    {"phi3", "phi3", &ConfigWriter::phi3},
    {"qwen2", "qwen2", &ConfigWriter::qwen},
    {"qwen3", "qwen3", &ConfigWriter::qwen},
    {"qwen35", "qwen3_5_text", &ConfigWriter::qwen3_5},
    {"qwen35moe", "qwen3_5_moe_text", &ConfigWriter::qwen3_5},
    {"qwen3moe", "qwen3_moe", &ConfigWriter::qwen},
    {"smollm3", "smollm3", &ConfigWriter::smollm3},
});

}  // namespace

Json config_of(const File& file) {
  const Keys general{file, "general"};
  if (general.text("type", "model") != "model") general.refuse("type", "models, and adapters only as safetensors");
  const auto* found = std::ranges::find(architectures, architecture_of(file), &Architecture::name);
  if (found == architectures.end()) {
    std::array<std::string_view, architectures.size()> names;
    std::ranges::transform(architectures, names.begin(), &Architecture::name);
    general.refuse("architecture", fmt::format("{}", fmt::join(names, ", ")));
  }
  ConfigWriter writer{file};
  (writer.*found->write)();
  return std::move(writer).take(found->model_type);
}

void name_class(Json& config) {
  static const std::map<std::string, std::string> families{{"gemma3_text", "Gemma3"},
                                                           {"gemma4_text", "Gemma4"},
                                                           {"gpt_oss", "GptOss"},
                                                           {"granite", "Granite"},
                                                           {"granitemoe", "GraniteMoe"},
                                                           {"lfm2", "Lfm2"},
                                                           {"llama", "Llama"},
                                                           {"ministral3", "Ministral3"},
                                                           {"mixtral", "Mixtral"},
                                                           {"phi3", "Phi3"},
                                                           {"qwen2", "Qwen2"},
                                                           {"qwen3", "Qwen3"},
                                                           {"qwen3_5_moe_text", "Qwen3_5Moe"},
                                                           {"qwen3_5_text", "Qwen3_5"},
                                                           {"qwen3_moe", "Qwen3Moe"},
                                                           {"smollm3", "SmolLM3"}};
  if (config.value("architectures", Json{}) != Json::array({any_decoder})) return;
  if (const auto found = families.find(config.value("model_type", "")); found != families.end())
    config["architectures"] = {found->second + "ForCausalLM"};
}

}  // namespace ingot::gguf
