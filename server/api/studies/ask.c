/*
 * An ask goes in rounds. A worker chooses configs from what it reads; the writer then adds those that nobody has
 * taken meanwhile as waiting trials, and leases the oldest. Only the writer decides, so studies that share a series
 * and processes that share a file never hand out one config twice. A round that loses a race leases nothing, and
 * another follows.
 */
#include "server/api/studies/ask.h"

#include <math.h>

#include "server/api/studies/picks.h"
#include "server/api/studies/shared.h"
#include "server/api/trials.h"
#include "tiling/core/clock.h"

enum {
    MAX_COUNT = 10000,
    MAX_TEXT_BYTES = 256,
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

static tw_status read_ask(tw_call *call, ask *out_ask, tw_error *err)
{
    *out_ask = (ask){.request.count = 1};
    tw_lease_request *request = &out_ask->request;
    const cJSON *body;
    TW_TRY(tw_parse_id(call->params[0], "study", &out_ask->number, err));
    TW_TRY(tw_call_object(call, TW_KEYS("count", "key", "worker"), &body, err));
    TW_TRY(tw_json_field_int(body, "count", TW_OPTIONAL, 1, MAX_COUNT, &request->count, err));
    const cJSON *key = tw_json_get(body, "key"), *worker = tw_json_get(body, "worker");
    TW_TRY(tw_at_key(tw_json_label(&call->service.arena, key, MAX_TEXT_BYTES, &request->key, err), "key", err));
    TW_TRY(
        tw_at_key(tw_json_label(&call->service.arena, worker, MAX_TEXT_BYTES, &request->worker, err), "worker", err));
    request->worker = request->worker ? request->worker : call->user;
    return TW_OK;
}

/* Reads the study afresh. That settles the ask if its key has been answered, or the study has ended. */
static tw_status refresh(tw_call *call, ask *a, tw_error *err)
{
    TW_TRY(tw_studies_get(call->service.db, &call->service.arena, a->number, &a->study, err));
    if (a->request.key)
        TW_TRY(tw_trials_of_key(call->service.db, &call->service.arena, a->number, a->request.key, &a->trials, err));
    a->is_settled = a->trials.count > 0 || a->study.state != TW_STUDY_RUNNING;
    return TW_OK;
}

static int64_t room_of(const tw_study *study)
{
    return tw_max(study->budget - study->trials.spent, 0);
}

static tw_status add_chosen(tw_call *call, ask *a, int64_t *room, tw_error *err)
{
    for (size_t i = 0; i<a->chosen.picks.count && * room> 0; i++) {
        const tw_pick *pick = &a->chosen.picks.items[i];
        bool is_added;
        TW_TRY(tw_trials_add(call->service.db, pick->part, pick->config, pick->is_repeat, &is_added, err));
        *room -= is_added;
    }
    for (size_t i = 0; i < a->chosen.used_up.count; i++)
        TW_TRY(tw_studies_mark_used_up(call->service.db, a->chosen.used_up.items[i], err));
    return TW_OK;
}

/* On the writer. */
static tw_status settle(tw_call *call, void *context, tw_error *err)
{
    ask *a = context;
    int64_t now_ms = tw_unix_ms(), waiting;
    TW_TRY(tw_trials_prune(call->service.db, a->number, now_ms, err));
    TW_TRY(refresh(call, a, err));
    if (a->is_settled)
        return TW_OK;
    int64_t room = room_of(&a->study);
    TW_TRY(add_chosen(call, a, &room, err));
    TW_TRY(tw_trials_count_waiting(call->service.db, a->number, now_ms, &waiting, err));
    a->is_settled = waiting >= a->request.count || room == 0 || a->is_last;
    if (!a->is_settled)
        return TW_OK;
    TW_TRY(tw_trials_lease(call->service.db, &call->service.arena, &a->study, &a->request, now_ms, &a->trials, err));
    return a->trials.count > 0 ? TW_OK
                               : tw_studies_get(call->service.db, &call->service.arena, a->number, &a->study, err);
}

/* How many trials the ask needs beyond those that are waiting. It may find the ask settled. */
static tw_status count_missing(tw_call *call, ask *a, int64_t *out_missing, tw_error *err)
{
    int64_t waiting;
    TW_TRY(refresh(call, a, err));
    TW_TRY(tw_trials_count_waiting(call->service.db, a->number, tw_unix_ms(), &waiting, err));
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
static tw_status choose_in_turn(tw_call *call, ask *a, const tw_ask_turn *turn, bool *out_has_written, tw_error *err)
{
    int64_t count;
    tw_study_parts parts;
    TW_TRY(count_missing(call, a, &count, err));
    if (count <= 0)
        return TW_OK;
    count = tw_min(count + count_ahead(&a->study, turn), room_of(&a->study));
    TW_TRY(tw_studies_parts(call->service.db, &call->service.arena, a->number, -1, &parts, err));
    TW_TRY(tw_picks_choose(call, &a->study, &parts, count, &a->chosen, err));
    a->is_last |= (int64_t)a->chosen.picks.count < count;
    *out_has_written = true;
    return tw_call_write(call, settle, a, err);
}

static tw_status run_round(tw_call *call, ask *a, tw_error *err)
{
    int64_t missing;
    bool has_written = false;
    a->chosen = (tw_picks){0};
    TW_TRY(count_missing(call, a, &missing, err));
    if (missing > 0) {
        tw_study_parts first;
        TW_TRY(tw_studies_parts(call->service.db, &call->service.arena, a->number, 1, &first, err));
        tw_ask_turn *turn = &tw_study_shared_of(call)->turns[first.items[0].series.number % TW_ASK_TURNS];
        turn->askers++;
        pthread_mutex_lock(&turn->mutex);
        tw_status status = choose_in_turn(call, a, turn, &has_written, err);
        pthread_mutex_unlock(&turn->mutex);
        turn->askers--;
        TW_TRY(status);
    }
    return a->is_settled || has_written ? TW_OK : tw_call_write(call, settle, a, err);
}

/* A result can end the study at any moment, so the wait is short even when leases are long. */
static tw_status put_wait(tw_call *call, const ask *a, tw_error *err)
{
    int64_t expires_ms;
    TW_TRY(tw_trials_next_expiry(call->service.db, a->number, &expires_ms, err));
    tw_put_rounded(&call->out, "retry_after_s",
                   fmin(fmax((double)(expires_ms - tw_unix_ms()) / 1000, MIN_WAIT_S), MAX_WAIT_S));
    return TW_OK;
}

tw_status tw_api_ask(tw_call *call, tw_error *err)
{
    ask a;
    TW_TRY(read_ask(call, &a, err));
    for (int round = 1; !a.is_settled; round++) {
        a.is_last = round == MAX_ROUNDS;
        TW_TRY(run_round(call, &a, err));
    }
    tw_bytes *out = &call->out;
    bool is_done = a.trials.count == 0 && a.study.state != TW_STUDY_RUNNING;
    tw_put_list(out, "trials");
    for (size_t i = 0; i < a.trials.count; i++)
        tw_put_trial(out, &a.trials.items[i]);
    tw_end_array(out);
    tw_put_bool(out, "done", is_done);
    if (a.trials.count == 0 && !is_done)
        TW_TRY(put_wait(call, &a, err));
    tw_put_double(out, "lease_s", (double)a.study.lease_ms / 1000);
    tw_end_object(out);
    return TW_OK;
}
