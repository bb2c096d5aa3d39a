/*
 * Each kind of kernel gets a model of log(measured / predicted): boosted trees, which find the regions where the
 * built-in model is off, blended with the median of the nearest measured workloads, which follows local detail.
 */
#include "tiling/evidence/calibration.h"

#include <math.h>
#include <string.h>

#include "tiling/cost/pipeline.h"
#include "tiling/evidence/judge.h"

#define FOLDS 5
#define LEAST_SAMPLES 4
#define NEIGHBOURS 8
#define MAX_TREES 300

/* A result this many times off the median of its kind is a mistake, such as milliseconds posted as microseconds. */
static const double outlier_factor = 10;
static const double neighbour_share = 0.4;
/* Trust in a correction falls from full to none between these distances from the nearest measured workload. */
static const double near_distance = 6, far_distance = 12;
/* A correction must cut the mean held-out log error by this share of it, and this much more. */
static const double least_gain_share = 0.05, least_gain = 0.002;

typedef struct {
    const tw_sample *samples;
    size_t count; /* 0 for a kind that keeps the built-in model. */
    tw_ensemble trees;
    double spread;
} kind_model;

typedef struct {
    tw_calibration calibration; /* First, so that its address is that of the whole. */
    kind_model kinds[TW_BACKEND_COUNT][TW_FAMILY_COUNT];
} models;

static_assert(TW_PROFILE_FEATURES == TW_BOOSTING_FEATURES, "the trees learn from profiles");

typedef struct {
    double distance, value;
} neighbour;

/* Nearest first. Returns how many there are. */
static size_t find_neighbours(const kind_model *model, const float *features, neighbour nearest[NEIGHBOURS])
{
    size_t found = 0;

    for (size_t i = 0; i < model->count; i++) {
        double distance = tw_profile_distance(features, model->samples[i].features);
        if (found == NEIGHBOURS && distance >= nearest[found - 1].distance)
            continue;
        size_t at = found < NEIGHBOURS ? found++ : found - 1;
        for (; at > 0 && nearest[at - 1].distance > distance; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = (neighbour){distance, model->samples[i].value};
    }
    return found;
}

/* The weighted median: the value with the least weighted distance to the others. */
static double median_of(const neighbour *nearest, size_t count)
{
    const double softening = 0.5;
    double median = 0, least_loss = INFINITY;

    for (size_t i = 0; i < count; i++) {
        double loss = 0;
        for (size_t j = 0; j < count; j++) {
            double distance = nearest[j].distance + softening;
            loss += fabs(nearest[j].value - nearest[i].value) / (distance * distance);
        }
        if (loss < least_loss) {
            least_loss = loss;
            median = nearest[i].value;
        }
    }
    return median;
}

static tw_correction correction_of(const kind_model *model, const float *features)
{
    neighbour nearest[NEIGHBOURS];
    size_t count = find_neighbours(model, features, nearest);

    if (count == 0 || nearest[0].distance >= far_distance)
        return (tw_correction){.factor = 1};
    double trust = fmin((far_distance - nearest[0].distance) / (far_distance - near_distance), 1);
    double log_factor = neighbour_share * median_of(nearest, count) +
                        (1 - neighbour_share) * tw_ensemble_predict(&model->trees, features);
    return (tw_correction){.trust = trust, .factor = exp(trust * log_factor), .spread = model->spread};
}

/* One kind's observations, on their way to a model. */
typedef struct {
    tw_arena scratch;
    tw_observation **observations;
    size_t count;
    size_t *sample_of; /* For each observation. */
    tw_sample *samples;
    size_t sample_count;
    double *numbers; /* Room for one for each observation. */
} kind_fit;

static double log_ratio(const tw_observation *observation)
{
    return log(observation->measured_us / observation->model_us);
}

/* Keeps the observations whose log ratio is within `factor` of `centre`. */
static void keep_near(kind_fit *fit, double centre, double factor)
{
    size_t kept = 0;

    for (size_t i = 0; i < fit->count; i++) {
        tw_observation *observation = fit->observations[i];
        observation->is_outlier |= fabs(log_ratio(observation) - centre) > log(factor);
        if (!observation->is_outlier)
            fit->observations[kept++] = observation;
    }
    fit->count = kept;
}

/* One sample for each workload, the median of its configs; or one for each config. */
static void make_samples(kind_fit *fit, bool by_workload)
{
    fit->sample_count = 0;
    for (size_t first = 0, end = 0; first < fit->count; first = end) {
        do {
            fit->numbers[end - first] = log_ratio(fit->observations[end]);
            fit->sample_of[end++] = fit->sample_count;
        } while (by_workload && end < fit->count &&
                 fit->observations[end]->workload == fit->observations[first]->workload);
        tw_sample *sample = &fit->samples[fit->sample_count++];
        memcpy(sample->features, fit->observations[first]->profile.features, sizeof sample->features);
        sample->value = tw_quantile(fit->numbers, end - first, 0.5);
    }
}

/* Each workload has one vote, however many configs it has; and so has the built-in model. */
static void drop_outliers(kind_fit *fit)
{
    keep_near(fit, 0, TW_IMPLAUSIBLE_FACTOR);
    make_samples(fit, true);
    for (size_t i = 0; i < fit->sample_count; i++)
        fit->numbers[i] = fit->samples[i].value;
    fit->numbers[fit->sample_count] = 0;
    keep_near(fit, tw_quantile(fit->numbers, fit->sample_count + 1, 0.5), outlier_factor);
}

/* From the samples outside fold `held_out`, which may be FOLDS for none. */
static bool train(const kind_fit *fit, size_t held_out, tw_arena *arena, kind_model *out_model)
{
    tw_sample *samples = TW_NEW(arena, tw_sample, fit->sample_count);
    size_t count = 0;

    if (!samples)
        return false;
    for (size_t i = 0; i < fit->sample_count; i++) {
        if (i % FOLDS != held_out)
            samples[count++] = fit->samples[i];
    }
    *out_model = (kind_model){.samples = samples, .count = count};
    return tw_ensemble_fit(arena, samples, count, 2 * count < MAX_TREES ? 2 * count : MAX_TREES, &out_model->trees);
}

static bool cross_validate(kind_fit *fit)
{
    for (size_t fold = 0; fold < FOLDS; fold++) {
        kind_model model;
        if (!train(fit, fold, &fit->scratch, &model))
            return false;
        for (size_t i = 0; i < fit->count; i++) {
            tw_observation *observation = fit->observations[i];
            if (fit->sample_of[i] % FOLDS == fold)
                observation->held_out_us *= correction_of(&model, observation->profile.features).factor;
        }
    }
    return true;
}

static bool beats_built_in(const kind_fit *fit)
{
    double built_in = 0, corrected = 0;

    for (size_t i = 0; i < fit->count; i++) {
        built_in += fabs(log_ratio(fit->observations[i]));
        corrected += fabs(log(fit->observations[i]->measured_us / fit->observations[i]->held_out_us));
    }
    return corrected < built_in * (1 - least_gain_share) - least_gain * (double)fit->count;
}

/* Few results can agree by chance, so they never give a narrow range. */
static double held_out_spread(kind_fit *fit)
{
    for (size_t i = 0; i < fit->count; i++)
        fit->numbers[i] = fit->observations[i]->held_out_us / fit->observations[i]->measured_us;
    return fmax(tw_accuracy_of(fit->numbers, fit->count).spread, 1 + 0.3 / sqrt((double)fit->sample_count));
}

static bool fit_kind(kind_fit *fit, tw_arena *arena, kind_model *out_model)
{
    drop_outliers(fit);
    make_samples(fit, true);
    /* With too few workloads to hold any out, as after one study, configs are held out instead. */
    if (fit->sample_count < LEAST_SAMPLES)
        make_samples(fit, false);
    if (fit->sample_count < LEAST_SAMPLES)
        return true;
    if (!cross_validate(fit))
        return false;
    if (!beats_built_in(fit))
        return true;
    if (!train(fit, FOLDS, arena, out_model))
        return false;
    out_model->spread = held_out_spread(fit);
    return true;
}

static bool select_and_fit(tw_observation *observations, size_t count, tw_backend backend, tw_family_index kind,
                           tw_arena *arena, kind_model *out_model)
{
    kind_fit fit = {0};

    fit.observations = TW_NEW(&fit.scratch, tw_observation *, count);
    fit.sample_of = TW_NEW(&fit.scratch, size_t, count);
    fit.samples = TW_NEW(&fit.scratch, tw_sample, count);
    fit.numbers = TW_NEW(&fit.scratch, double, count + 1);
    bool succeeded = fit.observations && fit.sample_of && fit.samples && fit.numbers;
    for (size_t i = 0; succeeded && i < count; i++) {
        if (observations[i].backend == backend && observations[i].profile.family == kind)
            fit.observations[fit.count++] = &observations[i];
    }
    succeeded = succeeded && fit_kind(&fit, arena, out_model);
    tw_arena_deinit(&fit.scratch);
    return succeeded;
}

static uint64_t version_of(const models *all)
{
    uint64_t hashes[TW_BACKEND_COUNT][TW_FAMILY_COUNT] = {{0}};

    for (tw_backend backend = 0; backend < TW_BACKEND_COUNT; backend++) {
        for (tw_family_index kind = 0; kind < TW_FAMILY_COUNT; kind++) {
            const kind_model *model = &all->kinds[backend][kind];
            if (model->count > 0)
                hashes[backend][kind] = tw_hash(model->samples, model->count * sizeof *model->samples) ^
                                        tw_hash(&model->spread, sizeof model->spread);
        }
    }
    return tw_hash(hashes, sizeof hashes) | 1;
}

double tw_workload_peak_us(const tw_workload *workload, const tw_target *target)
{
    const tw_node *lead = tw_workload_lead(workload);
    double macs = tw_node_macs(&workload->graph, lead);

    return macs > 0 ? tw_cube_peak_us(target, tw_node_input(&workload->graph, lead, 0)->dtype, 2 * macs) : 0;
}

static tw_correction correct(const tw_tiling_context *context)
{
    tw_profile profile = tw_profile_of(context->workload);
    const models *all = (const models *)context->calibration;
    tw_correction correction = correction_of(&all->kinds[context->backend][profile.family], profile.features);

    correction.least_us = tw_workload_peak_us(context->workload, context->target);
    return correction;
}

tw_status tw_calibration_fit(tw_arena *arena, tw_observation *observations, size_t count,
                             const tw_calibration **out_calibration, tw_error *err)
{
    models *all = TW_NEW(arena, models, 1);

    *out_calibration = NULL;
    if (!all)
        return tw_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        observations[i].held_out_us = observations[i].model_us;
    for (tw_backend backend = 0; backend < TW_BACKEND_COUNT; backend++) {
        for (tw_family_index kind = 0; kind < TW_FAMILY_COUNT; kind++) {
            if (!select_and_fit(observations, count, backend, kind, arena, &all->kinds[backend][kind]))
                return tw_fail_memory(err);
            if (all->kinds[backend][kind].count > 0)
                *out_calibration = &all->calibration;
        }
    }
    all->calibration = (tw_calibration){version_of(all), correct};
    return TW_OK;
}

bool tw_calibration_covers(const tw_calibration *calibration, tw_backend backend, tw_family_index family)
{
    return calibration && ((const models *)calibration)->kinds[backend][family].count > 0;
}
