/* Attention as one kernel: dense or sparse, its indexer, and its gradient. */
#include <string.h>

#include "tiling/core/arithmetic.h"
#include "tiling/graph/attention.h"
#include "tiling/kernel/attention/cut.h"
#include "tiling/kernel/attention/tiler.h"
#include "tiling/kernel/profile.h"
#include "tiling/kernel/title.h"

/* Batch × heads × queries × keys × head size. */
static void describe(const tw_workload *workload, tw_bytes *title)
{
    tw_attention a = tw_attention_of(&workload->graph, tw_workload_lead(workload));
    tw_title_tensor(title, &(tw_tensor){{5, {a.batch, a.q_heads, a.q_len, a.kv_len, a.head_dim}}, a.dtype});
    const struct {
        int64_t number;
        const char *before, *after;
    } counts[] = {
        {a.kv_heads != a.q_heads && !a.is_latent ? a.kv_heads : 0, "", a.kv_heads == 1 ? " key head" : " key heads"},
        {a.v_dim != a.head_dim ? a.v_dim : 0, a.is_latent ? "latent " : "values of ", ""},
        {a.window, "window ", ""},
        {a.top_k, "top ", ""},
        {a.block_size, "pages of ", ""},
    };
    for (size_t i = 0; i < TW_COUNT(counts); i++) {
        if (counts[i].number)
            tw_bytes_printf(title, ", %s%" PRId64 "%s", counts[i].before, counts[i].number, counts[i].after);
    }
    tw_bytes_printf(title, "%s%s", a.is_causal && !a.window ? ", causal" : "", a.mask ? ", mask" : "");
}

static void profile(const tw_workload *workload, float out_features[TW_PROFILE_FEATURES])
{
    tw_attention a = tw_attention_of(&workload->graph, tw_workload_lead(workload));
    double group = (double)a.q_heads / (double)a.kv_heads, keys = (double)(a.top_k ? a.top_k : a.kv_len);
    const float features[TW_PROFILE_FEATURES] = {tw_doublings((double)a.batch * (double)a.kv_heads),
                                                 tw_doublings((double)a.q_len),
                                                 tw_doublings(keys),
                                                 tw_doublings(group),
                                                 tw_doublings(tw_attention_pairs(&a)),
                                                 (float)(a.head_dim * tw_dtype_bytes(a.dtype)),
                                                 (float)a.op,
                                                 (float)(a.is_causal + 2 * (a.mask != NULL) + 4 * (a.block_size > 0))};
    memcpy(out_features, features, sizeof features);
}

const tw_family tw_attention_family = {
    .name = "attention",
    .op_classes = TW_CLASS_BIT(TW_CLASS_ATTENTION),
    .tilers = TW_TILERS(&tw_attention_tiler, &tw_pypto_attention_tiler),
    .pinned_stages = tw_attention_stage_ids,
    .describe = describe,
    .profile = profile,
};
