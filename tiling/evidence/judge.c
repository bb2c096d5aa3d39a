#include "tiling/evidence/judge.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

/* Data that a benchmark's last run left in L2 comes up to this much faster than from HBM. */
static const double warm_l2_factor = 4;
/* A kernel may skip masked blocks, or multiply float32 at half its precision. */
static const double skipped_work_factor = 2;
/* Starting one core takes longer. */
static const double shortest_kernel_us = 0.25;

/* Medians closer than this are a tie however many samples there are. */
static const double least_difference = 0.01;
/* A lead of this share is more than luck gives even to one sample. */
static const double luck_share = 0.25;

/* One failure may be the machine's. From two, an option must have more than this many timed results to each. */
enum { RUNS_TO_A_FAILURE = 10 };

double tw_judge_floor_us(double roofline_us, double cube_peak_us)
{
    return fmax(shortest_kernel_us,
                fmax(roofline_us / warm_l2_factor, fmin(cube_peak_us, roofline_us) / skipped_work_factor));
}

tw_plausibility tw_judge_time(double time_us, double floor_us, double predicted_us)
{
    if (time_us < floor_us)
        return TW_IMPOSSIBLE;
    return predicted_us > 0 && time_us > TW_IMPLAUSIBLE_FACTOR * predicted_us ? TW_IMPLAUSIBLE : TW_PLAUSIBLE;
}

tw_standing tw_judge_standing(int64_t timed_count, int64_t failure_count, bool was_ever_wrong)
{
    if (was_ever_wrong)
        return TW_WRONG;
    if (timed_count == 0)
        return failure_count > 0 ? TW_FAILED : TW_UNTRIED;
    return failure_count > 1 && timed_count <= RUNS_TO_A_FAILURE * failure_count ? TW_UNRELIABLE : TW_TIMED;
}

/* The count of samples under the true median is binomial; this is its 2.5% point. */
int64_t tw_judge_interval_rank(int64_t sample_count)
{
    return (int64_t)floor((double)(sample_count + 1) / 2 - 0.98 * sqrt((double)sample_count)) - 1;
}

int64_t tw_judge_range_rank(int64_t sample_count)
{
    return tw_max(tw_judge_interval_rank(sample_count), 0);
}

static bool is_clearly_faster(const tw_times *a, const tw_times *b)
{
    return tw_min(a->sample_count, b->sample_count) >= TW_MIN_COMPARED_SAMPLES && a->high_us < b->low_us &&
           a->median_us < (1 - least_difference) * b->median_us;
}

tw_comparison tw_judge_compare(const tw_times *a, const tw_times *b)
{
    if (a->sample_count == 0 || b->sample_count == 0)
        return TW_NOT_MEASURED;
    return is_clearly_faster(a, b) ? TW_FASTER : is_clearly_faster(b, a) ? TW_SLOWER : TW_TIE;
}

int64_t tw_judge_outweighing_samples(int64_t sample_count)
{
    return 2 * sample_count + 1;
}

double tw_judge_reach_us(double median_us)
{
    return median_us / (1 - luck_share);
}

static bool is_contender(const tw_times *options, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (is_clearly_faster(&options[i], &options[index]))
            return false;
    }
    return options[index].median_us <= tw_judge_reach_us(options[0].median_us);
}

size_t tw_judge_best(const tw_times *options, size_t count)
{
    assert(count > 0);
    int64_t most_samples = 0;
    for (size_t i = 0; i < count; i++) {
        if (options[i].sample_count > most_samples && is_contender(options, i))
            most_samples = options[i].sample_count;
    }
    size_t best = 0;
    while (most_samples >= tw_judge_outweighing_samples(options[best].sample_count) || !is_contender(options, best))
        best++;
    return best;
}

bool tw_judge_takes_measured(double best_us, tw_standing first_pick, double predicted_us)
{
    return first_pick != TW_UNTRIED || best_us < predicted_us;
}

static bool is_later(const tw_timed_run *a, const tw_timed_run *b)
{
    return a->created_ms != b->created_ms ? a->created_ms > b->created_ms : a->number > b->number;
}

static bool is_established(int64_t result_count, int64_t sample_count)
{
    return result_count >= TW_ESTABLISHED_RESULTS && sample_count >= TW_ESTABLISHED_SAMPLES;
}

void tw_activity_add(tw_activity *activity, tw_timed_run run)
{
    activity->result_count++;
    activity->sample_count += run.sample_count;

    int64_t kept = 0, samples = 0, old_count = activity->latest_count;
    for (; kept <= old_count && !is_established(kept, samples); kept++) {
        tw_timed_run *place = &activity->latest[kept];
        if (kept == old_count || is_later(&run, place)) {
            tw_timed_run displaced = *place;
            *place = run;
            run = displaced;
        }
        samples += place->sample_count;
    }
    activity->latest_count = kept;
}

bool tw_activity_remove(tw_activity *activity, tw_timed_run run)
{
    activity->result_count--;
    activity->sample_count -= run.sample_count;
    return is_later(&activity->latest[activity->latest_count - 1], &run);
}

/* The start of its latest results. A straggler or two, measured after a move away from it, leaves this in the past. */
static const tw_timed_run *active_since(const tw_environment *environment)
{
    return &environment->activity->latest[environment->activity->latest_count - 1];
}

static int compare_arrivals(const void *a, const void *b)
{
    int64_t left = active_since(a)->number, right = active_since(b)->number;
    return (left > right) - (left < right);
}

static const char *skip_spacing(const char *text)
{
    return text + strspn(text, " \t-_");
}

static bool is_respelling(const char *a, const char *b)
{
    for (a = skip_spacing(a), b = skip_spacing(b); *a && tolower((unsigned char)*a) == tolower((unsigned char)*b);) {
        a = skip_spacing(a + 1);
        b = skip_spacing(b + 1);
    }
    return !*a && !*b;
}

static bool takes_over(const tw_environment *challenger, const tw_environment *holder)
{
    const tw_activity *ours = challenger->activity, *theirs = holder->activity;
    if (!is_later(active_since(challenger), active_since(holder)) && theirs->sample_count >= TW_MIN_COMPARED_SAMPLES)
        return false;
    /* A script that leaves the name out, or spells it another way, has not moved to a new toolchain. */
    if (!challenger->name || (holder->name && is_respelling(challenger->name, holder->name)))
        return ours->result_count > theirs->result_count && ours->sample_count > theirs->sample_count;
    return is_established(ours->result_count, ours->sample_count) ||
           (2 * ours->result_count > theirs->result_count && 2 * ours->sample_count > theirs->sample_count);
}

const tw_environment *tw_judge_current(tw_environment *environments, size_t count)
{
    assert(count > 0);
    qsort(environments, count, sizeof *environments, compare_arrivals);
    const tw_environment *current = &environments[0];
    for (size_t i = 1; i < count; i++) {
        if (takes_over(&environments[i], current))
            current = &environments[i];
    }
    return current;
}
