#include "tiling/graph/attention.h"

/* A tensor is [batch, heads, tokens, size], or [batch, tokens, heads × size] with the heads in an attribute. */
static tw_shape by_heads(const tw_tensor *tensor, int64_t heads)
{
    const int64_t *dims = tensor->shape.dims;
    return tensor->shape.rank == 4 ? tensor->shape : (tw_shape){4, {dims[0], heads, dims[1], dims[2] / heads}};
}

tw_attention tw_attention_of(const tw_bound_graph *graph, const tw_node *node)
{
    int64_t kv_heads = tw_node_int(node, "kv_num_heads", 1);
    tw_shape q = by_heads(tw_node_input(graph, node, TW_INPUT_Q), tw_node_int(node, "q_num_heads", 1));
    tw_shape k = by_heads(tw_node_input(graph, node, TW_INPUT_K), kv_heads);
    tw_attention a = {
        .op = node->op,
        .batch = q.dims[0],
        .q_heads = q.dims[1],
        .kv_heads = k.dims[1],
        .q_len = q.dims[2],
        .kv_len = k.dims[2],
        .head_dim = q.dims[3],
        .dtype = tw_node_input(graph, node, TW_INPUT_Q)->dtype,
        .is_causal = tw_node_int(node, "is_causal", 0),
        .window = tw_node_int(node, "window", 0),
        .block_size = tw_node_int(node, "block_size", 0),
        .has_softcap = tw_node_float(node, "softcap", 0) > 0,
    };
    if (node->op == TW_OP_ATTENTION_INDEXER)
        return a;
    a.v_dim = by_heads(tw_node_input(graph, node, TW_INPUT_V), kv_heads).dims[3];
    a.is_latent = a.kv_heads == 1 && a.v_dim < a.head_dim;
    /* The gradient has dY before its mask, and the sparse form its indices in that place. */
    size_t mask = node->op == TW_OP_ATTENTION_GRAD ? TW_INPUT_MASK + 1 : TW_INPUT_MASK;
    if (node->op == TW_OP_SPARSE_ATTENTION)
        a.top_k = tw_node_input(graph, node, TW_INPUT_MASK)->shape.dims[2];
    else if (tw_node_has_input(node, mask))
        a.mask = tw_node_input(graph, node, mask);
    if (node->op == TW_OP_ATTENTION && tw_node_has_input(node, TW_INPUT_PAST_K))
        a.kv_len += tw_node_input(graph, node, TW_INPUT_PAST_K)->shape.dims[2];
    return a;
}

double tw_attention_pair_macs(const tw_attention *a)
{
    /* The gradient works out the scores again, then those of the weights, the values, the queries and the keys. */
    return (double)(a->op == TW_OP_ATTENTION_GRAD ? 3 * a->head_dim + 2 * a->v_dim : a->head_dim + a->v_dim);
}

double tw_attention_pairs(const tw_attention *a)
{
    return (double)a->batch * (double)a->q_heads * (double)a->q_len * (double)(a->top_k ? a->top_k : a->kv_len);
}
