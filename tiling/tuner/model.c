#include "tiling/tuner/model.h"

#include <math.h>
#include <string.h>

/* A fit costs the cube of its rows, so these bound the time of an ask however long the study has run. */
#define MAX_OWN_ROWS 160
#define MAX_LEARNING_ROWS 80
#define MAX_HISTORY_ROWS 100

/* The features' own slopes are for a good start. They fade, to half after this many observations. */
#define HALVING_TRIALS 30.0F

/* Divided among all the advisers. A cost model has seen every point, so it is trusted more than a history. */
#define HISTORY ((tw_belief){0.1F, 0.5F, 0.25F})
#define PRIOR ((tw_belief){0.2F, 0.8F, 0.15F})

static double time_of(const tw_outcome *observation)
{
    return observation->failed || !(observation->time_us > 0) ? INFINITY : observation->time_us;
}

/* With `within`, leaves out the points that it lacks. */
static bool gather(tw_training_set *evidence, tw_arena *arena, tw_history source, const tw_point_set *within,
                   size_t limit)
{
    tw_ranked *ranked = TW_NEW(arena, tw_ranked, source.count);
    if (!ranked)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < source.count; i++)
        if (!within || tw_point_set_find(within, source.observations[i].point.levels) != TW_NONE)
            ranked[count++] = (tw_ranked){i, time_of(&source.observations[i])};
    tw_rank(ranked, count);
    if (count > limit)
        tw_rank(ranked, count = tw_ranked_thin(ranked, count, limit));

    *evidence = (tw_training_set){TW_NEW(arena, const tw_level *, count), TW_NEW(arena, float, count), count};
    if (!evidence->points || !evidence->merits)
        return false;
    for (size_t i = 0; i < count; i++) {
        evidence->points[i] = source.observations[ranked[i].index].point.levels;
        evidence->merits[i] = ranked[i].merit;
    }
    return true;
}

static bool has_a_time(tw_history history)
{
    for (size_t i = 0; i < history.count; i++)
        if (isfinite(time_of(&history.observations[i])))
            return true;
    return false;
}

/* A history's process keeps the typical weights: learning them would cost much, and in replays gains little. */
static bool add_history(tw_model *model, tw_arena *arena, tw_history history)
{
    const tw_features *features = &model->tuner->features;
    tw_training_set *evidence = &model->histories[model->history_count];
    tw_gp_data data = {&model->tuner->blas, features->beliefs.items};
    if (!gather(evidence, arena, history, NULL, MAX_HISTORY_ROWS) ||
        !tw_matrix_init(&data.inputs, arena, evidence->count, features->columns.count))
        return false;
    for (size_t i = 0; i < evidence->count; i++)
        tw_features_encode(features, evidence->points[i], tw_matrix_row(data.inputs, i));
    data.outputs = evidence->merits;
    data.output_count = evidence->count;
    return (model->history_gps[model->history_count++] = tw_gp_fit(arena, &data)) != NULL;
}

bool tw_model_gather(tw_model *model, tw_arena *arena, const tw_tuner *tuner, const tw_tuner_query *query)
{
    *model = (tw_model){tuner};
    for (size_t i = 0; i < query->history_count && model->history_count < TW_MAX_HISTORIES; i++)
        if (has_a_time(query->histories[i]) && !add_history(model, arena, query->histories[i]))
            return false;
    model->width = tuner->features.columns.count + model->history_count + (tuner->prior_merits != NULL);
    return gather(&model->own, arena, (tw_history){query->observations, query->observation_count},
                  tuner->prior_merits ? &tuner->pool.points : NULL, MAX_OWN_ROWS);
}

bool tw_model_encode(const tw_model *model, tw_arena *arena, const tw_level *const *points, tw_matrix out_inputs)
{
    const tw_tuner *tuner = model->tuner;
    tw_matrix features = tw_matrix_slice(out_inputs, 0, out_inputs.rows, tuner->features.columns.count);
    for (size_t i = 0; i < features.rows; i++) {
        tw_features_encode(&tuner->features, points[i], tw_matrix_row(features, i));
        if (tuner->prior_merits) {
            size_t row = tw_point_set_find(&tuner->pool.points, points[i]);
            tw_matrix_row(out_inputs, i)[model->width - 1] = row == TW_NONE ? 0 : tuner->prior_merits[row];
        }
    }
    for (size_t h = 0; h < model->history_count; h++) {
        float *merits = TW_NEW(arena, float, features.rows);
        if (!merits || !tw_gp_expect(model->history_gps[h], features, merits))
            return false;
        for (size_t i = 0; i < features.rows; i++)
            tw_matrix_row(out_inputs, i)[features.columns + h] = merits[i];
    }
    return true;
}

static const tw_belief *list_beliefs(const tw_model *model, tw_arena *arena)
{
    const tw_features *features = &model->tuner->features;
    tw_belief *beliefs = TW_NEW(arena, tw_belief, model->width);
    if (!beliefs)
        return NULL;
    memcpy(beliefs, features->beliefs.items, features->beliefs.count * sizeof *beliefs);
    for (size_t c = 0; c < features->beliefs.count; c++)
        beliefs[c].slope *= HALVING_TRIALS / (HALVING_TRIALS + (float)model->own.count);
    float advisers = (float)(model->width - features->beliefs.count);
    for (size_t c = features->beliefs.count; c < model->width; c++) {
        tw_belief belief = c - features->beliefs.count < model->history_count ? HISTORY : PRIOR;
        beliefs[c] =
            (tw_belief){belief.relevance / advisers, belief.slope / advisers, belief.slope_variance / advisers};
    }
    return beliefs;
}

/* An order in which the first `first_count` rows are a fair sample of all: evenly spaced ones, then the others. */
static void interleave(const tw_training_set *evidence, size_t first_count, const tw_level **out_points,
                       float *out_merits)
{
    size_t chosen = 0, other = first_count;
    for (size_t i = 0; i < evidence->count; i++) {
        size_t place = chosen < first_count && i * first_count >= chosen * evidence->count ? chosen++ : other++;
        out_points[place] = evidence->points[i];
        out_merits[place] = evidence->merits[i];
    }
}

const tw_gp *tw_model_fit(const tw_model *model, tw_arena *arena, const tw_level *const *pending, size_t pending_count)
{
    size_t count = model->own.count;
    const tw_level **points = TW_NEW(arena, const tw_level *, count + pending_count);
    float *merits = TW_NEW(arena, float, count);
    tw_gp_data data = {
        .blas = &model->tuner->blas,
        .beliefs = list_beliefs(model, arena),
        .outputs = merits,
        .output_count = count,
        .learn_count = count < MAX_LEARNING_ROWS ? count : MAX_LEARNING_ROWS,
    };
    if (!points || !merits || !data.beliefs ||
        !tw_matrix_init(&data.inputs, arena, count + pending_count, model->width))
        return NULL;
    interleave(&model->own, data.learn_count, points, merits);
    for (size_t i = 0; i < pending_count; i++)
        points[count + i] = pending[i];
    return tw_model_encode(model, arena, points, data.inputs) ? tw_gp_fit(arena, &data) : NULL;
}
