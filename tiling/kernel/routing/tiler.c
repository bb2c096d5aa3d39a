/* The Ascend C tiler of Sort, TopK, MoeGating, MoePermute and MoeUnpermute. */
#include "tiling/kernel/routing/tiler.h"

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/routing/cost.h"
#include "tiling/kernel/shortlist.h"

/* Used up in about a tenth of a second, and only by tensors of many long axes. */
#define TILE_BUDGET 200000

static tw_routing routing_of(const tw_tiling_context *context)
{
    return tw_routing_of(context->workload, context->target);
}

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    tw_routing routing = routing_of(context);
    const tw_bound_graph *graph = routing.graph;

    for (const tw_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        bool casts_result =
            node->op == TW_OP_CAST && graph->values[node->inputs[0]].producer == context->workload->lead;
        if (node != routing.node && node->op != TW_OP_RESHAPE && !casts_result)
            return tw_fail(err, TW_UNSUPPORTED, "%s makes a kernel of its own, and does not fuse with %s",
                           routing.node->op_name, node->op_name);
    }
    if (routing.rows == 0 || routing.length == 0)
        return tw_fail(err, TW_UNSUPPORTED, "the tensor is empty, so there is nothing to tile");
    if (context->target->vector_cores <= 0)
        return tw_fail(err, TW_UNSUPPORTED, "%s needs vector cores, and this platform has none", routing.node->op_name);
    return TW_OK;
}

typedef struct {
    const tw_routing *routing;
    tw_shortlist shortlist;
    tw_vec_tile tile; /* Entries that are not chosen yet are the least that the rules allow. */
    int64_t tiles_left;
} search_state;

static bool fits(const search_state *s)
{
    return tw_vec_ub_bytes(&s->routing->problem, &s->tile) <= s->routing->target->buffer_bytes[TW_UB];
}

static void try_axes(search_state *s, size_t count);

static bool try_entry(search_state *s, size_t axis, int64_t entry)
{
    s->tile.shape.dims[axis] = entry;
    if (!fits(s))
        return false;
    try_axes(s, axis);
    return true;
}

/* The largest entry that fits beside the others. The one in hand does. */
static int64_t largest_entry(search_state *s, size_t axis, int64_t most)
{
    int64_t *entry = &s->tile.shape.dims[axis], least = *entry;

    while (least < most) {
        *entry = most - (most - least) / 2;
        if (fits(s))
            least = *entry;
        else
            most = *entry - 1;
    }
    return least;
}

/* Of the entries that cut an axis into as many pieces, only the least can win, or the least that aligns its rows. */
static void try_axes(search_state *s, size_t count)
{
    const tw_vec_problem *problem = &s->routing->problem;
    if (count == 0) {
        tw_prediction prediction = tw_routing_predict(s->routing, &s->tile);
        if (prediction.time_us < tw_shortlist_limit_us(&s->shortlist))
            tw_shortlist_offer(&s->shortlist, &(tw_option){tw_vec_config(&s->tile), .prediction = prediction});
        s->tiles_left--;
        return;
    }
    size_t axis = count - 1;
    int64_t extent = problem->shape.dims[axis], least = s->tile.shape.dims[axis];
    int64_t block = TW_BLOCK_BYTES / tw_dtype_bytes(tw_node_input(s->routing->graph, s->routing->node, 0)->dtype);
    int64_t most = largest_entry(s, axis, tw_min(extent, s->routing->target->buffer_bytes[TW_UB]));

    while (most >= least && s->tiles_left > 0) {
        int64_t entry = tw_ceil_div(extent, tw_ceil_div(extent, most)), aligned = tw_round_up(entry, block);
        if (try_entry(s, axis, entry) && count == problem->shape.rank && aligned != entry && aligned <= most)
            (void)try_entry(s, axis, aligned);
        most = entry - 1;
    }
    s->tile.shape.dims[axis] = least;
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_routing routing = routing_of(context);
    search_state s = {&routing, .tile.shape = routing.problem.shape, .tiles_left = TILE_BUDGET};

    for (size_t axis = 0; axis < s.tile.shape.rank; axis++) {
        if (!(routing.problem.whole_axes >> axis & 1))
            s.tile.shape.dims[axis] = 1;
    }
    if (!fits(&s)) {
        tw_verdict verdict = {0};
        (void)tw_vec_check(&routing.problem, context->target, &s.tile, &verdict);
        return tw_verdict_fail(&verdict, err);
    }
    TW_TRY(tw_shortlist_init(&s.shortlist, arena, limit, err));
    try_axes(&s, s.tile.shape.rank);
    *out_options = s.shortlist.options;
    out_options->cut_short = s.tiles_left <= 0;
    return TW_OK;
}

static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    tw_routing routing = routing_of(context);
    const tw_vec_tile *tile = tw_config_vec(config);

    (void)arena;
    if (!TW_RULE(verdict, tile, "vec.missing", "%s needs a vec tile, and the config has none", routing.node->op_name) ||
        !tw_vec_check(&routing.problem, context->target, tile, verdict))
        return tw_verdict_fail(verdict, err);
    if (tw_config_has(config, TW_TILE_SCHEDULE))
        tw_verdict_warn(verdict, "vec.unused-choice", "%s has no schedule choices", routing.node->op_name);
    *out_option = (tw_option){tw_vec_config(tile), .prediction = tw_routing_predict(&routing, tile)};
    return TW_OK;
}

static bool nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config, tw_config *out_config)
{
    tw_routing routing = routing_of(context);
    tw_vec_tile tile;

    (void)arena;
    if (!tw_config_has(config, TW_TILE_VEC) ||
        !tw_vec_nearest(&routing.problem, context->target, tw_config_vec(config), &tile))
        return false;
    *out_config = tw_vec_config(&tile);
    return true;
}

static void trim(const tw_tiling_context *context, tw_config *config)
{
    tw_routing routing = routing_of(context);
    tw_vec_tile tile = tw_vec_trim(&routing.problem, tw_config_vec(config));
    tw_config_set_vec(config, &tile);
}

static const tw_tiling_field fields[] = {
    {"rows", TW_FIELD_I64, 1, "Rows that are sorted, or written"},
    {"length", TW_FIELD_I64, 1, "Elements of each"},
    {"kept", TW_FIELD_I64, 1, "Entries that a sort gives of each row; else the experts that a token chooses"},
    {"tile_rows", TW_FIELD_I64, 1, "Rows of a tile"},
    {"tile_length", TW_FIELD_I64, 1, "Elements of each"},
    {"row_tiles", TW_FIELD_I64, 1, "Tiles that cover the rows"},
    {"pieces", TW_FIELD_I64, 1, "Tiles that cover one row. A sort merges them in a second stage"},
    {"block_dim", TW_FIELD_U16, 1, "Vector cores launched"},
};

static const tw_tiling_layout layout = {
    .struct_name = "RoutingTilingData",
    .key_meaning = "100 x the operator (1 Sort, 2 TopK, 3 MoeGating, 4 MoePermute, 5 MoeUnpermute), plus ONNX's number "
                   "for the element type.",
    .fields = fields,
    .field_count = TW_COUNT(fields),
};

static const char *const ops[] = {"Sort", "TopK", "MoeGating", "MoePermute", "MoeUnpermute", NULL};

static tw_status emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option, tw_tiling *out_tiling,
                      tw_error *err)
{
    tw_routing routing = routing_of(context);
    tw_routing_cut cut = tw_routing_cut_of(&routing, tw_config_vec(&option->config));
    const tw_prediction *prediction = &option->prediction;
    const int64_t values[] = {routing.rows, routing.length, routing.kept, cut.rows,
                              cut.length,   cut.row_tiles,  cut.pieces,   prediction->block_dim};
    uint64_t number = 1;

    while (tw_op_find(ops[number - 1]) != routing.node->op)
        number++;
    *out_tiling = (tw_tiling){
        .tiling_key = 100 * number + (uint64_t)tw_dtypes[tw_node_input(routing.graph, routing.node, 0)->dtype].onnx,
        .block_dim = prediction->block_dim,
        .workspace_sizes = {prediction->workspace_bytes},
        .workspace_count = prediction->workspace_bytes > 0,
    };
    return tw_layout_pack(arena, &layout, values, TW_COUNT(values), out_tiling, err);
}

const tw_tiler tw_routing_tiler = {
    .name = "routing",
    .ops = ops,
    .priority = 100,
    .layout = &layout,
    .stages = TW_STAGES({"", TW_TILE_VEC}),
    .accepts = accepts,
    .search = search,
    .evaluate = evaluate,
    .nearest = nearest,
    .trim = trim,
    .emit = emit,
};
