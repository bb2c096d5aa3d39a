#include "tiling/kernel/vector/concat_groups.h"

enum { PLAIN = 0, ALIGNED = 1, SMALL = 2, ALONE = 4 };
/* Upstream's thresholds. */
enum {
    LONE_ROW_BYTES = 4096,
    LEAST_GROUP_BYTES = 1024,
    SMALL_ROW_ELEMENTS = 35,
    FEW_ROWS = 4096,
    MANY_INPUTS = 512,
    INPUTS_OF_MANY = 32,
};

typedef struct {
    size_t inputs;
    int64_t elements;
} group_caps;

static group_caps caps_of(const tw_generation *generation, const tw_concat_shape *shape, const tw_concat_run *runs,
                          size_t count)
{
    int64_t inputs = count >= MANY_INPUTS ? INPUTS_OF_MANY : generation->schedule->concat_group_inputs;
    int64_t bytes = TW_CONCAT_GROUP_BYTES;
    if (generation->limits.concat_alg != 0) {
        int64_t row = 0;
        for (size_t i = 0; i < count; i++)
            row += runs[i].elements * shape->element_bytes;
        bytes = tw_min(bytes, tw_max(LEAST_GROUP_BYTES, row / tw_max(1, tw_ceil_div((int64_t)count, inputs))));
    }
    if (shape->rows <= FEW_ROWS && bytes > LEAST_GROUP_BYTES)
        inputs = tw_min(inputs, tw_ceil_div((int64_t)count, 2));
    return (group_caps){(size_t)inputs, bytes / shape->element_bytes};
}

static unsigned kind_of(const tw_generation *generation, const tw_concat_shape *shape, int64_t row)
{
    int64_t bytes = row * shape->element_bytes;
    if (bytes > LONE_ROW_BYTES)
        return ALONE;
    if (generation->limits.concat_alg != 0)
        return PLAIN;
    bool is_small =
        shape->is_tail && (shape->element_bytes == 2 || shape->element_bytes == 4) && row <= SMALL_ROW_ELEMENTS;
    return (bytes % TW_UB_BLOCK_BYTES == 0 ? ALIGNED : PLAIN) | (is_small ? SMALL : PLAIN);
}

/* Gives the kind that two neighbours would have together, or ALONE to keep them apart. */
typedef unsigned joint_kind(const tw_concat_run *a, const tw_concat_run *b, group_caps caps);

static unsigned while_scanning(const tw_concat_run *a, const tw_concat_run *b, group_caps caps)
{
    unsigned shared = a->kind & b->kind;
    int64_t elements = a->elements + b->elements;
    if (a->count == caps.inputs || (shared == SMALL && elements > TW_SMALL_TAIL_ELEMENTS))
        return ALONE;
    if (shared != PLAIN)
        return shared & ALIGNED && elements >= TW_SMALL_TAIL_ELEMENTS ? ALIGNED : shared;
    return a->kind == b->kind || (a->count == 1 && a->kind != PLAIN) ? PLAIN : ALONE;
}

static unsigned afterwards(const tw_concat_run *a, const tw_concat_run *b, group_caps caps)
{
    if (a->count + b->count > caps.inputs && a->count > 1 && b->count > 1)
        return ALONE;
    if (a->kind == SMALL && a->elements + b->elements > TW_SMALL_TAIL_ELEMENTS)
        return ALONE;
    return a->kind == b->kind || (a->kind & ALIGNED && b->kind == PLAIN) ? b->kind : ALONE;
}

static size_t merge_runs(tw_concat_run *runs, size_t count, group_caps caps, joint_kind *rule)
{
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        tw_concat_run *a = &runs[last], *b = &runs[i];
        bool can_merge = !((a->kind | b->kind) & ALONE) && a->elements + b->elements <= caps.elements;
        unsigned kind = can_merge ? rule(a, b, caps) : ALONE;
        if (kind == ALONE)
            runs[++last] = *b;
        else
            *a = (tw_concat_run){a->count + b->count, a->elements + b->elements, kind};
    }
    return last + 1;
}

size_t tw_concat_group(const tw_generation *generation, const tw_concat_shape *shape, tw_concat_run *runs, size_t count)
{
    group_caps caps = caps_of(generation, shape, runs, count);
    for (size_t i = 0; i < count; i++)
        runs[i].kind = kind_of(generation, shape, runs[i].elements);
    count = merge_runs(runs, merge_runs(runs, count, caps, while_scanning), caps, afterwards);
    for (size_t i = 0; i < count; i++)
        if (runs[i].count == 1 && runs[i].kind == SMALL)
            runs[i].kind = PLAIN;
    return merge_runs(runs, count, caps, afterwards);
}
