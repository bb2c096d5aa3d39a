#include "tiling/config/vec_tile.h"

#include "tiling/config/nearest.h"
#include "tiling/core/arithmetic.h"

#define DOCUMENTED_RANK 4
#define DOCUMENTED_REDUCE_BYTES TW_KIB(64)

static bool check_positive(const tw_vec_tile *tile, tw_verdict *verdict)
{
    for (size_t i = 0; i < tile->shape.rank; i++) {
        if (!TW_RULE(verdict, tile->shape.dims[i] > 0, "vec.positive", "entry %zu is %" PRId64 ", and must be positive",
                     i, tile->shape.dims[i]))
            return false;
    }
    return TW_RULE(verdict, tile->shape.rank > 0, "vec.positive", "the tile needs at least one entry");
}

static size_t entries_needed(const tw_shape *shape)
{
    return shape->rank > 0 ? shape->rank : 1;
}

bool tw_vec_check_entries(const tw_shape *shape, bool needs_exact_rank, const tw_vec_tile *tile, tw_verdict *verdict)
{
    size_t have = tile->shape.rank, need = entries_needed(shape);
    return check_positive(tile, verdict) &&
           TW_RULE(verdict, needs_exact_rank ? have == need : have >= need, "vec.rank",
                   "the tile has %zu %s, and the tensor %s needs %s %zu", have, have == 1 ? "entry" : "entries",
                   tw_shape_text(shape).text, needs_exact_rank ? "exactly" : "at least", need);
}

void tw_vec_warn(const tw_tensor *tensor, bool is_sum_or_max, const tw_vec_tile *tile, tw_verdict *verdict)
{
    int64_t element_bytes = tw_dtype_bytes(tensor->dtype), tile_bytes = element_bytes;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        tile_bytes *= tw_min(tile->shape.dims[axis], tensor->shape.dims[axis]);
    int64_t row_bytes = tile->shape.dims[entries_needed(&tensor->shape) - 1] * element_bytes;
    if (row_bytes % TW_BLOCK_BYTES != 0)
        tw_verdict_warn(verdict, "vec.tail-align",
                        "a row of the tile is %" PRId64 " bytes, so it is padded to %" PRId64, row_bytes,
                        tw_round_up(row_bytes, TW_BLOCK_BYTES));
    if (tile->shape.rank > DOCUMENTED_RANK)
        tw_verdict_warn(verdict, "vec.max-rank", "the tile has %zu entries, and PyPTO documents at most %d",
                        tile->shape.rank, DOCUMENTED_RANK);
    if (is_sum_or_max && tile_bytes > DOCUMENTED_REDUCE_BYTES)
        tw_verdict_warn(verdict, "vec.reduce-size",
                        "the tile is %" PRId64 " bytes, and PyPTO documents at most %" PRId64 " for a sum or maximum",
                        tile_bytes, DOCUMENTED_REDUCE_BYTES);
}

/* Fields are the entries from last to first, so that of equally near tiles the one with the longest rows wins. */
typedef struct {
    const tw_vec_repair *repair;
    size_t rank;
    int64_t row_step;
} search;

static tw_vec_tile tile_of(const search *s, const int64_t *values)
{
    tw_vec_tile tile = {.shape.rank = s->rank};
    for (size_t field = 0; field < s->rank; field++)
        tile.shape.dims[s->rank - 1 - field] = values[field];
    return tile;
}

static tw_ladder ladder(const void *context, const int64_t *values, size_t field)
{
    (void)values;
    const search *s = context;
    const tw_shape *shape = &s->repair->tensor->shape;
    size_t axis = s->rank - 1 - field;
    int64_t step = axis + 1 == shape->rank ? s->row_step : 1;
    int64_t least = axis < shape->rank && (s->repair->whole_axes >> axis & 1) ? tw_max(shape->dims[axis], 1) : 1;
    return (tw_ladder){step, tw_round_up(least, step)};
}

static bool is_valid(const void *context, const int64_t *values)
{
    const search *s = context;
    tw_vec_tile tile = tile_of(s, values);
    return s->repair->is_valid(s->repair->context, &tile);
}

bool tw_vec_repair_find(const tw_vec_repair *repair, const tw_vec_tile *tile, tw_vec_tile *out_tile)
{
    const tw_shape *shape = &repair->tensor->shape;
    size_t need = entries_needed(shape), have = tile->shape.rank;
    search s = {repair, have > need && !repair->needs_exact_rank ? have : need, repair->row_step};
    /* A short tile is taken to describe the last axes. An entry that is not positive is taken as the whole axis. */
    size_t missing = s.rank > have ? s.rank - have : 0;
    int64_t values[TW_MAX_RANK];
    for (size_t axis = 0; axis < s.rank; axis++) {
        int64_t entry = axis >= missing ? tile->shape.dims[axis - missing] : axis + 1 < s.rank;
        int64_t extent = axis < shape->rank ? shape->dims[axis] : 1;
        values[s.rank - 1 - axis] = entry > 0 ? entry : tw_max(extent, 1);
    }
    /* Rows that were aligned stay so: the repair should not earn a new warning. */
    int64_t block_elements = TW_BLOCK_BYTES / tw_dtype_bytes(repair->tensor->dtype);
    if (values[s.rank - need] % block_elements == 0)
        s.row_step = tw_max(s.row_step, block_elements);
    if (!tw_nearest_find(&(tw_nearest_problem){&s, s.rank, ladder, is_valid}, values))
        return false;
    *out_tile = tile_of(&s, values);
    return true;
}
