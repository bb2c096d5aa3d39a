#include "tiling/kernel/vector/rules.h"

#include "tiling/config/nearest.h"
#include "tiling/core/arithmetic.h"

/* The figures of these rules are PyPTO's. */
#define DOCUMENTED_RANK 4
#define DOCUMENTED_REDUCE_BYTES TW_KIB(64)
#define EXPRESSION_TABLE_SIZE 18000

static int64_t clamped(const tw_vec_problem *problem, const tw_vec_tile *tile, size_t axis)
{
    return tw_min(tile->shape.dims[axis], problem->shape.dims[axis]);
}

/* UB bytes of one buffer of the clamped tile, with rows padded. Needs a positive entry for each axis. */
static int64_t footprint(const tw_vec_problem *problem, const tw_vec_tile *tile)
{
    size_t rank = problem->shape.rank;
    int64_t row = rank > 0 ? clamped(problem, tile, rank - 1) : 1;
    int64_t bytes = tw_round_up(row * tw_dtype_bytes(problem->dtype), TW_BLOCK_BYTES);
    for (size_t axis = 0; axis + 1 < rank; axis++)
        bytes = tw_saturating_mul(bytes, clamped(problem, tile, axis));
    return bytes;
}

int64_t tw_vec_ub_bytes(const tw_vec_problem *problem, const tw_vec_tile *tile)
{
    return tw_saturating_mul(footprint(problem, tile), tw_max(problem->buffer_count, 1));
}

static bool check_positive(const tw_vec_tile *tile, tw_verdict *verdict)
{
    for (size_t i = 0; i < tile->shape.rank; i++) {
        if (!TW_RULE(verdict, tile->shape.dims[i] > 0, "vec.positive", "entry %zu is %" PRId64 ", and must be positive",
                     i, tile->shape.dims[i]))
            return false;
    }
    return TW_RULE(verdict, tile->shape.rank > 0, "vec.positive", "the tile needs at least one entry");
}

/* A scalar's tile has one entry, since none has fewer. */
static size_t entries_needed(const tw_vec_problem *problem)
{
    return problem->shape.rank > 0 ? problem->shape.rank : 1;
}

static bool check_rank(const tw_vec_problem *problem, const tw_vec_tile *tile, tw_verdict *verdict)
{
    size_t have = tile->shape.rank, need = entries_needed(problem);
    return TW_RULE(verdict, problem->needs_exact_rank ? have == need : have >= need, "vec.rank",
                   "the tile has %zu %s, and the tensor %s needs %s %zu", have, have == 1 ? "entry" : "entries",
                   tw_shape_text(&problem->shape).text, problem->needs_exact_rank ? "exactly" : "at least", need);
}

static bool must_stay_whole(const tw_vec_problem *problem, size_t axis)
{
    return axis < problem->shape.rank && (problem->whole_axes >> axis & 1);
}

static bool check_whole_axes(const tw_vec_problem *problem, const tw_vec_tile *tile, tw_verdict *verdict)
{
    for (size_t axis = 0; axis < problem->shape.rank; axis++) {
        int64_t entry = tile->shape.dims[axis], extent = problem->shape.dims[axis];
        if (!TW_RULE(verdict, !must_stay_whole(problem, axis) || entry >= extent, "vec.whole-axis",
                     "this operator cannot cut axis %zu: its extent is %" PRId64 " and the entry is %" PRId64, axis,
                     extent, entry))
            return false;
    }
    return true;
}

static void warn(const tw_vec_problem *problem, const tw_vec_tile *tile, tw_verdict *verdict)
{
    int64_t element_bytes = tw_dtype_bytes(problem->dtype);
    int64_t tile_bytes = element_bytes, tile_count = 1;
    for (size_t axis = 0; axis < problem->shape.rank; axis++) {
        tile_bytes *= clamped(problem, tile, axis);
        tile_count *= tw_ceil_div(problem->shape.dims[axis], tile->shape.dims[axis]);
    }
    int64_t row_bytes = tile->shape.dims[entries_needed(problem) - 1] * element_bytes;
    if (row_bytes % TW_BLOCK_BYTES != 0)
        tw_verdict_warn(verdict, "vec.tail-align",
                        "a row of the tile is %" PRId64 " bytes, so it is padded to %" PRId64, row_bytes,
                        tw_round_up(row_bytes, TW_BLOCK_BYTES));
    if (tile->shape.rank > DOCUMENTED_RANK)
        tw_verdict_warn(verdict, "vec.max-rank", "the tile has %zu entries, and PyPTO documents at most %d",
                        tile->shape.rank, DOCUMENTED_RANK);
    if (problem->is_sum_or_max && tile_bytes > DOCUMENTED_REDUCE_BYTES)
        tw_verdict_warn(verdict, "vec.reduce-size",
                        "the tile is %" PRId64 " bytes, and PyPTO documents at most %" PRId64 " for a sum or maximum",
                        tile_bytes, DOCUMENTED_REDUCE_BYTES);
    int64_t expressions = tw_saturating_mul(tile_count, 1 + problem->input_count);
    if (expressions >= EXPRESSION_TABLE_SIZE)
        tw_verdict_warn(verdict, "vec.tile-count",
                        "%" PRId64 " tiles make %" PRId64 " expressions, and from %d on PyPTO may fail to compile them",
                        tile_count, expressions, EXPRESSION_TABLE_SIZE);
}

bool tw_vec_check(const tw_vec_problem *problem, const tw_target *target, const tw_vec_tile *tile, tw_verdict *verdict)
{
    if (!check_positive(tile, verdict) || !check_rank(problem, tile, verdict))
        return false;
    int64_t each = footprint(problem, tile), buffers = tw_max(problem->buffer_count, 1);
    int64_t bytes = tw_vec_ub_bytes(problem, tile), capacity = target->buffer_bytes[TW_UB];
    bool valid = TW_RULE(verdict, bytes <= capacity, "vec.ub-capacity",
                         "the tile needs %" PRId64 " bytes of UB (%" PRId64 " x %" PRId64 "), which holds %" PRId64,
                         bytes, buffers, each, capacity);
    valid &= check_whole_axes(problem, tile, verdict);
    if (verdict) {
        verdict->buffer_bytes[TW_UB] = bytes;
        warn(problem, tile, verdict);
    }
    return valid;
}

/* Fields are the entries from last to first, so that of equally near tiles the one with the longest rows wins. */
typedef struct {
    const tw_vec_problem *problem;
    const tw_target *target;
    size_t rank;
    int64_t row_step;
} repair;

static tw_vec_tile tile_of(const repair *r, const int64_t *values)
{
    tw_vec_tile tile = {.shape.rank = r->rank};
    for (size_t field = 0; field < r->rank; field++)
        tile.shape.dims[r->rank - 1 - field] = values[field];
    return tile;
}

static tw_ladder ladder(const void *context, const int64_t *values, size_t field)
{
    (void)values;
    const repair *r = context;
    size_t axis = r->rank - 1 - field;
    int64_t step = axis + 1 == r->problem->shape.rank ? r->row_step : 1;
    int64_t least = must_stay_whole(r->problem, axis) ? tw_max(r->problem->shape.dims[axis], 1) : 1;
    return (tw_ladder){step, tw_round_up(least, step)};
}

static bool is_valid(const void *context, const int64_t *values)
{
    const repair *r = context;
    tw_vec_tile tile = tile_of(r, values);
    return tw_vec_check(r->problem, r->target, &tile, NULL);
}

bool tw_vec_nearest(const tw_vec_problem *problem, const tw_target *target, const tw_vec_tile *tile,
                    tw_vec_tile *out_tile)
{
    size_t need = entries_needed(problem), have = tile->shape.rank;
    repair r = {problem, target, have > need && !problem->needs_exact_rank ? have : need, 1};
    /* A short tile is taken to describe the last axes. An entry that is not positive is taken as the whole axis. */
    size_t missing = r.rank > have ? r.rank - have : 0;
    int64_t values[TW_MAX_RANK];
    for (size_t axis = 0; axis < r.rank; axis++) {
        int64_t entry = axis >= missing ? tile->shape.dims[axis - missing] : axis + 1 < r.rank;
        int64_t extent = axis < problem->shape.rank ? problem->shape.dims[axis] : 1;
        values[r.rank - 1 - axis] = entry > 0 ? entry : tw_max(extent, 1);
    }
    /* Rows that were aligned stay so: the repair should not earn a new warning. */
    int64_t block_elements = TW_BLOCK_BYTES / tw_dtype_bytes(problem->dtype);
    if (values[r.rank - need] % block_elements == 0)
        r.row_step = block_elements;
    if (!tw_nearest_find(&(tw_nearest_problem){&r, r.rank, ladder, is_valid}, values))
        return false;
    *out_tile = tile_of(&r, values);
    return true;
}

tw_vec_tile tw_vec_trim(const tw_vec_problem *problem, const tw_vec_tile *tile)
{
    tw_vec_tile trimmed = {{entries_needed(problem), {1}}};
    for (size_t axis = 0; axis < problem->shape.rank; axis++)
        trimmed.shape.dims[axis] = clamped(problem, tile, axis);
    return trimmed;
}
