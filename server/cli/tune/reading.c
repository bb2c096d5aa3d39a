#include "server/cli/tune/reading.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/formats/result_json.h"
#include "tiling/core/arithmetic.h"

#define NUMBER "([-+]?[0-9]*\\.?[0-9]+(e[-+]?[0-9]+)?)" /* Two groups. */
#define UNIT "(ns|us|µs|μs|ms|s|sec|seconds)"
#define IS "[\"']?[ \t]*[:=][ \t]*[\"']?"
#define BEFORE "(^|[^[:alnum:]_.,-])"

static const char *const patterns[] = {
    [TW_RULE_STATUS] = BEFORE "status" IS "([a-z_]+)",
    [TW_RULE_LABELLED] = BEFORE "time_" UNIT IS NUMBER,
    [TW_RULE_WITH_UNIT] = BEFORE NUMBER "[ \t]*" UNIT "($|[^[:alnum:]_/])",
    [TW_RULE_BARE] = "^[ \t]*" NUMBER "[ \t]*$",
};

static const struct {
    const char *name;
    double us;
} units[] = {{"ns", 1e-3}, {"us", 1}, {"µs", 1}, {"μs", 1}, {"ms", 1e3}, {"s", 1e6}, {"sec", 1e6}, {"seconds", 1e6}};

enum { MAX_GROUPS = 6 };

static bool spells(const char *line, regmatch_t group, const char *word)
{
    size_t length = (size_t)(group.rm_eo - group.rm_so);
    return strlen(word) == length && strncasecmp(line + group.rm_so, word, length) == 0;
}

/* 0 if it is no unit. */
static double unit_at(const char *line, regmatch_t group)
{
    for (size_t i = 0; i < TW_COUNT(units); i++) {
        if (spells(line, group, units[i].name))
            return units[i].us;
    }
    return 0;
}

tw_status tw_time_rules_init(tw_time_rules *out_rules, const char *pattern, const char *unit, tw_error *err)
{
    *out_rules = (tw_time_rules){.unit_us = unit_at(unit, (regmatch_t){0, (regoff_t)strlen(unit)})};
    if (out_rules->unit_us == 0)
        return tw_fail(err, TW_INVALID, "--unit takes ns, us, ms or s, not \"%s\"", unit);
    for (; out_rules->rule_count < TW_COUNT(patterns); out_rules->rule_count++) {
        if (regcomp(&out_rules->rules[out_rules->rule_count], patterns[out_rules->rule_count],
                    REG_EXTENDED | REG_ICASE))
            return tw_fail_memory(err);
    }
    if (!pattern)
        return TW_OK;
    regex_t *rule = &out_rules->rules[TW_RULE_USER];
    int code = regcomp(rule, pattern, REG_EXTENDED);
    if (code != 0) {
        char reason[128];
        regerror(code, rule, reason, sizeof reason);
        return tw_fail(err, TW_INVALID, "--pattern is not a POSIX extended regular expression: %s", reason);
    }
    out_rules->rule_count++;
    if (rule->re_nsub == 0)
        return tw_fail(err, TW_INVALID, "--pattern needs parentheses around the number, as in 'took ([0-9.]+)'");
    return TW_OK;
}

void tw_time_rules_deinit(tw_time_rules *rules)
{
    for (size_t i = 0; i < rules->rule_count; i++)
        regfree(&rules->rules[i]);
}

static bool matches(const tw_reading *reading, int rule, const char *line, regmatch_t out_groups[MAX_GROUPS])
{
    return regexec(&reading->rules->rules[rule], line, MAX_GROUPS, out_groups, 0) == 0;
}

/* 0 unless the group is wholly a number: "1,234" must not be read as 1. */
static double number_at(const char *line, regmatch_t group)
{
    if (group.rm_so < 0)
        return 0;
    char *end;
    double number = strtod(line + group.rm_so, &end);
    bool is_whole = end >= line + group.rm_eo && !(end[0] == ',' && end[1] >= '0' && end[1] <= '9');
    return is_whole ? number : 0;
}

static bool add_sample(tw_reading *reading, double time_us)
{
    tw_error unused;
    if (tw_time_check(time_us, &unused) != TW_OK)
        return false;
    /* Reservoir sampling (Vitter's Algorithm R). */
    int64_t place = reading->sample_count < TW_MAX_SAMPLES ? (int64_t)reading->sample_count++
                                                           : tw_random_int(&reading->random, 0, reading->times_read);
    if (place < TW_MAX_SAMPLES)
        reading->samples_us[place] = time_us;
    reading->times_read++;
    return true;
}

void tw_reading_take_time(tw_reading *reading, double time_us)
{
    reading->has_labelled |= add_sample(reading, time_us);
}

void tw_reading_take_status(void *context, const char *line)
{
    tw_reading *reading = context;
    regmatch_t groups[MAX_GROUPS];
    if (!strcasestr(line, "status") || !matches(reading, TW_RULE_STATUS, line, groups))
        return;
    for (int status = TW_RESULT_OK + 1; tw_result_status_names[status]; status++) {
        if (spells(line, groups[2], tw_result_status_names[status]))
            reading->status = (tw_result_status)status;
    }
}

void tw_reading_take_line(void *context, const char *line)
{
    tw_reading *reading = context;
    const tw_time_rules *rules = reading->rules;
    regmatch_t groups[MAX_GROUPS];
    tw_reading_take_status(reading, line);
    if (!strpbrk(line, "0123456789"))
        return;
    if (rules->rule_count > TW_RULE_USER) {
        if (matches(reading, TW_RULE_USER, line, groups))
            reading->has_labelled |= add_sample(reading, number_at(line, groups[1]) * rules->unit_us);
    } else if (matches(reading, TW_RULE_LABELLED, line, groups)) {
        reading->has_labelled |= add_sample(reading, number_at(line, groups[3]) * unit_at(line, groups[2]));
    } else if (matches(reading, TW_RULE_WITH_UNIT, line, groups)) {
        reading->unlabelled_us = number_at(line, groups[2]) * unit_at(line, groups[4]);
        reading->unlabelled_has_unit = true;
    } else if (!reading->unlabelled_has_unit && matches(reading, TW_RULE_BARE, line, groups)) {
        reading->unlabelled_us = number_at(line, groups[1]) * rules->unit_us;
    }
}

bool tw_reading_end_run(tw_reading *reading)
{
    bool has_time = reading->has_labelled || add_sample(reading, reading->unlabelled_us);
    reading->has_labelled = reading->unlabelled_has_unit = false;
    reading->unlabelled_us = 0;
    return has_time;
}
