#include "server/formats/proposal_markdown.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "server/formats/result.h"
#include "server/formats/tile_export.h"

/* On one line, and never at its start, so only inline markup needs escaping. */
static void put_text(tw_bytes *out, const char *text)
{
    for (; text && *text; text++) {
        if (strchr("\\`*_[]<>|~&#$@", *text))
            tw_bytes_puts(out, "\\");
        tw_bytes_append(out, (unsigned char)*text < ' ' ? " " : text, 1);
    }
}

/* JSON is one line that starts with a brace, so it cannot close the fence. */
static void put_config(tw_bytes *out, const tw_side *side)
{
    const char *python = side->python.text;
    bool has_line = python && *python;
    tw_bytes_printf(out, "```%s\n%s\n", has_line ? "python" : "json", has_line ? python : side->config);
    if (has_line)
        tw_put_python_notes(out, 0, NULL, &(tw_verdict){.warnings = side->warnings});
    tw_bytes_puts(out, "```\n\n");
}

static void put_flags(tw_bytes *out, const tw_choice_flags *flags)
{
    for (size_t i = 0; i < flags->count; i++) {
        tw_bytes_printf(out, "> **Flagged** `%s`: ", flags->items[i].name);
        put_text(out, flags->items[i].detail);
        tw_bytes_puts(out, "\n\n");
    }
}

static void put_verdict(tw_bytes *out, const tw_side *side)
{
    if (side->verdict == TW_NOT_MEASURED)
        tw_bytes_puts(out, "not measured");
    else
        tw_bytes_printf(out, "%s (%.2f×)",
                        side->has_enough_samples ? tw_comparison_names[side->verdict] : "too few samples to tell",
                        side->speedup);
}

static void put_row(tw_bytes *out, tw_side_role role, const tw_side *side)
{
    static const char *const labels[TW_SIDE_COUNT] = {"Proposed", "Current choice", "Best other option",
                                                      "Vendor's kernel"};
    const tw_measured_figures *measured = &side->measured;
    tw_bytes_printf(out, "| %s | ", labels[role]);
    if (measured->sample_count > 0)
        tw_bytes_printf(out, "%.6g", measured->median_us);
    tw_bytes_puts(out, " | ");
    if (measured->low_us > 0)
        tw_bytes_printf(out, "%.6g to %.6g", measured->low_us, measured->high_us);
    tw_bytes_printf(out, " | %" PRId64 " | %" PRId64 "%s | ", measured->sample_count, side->failures,
                    side->is_wrong ? "; gave a wrong result" : "");
    if (side->predicted_us > 0)
        tw_bytes_printf(out, "%.4g", side->predicted_us);
    tw_bytes_puts(out, " | ");
    if (role != TW_SIDE_PROPOSED)
        put_verdict(out, side);
    tw_bytes_puts(out, " |\n");
}

static tw_status put_evidence(tw_bytes *out, tw_arena *arena, const tw_dossier *evidence, tw_error *err)
{
    tw_bytes_puts(out,
                  "| | Measured median, µs | 95% interval | Samples | Failures | Predicted, µs | The proposal is |\n"
                  "|---|--:|--:|--:|--:|--:|---|\n");
    for (tw_side_role role = 0; role < TW_SIDE_COUNT; role++) {
        if (evidence->sides[role].config)
            put_row(out, role, &evidence->sides[role]);
    }
    if (strcmp(evidence->env, TW_NO_ENV) == 0)
        return TW_OK;
    const cJSON *env;
    TW_TRY(tw_json_parse(arena, evidence->env, strlen(evidence->env), &env, err));
    tw_bytes_puts(out, "\nEnvironment: ");
    put_text(out, cJSON_IsString(env) ? env->valuestring : evidence->env);
    tw_bytes_puts(out, "\n");
    return TW_OK;
}

static void put_entry(tw_bytes *out, const tw_review *entry)
{
    char day[32];
    strftime(day, sizeof day, "%F", gmtime_r(&(time_t){entry->created_ms / 1000}, &(struct tm){0}));
    tw_bytes_printf(out, "- **%s**, %s%s", entry->verdict, day, entry->author ? ", by " : "");
    put_text(out, entry->author);
    if (entry->text)
        tw_bytes_puts(out, ": ");
    put_text(out, entry->text);
    tw_bytes_puts(out, "\n");
}

tw_status tw_proposal_markdown(tw_bytes *out, tw_arena *arena, const tw_proposal_case *shown, tw_error *err)
{
    const tw_proposal *proposal = &shown->proposal;
    tw_dossier evidence = shown->evidence;
    if (shown->evidence_then)
        TW_TRY(tw_dossier_of_text(arena, shown->evidence_then, &evidence, err));
    tw_bytes_puts(out, "### Tile for ");
    put_text(out, proposal->workload_title);
    tw_bytes_puts(out, " on ");
    put_text(out, proposal->platform);
    tw_bytes_printf(out, "\n\nTilewright proposal %" PRId64 ", %s. Workload `%s`.\n\n", proposal->number,
                    tw_proposal_state_names[proposal->state], proposal->workload_id);
    put_flags(out, &shown->flags);
    put_config(out, &evidence.sides[TW_SIDE_PROPOSED]);
    TW_TRY(put_evidence(out, arena, &evidence, err));
    tw_bytes_puts(out, "\n");
    put_entry(out, &(tw_review){"propose", proposal->author, proposal->created_ms, proposal->reason});
    for (size_t i = 0; i < shown->reviews.count; i++)
        put_entry(out, &shown->reviews.items[i]);
    return TW_OK;
}
