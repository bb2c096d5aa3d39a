/*
 * An ask goes in rounds. A worker chooses configs from what it reads; the writer then adds those that nobody has
 * taken meanwhile as waiting trials, and leases the oldest. Only the writer decides, so studies that share a series
 * and processes that share a file never hand out one config twice. A round that loses a race leases nothing, and
 * another follows.
 */
#include "server/service/studies/ask.h"

#include <math.h>

#include "server/service/studies/picks.h"
#include "server/service/studies/shared.h"
#include "tiling/core/clock.h"

enum {
    MAX_ROUNDS = 100,
    AHEAD_DIVISOR = 32,
    MAX_AHEAD = 16,
};

#define MIN_WAIT_S 0.05
#define MAX_WAIT_S 1.0

typedef struct {
    int64_t number;
    tw_lease_request request;
    tw_study study; /* As last read. */

    /* This round's. */
    tw_picks chosen;
    bool is_last; /* No later round could do better, so it takes what there is. */

    bool is_settled;
    tw_trial_list trials;
} ask;

/* Reads the study afresh. That settles the ask if its key has been answered, or the study has ended. */
static tw_status refresh(tw_service *service, ask *a, tw_error *err)
{
    TW_TRY(tw_studies_get(service->db, &service->arena, a->number, &a->study, err));
    if (a->request.key)
        TW_TRY(tw_trials_of_key(service->db, &service->arena, a->number, a->request.key, &a->trials, err));
    a->is_settled = a->trials.count > 0 || a->study.state != TW_STUDY_RUNNING;
    return TW_OK;
}

static int64_t room_of(const tw_study *study)
{
    return tw_max(study->budget - study->trials.spent, 0);
}

static tw_status add_chosen(tw_service *service, ask *a, int64_t *room, tw_error *err)
{
    for (size_t i = 0; i<a->chosen.picks.count && * room> 0; i++) {
        const tw_pick *pick = &a->chosen.picks.items[i];
        bool is_added;
        TW_TRY(tw_trials_add(service->db, pick->part, pick->config, pick->backend, pick->is_repeat, &is_added, err));
        *room -= is_added;
    }
    for (size_t i = 0; i < a->chosen.used_up.count; i++)
        TW_TRY(tw_studies_mark_used_up(service->db, a->chosen.used_up.items[i], err));
    return TW_OK;
}

/* On the writer. */
static tw_status settle(tw_service *service, void *context, tw_error *err)
{
    ask *a = context;
    int64_t now_ms = tw_unix_ms(), waiting;
    TW_TRY(tw_trials_prune(service->db, a->number, now_ms, err));
    TW_TRY(refresh(service, a, err));
    if (a->is_settled)
        return TW_OK;
    int64_t room = room_of(&a->study);
    TW_TRY(add_chosen(service, a, &room, err));
    TW_TRY(tw_trials_count_waiting(service->db, a->number, now_ms, &waiting, err));
    a->is_settled = waiting >= a->request.count || room == 0 || a->is_last;
    if (!a->is_settled)
        return TW_OK;
    TW_TRY(tw_trials_lease(service->db, &service->arena, &a->study, &a->request, now_ms, &a->trials, err));
    return a->trials.count > 0 ? TW_OK : tw_studies_get(service->db, &service->arena, a->number, &a->study, err);
}

/* How many trials the ask needs beyond those that are waiting. It may find the ask settled. */
static tw_status count_missing(tw_service *service, ask *a, int64_t *out_missing, tw_error *err)
{
    int64_t waiting;
    TW_TRY(refresh(service, a, err));
    TW_TRY(tw_trials_count_waiting(service->db, a->number, tw_unix_ms(), &waiting, err));
    *out_missing = a->is_settled ? 0 : tw_min(a->request.count - waiting, room_of(&a->study));
    return TW_OK;
}

/*
 * When others wait for the turn, one fit of the model serves them too, and those queued behind them. Picks made ahead
 * miss the newest results, so they are kept to a small share of what the study already knows.
 */
static int64_t count_ahead(const tw_study *study, const tw_ask_turn *turn)
{
    int others = turn->askers - 1;
    return others > 0 ? tw_min(others + study->trials.spent / AHEAD_DIVISOR, MAX_AHEAD) : 0;
}

/* With the turn held. If it chooses, it also writes, so that the next holder sees its picks. */
static tw_status choose_in_turn(tw_service *service, ask *a, const tw_ask_turn *turn, bool *out_has_written,
                                tw_error *err)
{
    int64_t count;
    tw_study_parts parts;
    TW_TRY(count_missing(service, a, &count, err));
    if (count <= 0)
        return TW_OK;
    count = tw_min(count + count_ahead(&a->study, turn), room_of(&a->study));
    TW_TRY(tw_studies_parts(service->db, &service->arena, a->number, -1, &parts, err));
    TW_TRY(tw_picks_choose(service, &a->study, &parts, count, &a->chosen, err));
    a->is_last |= (int64_t)a->chosen.picks.count < count;
    *out_has_written = true;
    return tw_service_write(service, settle, a, err);
}

static tw_status run_round(tw_service *service, ask *a, tw_error *err)
{
    int64_t missing;
    bool has_written = false;
    a->chosen = (tw_picks){0};
    TW_TRY(count_missing(service, a, &missing, err));
    if (missing > 0) {
        tw_study_parts first;
        TW_TRY(tw_studies_parts(service->db, &service->arena, a->number, 1, &first, err));
        tw_ask_turn *turn = &service->shared->studies->turns[first.items[0].series.number % TW_ASK_TURNS];
        turn->askers++;
        pthread_mutex_lock(&turn->mutex);
        tw_status status = choose_in_turn(service, a, turn, &has_written, err);
        pthread_mutex_unlock(&turn->mutex);
        turn->askers--;
        TW_TRY(status);
    }
    return a->is_settled || has_written ? TW_OK : tw_service_write(service, settle, a, err);
}

/* A result can end the study at any moment, so the wait is short even when leases are long. */
static tw_status find_wait(tw_service *service, int64_t study, double *out_wait_s, tw_error *err)
{
    int64_t expires_ms;
    TW_TRY(tw_trials_next_expiry(service->db, study, &expires_ms, err));
    *out_wait_s = fmin(fmax((double)(expires_ms - tw_unix_ms()) / 1000, MIN_WAIT_S), MAX_WAIT_S);
    return TW_OK;
}

tw_status tw_study_ask(tw_service *service, int64_t study, const tw_lease_request *request, tw_ask_answer *out_answer,
                       tw_error *err)
{
    ask a = {study, *request};
    for (int round = 1; !a.is_settled; round++) {
        a.is_last = round == MAX_ROUNDS;
        TW_TRY(run_round(service, &a, err));
    }
    *out_answer = (tw_ask_answer){a.trials, a.study.lease_ms, a.trials.count == 0 && a.study.state != TW_STUDY_RUNNING};
    return a.trials.count > 0 || out_answer->is_done ? TW_OK : find_wait(service, study, &out_answer->wait_s, err);
}
