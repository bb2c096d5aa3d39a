/* Of the sizes that cut an axis into as many pieces, only the least can win, or the least with aligned rows. */
#include "tiling/kernel/collective/search.h"

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/collective/cost.h"
#include "tiling/kernel/shortlist.h"

/* Used up in about a tenth of a second, and only by tensors of many gigabytes. */
#define TILE_BUDGET 500000

typedef struct {
    const tw_collective *collective;
    const tw_target *target;
    tw_shortlist shortlist;
    int64_t tiles_left;
} search;

/* The least size that cuts `extent` into as few pieces as `max_size` does; 0 if that is 0. */
static int64_t balanced(int64_t extent, int64_t max_size)
{
    return max_size > 0 ? tw_ceil_div(extent, tw_ceil_div(extent, max_size)) : 0;
}

static int64_t largest_size(int64_t extent)
{
    return tw_max(extent - 1, 1);
}

static void try_columns(search *s, int64_t columns)
{
    const tw_collective *c = s->collective;
    int64_t fitting_rows = s->target->buffer_bytes[TW_UB] / tw_dist_footprint(c, 1, columns);
    /* Serving all peers at once is never slower than taking them in groups. */
    tw_dist_tile tile = {.col = tw_dist_split_of(c->columns, columns),
                         .rank = tw_dist_split_of(c->world_size, largest_size(c->world_size)),
                         .rank_id = TW_RANK_ID_UNSET};
    int64_t rows = balanced(c->rows, tw_min(largest_size(c->rows), tw_max(fitting_rows, columns == 1)));
    for (; rows > 0 && s->tiles_left > 0; rows = balanced(c->rows, rows - 1), s->tiles_left--) {
        tile.row = tw_dist_split_of(c->rows, rows);
        tw_prediction prediction = tw_collective_predict(c, s->target, &tile);
        if (prediction.time_us < tw_shortlist_limit_us(&s->shortlist))
            tw_shortlist_offer(&s->shortlist, &(tw_option){tw_dist_config(&tile), .prediction = prediction});
    }
}

tw_status tw_collective_search(const tw_collective *collective, const tw_target *target, tw_arena *arena, size_t limit,
                               tw_options *out_options, tw_error *err)
{
    search s = {collective, target, .tiles_left = TILE_BUDGET};
    TW_TRY(tw_shortlist_init(&s.shortlist, arena, limit, err));
    int64_t size = tw_dtype_bytes(collective->dtype), extent = collective->columns;
    int64_t most = tw_min(largest_size(extent), tw_max(target->buffer_bytes[TW_UB] / size, 1));
    while (most > 0 && s.tiles_left > 0) {
        int64_t columns = balanced(extent, most), aligned = tw_round_up(columns, TW_BLOCK_BYTES / size);
        if (aligned != columns && aligned <= most)
            try_columns(&s, aligned);
        try_columns(&s, columns);
        most = columns - 1;
    }
    *out_options = s.shortlist.options;
    out_options->cut_short = s.tiles_left == 0;
    return TW_OK;
}
