/* The defaults are those of each family's classes in Hugging Face's transformers, or in its makers' own code. */
#include "server/formats/model_families.h"

#include "server/formats/json_read.h"

#define BIASED_SIGMOID .scores_by_sigmoid = true, .has_router_bias = true, .normalizes_choices = true

#define FIGURES(...)                     \
    .figures = (const tw_model_figure[]) \
    {                                    \
        __VA_ARGS__,                     \
        {                                \
            0                            \
        }                                \
    }
#define KEY_HEADS(count)             \
    {                                \
        "num_key_value_heads", count \
    }
#define SEVEN_BILLION(vocabulary, intermediate)                                                                \
    {"hidden_size", 4096}, {"num_hidden_layers", 32}, {"num_attention_heads", 32}, {"vocab_size", vocabulary}, \
    {                                                                                                          \
        "intermediate_size", intermediate                                                                      \
    }
#define QWEN_WINDOW             \
    {"sliding_window", 4096},   \
    {                           \
        "max_window_layers", 28 \
    }
#define DEEPSEEK_V3                                 \
    {"q_lora_rank", 1536}, {"n_shared_experts", 1}, \
    {                                               \
        "first_k_dense_replace", 3                  \
    }

const tw_model_family tw_model_families[] = {
    {"Llama", TW_KEYS("LlamaForCausalLM", "LLaMAForCausalLM"), TW_KEYS("llama"), .biases_output = true,
     FIGURES(SEVEN_BILLION(32000, 11008))},
    {"Mistral", TW_KEYS("MistralForCausalLM", "MinistralForCausalLM", "Ministral3ForCausalLM"),
     TW_KEYS("mistral", "ministral", "ministral3"), .always_slides = true,
     FIGURES(SEVEN_BILLION(32000, 14336), KEY_HEADS(8), {"sliding_window", 4096})},
    {"Mixtral",
     TW_KEYS("MixtralForCausalLM"),
     TW_KEYS("mixtral"),
     {.normalizes_choices = true},
     .has_experts = true,
     .always_slides = true,
     FIGURES(KEY_HEADS(8))},
    {"Qwen2",
     TW_KEYS("Qwen2ForCausalLM", "Qwen2VLForConditionalGeneration", "Qwen2_5_VLForConditionalGeneration"),
     TW_KEYS("qwen2", "qwen2_vl", "qwen2_vl_text", "qwen2_5_vl", "qwen2_5_vl_text"),
     {.has_qkv_bias = true},
     FIGURES(SEVEN_BILLION(151936, 22016), QWEN_WINDOW)},
    {"Qwen2-MoE",
     TW_KEYS("Qwen2MoeForCausalLM"),
     TW_KEYS("qwen2_moe"),
     {.has_qkv_bias = true, .gates_shared_expert = true},
     .has_experts = true,
     FIGURES({"shared_expert_intermediate_size", 5632}, QWEN_WINDOW)},
    {"Qwen3",
     TW_KEYS("Qwen3ForCausalLM"),
     TW_KEYS("qwen3", "qwen3_vl_text"),
     {.head_size = 128, .qk_norm = TW_QK_NORM_BY_HEAD},
     .biases_output = true,
     FIGURES(QWEN_WINDOW)},
    {"Qwen3-MoE",
     TW_KEYS("Qwen3MoeForCausalLM"),
     TW_KEYS("qwen3_moe", "qwen3_vl_moe_text"),
     {.qk_norm = TW_QK_NORM_BY_HEAD},
     .has_experts = true,
     .biases_output = true,
     FIGURES(KEY_HEADS(4))},
    {"DeepSeek-MoE", TW_KEYS("DeepseekForCausalLM"), TW_KEYS("deepseek"), .has_experts = true, .biases_output = true},
    {"DeepSeek-V2", TW_KEYS("DeepseekV2ForCausalLM"), TW_KEYS("deepseek_v2"), .has_experts = true, .is_latent = true,
     .biases_output = true, FIGURES({"q_lora_rank", 1536})},
    {"DeepSeek-V3",
     TW_KEYS("DeepseekV3ForCausalLM"),
     TW_KEYS("deepseek_v3"),
     {BIASED_SIGMOID},
     .has_experts = true,
     .is_latent = true,
     .biases_output = true,
     FIGURES(DEEPSEEK_V3)},
    {"DeepSeek-V3.2",
     TW_KEYS("DeepseekV32ForCausalLM"),
     TW_KEYS("deepseek_v32"),
     {BIASED_SIGMOID},
     .has_experts = true,
     .is_latent = true,
     .has_indexer = true,
     .biases_output = true,
     FIGURES(DEEPSEEK_V3)},
    {"Kimi-K2",
     TW_KEYS("KimiK2ForCausalLM"),
     TW_KEYS("kimi_k2"),
     {BIASED_SIGMOID},
     .has_experts = true,
     .is_latent = true,
     .biases_output = true},
    {"ChatGLM", TW_KEYS("ChatGLMModel", "ChatGLMForConditionalGeneration"), TW_KEYS("chatglm"), .rotary_share = 0.5},
    {"GLM",
     TW_KEYS("GlmForCausalLM"),
     TW_KEYS("glm"),
     {.head_size = 128, .has_qkv_bias = true},
     0.5,
     FIGURES(KEY_HEADS(2))},
    {"GLM-4",
     TW_KEYS("Glm4ForCausalLM", "Glm4vForConditionalGeneration"),
     TW_KEYS("glm4", "glm4v", "glm4v_text"),
     {.head_size = 128, .has_qkv_bias = true, .norms_results = true},
     0.5,
     FIGURES(KEY_HEADS(2))},
    {"GLM-4-MoE",
     TW_KEYS("Glm4MoeForCausalLM"),
     TW_KEYS("glm4_moe", "glm4v_moe_text"),
     {BIASED_SIGMOID},
     0.5,
     .has_experts = true,
     FIGURES(KEY_HEADS(8), {"n_shared_experts", 1}, {"first_k_dense_replace", 1})},
    {"GLM-4-MoE-Lite",
     TW_KEYS("Glm4MoeLiteForCausalLM"),
     TW_KEYS("glm4_moe_lite"),
     {BIASED_SIGMOID},
     .has_experts = true,
     .is_latent = true,
     .biases_output = true},
    {"GLM-5",
     TW_KEYS("GlmMoeDsaForCausalLM"),
     TW_KEYS("glm_moe_dsa"),
     {BIASED_SIGMOID},
     .has_experts = true,
     .is_latent = true,
     .has_indexer = true,
     .biases_output = true},
    {"MiniMax-M2",
     TW_KEYS("MiniMaxM2ForCausalLM"),
     TW_KEYS("minimax_m2"),
     {.qk_norm = TW_QK_NORM_ACROSS_HEADS, BIASED_SIGMOID},
     .has_experts = true},
    {0},
};
