/* An attention, in the figures that its rules and its cost depend on. */
#ifndef TW_GRAPH_ATTENTION_H
#define TW_GRAPH_ATTENTION_H

#include "tiling/graph/node.h"

/* The inputs of ONNX's Attention. The others start with the same ones: see `tw_attention_of`. */
enum { TW_INPUT_Q, TW_INPUT_K, TW_INPUT_V, TW_INPUT_MASK, TW_INPUT_PAST_K, TW_INPUT_PAST_V, TW_INPUT_LENGTHS };

typedef struct {
    tw_op op; /* Attention, SparseAttention, AttentionGrad or AttentionIndexer. */
    int64_t batch, q_heads, kv_heads;
    int64_t q_len, kv_len;   /* Tokens; the keys with any past ones. */
    int64_t head_dim, v_dim; /* An indexer has no values, and a `v_dim` of 0. */
    tw_dtype dtype;
    bool is_causal;     /* The last query sees every key, and each one before it one fewer. */
    int64_t window;     /* The most keys that a causal query sees; 0 for all. */
    int64_t top_k;      /* The keys that each query picks for itself; 0 if it is dense. */
    int64_t block_size; /* Tokens in a page of the cache; 0 if that is contiguous. */
    bool is_latent;     /* The values are the first columns of the keys, as in MLA. */
    bool has_softcap;
    const tw_tensor *mask; /* NULL if it has none. */
} tw_attention;

/* Of a node of TW_CLASS_ATTENTION that is not unplannable. */
tw_attention tw_attention_of(const tw_bound_graph *graph, const tw_node *node);
/* Multiply-adds for each pair of a query and a key. */
double tw_attention_pair_macs(const tw_attention *attention);
/* The pairs of all heads, masked or not; if it is sparse, those that are picked. */
double tw_attention_pairs(const tw_attention *attention);

#endif
