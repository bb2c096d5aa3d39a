#include "tiling/evidence/boosting.h"

#include <math.h>
#include <stdlib.h>

#include "tiling/core/random.h"
#include "tiling/evidence/accuracy.h"

#define DEPTH 6
#define LEAVES (1 << DEPTH)

static const double learning_rate = 0.1;
/* A residual pulls with at most this force (Huber's loss), so no one sample moves a tree far. */
static const double largest_pull = 0.15;
/* A leaf has at least this many samples, and is shrunk as if it had `leaf_prior` more that were already right. */
static const double least_leaf = 2, leaf_prior = 2;
/* Each tree sees this share of the samples, and each of its levels this share of the features. */
static const double sample_share = 0.7, feature_share = 0.6;

/* A complete binary tree. Node 1 is the root, and the children of node i are 2i and 2i + 1. */
typedef struct tw_tree {
    float thresholds[LEAVES]; /* A feature above it goes right. Infinite where the node does not split. */
    uint8_t features[LEAVES];
    float leaves[LEAVES];
} tree;

typedef struct {
    float feature;
    uint32_t sample;
} ranked;

typedef struct {
    const tw_sample *samples;
    size_t count;
    ranked *sorted[TW_BOOSTING_FEATURES];
    double *residuals, *pulls;
    uint8_t *nodes; /* Where each sample is in the tree being grown; 0 if that tree does not see it. */
    tw_random random;
} training;

typedef struct {
    double pull, count;
} tally;

static size_t child_of(const tree *t, size_t node, const float *features)
{
    return 2 * node + (features[t->features[node]] > t->thresholds[node]);
}

static double tree_value(const tree *t, const float *features)
{
    size_t node = 1;

    while (node < LEAVES)
        node = child_of(t, node, features);
    return t->leaves[node - LEAVES];
}

static double merit(double pull, double count)
{
    return pull * pull / (count + leaf_prior);
}

/* One pass along a feature, which offers its splits to every node of the level at once. */
static void offer_splits(const training *s, uint8_t feature, const tally *totals, double *best_merits, tree *t)
{
    tally lefts[LEAVES] = {0};
    float previous[LEAVES];

    for (size_t i = 0; i < s->count; i++) {
        ranked next = s->sorted[feature][i];
        size_t node = s->nodes[next.sample];
        if (node == 0)
            continue;
        tally *left = &lefts[node], right = {totals[node].pull - left->pull, totals[node].count - left->count};
        if (left->count >= least_leaf && right.count >= least_leaf && next.feature > previous[node]) {
            double split_merit = merit(left->pull, left->count) + merit(right.pull, right.count);
            if (split_merit > best_merits[node]) {
                best_merits[node] = split_merit;
                t->features[node] = feature;
                t->thresholds[node] = (previous[node] + next.feature) / 2;
            }
        }
        left->pull += s->pulls[next.sample];
        left->count++;
        previous[node] = next.feature;
    }
}

static void tally_nodes(const training *s, tally *totals)
{
    for (size_t i = 0; i < s->count; i++) {
        totals[s->nodes[i]].pull += s->pulls[i];
        totals[s->nodes[i]].count++;
    }
}

static void grow_level(training *s, size_t first_node, tree *t)
{
    tally totals[LEAVES] = {0};
    double best_merits[LEAVES];

    tally_nodes(s, totals);
    for (size_t node = first_node; node < 2 * first_node; node++) {
        t->thresholds[node] = INFINITY;
        best_merits[node] = merit(totals[node].pull, totals[node].count);
    }
    for (uint8_t feature = 0; feature < TW_BOOSTING_FEATURES; feature++) {
        bool varies = s->sorted[feature][0].feature < s->sorted[feature][s->count - 1].feature;
        if (varies && tw_random_unit(&s->random) < feature_share)
            offer_splits(s, feature, totals, best_merits, t);
    }
    for (size_t i = 0; i < s->count; i++) {
        if (s->nodes[i])
            s->nodes[i] = (uint8_t)child_of(t, s->nodes[i], s->samples[i].features);
    }
}

static void grow_tree(training *s, tree *t)
{
    tally totals[2 * LEAVES] = {0};

    for (size_t i = 0; i < s->count; i++) {
        s->pulls[i] = fmax(-largest_pull, fmin(s->residuals[i], largest_pull));
        s->nodes[i] = tw_random_unit(&s->random) < sample_share;
    }
    for (size_t first_node = 1; first_node < LEAVES; first_node *= 2)
        grow_level(s, first_node, t);
    tally_nodes(s, totals);
    for (size_t leaf = 0; leaf < LEAVES; leaf++)
        t->leaves[leaf] =
            (float)(learning_rate * totals[LEAVES + leaf].pull / (totals[LEAVES + leaf].count + leaf_prior));
    for (size_t i = 0; i < s->count; i++)
        s->residuals[i] -= tree_value(t, s->samples[i].features);
}

static int compare_ranked(const void *left, const void *right)
{
    const ranked *a = left, *b = right;

    if (a->feature != b->feature)
        return a->feature < b->feature ? -1 : 1;
    return (a->sample > b->sample) - (a->sample < b->sample);
}

static bool prepare(training *s, tw_arena *scratch)
{
    s->residuals = TW_NEW(scratch, double, s->count);
    s->pulls = TW_NEW(scratch, double, s->count);
    s->nodes = TW_NEW(scratch, uint8_t, s->count);
    for (size_t feature = 0; feature < TW_BOOSTING_FEATURES; feature++) {
        ranked *sorted = s->sorted[feature] = TW_NEW(scratch, ranked, s->count);
        if (!sorted)
            return false;
        for (size_t i = 0; i < s->count; i++)
            sorted[i] = (ranked){s->samples[i].features[feature], (uint32_t)i};
        qsort(sorted, s->count, sizeof *sorted, compare_ranked);
    }
    return s->residuals && s->pulls && s->nodes;
}

/* Gives the median, and leaves each sample's distance from it as its residual. */
static double start_from_median(training *s)
{
    for (size_t i = 0; i < s->count; i++)
        s->residuals[i] = s->samples[i].value;
    double median = tw_quantile(s->residuals, s->count, 0.5);
    for (size_t i = 0; i < s->count; i++)
        s->residuals[i] = s->samples[i].value - median;
    return median;
}

bool tw_ensemble_fit(tw_arena *arena, const tw_sample *samples, size_t count, size_t tree_count,
                     tw_ensemble *out_ensemble)
{
    tw_arena scratch = {0};
    training s = {.samples = samples, .count = count};
    tree *trees = TW_NEW(arena, tree, tree_count);
    bool is_ready = trees && prepare(&s, &scratch);

    if (is_ready) {
        *out_ensemble = (tw_ensemble){start_from_median(&s), trees, tree_count};
        for (size_t i = 0; i < tree_count; i++)
            grow_tree(&s, &trees[i]);
    }
    tw_arena_deinit(&scratch);
    return is_ready;
}

double tw_ensemble_predict(const tw_ensemble *ensemble, const float features[TW_BOOSTING_FEATURES])
{
    double value = ensemble->base;

    for (size_t i = 0; i < ensemble->tree_count; i++)
        value += tree_value(&ensemble->trees[i], features);
    return value;
}
