#include "io/gguf/names.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <span>

namespace ingot::gguf {
namespace {

/// A name that ends in a dot takes the tensor's suffix, and one that ends in "_" only "bias". Any other is whole.
struct NameRule {
  std::string_view architectures;  ///< What their names start with.
  std::string_view stem;
  std::string_view name;
};

// In each list the first rule that fits counts.
constexpr auto outer_rules = std::to_array<NameRule>({
    {"bert", "token_embd", "bert.embeddings.word_embeddings."},
    {"bert", "position_embd", "bert.embeddings.position_embeddings."},
    {"bert", "token_types", "bert.embeddings.token_type_embeddings."},
    {"bert", "token_embd_norm", "bert.embeddings.LayerNorm."},
    {"bert", "cls", "bert.pooler.dense."},
    {"bert", "cls.output", "classifier."},
    {"gpt2", "token_embd", "transformer.wte."},
    {"gpt2", "position_embd", "transformer.wpe."},
    {"gpt2", "output_norm", "transformer.ln_f."},
    {"lfm2", "token_embd_norm", "model.embedding_norm."},
    {"gemma4", "per_layer_token_embd", "model.embed_tokens_per_layer."},
    {"gemma4", "per_layer_model_proj", "model.per_layer_model_projection."},
    {"gemma4", "per_layer_proj_norm", "model.per_layer_projection_norm."},
    {"", "token_embd", "model.embed_tokens."},
    {"", "output_norm", "model.norm."},
    {"", "output", "lm_head."},
});

constexpr auto layer_rules = std::to_array<NameRule>({
    {"bert", "attn_q", "attention.self.query."},
    {"bert", "attn_k", "attention.self.key."},
    {"bert", "attn_v", "attention.self.value."},
    {"bert", "attn_output", "attention.output.dense."},
    {"bert", "attn_output_norm", "attention.output.LayerNorm."},
    {"bert", "ffn_up", "intermediate.dense."},
    {"bert", "ffn_down", "output.dense."},
    {"bert", "layer_output_norm", "output.LayerNorm."},
    {"gemma", "ffn_norm", "pre_feedforward_layernorm."},
    {"gemma", "post_ffw_norm", "post_feedforward_layernorm."},
    {"gemma4", "post_ffw_norm_1", "post_feedforward_layernorm_1."},
    {"gemma4", "post_ffw_norm_2", "post_feedforward_layernorm_2."},
    {"gemma4", "pre_ffw_norm_2", "pre_feedforward_layernorm_2."},
    {"gemma4", "layer_output_scale", "layer_scalar"},
    {"gemma4", "inp_gate", "per_layer_input_gate."},
    {"gemma4", "proj", "per_layer_projection."},
    {"gemma4", "post_norm", "post_per_layer_input_norm."},
    {"gemma4", "ffn_gate_inp", "router.proj."},
    {"gemma4", "ffn_gate_inp.scale", "router.scale"},
    {"gemma4", "ffn_down_exps.scale", "router.per_expert_scale"},
    {"gemma4", "ffn_gate_up_exps", "experts.gate_up_proj"},
    {"gemma4", "ffn_gate_exps", "experts.#.gate_proj."},
    {"gemma4", "ffn_up_exps", "experts.#.up_proj."},
    {"gemma4", "ffn_down_exps", "experts.down_proj"},
    {"gpt-oss", "attn_sinks", "self_attn.sinks"},
    {"gpt-oss", "ffn_gate_inp", "mlp.router."},
    {"gpt-oss", "ffn_gate_exps", "mlp.experts.gate_up_proj_"},
    {"gpt-oss", "ffn_down_exps", "mlp.experts.down_proj_"},
    {"gpt2", "attn_norm", "ln_1."},
    {"gpt2", "attn_qkv", "attn.c_attn."},
    {"gpt2", "attn_output", "attn.c_proj."},
    {"gpt2", "ffn_norm", "ln_2."},
    {"gpt2", "ffn_up", "mlp.c_fc."},
    {"gpt2", "ffn_down", "mlp.c_proj."},
    {"granitemoe", "ffn_gate_inp", "block_sparse_moe.router."},
    {"granitemoe", "ffn_gate_up_exps", "block_sparse_moe.experts.gate_up_proj"},
    {"granitemoe", "ffn_gate_exps", "block_sparse_moe.experts.#.gate_proj."},
    {"granitemoe", "ffn_up_exps", "block_sparse_moe.experts.#.up_proj."},
    {"granitemoe", "ffn_down_exps", "block_sparse_moe.experts.down_proj"},
    {"lfm2", "attn_norm", "operator_norm."},
    {"lfm2", "attn_output", "self_attn.out_proj."},
    {"lfm2", "attn_q_norm", "self_attn.q_layernorm."},
    {"lfm2", "attn_k_norm", "self_attn.k_layernorm."},
    {"lfm2", "shortconv.conv", "conv.conv."},
    {"lfm2", "shortconv.in_proj", "conv.in_proj."},
    {"lfm2", "shortconv.out_proj", "conv.out_proj."},
    {"lfm2", "ffn_norm", "ffn_norm."},
    {"lfm2", "ffn_gate", "feed_forward.w1."},
    {"lfm2", "ffn_down", "feed_forward.w2."},
    {"lfm2", "ffn_up", "feed_forward.w3."},
    {"phi3", "attn_qkv", "self_attn.qkv_proj."},
    {"phi3", "ffn_up", "mlp.gate_up_proj."},
    {"qwen3", "ffn_gate_exps", "mlp.experts.#.gate_proj."},
    {"qwen3", "ffn_up_exps", "mlp.experts.#.up_proj."},
    {"qwen35", "attn_qkv", "linear_attn.in_proj_qkv."},
    {"qwen35", "attn_gate", "linear_attn.in_proj_z."},
    {"qwen35", "ssm_alpha", "linear_attn.in_proj_a."},
    {"qwen35", "ssm_beta", "linear_attn.in_proj_b."},
    {"qwen35", "ssm_conv1d", "linear_attn.conv1d."},
    {"qwen35", "ssm_dt", "linear_attn.dt_bias"},
    {"qwen35", "ssm_a", "linear_attn.A_log"},
    {"qwen35", "ssm_norm", "linear_attn.norm."},
    {"qwen35", "ssm_out", "linear_attn.out_proj."},
    {"qwen35", "ffn_gate_inp_shexp", "mlp.shared_expert_gate."},
    {"qwen35", "ffn_gate_shexp", "mlp.shared_expert.gate_proj."},
    {"qwen35", "ffn_up_shexp", "mlp.shared_expert.up_proj."},
    {"qwen35", "ffn_down_shexp", "mlp.shared_expert.down_proj."},
    {"", "attn_norm", "input_layernorm."},
    {"", "attn_q", "self_attn.q_proj."},
    {"", "attn_k", "self_attn.k_proj."},
    {"", "attn_v", "self_attn.v_proj."},
    {"", "attn_output", "self_attn.o_proj."},
    {"", "attn_q_norm", "self_attn.q_norm."},
    {"", "attn_k_norm", "self_attn.k_norm."},
    {"", "post_attention_norm", "post_attention_layernorm."},
    {"", "ffn_norm", "post_attention_layernorm."},
    {"", "ffn_gate", "mlp.gate_proj."},
    {"", "ffn_up", "mlp.up_proj."},
    {"", "ffn_down", "mlp.down_proj."},
    {"", "ffn_gate_inp", "mlp.gate."},
    {"", "ffn_gate_up_exps", "mlp.experts.gate_up_proj"},
    {"", "ffn_gate_exps", "mlp.experts.#.w1."},
    {"", "ffn_up_exps", "mlp.experts.#.w3."},
    {"", "ffn_down_exps", "mlp.experts.down_proj"},
});

std::string_view layers_scope(std::string_view architecture) {
  if (architecture == "bert") return "bert.encoder.layer";
  return architecture == "gpt2" ? "transformer.h" : "model.layers";
}

}  // namespace

TensorName TensorName::parse(std::string_view name) {
  constexpr std::string_view block = "blk.";
  TensorName parsed{.stem = name};
  if (name.starts_with(block)) {
    std::uint32_t layer = 0;
    const auto [end, error] = std::from_chars(name.data() + block.size(), name.data() + name.size(), layer);
    const std::string_view rest = name.substr(end - name.data());
    if (error == std::errc{} && rest.starts_with('.')) parsed = {layer, rest.substr(1)};
  }
  for (const std::string_view ending : {".weight", ".bias"}) {
    if (!parsed.stem.ends_with(ending)) continue;
    parsed.stem.remove_suffix(ending.size());
    parsed.suffix = ending.substr(1);
    break;
  }
  return parsed;
}

std::string TensorName::in_file() const {
  return fmt::format("{}{}{}{}", layer < 0 ? "" : fmt::format("blk.{}.", layer), stem, suffix.empty() ? "" : ".",
                     suffix);
}

std::string hugging_face_name(std::string_view architecture, const TensorName& name) {
  for (const NameRule& rule : name.layer < 0 ? std::span<const NameRule>{outer_rules} : layer_rules) {
    if (rule.stem != name.stem || !architecture.starts_with(rule.architectures)) continue;
    std::string own = name.layer < 0 ? "" : fmt::format("{}.{}.", layers_scope(architecture), name.layer);
    own += rule.name;
    if (own.ends_with('_') && name.suffix != "bias") own.pop_back();
    return own.ends_with('.') || own.ends_with('_') ? own.append(name.suffix) : own;
  }
  return name.in_file();
}

}  // namespace ingot::gguf
