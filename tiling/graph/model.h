/* A language model by its figures, as a Hugging Face config.json gives them. Binding builds one rank's forward pass. */
#ifndef TW_GRAPH_MODEL_H
#define TW_GRAPH_MODEL_H

#include "tiling/graph/graph.h"

#define TW_MAX_LAYERS 512
#define TW_MAX_MODEL_EXTENT (1 << 22) /* Of any one figure. */
#define TW_MAX_RANKS 4096

typedef enum { TW_NO_QK_NORM, TW_QK_NORM_BY_HEAD, TW_QK_NORM_ACROSS_HEADS } tw_qk_norm;

typedef struct {
    bool has_experts;
    bool has_window;
} tw_layer;

/* A figure is 0 where the model lacks the part. */
typedef struct tw_language_model {
    const char *family;
    const char *source;            /* The file, as canonical text. */
    tw_names notes;                /* What the file has and a plan leaves out. */
    const char *stored_as;         /* How the file says that its weights are quantised; NULL if they are not. */
    tw_quant_scheme stored_scheme; /* Ours of the same types, or TW_UNQUANTIZED. */
    tw_dtype dtype;
    double epsilon;
    int64_t vocabulary, hidden, intermediate, layer_count;
    const tw_layer *layers;
    bool ties_embeddings;
    bool has_qkv_bias, has_output_bias, has_mlp_bias;
    bool norms_results; /* Each block's result is normalised too, before it joins the residual. */

    int64_t heads, key_heads, head_size;
    int64_t rotary_size; /* The columns of a head that turn; with latent keys, beside `head_size`. */
    int64_t window;
    tw_qk_norm qk_norm;

    /* Latent attention, and the indexer that makes it sparse. */
    int64_t query_rank, latent_rank, value_size;
    int64_t index_heads, index_size, index_top_k;

    int64_t experts, chosen_experts, expert_intermediate, shared_intermediate;
    int64_t expert_groups, chosen_groups;
    bool scores_by_sigmoid, has_router_bias, normalizes_choices, gates_shared_expert;
} tw_language_model;

/* What binding found, for one rank unless it says otherwise. */
typedef struct tw_model_report {
    const tw_language_model *model;
    tw_dtype dtype;
    int64_t tp, ep;
    tw_quant_scheme quant;
    int64_t weight_bytes, cache_bytes;
    tw_names notes; /* The model's, and those of this binding. */
} tw_model_report;

/* Of the whole model. If `are_active`, only those of the experts that one token uses. */
double tw_model_parameters(const tw_language_model *model, bool are_active);

/* Gives `graph` the model, and the inputs whose dimensions a plan binds: batch, seq and past. */
tw_status tw_graph_of_model(tw_arena *arena, const tw_language_model *model, tw_graph *graph, tw_error *err);

#endif
