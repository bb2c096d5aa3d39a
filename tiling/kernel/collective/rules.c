#include "tiling/kernel/collective/rules.h"

#include "tiling/core/arithmetic.h"

tw_dist_split tw_dist_split_of(int64_t extent, int64_t size)
{
    if (extent == 1)
        return (tw_dist_split){1, 1, 1};
    size = size < extent ? size : tw_ceil_div(extent, 2);
    int64_t count = (extent - 1) / size;
    return (tw_dist_split){size, count, extent - size * count};
}

int64_t tw_dist_footprint(const tw_collective *collective, int64_t rows, int64_t columns)
{
    int64_t row_bytes = tw_round_up(columns * tw_dtype_bytes(collective->dtype), TW_BLOCK_BYTES);
    return tw_saturating_mul(rows, row_bytes * (tw_collective_reduces(collective) ? 2 : 1));
}

static bool is_positive(const tw_dist_split *split)
{
    return split->size > 0 && split->count > 0 && split->tail > 0;
}

static int64_t covered(const tw_dist_split *split)
{
    return tw_saturating_add(tw_saturating_mul(split->size, split->count), split->tail);
}

static bool covers(const tw_dist_split *split, int64_t extent)
{
    return is_positive(split) && covered(split) == tw_max(extent, 2);
}

static bool check_positive(const char *name, const tw_dist_split *split, tw_verdict *verdict)
{
    return TW_RULE(verdict, is_positive(split), "dist.positive",
                   "%s is [%" PRId64 ", %" PRId64 ", %" PRId64 "], and all three must be positive; "
                   "an even split is written [size, count - 1, size]",
                   name, split->size, split->count, split->tail);
}

static void warn_of_cover(const char *name, const tw_dist_split *split, int64_t extent, const char *unit,
                          tw_verdict *verdict)
{
    if (!covers(split, extent))
        tw_verdict_warn(verdict, "dist.cover", "%s covers %" PRId64 " %s, and the operator has %" PRId64, name,
                        covered(split), unit, extent);
}

static bool is_rank_id_in_range(const tw_collective *collective, int64_t rank_id)
{
    return rank_id == TW_RANK_ID_UNSET || (rank_id >= 0 && rank_id < collective->world_size);
}

static void warn(const tw_collective *collective, const tw_target *target, const tw_dist_tile *tile,
                 tw_verdict *verdict)
{
    warn_of_cover("row", &tile->row, collective->rows, "rows", verdict);
    warn_of_cover("col", &tile->col, collective->columns, "columns", verdict);
    warn_of_cover("rank", &tile->rank, collective->world_size, "ranks", verdict);
    if (!is_rank_id_in_range(collective, tile->rank_id))
        tw_verdict_warn(verdict, "dist.rank-range", "rank_id is %" PRId64 ", and world_size is only %" PRId64,
                        tile->rank_id, collective->world_size);
    int64_t bytes = tw_dist_footprint(collective, tw_dist_piece(&tile->row, collective->rows),
                                      tw_dist_piece(&tile->col, collective->columns));
    if (bytes > target->buffer_bytes[TW_UB])
        tw_verdict_warn(verdict, "dist.ub-capacity",
                        "a piece needs %" PRId64 " bytes of UB, which holds %" PRId64 ", so it has to go in parts",
                        bytes, target->buffer_bytes[TW_UB]);
}

bool tw_dist_check(const tw_collective *collective, const tw_target *target, const tw_dist_tile *tile,
                   tw_verdict *verdict)
{
    bool valid =
        check_positive("row", &tile->row, verdict) && check_positive("col", &tile->col, verdict) &&
        check_positive("rank", &tile->rank, verdict) &&
        TW_RULE(verdict, tile->rank_id >= 0, "dist.rank-id",
                "rank_id is %" PRId64 ", and must not be negative; %d means unset", tile->rank_id, TW_RANK_ID_UNSET);
    if (valid && verdict)
        warn(collective, target, tile, verdict);
    return valid;
}

static tw_dist_split mend(const tw_dist_split *split, int64_t extent)
{
    return covers(split, extent) ? *split : tw_dist_split_of(extent, split->size > 0 ? split->size : extent);
}

tw_dist_tile tw_dist_nearest(const tw_collective *collective, const tw_dist_tile *tile)
{
    return (tw_dist_tile){
        .row = mend(&tile->row, collective->rows),
        .col = mend(&tile->col, collective->columns),
        .rank = mend(&tile->rank, collective->world_size),
        .rank_id = is_rank_id_in_range(collective, tile->rank_id) ? tile->rank_id : TW_RANK_ID_UNSET,
    };
}
