/*
 * A kernel's parameters are mostly sizes, and hardware responds to a size's scale, to its alignment, and to what it
 * multiplies to with others: threads in a block, bytes in a buffer. So the features are those. The one belief with a
 * direction is that aligned sizes do well, and measurements overrule it. The weights were chosen by replaying
 * measured spaces; see docs/tuner.md.
 */
#include "tiling/tuner/features.h"

#include <math.h>

#define SAMPLE_SIZE 8192      /* Points from which a feature's mean and span are taken. */
#define MAX_CATEGORIES 16     /* More values than this share columns. */
#define MAX_PAIRED_SIZES 12   /* Pairs grow as the square. */
#define TYPICAL_DOUBLINGS 4   /* From a size's least value to its greatest. */
#define TYPICAL_DIMENSIONS 10 /* With more parameters, each is believed to matter less. */

/* Relevance, slope and slope variance of each kind of feature. */
#define SWITCH ((tw_belief){0.45F, 0, 0.06F})
#define CATEGORY ((tw_belief){0.15F, 0, 0.05F})
#define SCALE ((tw_belief){0.6F, 0, 0.45F})
#define POWER_OF_TWO ((tw_belief){0.1F, 0.6F, 0.03F})
#define ALIGNMENT ((tw_belief){0.1F, 0.05F, 0.05F})
#define PRODUCT ((tw_belief){1, 0, 0})
#define PRODUCT_EXTREMITY ((tw_belief){0, 0, 0.35F})
#define QUOTIENT ((tw_belief){0.2F, 0, 0.1F})
#define QUOTIENT_EXTREMITY ((tw_belief){0, 0, 0.25F})
#define VOLUME ((tw_belief){0.5F, 0, 0.05F})
#define VOLUME_EXTREMITY ((tw_belief){0, 0, 0.3F})
/* One more slope on the sum of the others, so that evidence against aligning one size counts for all. */
#define PROMISE ((tw_belief){0, 0, 1})

/* A function of one parameter's level; or the logarithm of a product of sizes; or, with neither, the promise. */
typedef struct tw_feature {
    const float *by_level;
    size_t parameter;
    uint64_t factors, divisors; /* Masks of parameters. */
    bool is_extremity;          /* Take the squared distance of that logarithm from `middle`. */
    float middle;
    float mean, scale;
} feature;

typedef struct {
    tw_arena *arena;
    tw_features *features;
    const tw_level **sample;
    size_t sample_size;
    float share; /* Of the usual weight, for each feature. */
    bool out_of_memory;
} builder;

static float log_product(const tw_features *features, uint64_t parameters, const tw_level *levels)
{
    float sum = 0;
    for (; parameters; parameters &= parameters - 1) {
        int i = __builtin_ctzll(parameters);
        sum += features->log_sizes[i][levels[i]];
    }
    return sum;
}

static float raw_value(const tw_features *features, const feature *f, const tw_level *levels)
{
    if (f->by_level)
        return f->by_level[levels[f->parameter]];
    if (!f->factors)
        return tw_features_promise(features, levels);
    float value = log_product(features, f->factors, levels) - log_product(features, f->divisors, levels);
    return f->is_extremity ? (value - f->middle) * (value - f->middle) : value;
}

static float value_of(const tw_features *features, size_t column, const tw_level *levels)
{
    const feature *f = &features->columns.items[column];
    return (raw_value(features, f, levels) - f->mean) * f->scale;
}

/* Leaves out a feature that does not vary. Returns its mean. */
static float add_feature(builder *b, feature f, tw_belief belief, float share)
{
    float low = INFINITY, high = -INFINITY;
    double sum = 0;
    for (size_t i = 0; i < b->sample_size; i++) {
        float value = raw_value(b->features, &f, b->sample[i]);
        low = value < low ? value : low;
        high = value > high ? value : high;
        sum += value;
    }
    f.mean = (float)(sum / (double)b->sample_size);
    if (high - low < 1e-4F)
        return f.mean;
    f.scale = 1 / (high - low);
    share *= b->share;
    feature *column = TW_PUSH(b->arena, &b->features->columns);
    tw_belief *slot = TW_PUSH(b->arena, &b->features->beliefs);
    b->out_of_memory |= !column || !slot;
    if (column && slot) {
        *column = f;
        *slot = (tw_belief){belief.relevance * share, belief.slope * share, belief.slope_variance * share};
    }
    return f.mean;
}

typedef struct {
    double number;
    size_t level;
    size_t category; /* The one that the feature asks about, if any. */
} reading;

/* What a feature makes of one of a parameter's values. */
typedef float trait(reading value);

static float position_of(reading value)
{
    return (float)value.level;
}

static float logarithm_of(reading value)
{
    return (float)log2(value.number);
}

static float is_in_category(reading value)
{
    return (float)(value.level % MAX_CATEGORIES == value.category);
}

static float is_power_of_two(reading value)
{
    return (float)(__builtin_popcountll((uint64_t)value.number) <= 1);
}

static float alignment_of(reading value)
{
    return value.number > 0 ? (float)__builtin_ctzll((uint64_t)value.number) : 0;
}

static const float *add_trait(builder *b, const tw_space *space, size_t index, trait *of, size_t category,
                              tw_belief belief)
{
    const tw_parameter *parameter = &space->parameters[index];
    float *by_level = TW_NEW(b->arena, float, parameter->value_count);
    b->out_of_memory |= !by_level;
    if (!by_level)
        return NULL;
    for (size_t level = 0; level < parameter->value_count; level++)
        by_level[level] = of((reading){parameter->values[level].number, level, category});
    add_feature(b, (feature){by_level, index}, belief, 1);
    return by_level;
}

static bool has_only_counts(const tw_parameter *parameter)
{
    for (size_t level = 0; level < parameter->value_count; level++) {
        const tw_setting *value = &parameter->values[level];
        if (value->kind != TW_SETTING_NUMBER || value->number < 0 || value->number > 0x1p53 ||
            value->number != floor(value->number))
            return false;
    }
    return true;
}

static bool has_only_powers_of_two(const tw_parameter *parameter)
{
    for (size_t level = 0; level < parameter->value_count; level++)
        if (is_power_of_two((reading){parameter->values[level].number}) == 0)
            return false;
    return true;
}

/* Time responds to a doubling, however wide the range, so a size that spans many doublings matters more. */
static tw_belief size_belief(const tw_parameter *size)
{
    float doublings = (float)log2(size->values[size->value_count - 1].number / size->values[0].number);
    float span = fmaxf(1, doublings / TYPICAL_DOUBLINGS);
    tw_belief belief = SCALE;
    belief.relevance *= span * span;
    return belief;
}

static void add_parameter(builder *b, const tw_space *space, size_t index)
{
    const tw_parameter *parameter = &space->parameters[index];
    size_t count = parameter->value_count;
    const tw_setting *first = &parameter->values[0], *last = &parameter->values[count - 1];
    bool are_counts = has_only_counts(parameter), are_sizes = are_counts && first->number > 0;
    /* A short run from 0 usually numbers the methods that a kernel can choose from. */
    bool are_labels = last->kind == TW_SETTING_TEXT || (are_counts && !are_sizes && last->number < 8);

    if (are_sizes)
        b->features->log_sizes[index] =
            add_trait(b, space, index, logarithm_of, 0, count == 2 ? SWITCH : size_belief(parameter));
    else if (count == 2 || last->kind != TW_SETTING_TEXT)
        add_trait(b, space, index, position_of, 0, count == 2 || are_labels ? SWITCH : SCALE);
    if (count == 2)
        return;
    for (size_t category = 0; are_labels && category < count && category < MAX_CATEGORIES; category++)
        add_trait(b, space, index, is_in_category, category, CATEGORY);
    if (are_counts && !are_labels && !has_only_powers_of_two(parameter)) {
        add_trait(b, space, index, is_power_of_two, 0, POWER_OF_TWO);
        add_trait(b, space, index, alignment_of, 0, ALIGNMENT);
    }
}

/* Adds the logarithm of a product or quotient of sizes, and how far that is from its middle. */
static void add_combination(builder *b, feature f, tw_belief belief, tw_belief extremity, float share)
{
    f.middle = add_feature(b, f, belief, share);
    f.is_extremity = true;
    add_feature(b, f, extremity, share);
}

static void add_products(builder *b, uint64_t sizes)
{
    int count = __builtin_popcountll(sizes);
    if (count < 2)
        return;
    float share = 1 / (float)(count - 1); /* So that a size's pairs weigh the same however many there are. */
    add_combination(b, (feature){.factors = sizes}, VOLUME, VOLUME_EXTREMITY, 1);
    for (uint64_t rest = count <= MAX_PAIRED_SIZES ? sizes : 0; rest; rest &= rest - 1)
        for (uint64_t others = rest & (rest - 1); others; others &= others - 1) {
            uint64_t one = rest & -rest, other = others & -others;
            add_combination(b, (feature){.factors = one | other}, PRODUCT, PRODUCT_EXTREMITY, share);
            add_combination(b, (feature){.factors = one, .divisors = other}, QUOTIENT, QUOTIENT_EXTREMITY, share);
        }
}

static bool varies(const builder *b, size_t parameter)
{
    for (size_t i = 1; i < b->sample_size; i++)
        if (b->sample[i][parameter] != b->sample[0][parameter])
            return true;
    return false;
}

bool tw_features_build(tw_arena *arena, const tw_point_pool *pool, tw_features *out_features)
{
    *out_features = (tw_features){0};
    const tw_level *sample[SAMPLE_SIZE];
    size_t size = pool->points.rows.count;
    builder b = {arena, out_features, sample, size < SAMPLE_SIZE ? size : SAMPLE_SIZE};
    tw_random random = {0};
    for (size_t i = 0; i < b.sample_size; i++)
        sample[i] = pool->points.rows.items[size == b.sample_size ? i : tw_random_next(&random) % size];

    uint64_t varying = 0, sizes = 0;
    for (size_t i = 0; i < pool->space->parameter_count; i++)
        varying |= (uint64_t)varies(&b, i) << i;
    b.share = TYPICAL_DIMENSIONS / fmaxf(TYPICAL_DIMENSIONS, (float)__builtin_popcountll(varying));
    for (size_t i = 0; i < pool->space->parameter_count; i++) {
        if (varying >> i & 1)
            add_parameter(&b, pool->space, i);
        sizes |= (uint64_t)(out_features->log_sizes[i] != NULL) << i;
    }
    add_products(&b, sizes);
    add_feature(&b, (feature){0}, PROMISE, 1);
    return !b.out_of_memory;
}

void tw_features_encode(const tw_features *features, const tw_level *levels, float *out_row)
{
    for (size_t c = 0; c < features->columns.count; c++)
        out_row[c] = value_of(features, c, levels);
}

float tw_features_promise(const tw_features *features, const tw_level *levels)
{
    float promise = 0;
    for (size_t c = 0; c < features->columns.count; c++)
        if (features->beliefs.items[c].slope != 0)
            promise += features->beliefs.items[c].slope * value_of(features, c, levels);
    return promise;
}
