#include "server/service/studies/picks.h"

#include <math.h>

#include "server/formats/config_json.h"
#include "server/service/studies/history.h"
#include "server/service/studies/leaders.h"
#include "server/service/upgrade.h"

/* The end of the budget goes first to measuring tied leaders again: a fifth of it, and at most ten a workload. */
enum { CLOSING_DIVISOR = 5, MAX_CLOSING_TRIALS = 10 };

/* An ask reads this many of a series' fastest options, and this many times more whenever that proves too few. */
enum { FIRST_READING = 4096, READING_GROWTH = 8 };

/* Even a kernel at its roofline may gain this much, since the roofline is only a prediction. */
#define MIN_HEADROOM 0.02

/* One workload's place in an ask. */
typedef struct {
    const tw_study_part *part;
    double headroom_us;
    int64_t quota; /* New configs to choose in this pass. */
    int64_t taken; /* Picks that it has been given, `quota` included. */
    bool is_out_of_configs;
    bool knows_repeats;
    tw_repeat repeats[TW_MAX_REPEATS];
    size_t repeat_count, repeats_taken;
} claimant;

typedef struct {
    tw_service *service;
    const tw_study *study;
    claimant *claimants;
    size_t claimant_count;
    tw_picks *out;
} choice;

double tw_part_headroom_us(const tw_study_part *part)
{
    double time_us = part->best_us > 0 ? part->best_us : part->predicted_us;
    return (double)part->launches * fmax(time_us - part->floor_us, MIN_HEADROOM * time_us);
}

/* How far the model has been out on the workloads that are measured: 1 if none is. */
static double measured_over_predicted(const tw_study_parts *parts)
{
    double measured_us = 0, predicted_us = 0;
    for (size_t i = 0; i < parts->count; i++) {
        measured_us += parts->items[i].best_us;
        predicted_us += parts->items[i].best_us > 0 ? parts->items[i].predicted_us : 0;
    }
    return predicted_us > 0 ? measured_us / predicted_us : 1;
}

/* Unless predictions are scaled to the measurements, a hopeful model starves the workloads not yet measured. */
static void weigh_claims(const tw_study_parts *parts, claimant *out_claimants)
{
    double scale = measured_over_predicted(parts);
    for (size_t i = 0; i < parts->count; i++) {
        tw_study_part scaled = parts->items[i];
        scaled.predicted_us *= scale;
        out_claimants[i] =
            (claimant){&parts->items[i], tw_part_headroom_us(&scaled), .is_out_of_configs = scaled.is_used_up};
    }
}

/* Sainte-Laguë's rule, which keeps each workload's trials in proportion to its headroom at every step. */
static claimant *strongest(const choice *c, bool for_repeat)
{
    claimant *best = NULL;
    double highest = -1;
    for (claimant *each = c->claimants; each < c->claimants + c->claimant_count; each++) {
        bool is_out =
            for_repeat ? each->knows_repeats && each->repeats_taken == each->repeat_count : each->is_out_of_configs;
        double claim = each->headroom_us / (double)(2 * (each->part->trials.spent + each->taken) + 1);
        if (!is_out && claim > highest) {
            highest = claim;
            best = each;
        }
    }
    return best;
}

static tw_status add_pick(choice *c, tw_pick pick, tw_error *err)
{
    tw_pick *added = TW_PUSH(&c->service->arena, &c->out->picks);
    if (!added)
        return tw_fail_memory(err);
    *added = pick;
    return TW_OK;
}

static tw_status add_new_pick(choice *c, const tw_study_part *part, const char *config, tw_error *err)
{
    if (!config)
        return tw_fail_memory(err);
    if (part->series.backend != TW_NO_BACKEND || part->is_custom)
        return add_pick(c, (tw_pick){part->number, config, false, part->series.backend}, err);
    /* A study from before backends goes on filing its trials where the upgrade put them. */
    tw_subject subject;
    tw_config tile;
    TW_TRY(tw_subject_by_names(c->service, part->workload_id, part->series.platform, &subject, err));
    TW_TRY(tw_config_of_text(&c->service->arena, config, &tile, err));
    return add_pick(c, (tw_pick){part->number, config, false, tw_format_1_backend(&subject, &tile)}, err);
}

static tw_status learn_repeats(choice *c, claimant *owner, tw_error *err)
{
    if (owner->knows_repeats)
        return TW_OK;
    owner->knows_repeats = true;
    return tw_leaders_repeats(c->service, owner->part, c->study->remeasure, owner->repeats, &owner->repeat_count, err);
}

/* Adds repeats until there are `total` picks, or none is due. */
static tw_status pick_repeats(choice *c, int64_t total, tw_error *err)
{
    for (claimant *owner; (int64_t)c->out->picks.count < total && (owner = strongest(c, true));) {
        TW_TRY(learn_repeats(c, owner, err));
        if (owner->repeats_taken < owner->repeat_count) {
            const tw_repeat *repeat = &owner->repeats[owner->repeats_taken++];
            TW_TRY(add_pick(c, (tw_pick){owner->part->number, repeat->config, true, repeat->backend}, err));
            owner->taken++;
        }
    }
    return TW_OK;
}

/* What one part knows, and what the tuner picks from that. */
typedef struct {
    tw_placement known;
    bool is_whole; /* It knows every option of its series. */
    tw_tuner_picks found;
} attempt;

/* The store's evidence, and what earlier passes of this ask picked. */
static tw_status gather(const choice *c, const tw_study_part *part, int64_t reading, attempt *a, tw_error *err)
{
    TW_TRY(tw_evidence_of_part(c->service->db, part, reading, tw_placement_visit, &a->known, &a->is_whole, err));
    for (size_t i = 0; i < c->out->picks.count; i++) {
        const tw_pick *pick = &c->out->picks.items[i];
        if (pick->part == part->number && !tw_placement_visit(&a->known, &(tw_evidence_row){pick->config, true}))
            return tw_fail_memory(err);
    }
    return TW_OK;
}

static tw_status propose(const choice *c, const claimant *owner, int64_t reading, attempt *a, tw_error *err)
{
    static const tw_histories none;
    const tw_histories *histories = &none;
    tw_placement *known = &a->known;
    TW_TRY(tw_study_space_of_part(c->service, owner->part, &known->space, err));
    if (c->study->uses_history)
        TW_TRY(tw_study_histories(c->service, owner->part, known->space, &histories, err));
    TW_TRY(gather(c, owner->part, reading, a, err));

    const tw_tuner_query query = {
        .seed = (uint64_t)c->study->seed,
        .count = (size_t)owner->quota,
        .observations = known->observations.items,
        .observation_count = known->observations.count,
        .pending = known->pending.items,
        .pending_count = known->pending.count,
        .histories = histories->items,
        .history_count = histories->count,
    };
    return tw_tuner_propose(known->space->tuner, known->arena, &query, &a->found, err);
}

/* Whether a pick is one of the options that were not read. */
static tw_status repeats_unread(const choice *c, const tw_study_part *part, const attempt *a, bool *out_repeats,
                                tw_error *err)
{
    tw_measured measured = {0};
    for (size_t i = 0; !a->is_whole && !measured.config && i < a->found.count; i++) {
        const char *config = tw_study_space_config(a->known.space, a->known.arena, &a->found.points[i]);
        TW_TRY(config ? tw_options_find(c->service->db, &part->series, config, &measured, err) : tw_fail_memory(err));
    }
    *out_repeats = measured.config != NULL;
    return TW_OK;
}

static tw_status fill_quota(choice *c, claimant *owner, tw_arena *scratch, tw_error *err)
{
    attempt a;
    bool needs_more = true;
    for (int64_t reading = FIRST_READING; needs_more; reading *= READING_GROWTH) {
        tw_arena_deinit(scratch);
        a = (attempt){.known.arena = scratch};
        TW_TRY(propose(c, owner, reading, &a, err));
        TW_TRY(repeats_unread(c, owner->part, &a, &needs_more, err));
    }
    for (size_t i = 0; i < a.found.count; i++)
        TW_TRY(add_new_pick(c, owner->part,
                            tw_study_space_config(a.known.space, &c->service->arena, &a.found.points[i]), err));

    owner->is_out_of_configs = (int64_t)a.found.count < owner->quota;
    owner->taken -= owner->quota - (int64_t)a.found.count;
    owner->quota = 0;
    return TW_OK;
}

/* Adds new configs until there are `total` picks. What a used-up space leaves over goes to the others. */
static tw_status pick_new(choice *c, int64_t total, tw_error *err)
{
    while ((int64_t)c->out->picks.count < total && strongest(c, false)) {
        for (int64_t count = (int64_t)c->out->picks.count; count < total; count++) {
            claimant *owner = strongest(c, false);
            owner->quota++;
            owner->taken++;
        }
        for (claimant *each = c->claimants; each < c->claimants + c->claimant_count; each++) {
            tw_arena scratch = {0};
            tw_status status = each->quota ? fill_quota(c, each, &scratch, err) : TW_OK;
            tw_arena_deinit(&scratch);
            TW_TRY(status);
        }
    }
    return TW_OK;
}

static tw_status list_used_up(choice *c, tw_error *err)
{
    for (claimant *each = c->claimants; each < c->claimants + c->claimant_count; each++) {
        if (!each->is_out_of_configs || each->taken > 0)
            continue;
        TW_TRY(learn_repeats(c, each, err));
        if (each->repeat_count > 0)
            continue;
        int64_t *number = TW_PUSH(&c->service->arena, &c->out->used_up);
        if (!number)
            return tw_fail_memory(err);
        *number = each->part->number;
    }
    return TW_OK;
}

tw_status tw_picks_choose(tw_service *service, const tw_study *study, tw_study_parts *parts, int64_t count,
                          tw_picks *out_picks, tw_error *err)
{
    *out_picks = (tw_picks){0};
    choice c = {service, study, TW_NEW(&service->arena, claimant, parts->count), parts->count, out_picks};
    if (!c.claimants)
        return tw_fail_memory(err);
    for (size_t i = 0; parts->count > 1 && i < parts->count; i++) {
        tw_measured best;
        TW_TRY(tw_service_best(service, &parts->items[i].series, &best, err));
        parts->items[i].best_us = best.summary.median_us;
    }
    weigh_claims(parts, c.claimants);

    int64_t closing = tw_min(study->budget / CLOSING_DIVISOR, MAX_CLOSING_TRIALS * study->part_count);
    int64_t before_closing = tw_max(study->budget - closing - study->trials.spent, 0);
    TW_TRY(pick_repeats(&c, count - before_closing, err));
    TW_TRY(pick_new(&c, count, err));
    TW_TRY(pick_repeats(&c, count, err));
    return list_used_up(&c, err);
}
