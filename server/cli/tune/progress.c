#include "server/cli/tune/progress.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "server/cli/tune/invocation.h"

#define BAR "########################"
#define BAR_WIDTH ((int)sizeof BAR - 1)
#define CLEAR_LINE "\r\033[K"

tw_time_text tw_time_text_of(double time_us)
{
    tw_time_text time;
    if (time_us < 1e3)
        snprintf(time.text, sizeof time.text, "%.4g us", time_us);
    else if (time_us < 1e6)
        snprintf(time.text, sizeof time.text, "%.4g ms", time_us / 1e3);
    else
        snprintf(time.text, sizeof time.text, "%.4g s", time_us / 1e6);
    return time;
}

static double number_of(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(tw_json_get(object, key));
}

static tw_time_text median_of(const cJSON *leader)
{
    return tw_time_text_of(number_of(tw_json_get(leader, "measured"), "median_us"));
}

void tw_progress_end(tw_progress *progress)
{
    if (progress->is_bar_drawn)
        fputs(CLEAR_LINE, stderr);
    progress->is_bar_drawn = false;
}

void tw_progress_note(tw_progress *progress, const char *format, ...)
{
    tw_progress_end(progress);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void tw_progress_show(tw_progress *progress, const cJSON *study, const char *outcome)
{
    if (progress->is_quiet)
        return;
    double told = number_of(study, "told"), budget = number_of(study, "budget");
    const cJSON *leader = tw_json_get(study, "best");
    char best[48] = "";
    if (leader)
        snprintf(best, sizeof best, "  best %s", median_of(leader).text);
    if (progress->has_bar) {
        fprintf(stderr, CLEAR_LINE "[%-*.*s] %.0f/%.0f%s  failed %.0f", BAR_WIDTH,
                (int)fmin(BAR_WIDTH * told / budget, BAR_WIDTH), BAR, told, budget, best, number_of(study, "failed"));
        progress->is_bar_drawn = true;
    } else if (outcome) {
        fprintf(stderr, "[%.0f/%.0f]%s  this %s\n", told, budget, best, outcome);
    }
}

static const char *text_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(tw_json_get(object, key));
    return text ? text : "";
}

void tw_progress_print_outcome(tw_arena *arena, const cJSON *report)
{
    printf("Study %s is %s: %.0f of %.0f trials told, %.0f failed.\n", text_of(report, "id"), text_of(report, "state"),
           number_of(report, "told"), number_of(report, "budget"), number_of(report, "failed"));
    const cJSON *part, *parts = tw_json_get(report, "workloads");
    cJSON_ArrayForEach(part, parts) {
        const cJSON *best = tw_json_get(part, "best");
        const char *config = best ? tw_json_text(arena, tw_json_get(best, "config")) : NULL;
        if (config)
            printf("%s: %s with %s%s\n", text_of(part, "title"), median_of(best).text, config,
                   cJSON_IsTrue(tw_json_get(best, "tied")) ? " (others are within the noise)" : "");
    }
}
