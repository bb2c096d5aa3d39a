#include "server/cli/tune/progress.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "server/cli/duration.h"
#include "server/formats/json_write.h"

#define BAR "########################"
#define BAR_WIDTH ((int)sizeof BAR - 1)
#define CLEAR_LINE "\r\033[K"

static tw_time_text median_of(const cJSON *leader)
{
    return tw_time_text_of(tw_json_number(tw_json_get(leader, "measured"), "median_us"));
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
    double told = tw_json_number(study, "told"), budget = tw_json_number(study, "budget");
    const cJSON *leader = tw_json_get(study, "best");
    char best[48] = "";
    if (leader)
        snprintf(best, sizeof best, "  best %s", median_of(leader).text);
    if (progress->has_bar) {
        fprintf(stderr, CLEAR_LINE "[%-*.*s] %.0f/%.0f%s  failed %.0f", BAR_WIDTH,
                (int)fmin(BAR_WIDTH * told / budget, BAR_WIDTH), BAR, told, budget, best,
                tw_json_number(study, "failed"));
        progress->is_bar_drawn = true;
    } else if (outcome) {
        fprintf(stderr, "[%.0f/%.0f]%s  this %s\n", told, budget, best, outcome);
    }
}

void tw_progress_print_outcome(tw_arena *arena, const cJSON *report)
{
    printf("Study %s is %s: %.0f of %.0f trials told, %.0f failed.\n", tw_json_text_or(report, "id", "?"),
           tw_json_text_or(report, "state", "?"), tw_json_number(report, "told"), tw_json_number(report, "budget"),
           tw_json_number(report, "failed"));
    const cJSON *part, *parts = tw_json_get(report, "workloads");
    cJSON_ArrayForEach(part, parts) {
        const cJSON *best = tw_json_get(part, "best");
        const char *config = best ? tw_json_text(arena, tw_json_get(best, "config")) : NULL;
        if (config)
            printf("%s: %s with %s%s\n", tw_json_text_or(part, "title", "?"), median_of(best).text, config,
                   cJSON_IsTrue(tw_json_get(best, "tied")) ? " (others are within the noise)" : "");
    }
}
