#include "tiling/kernel/quantized/groups.h"

#include <math.h>

#include "tiling/core/arithmetic.h"

/* Sizes further than this many standard deviations from the mean are left out. */
static const double reach = 5;

static size_t split_evenly(int64_t rows, int64_t groups, tw_group_sizes *sizes)
{
    sizes->rows[0] = rows / groups;
    sizes->weights[0] = (double)(groups - rows % groups);
    sizes->rows[1] = sizes->largest = tw_ceil_div(rows, groups);
    sizes->weights[1] = (double)(rows % groups);
    return 2;
}

/*
 * Each token goes to each group with the same chance, so a group's size is binomial. Where it has more likely values
 * than there is room for, it is as good as normal, and evenly spaced ones stand for the rest.
 */
static size_t draw_at_random(int64_t rows, int64_t groups, int64_t tokens, tw_group_sizes *sizes)
{
    double mean = (double)rows / (double)groups, chance = mean / (double)tokens, variance = mean * (1 - chance);
    int64_t least = tw_max((int64_t)(mean - reach * sqrt(variance)), 0);
    int64_t most = tw_min((int64_t)ceil(mean + reach * sqrt(variance)) + 2, tokens);
    int64_t step = tw_ceil_div(most - least + 1, TW_MAX_GROUP_SIZES);
    double weight = 1, sum = 0;
    size_t count = 0;

    for (int64_t size = least; size <= most; size += step, count++) {
        double distance = (double)size - mean;
        sizes->rows[count] = size;
        sum += sizes->weights[count] = step == 1 ? weight : exp(-distance * distance / (2 * variance));
        if (size < most)
            weight *= (double)(tokens - size) / (double)(size + 1) * chance / (1 - chance);
    }
    for (size_t i = 0; i < count; i++)
        sizes->weights[i] *= (double)groups / sum;
    sizes->largest = tw_min(tokens, rows);
    return count;
}

tw_row_groups tw_row_groups_of(const tw_node *node, int64_t rows, int64_t groups, tw_group_sizes *out_sizes)
{
    const tw_attr *given = tw_node_attr(node, "group_sizes");
    int64_t tokens = tw_node_int(node, "tokens", 0);
    tw_row_groups all = {.rows = out_sizes->rows, .weights = out_sizes->weights, .total_rows = (double)rows};

    out_sizes->largest = 0;
    if (given)
        all = (tw_row_groups){given->count, given->ints, NULL, (double)rows};
    else if (tokens > 1 && rows > 1)
        all.count = draw_at_random(rows, groups, tokens, out_sizes);
    else
        all.count = split_evenly(rows, groups, out_sizes);
    for (size_t i = 0; i < all.count; i++) {
        all.active += all.rows[i] == 0 ? 0 : all.weights ? all.weights[i] : 1;
        if (given)
            out_sizes->largest = tw_max(out_sizes->largest, all.rows[i]);
    }
    return all;
}
