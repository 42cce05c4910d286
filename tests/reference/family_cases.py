"""The config.json files of families.py. A family's first case leaves out what it can, and the others change that."""

from typing import Any

Config = dict[str, Any]

SIZES: Config = {"vocab_size": 437, "hidden_size": 32, "intermediate_size": 40, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "max_position_embeddings": 600}
DECODER = SIZES | {"num_key_value_heads": 2, "bos_token_id": 0, "eos_token_id": 1}
EXPERTS: Config = {"num_local_experts": 5, "num_experts_per_tok": 2}
YARN: Config = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 150}
DIVISORS: Config = {"short_factor": [1.0, 1.1, 1.3, 1.2], "long_factor": [1.5, 3.0, 5.0, 9.0]}
DELTA_NET = DECODER | {"num_hidden_layers": 4, "head_dim": 16, "linear_num_key_heads": 2, "linear_num_value_heads": 4}
DELTA_NET |= {"linear_key_head_dim": 8, "linear_value_head_dim": 6}
SHARED_EXPERT: Config = {"num_experts": 5, "num_experts_per_tok": 2, "moe_intermediate_size": 12}
SHARED_EXPERT |= {"shared_expert_intermediate_size": 20, "num_hidden_layers": 2, "full_attention_interval": 2}
SLIDING, FULL = "sliding_attention", "full_attention"
GEMMA = DECODER | {"num_hidden_layers": 4, "head_dim": 8, "global_head_dim": 16, "sliding_window": 20}
GEMMA |= {"layer_types": [SLIDING, FULL] * 2, "vocab_size_per_layer_input": 437, "hidden_size_per_layer_input": 6}
MINISTRAL = DECODER | {"head_dim": 8}
SCORER: Config = {"id2label": {"0": "score"}}
ONE_LAYER: Config = {"hidden_size": 8, "intermediate_size": 2, "num_hidden_layers": 1, "num_attention_heads": 1}
QWEN_VISION: Config = {"depth": 1, "hidden_size": 8, "intermediate_size": 2, "num_heads": 1, "out_hidden_size": 32}
QWEN_VISION |= {"patch_size": 1, "num_position_embeddings": 4}

FAMILIES: dict[str, Config] = {
    "granite": DECODER,
    "granitemoe": DECODER | EXPERTS,
    "qwen3_moe": DECODER | {"num_experts": 5, "num_experts_per_tok": 2, "moe_intermediate_size": 12},
    "mixtral": DECODER | EXPERTS,
    "qwen3_5_text": DELTA_NET,
    "qwen3_5_moe_text": DELTA_NET | SHARED_EXPERT,
    "qwen3_5": {"text_config": DELTA_NET, "vision_config": QWEN_VISION},
    "qwen3_5_moe": {"text_config": DELTA_NET | SHARED_EXPERT, "vision_config": QWEN_VISION},
    "gemma4_text": GEMMA,
    "gemma4": {"text_config": GEMMA, "vision_config": ONE_LAYER | {"head_dim": 8, "num_key_value_heads": 1}},
    "gpt_oss": DECODER | EXPERTS | {"head_dim": 8, "sliding_window": 20},
    "lfm2": DECODER | {"num_hidden_layers": 3, "full_attn_idxs": [1], "block_multiple_of": 16},
    "phi3": DECODER | {"pad_token_id": 3},
    "smollm3": DECODER | {"num_hidden_layers": 4, "pad_token_id": 3},
    "ministral3": MINISTRAL,
    "mistral3": {"text_config": MINISTRAL | {"model_type": "ministral3"}, "vision_config": ONE_LAYER},
    "bert": SIZES,
    "xlm-roberta": SIZES | {"type_vocab_size": 1},
}
FAMILIES["gemma4"]["vision_config"] |= {"position_embedding_size": 2, "patch_size": 1}

# Each entry is one setting, or several that only go together. A case has those of one list.
CHANGES: dict[str, dict[str, list[Config]]] = {
    "granite": {
        "multipliers": [
            {"embedding_multiplier": 3.0},
            {"attention_multiplier": 0.2},
            {"residual_multiplier": 0.4},
            {"logits_scaling": 2.5},
            {"attention_bias": True},
            {"mlp_bias": True},
            {"tie_word_embeddings": True},
        ],
        "yarn": [{"rope_scaling": YARN}],
        "yarn_set": [{"rope_parameters": YARN | {"beta_fast": 8, "beta_slow": 2, "truncate": False, "rope_theta": 90}}],
        "yarn_amplitude": [{"rope_scaling": YARN | {"attention_factor": 0.7}}],
        "yarn_mscale": [{"rope_scaling": YARN | {"mscale": 3.0, "mscale_all_dim": 0.5}}],
        "longrope": [{"rope_scaling": DIVISORS | {"rope_type": "longrope", "original_max_position_embeddings": 64}}],
    },
    "granitemoe": {
        "stacked": [],
        "set": [
            {"embedding_multiplier": 3.0},
            {"attention_multiplier": 0.2},
            {"residual_multiplier": 0.4},
            {"logits_scaling": 2.5},
            {"attention_bias": True},
            {"num_experts_per_tok": 5},
            {"hidden_act": "gelu"},
            {"tie_word_embeddings": True},
        ],
    },
    "qwen3_moe": {
        "stacked": [],
        "set": [
            {"norm_topk_prob": True},
            {"mlp_only_layers": [0]},
            {"attention_bias": True},
            {"head_dim": 12},
            {"use_sliding_window": True, "sliding_window": 30},
        ],
        "every_other_layer": [{"decoder_sparse_step": 2}, {"num_experts_per_tok": 1}],
    },
    "mixtral": {"stacked": [], "set": [{"sliding_window": 30}, {"head_dim": 12}, {"tie_word_embeddings": True}]},
    "qwen3_5_text": {
        "set": [
            {"layer_types": [FULL] + ["linear_attention"] * 3},
            {"linear_conv_kernel_dim": 2},
            {"linear_num_key_heads": 4},
            {"attention_bias": True},
            {"rope_parameters": {"rope_theta": 500, "partial_rotary_factor": 0.5, "mrope_section": [2, 1, 1]}},
            {"tie_word_embeddings": True},
        ],
        "yarn": [{"full_attention_interval": 2}, {"rope_parameters": YARN}, {"hidden_act": "gelu"}],
    },
    "qwen3_5_moe_text": {"stacked": []},
    "qwen3_5": {
        "tied": [{"tie_word_embeddings": True}],
        "tied_inside": [{"text_config": DELTA_NET | {"tie_word_embeddings": True, "rms_norm_eps": 0.1}}],
    },
    "gemma4_text": {
        "shared_keys": [{"num_kv_shared_layers": 2}, {"use_double_wide_mlp": True}, {"final_logit_softcapping": 2.0}],
        "large": [
            {"hidden_size_per_layer_input": 0},
            {"attention_k_eq_v": True},
            {"num_global_key_value_heads": 1},
            {"enable_moe_block": True, "num_experts": 5, "top_k_experts": 2, "moe_intermediate_size": 12},
        ],
        "set": [
            {"layer_types": None},
            {"attention_bias": True},
            {"hidden_activation": "silu"},
            {"tie_word_embeddings": False},
            {
                "rope_parameters": {
                    SLIDING: {"rope_type": "default", "rope_theta": 50.0},
                    FULL: {"rope_type": "proportional", "partial_rotary_factor": 0.5, "rope_theta": 90.0, "factor": 2},
                }
            },
        ],
    },
    "gpt_oss": {
        "set": [
            {"layer_types": [FULL, SLIDING]},
            {"swiglu_limit": 1.5},
            {"swiglu_alpha": 0.8},
            {"attention_bias": False},
            {"rope_scaling": YARN},
            {"tie_word_embeddings": True},
        ]
    },
    "lfm2": {
        "set": [
            {"layer_types": [FULL, "conv", "conv"]},
            {"conv_bias": True},
            {"conv_L_cache": 5},
            {"block_auto_adjust_ff_dim": False},
            {"norm_eps": 0.1},
            {"tie_embedding": False},
        ],
        "wider": [{"block_ff_dim": 60}, {"block_ffn_dim_multiplier": 1.5}, {"rope_theta": 100.0}],
    },
    "phi3": {
        "set": [{"sliding_window": 30}, {"partial_rotary_factor": 0.5}, {"tie_word_embeddings": True}],
        "short": [{"rope_scaling": DIVISORS | {"type": "longrope"}, "original_max_position_embeddings": 200}],
        "long": [{"rope_scaling": DIVISORS | {"type": "longrope"}, "original_max_position_embeddings": 64}],
        "crossing": [{"rope_scaling": DIVISORS | {"type": "longrope"}, "original_max_position_embeddings": 138}],
    },
    "smollm3": {
        "set": [
            {"no_rope_layer_interval": 2},
            {"use_sliding_window": True, "sliding_window": 30},
            {"attention_bias": True},
            {"mlp_bias": True},
            {"tie_word_embeddings": False},
        ],
        "listed": [{"no_rope_layers": [0, 1, 1, 1]}],
    },
    "ministral3": {
        "set": [
            {"rope_parameters": YARN | {"original_max_position_embeddings": 32, "llama_4_scaling_beta": 0.3}},
            {"sliding_window": 30},
        ]
    },
    "mistral3": {"mistral": [{"text_config": MINISTRAL | {"model_type": "mistral"}}, {"tie_word_embeddings": False}]},
    "bert": {
        "set": [{"hidden_act": "relu"}, {"layer_norm_eps": 0.1}],
        "scorer": [SCORER | {"architectures": ["BertForSequenceClassification"]}],
    },
    "xlm-roberta": {
        "set": [{"pad_token_id": 4}],
        "scorer": [SCORER | {"architectures": ["XLMRobertaForSequenceClassification"]}],
    },
}


def config_of(family: str, changes: list[Config]) -> Config:
    config = {"model_type": family} | FAMILIES[family]
    for change in changes:
        config |= change
    return config
