/* Plans of several buckets as text: their totals, and then each kernel across them. */
#include <string.h>

#include "server/cli/duration.h"
#include "server/cli/plan_table.h"
#include "server/formats/config_json.h"
#include "tiling/config/text.h"
#include "tiling/core/arithmetic.h"

typedef struct {
    tw_bytes *out;
    tw_arena *arena;
    const tw_bucket_report *report;
    int name_columns;
} printer;

static const char *name_of(const printer *p, size_t bucket)
{
    tw_bytes name = {0};
    tw_put_bucket_name(&name, p->report->request, bucket);
    const char *text = tw_bytes_finish(&name, p->arena);
    p->out->failed |= !text;
    return text ? text : "";
}

static void put_totals(const printer *p)
{
    tw_bytes_printf(p->out, "%-*s       TIME  KERNELS  PEAK MEMORY\n", p->name_columns, "BUCKET");
    for (size_t b = 0; b < p->report->count; b++) {
        const tw_plan *plan = p->report->buckets[b].plan;
        tw_bytes_printf(p->out, "%-*s %10s %8zu %12s", p->name_columns, name_of(p, b),
                        tw_time_text_of(plan->totals.time_us).text, plan->kernels.count,
                        tw_size_text_of(plan->memory.peak_bytes).text);
        if (tw_plan_exceeds_memory(plan, p->report->buckets[b].request->target))
            tw_bytes_puts(p->out, "  does not fit");
        if (plan->unplanned.count > 0)
            tw_bytes_printf(p->out, "  leaves out %zu unplanned; plan it alone to see why", plan->unplanned.count);
        tw_bytes_puts(p->out, "\n");
    }
}

static void put_config(const printer *p, const tw_kernel_site *site, size_t bucket, const tw_config *config)
{
    const tw_tiling_context context = tw_site_context(site, p->report->buckets, bucket);
    const char *text = tw_config_text(p->arena, config);
    tw_python python;
    tw_error err;
    if (!text || tw_tiling_python(&context, p->arena, config, &python, &err) != TW_OK) {
        p->out->failed = true;
        return;
    }
    python = tw_config_has_named_stages(config) ? (tw_python){0} : python;
    tw_put_tile_cell(p->out, &python, text);
    if (python.has_loop) {
        tw_bytes calls = {0};
        tw_config_print_python(config, &calls);
        tw_bytes_puts(p->out, " ");
        tw_put_tile_cell(p->out, &(tw_python){tw_bytes_finish(&calls, p->arena)}, text);
    }
}

static void put_row(const printer *p, const tw_kernel_site *site, size_t bucket)
{
    const tw_kernel_group *group = tw_site_group(site, p->report->buckets, bucket);
    tw_bytes_printf(p->out, "  %-*s %10s  %-7s  ", p->name_columns, name_of(p, bucket),
                    tw_time_text_of(group->time_us).text, tw_bound_names[group->option.prediction.bound]);
    if (p->report->request->has_loss)
        tw_bytes_printf(p->out, "tile %zu %+5.1f%%  ", site->cells[bucket].tile + 1, 100 * site->cells[bucket].loss);
    put_config(p, site, bucket, &group->option.config);
    if (group->source != TW_SOURCE_PREDICTED)
        tw_bytes_printf(p->out, "  # %s", tw_source_names[group->source]);
    tw_bytes_puts(p->out, "\n");
}

static void put_site(const printer *p, const tw_kernel_site *site)
{
    size_t first = 0;
    while (site->cells[first].group == TW_NONE)
        first++;
    tw_put_terminal_text(p->out, "\n", site->nodes.items[0]);
    if (site->nodes.count > 1)
        tw_bytes_printf(p->out, " and %zu more", site->nodes.count - 1);
    tw_bytes_printf(p->out, ", such as %s\n", p->report->records[first]->groups.items[site->cells[first].group].title);
    for (size_t b = first; b < p->report->count; b++) {
        if (site->cells[b].group != TW_NONE)
            put_row(p, site, b);
    }
    for (size_t t = 0; t < site->tiles.count; t++) {
        tw_bytes_printf(p->out, "  tile %zu: ", t + 1);
        put_config(p, site, tw_first_served(site, t), &site->tiles.items[t]);
        tw_bytes_puts(p->out, site->cut_short && t == 0 ? "  # search cut short: fewer may do\n" : "\n");
    }
}

void tw_bucket_table(tw_bytes *out, tw_arena *arena, const char *graph_name, const tw_bucket_report *report)
{
    printer p = {out, arena, report, (int)strlen("BUCKET")};
    for (size_t b = 0; b < report->count; b++)
        p.name_columns = (int)tw_max(p.name_columns, (int64_t)strlen(name_of(&p, b)));
    tw_put_terminal_text(out, "", graph_name);
    tw_bytes_printf(out, " on %s\n\n", report->records[0]->platform);
    put_totals(&p);
    tw_bytes_puts(out, "\nEach kernel's time, bound and best tile in each bucket");
    if (report->request->has_loss)
        tw_bytes_printf(out, ", and the fewest tiles within %g%% of those", 100 * report->request->loss);
    tw_bytes_puts(out, ":\n");
    for (size_t i = 0; i < report->sites.count; i++)
        put_site(&p, &report->sites.items[i]);
}
