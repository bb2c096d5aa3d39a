#include "server/formats/proposal_markdown.h"

#include <string.h>

#include "tiling/core/arithmetic.h"

/* On one line, and never at its start, so only inline markup needs escaping. */
static void put_text(tw_bytes *out, const char *text)
{
    for (; text && *text; text++) {
        if (strchr("\\`*_[]<>|~&#$@", *text))
            tw_bytes_puts(out, "\\");
        tw_bytes_append(out, (unsigned char)*text < ' ' ? " " : text, 1);
    }
}

static void put_json_as_text(tw_bytes *out, const cJSON *json)
{
    tw_bytes text = {0};
    tw_put_tree(&text, NULL, json);
    put_text(out, cJSON_IsString(json) ? json->valuestring : text.data);
    out->failed |= text.failed;
    tw_bytes_deinit(&text);
}

/* JSON is one line that starts with a brace, so it cannot close the fence. */
static void put_config(tw_bytes *out, const cJSON *side)
{
    const char *python = tw_json_text_or(side, "python", NULL);
    if (python && *python) {
        tw_bytes_printf(out, "```python\n%s\n```\n\n", python);
        return;
    }
    tw_bytes_puts(out, "```json\n");
    tw_put_tree(out, NULL, tw_json_get(side, "config"));
    tw_bytes_puts(out, "\n```\n\n");
}

static void put_verdict(tw_bytes *out, const cJSON *side)
{
    if (!tw_json_get(side, "speedup"))
        tw_bytes_puts(out, tw_json_get(side, "verdict") ? "not measured" : "");
    else if (cJSON_IsTrue(tw_json_get(side, "enough_samples")))
        tw_bytes_printf(out, "%s (%.2f×)", tw_json_text_or(side, "verdict", NULL), tw_json_number(side, "speedup"));
    else
        tw_bytes_printf(out, "too few samples to tell (%.2f×)", tw_json_number(side, "speedup"));
}

static void put_row(tw_bytes *out, const char *label, const cJSON *side)
{
    const cJSON *measured = tw_json_get(side, "measured");
    tw_bytes_printf(out, "| %s | ", label);
    if (measured)
        tw_bytes_printf(out, "%.6g", tw_json_number(measured, "median_us"));
    tw_bytes_puts(out, " | ");
    if (tw_json_get(measured, "low_us"))
        tw_bytes_printf(out, "%.6g to %.6g", tw_json_number(measured, "low_us"), tw_json_number(measured, "high_us"));
    tw_bytes_printf(out, " | %.0f | ", measured ? tw_json_number(measured, "count") : 0);
    if (tw_json_get(side, "predicted_us"))
        tw_bytes_printf(out, "%.4g", tw_json_number(side, "predicted_us"));
    tw_bytes_puts(out, " | ");
    put_verdict(out, side);
    tw_bytes_puts(out, " |\n");
}

static void put_evidence(tw_bytes *out, const cJSON *evidence)
{
    static const char *const sides[][2] = {{"proposed", "Proposed"},
                                           {"choice", "Current choice"},
                                           {"best_other", "Best other option"},
                                           {"vendor", "Vendor's kernel"}};
    tw_bytes_puts(out, "| | Measured median, µs | 95% interval | Samples | Predicted, µs | The proposal is |\n"
                       "|---|--:|--:|--:|--:|---|\n");
    for (size_t i = 0; i < TW_COUNT(sides); i++) {
        if (tw_json_get(evidence, sides[i][0]))
            put_row(out, sides[i][1], tw_json_get(evidence, sides[i][0]));
    }
    if (tw_json_get(evidence, "env")) {
        tw_bytes_puts(out, "\nEnvironment: ");
        put_json_as_text(out, tw_json_get(evidence, "env"));
        tw_bytes_puts(out, "\n");
    }
}

static void put_entry(tw_bytes *out, const char *act, const cJSON *entry, const char *text)
{
    tw_bytes_printf(out, "- **%s**, %.10s", act, tw_json_text_or(entry, "created_at", NULL));
    if (tw_json_text_or(entry, "author", NULL))
        tw_bytes_puts(out, ", by ");
    put_text(out, tw_json_text_or(entry, "author", NULL));
    if (text)
        tw_bytes_puts(out, ": ");
    put_text(out, text);
    tw_bytes_puts(out, "\n");
}

void tw_proposal_markdown(tw_bytes *out, const cJSON *proposal)
{
    const cJSON *evidence = tw_json_get(proposal, "evidence"), *reviews = tw_json_get(proposal, "reviews"), *review;
    tw_bytes_puts(out, "### Tile for ");
    put_text(out, tw_json_text_or(proposal, "workload_title", NULL));
    tw_bytes_puts(out, " on ");
    put_text(out, tw_json_text_or(proposal, "platform", NULL));
    tw_bytes_printf(out, "\n\nTilewright proposal %s, %s. Workload `%s`.\n\n", tw_json_text_or(proposal, "id", NULL),
                    tw_json_text_or(proposal, "state", NULL), tw_json_text_or(proposal, "workload", NULL));
    put_config(out, tw_json_get(evidence, "proposed"));
    put_evidence(out, evidence);
    tw_bytes_puts(out, "\n");
    put_entry(out, "propose", proposal, tw_json_text_or(proposal, "reason", NULL));
    cJSON_ArrayForEach(review, reviews)
        put_entry(out, tw_json_text_or(review, "verdict", NULL), review, tw_json_text_or(review, "text", NULL));
}
