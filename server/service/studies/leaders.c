#include "server/service/studies/leaders.h"

#include <math.h>
#include <string.h>

#include "server/store/trials.h"

enum {
    NOISE_OPTIONS = 16, /* The fastest options, whose samples tell the noise. */
    ASKED_LEADERS = 3,  /* With TW_REMEASURE_ALWAYS, this many are measured again */
    ASKED_REPEATS = 2,  /* this often, tied or not. */
};

#define QUARTILE_DEVIATIONS 1.35 /* The interquartile range of a normal distribution. */
#define TIE_DEVIATIONS 2.0

static tw_status estimate_noise(tw_db *db, const tw_measured_list *options, double *out_noise, tw_error *err)
{
    double sum = 0;
    int count = 0;
    for (size_t i = 0; i < options->count; i++) {
        const tw_summary *summary = &options->items[i].summary;
        if (summary->sample_count < 2)
            continue;
        double low_us, high_us;
        int64_t quartile = summary->sample_count / 4;
        TW_TRY(tw_summary_range(db, summary, quartile, &low_us, &high_us, err));
        sum += (high_us - low_us) / summary->median_us / QUARTILE_DEVIATIONS;
        count++;
    }
    *out_noise = count ? sum / count : 0;
    return TW_OK;
}

/* Samples of one run share its clock speed and its neighbours, so only separate runs narrow the doubt. */
static bool are_tied(const tw_summary *first, const tw_summary *other, double noise)
{
    double doubt = sqrt(1 / (double)(first->result_count - first->failure_count) +
                        1 / (double)(other->result_count - other->failure_count));
    return other->median_us - first->median_us < TIE_DEVIATIONS * noise * doubt * first->median_us;
}

tw_status tw_leaders_find(tw_service *service, const tw_series *series, tw_leaders *out_leaders, tw_error *err)
{
    *out_leaders = (tw_leaders){0};
    tw_measured_list options = {0};
    TW_TRY(tw_options_list(service->db, &service->arena, series, true, 0, NOISE_OPTIONS, &options, err));
    TW_TRY(estimate_noise(service->db, &options, &out_leaders->noise, err));
    for (size_t i = 0; i < options.count && out_leaders->count < TW_MAX_LEADERS; i++) {
        const tw_measured *option = &options.items[i];
        if (option->ever_wrong || strcmp(option->config, TW_VENDOR_CONFIG) == 0)
            continue;
        size_t place = out_leaders->count++;
        out_leaders->items[place] = *option;
        out_leaders->is_tied[place] =
            place > 0 && are_tied(&out_leaders->items[0].summary, &option->summary, out_leaders->noise);
        out_leaders->is_tied[0] |= out_leaders->is_tied[place];
    }
    return TW_OK;
}

tw_status tw_leaders_repeats(tw_service *service, const tw_study_part *part, tw_remeasure policy,
                             const char *out_configs[TW_MAX_REPEATS], size_t *out_count, tw_error *err)
{
    *out_count = 0;
    if (policy == TW_REMEASURE_NEVER)
        return TW_OK;
    tw_leaders leaders;
    int64_t made[TW_MAX_LEADERS];
    TW_TRY(tw_leaders_find(service, &part->series, &leaders, err));
    for (size_t i = 0; i < leaders.count; i++) {
        const tw_summary *summary = &leaders.items[i].summary;
        TW_TRY(tw_trials_count_repeats(service->db, part->number, summary->config, &made[i], err));
        made[i] = tw_max(made[i], summary->result_count - 1);
    }
    for (int64_t round = 0; round < TW_MAX_REPEATS_EACH; round++) {
        for (size_t i = 0; i < leaders.count; i++) {
            bool is_asked = policy == TW_REMEASURE_ALWAYS && i < ASKED_LEADERS && round < ASKED_REPEATS;
            if (made[i] <= round && (leaders.is_tied[i] || is_asked))
                out_configs[(*out_count)++] = leaders.items[i].config;
        }
    }
    return TW_OK;
}
