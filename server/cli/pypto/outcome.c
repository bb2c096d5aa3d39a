#include "server/cli/pypto/outcome.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "server/cli/duration.h"
#include "server/formats/json_write.h"

/* NaN if it has no time. */
static double median_us(const cJSON *program, const char *key)
{
    return tw_json_number(tw_json_get(tw_json_get(program, key), "measured"), "median_us");
}

bool tw_outcome_is_gain(const cJSON *program)
{
    return cJSON_IsTrue(tw_json_get(program, "gain"));
}

static void print_changes(const cJSON *best, tw_bytes *out)
{
    const cJSON *item, *changes = tw_json_get(best, "changes"), *config = tw_json_get(best, "config");
    cJSON_ArrayForEach(item, changes)
        tw_bytes_printf(out, "%s:%.0f: %s: %s\n", tw_json_text_or(item, "file", ""), tw_json_number(item, "line"),
                        tw_json_text_or(item, "name", ""), tw_json_text_or(item, "python", ""));
    cJSON_ArrayForEach(item, config) {
        if (cJSON_IsString(item))
            tw_bytes_printf(out, "parameter %s: %s, which is yours to set\n", item->string, item->valuestring);
        else if (cJSON_IsNumber(item))
            tw_bytes_printf(out, "parameter %s: %.15g, which is yours to set\n", item->string, item->valuedouble);
    }
}

static void print_site_notes(const cJSON *kernel, tw_bytes *out)
{
    const cJSON *site, *sites = tw_json_get(kernel, "sites");
    cJSON_ArrayForEach(site, sites) {
        const char *file = tw_json_text_or(site, "file", ""),
                   *own = tw_json_text_or(site, "best_for_these_shapes", NULL);
        const char *why = tw_json_number(site, "operators") > 0 ? tw_json_text_or(site, "left_alone", NULL) : NULL;
        if (why)
            tw_bytes_printf(out, "%s:%.0f: note: %s was left alone: %s\n", file, tw_json_number(site, "line"),
                            tw_json_text_or(site, "name", ""), why);
        if (!own)
            continue;
        tw_bytes shape = {0};
        tw_put_tree(&shape, NULL, tw_json_get(cJSON_GetArrayItem(tw_json_get(kernel, "inputs"), 0), "shape"));
        tw_bytes_printf(
            out, "%s:%.0f: note: different shapes need different tiles here; on %s, %s is predicted to be faster\n",
            file, tw_json_number(site, "line"), shape.failed ? "some" : shape.data, own);
        tw_bytes_deinit(&shape);
    }
}

static void print_text(const tw_tuning_outcome *outcome, tw_bytes *out)
{
    const cJSON *program = outcome->program, *study = outcome->study, *kernel,
                *kernels = tw_json_get(program, "kernels");
    const char *kind = cJSON_IsTrue(tw_json_get(program, "simulated")) ? "simulated" : "measured";
    double before_us = median_us(program, "written");
    double after_us = outcome->confirmed_us > 0 ? outcome->confirmed_us : median_us(program, "best");
    bool is_gain = tw_outcome_is_gain(program);
    tw_bytes_printf(out, "Study %s of %s (workload %s): %.0f of %.0f trials told, %.0f failed.\n",
                    tw_json_text_or(study, "id", "?"), tw_json_text_or(program, "title", "?"),
                    tw_json_text_or(program, "id", "?"), tw_json_number(study, "told"), tw_json_number(study, "budget"),
                    tw_json_number(study, "failed"));
    if (is_gain)
        print_changes(tw_json_get(program, "best"), out);
    cJSON_ArrayForEach(kernel, kernels)
        print_site_notes(kernel, out);
    if (isnan(before_us))
        tw_bytes_puts(out, "Before: the script as written has no time.\n");
    else
        tw_bytes_printf(out, "Before: %s, %s.\n", tw_time_text_of(before_us).text, kind);
    if (!is_gain) {
        tw_bytes_printf(out, "Nothing beat the original%s.\n", outcome->patch_path ? ", so the patch is empty" : "");
        return;
    }
    tw_bytes_printf(out, "After:  %s, %s%s", tw_time_text_of(after_us).text, kind,
                    outcome->confirmed_us > 0 ? " with the patch applied" : "");
    if (before_us > after_us)
        tw_bytes_printf(out, ": %.2f times as fast", before_us / after_us);
    else if (!isnan(before_us))
        tw_bytes_printf(out, ": no faster, though its trials took %s",
                        tw_time_text_of(median_us(program, "best")).text);
    tw_bytes_puts(out, ".\n");
    if (outcome->patch_path)
        tw_bytes_printf(out, "Apply it with: patch -p1 < %s\n", outcome->patch_path);
}

static void print_json(const tw_tuning_outcome *outcome, tw_bytes *out)
{
    const cJSON *program = outcome->program;
    const cJSON *after = tw_json_get(program, tw_outcome_is_gain(program) ? "best" : "written");
    tw_put_object(out, NULL);
    tw_put_string(out, "workload", tw_json_text_or(program, "id", NULL));
    tw_put_bool(out, "simulated", cJSON_IsTrue(tw_json_get(program, "simulated")));
    tw_put_double(out, "before_us", median_us(program, "written"));
    tw_put_double(out, "after_us", tw_json_number(tw_json_get(after, "measured"), "median_us"));
    tw_put_double(out, "confirmed_us", outcome->confirmed_us > 0 ? outcome->confirmed_us : NAN);
    tw_put_tree(out, "config", tw_json_get(after, "config"));
    tw_put_tree(out, "changes", tw_json_get(after, "changes"));
    tw_put_tree(out, "study", outcome->study);
    tw_end_object(out);
    tw_bytes_puts(out, "\n");
}

tw_status tw_outcome_print(const tw_tuning_outcome *outcome, bool as_json, tw_error *err)
{
    tw_bytes out = {0};
    (as_json ? print_json : print_text)(outcome, &out);
    tw_status status = out.failed ? tw_fail_memory(err) : TW_OK;
    if (status == TW_OK)
        fputs(out.data, stdout);
    tw_bytes_deinit(&out);
    return status;
}
