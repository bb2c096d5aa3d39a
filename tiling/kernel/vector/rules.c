#include "tiling/kernel/vector/rules.h"

#include "tiling/config/vec_tile.h"
#include "tiling/core/arithmetic.h"

/* PyPTO's figure. */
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
    tw_vec_warn(&(tw_tensor){problem->shape, problem->dtype}, problem->is_sum_or_max, tile, verdict);
    int64_t tile_count = 1;
    for (size_t axis = 0; axis < problem->shape.rank; axis++)
        tile_count *= tw_ceil_div(problem->shape.dims[axis], tile->shape.dims[axis]);
    int64_t expressions = tw_saturating_mul(tile_count, 1 + problem->input_count);
    if (expressions >= EXPRESSION_TABLE_SIZE)
        tw_verdict_warn(verdict, "vec.tile-count",
                        "%" PRId64 " tiles make %" PRId64 " expressions, and from %d on PyPTO may fail to compile them",
                        tile_count, expressions, EXPRESSION_TABLE_SIZE);
}

bool tw_vec_check(const tw_vec_problem *problem, const tw_target *target, const tw_vec_tile *tile, tw_verdict *verdict)
{
    if (!tw_vec_check_entries(&problem->shape, problem->needs_exact_rank, tile, verdict))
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

typedef struct {
    const tw_vec_problem *problem;
    const tw_target *target;
} subject;

static bool is_valid(const void *context, const tw_vec_tile *tile)
{
    const subject *s = context;
    return tw_vec_check(s->problem, s->target, tile, NULL);
}

bool tw_vec_nearest(const tw_vec_problem *problem, const tw_target *target, const tw_vec_tile *tile,
                    tw_vec_tile *out_tile)
{
    tw_vec_repair repair = {
        .tensor = &(tw_tensor){problem->shape, problem->dtype},
        .needs_exact_rank = problem->needs_exact_rank,
        .whole_axes = problem->whole_axes,
        .row_step = 1,
        .is_valid = is_valid,
        .context = &(subject){problem, target},
    };
    return tw_vec_repair_find(&repair, tile, out_tile);
}

tw_vec_tile tw_vec_trim(const tw_vec_problem *problem, const tw_vec_tile *tile)
{
    tw_vec_tile trimmed = {{problem->shape.rank > 0 ? problem->shape.rank : 1, {1}}};
    for (size_t axis = 0; axis < problem->shape.rank; axis++)
        trimmed.shape.dims[axis] = clamped(problem, tile, axis);
    return trimmed;
}
