#include "tiling/kernel/vector/tiling_data.h"

#include "tiling/kernel/layout.h"

static const tw_tiling_field fields[] = {
    {"group_count", TW_FIELD_U32, 1, "Loop nests in the kernel. The fields below describe the first."},
    {"rank", TW_FIELD_U32, 1, "Its loop axes, after merging."},
    {"reduced_axes", TW_FIELD_U32, 1, "Bit i is set if axis i is reduced."},
    {"ub_bytes", TW_FIELD_U32, 1, "Its queues, buffers and scratch."},
    {"parts", TW_FIELD_I64, 1, "Blocks that share one reduced row."},
    {"block_count", TW_FIELD_I64, 1, "Tiles of the axes that are not reduced, times parts."},
    {"blocks_per_core", TW_FIELD_I64, 1, "Consecutive blocks that each core runs."},
    {"extents", TW_FIELD_I64, TW_MAX_AXES, "Of each axis, outermost first; 0 past the rank."},
    {"tiles", TW_FIELD_I64, TW_MAX_AXES, "The tile's extent along each axis."},
};
enum { SCALAR_FIELDS = TW_COUNT(fields) - 2 };

const tw_tiling_layout tw_vector_layout = {
    .struct_name = "VectorTilingData",
    .key_meaning = "100 × case + 10 × template + buffer depth. Cases count from 0 in the order that the workload's are "
                   "generated; templates are base, inline, unaligned on V1 and base, nddma, load_to_nddma on V2.",
    .fields = fields,
    .field_count = TW_COUNT(fields),
};

tw_status tw_vector_pack(tw_arena *arena, const tw_group *first, size_t group_count, tw_tiling *tiling, tw_error *err)
{
    int64_t reduced = 0;
    for (size_t a = 0; a < first->rank; a++)
        reduced |= (int64_t)first->axes[a].is_reduced << a;
    int64_t values[SCALAR_FIELDS + 2 * TW_MAX_AXES] = {
        (int64_t)group_count, (int64_t)first->rank,   reduced, first->ub_bytes, first->parts,
        first->block_count,   first->blocks_per_core,
    };
    for (size_t a = 0; a < first->rank; a++) {
        values[SCALAR_FIELDS + a] = first->axes[a].extent;
        values[SCALAR_FIELDS + TW_MAX_AXES + a] = first->axes[a].tile;
    }
    return tw_layout_pack(arena, &tw_vector_layout, values, TW_COUNT(values), tiling, err);
}
