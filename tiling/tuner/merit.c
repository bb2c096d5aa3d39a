/*
 * Times have a long tail of slow configs, whose sizes say nothing about where the best is. Ranks remove the tail, and
 * speed relative to the best keeps what ranks lose: whether a lead is large or within noise. Merit blends the two.
 */
#include "tiling/tuner/merit.h"

#include <math.h>
#include <stdlib.h>

#define SPEED_SHARE 0.6F

static int compare_ranked(const void *left, const void *right)
{
    const tw_ranked *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The normal quantile, to within a percent or so: Tukey's lambda distribution at 0.14. */
static float normal_quantile(float p)
{
    return 4.91F * (powf(p, 0.14F) - powf(1 - p, 0.14F));
}

typedef struct {
    double count, sum, squares;
} moments;

static void moments_add(moments *m, double value)
{
    *m = (moments){m->count + 1, m->sum + value, m->squares + value * value};
}

static float standard_score(const moments *m, double value)
{
    double mean = m->sum / m->count, variance = m->squares / m->count - mean * mean;
    return variance > 1e-12 ? (float)((value - mean) / sqrt(variance)) : 0;
}

/* A failure counts as the slowest time, so that it does not dwarf the differences between the rest. */
static double relative_speed(double time, double fastest, double slowest)
{
    return isinf(fastest) || time == fastest ? 1 : fastest / fmin(time, slowest);
}

void tw_rank(tw_ranked *items, size_t count)
{
    if (count == 0)
        return;
    qsort(items, count, sizeof *items, compare_ranked);
    double fastest = items[0].time, slowest = fastest;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].time == items[first].time)
            end++;
        float score = -normal_quantile((float)(first + end) / (float)(2 * count));
        for (size_t i = first; i < end; i++)
            items[i].merit = score;
        slowest = isinf(items[first].time) ? slowest : items[first].time;
    }

    moments ranks = {0}, speeds = {0}, blends = {0};
    for (size_t i = 0; i < count; i++) {
        moments_add(&ranks, items[i].merit);
        moments_add(&speeds, relative_speed(items[i].time, fastest, slowest));
    }
    for (size_t i = 0; i < count; i++) {
        items[i].merit = (1 - SPEED_SHARE) * standard_score(&ranks, items[i].merit) +
                         SPEED_SHARE * standard_score(&speeds, relative_speed(items[i].time, fastest, slowest));
        moments_add(&blends, items[i].merit);
    }
    for (size_t i = 0; i < count; i++)
        items[i].merit = standard_score(&blends, items[i].merit);
}

size_t tw_ranked_thin(tw_ranked *items, size_t count, size_t limit)
{
    if (count <= limit)
        return count;
    size_t best = limit / 2, spread = limit - best;
    for (size_t i = 0; i < spread; i++)
        items[best + i] = items[best + (i + 1) * (count - best) / spread - 1];
    return limit;
}
