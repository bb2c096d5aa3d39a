#include "server/service/studies/leaders.h"

#include "server/store/trials.h"

enum {
    ASKED_LEADERS = 3, /* With TW_REMEASURE_ALWAYS, this many are measured again */
    ASKED_REPEATS = 2, /* this often, tied or not. */
};

/* Lone samples always tie, so a tie calls for more only where there is noise, or a lead that is not yet believed. */
static bool is_in_doubt(const tw_leaders *leaders, size_t place)
{
    return (leaders->is_tied[place] && leaders->noise > 0) || tw_is_unconfirmed(&leaders->items[place], leaders->items);
}

tw_status tw_leaders_repeats(tw_service *service, const tw_study_part *part, tw_remeasure policy,
                             tw_repeat out_repeats[TW_MAX_REPEATS], size_t *out_count, tw_error *err)
{
    *out_count = 0;
    if (policy == TW_REMEASURE_NEVER)
        return TW_OK;
    tw_leaders leaders;
    int64_t made[TW_MAX_LEADERS];
    TW_TRY(tw_service_leaders(service, &part->series, &leaders, err));
    leaders.count = (size_t)tw_min((int64_t)leaders.count, TW_STUDY_LEADERS);
    for (size_t i = 0; i < leaders.count; i++) {
        const tw_summary *summary = &leaders.items[i].summary;
        TW_TRY(tw_trials_count_repeats(service->db, part->number, summary->config, &made[i], err));
        made[i] = tw_max(made[i], summary->result_count - 1);
    }
    for (int64_t round = 0; round < TW_MAX_REPEATS_EACH; round++) {
        for (size_t i = 0; i < leaders.count; i++) {
            bool is_asked = policy == TW_REMEASURE_ALWAYS && i < ASKED_LEADERS && round < ASKED_REPEATS;
            if (made[i] <= round && (is_in_doubt(&leaders, i) || is_asked))
                out_repeats[(*out_count)++] = (tw_repeat){leaders.items[i].config, leaders.items[i].backend};
        }
    }
    return TW_OK;
}
