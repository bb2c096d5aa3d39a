/* The fewest tiles as Python: a function for each site, which sets the tile for a size or for an unroll level. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "server/formats/buckets_json.h"
#include "server/formats/config_json.h"
#include "server/formats/tile_export.h"
#include "tiling/config/text.h"
#include "tiling/kernel/tiling.h"

enum { INDENT = 4 };

typedef struct {
    tw_bytes *out;
    tw_arena *arena;
    const tw_bucket_report *report;
    size_t order[TW_MAX_BUCKETS]; /* The buckets, smallest first. */
} exporter;

static int compare_buckets(const void *left, const void *right, void *context)
{
    const tw_bucket_request *request = context;
    for (size_t axis = 0; axis < request->axes.count; axis++) {
        int64_t a = tw_bucket_extent(request, *(const size_t *)left, axis),
                b = tw_bucket_extent(request, *(const size_t *)right, axis);
        if (a != b)
            return a < b ? -1 : 1;
    }
    return 0;
}

/* A dimension's name, unless Python would take it for something else. */
static void put_parameter(const exporter *e, size_t axis)
{
    static const char taken[] =
        " and as assert async await break class continue def del elif else except finally for "
        "from global if import in is lambda nonlocal not or pass pypto raise return stage try while "
        "with yield ";
    const char *name = e->report->request->axes.items[axis].symbol, *word = tw_arena_printf(e->arena, " %s ", name);
    if (word && !strstr(taken, word) && *name >= 'a' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")])
        tw_bytes_puts(e->out, name);
    else
        tw_bytes_printf(e->out, "DIM_%zu", axis);
}

/* TW_NONE where the bucket has no such kernel. */
static size_t tile_at(const tw_kernel_site *site, size_t bucket)
{
    return site->cells[bucket].group == TW_NONE ? TW_NONE : site->cells[bucket].tile;
}

/* The caller names the stage that it is about to compute. */
static void put_stages(tw_bytes *out, int indent, const tw_config *config)
{
    for (const tw_stage *stage = config->stages; stage < config->stages + config->count; stage++) {
        tw_bytes_printf(out, "%*s", indent, "");
        if (stage->name[0])
            tw_bytes_printf(out, "if stage == \"%s\":\n%*s", stage->name, indent + INDENT, "");
        tw_stage_print_python(stage, out);
        tw_bytes_puts(out, "\n");
    }
}

static void put_branch(const exporter *e, const tw_kernel_site *site, size_t bucket, int indent)
{
    if (tile_at(site, bucket) == TW_NONE) {
        tw_bytes_printf(e->out, "%*spass  # At this size the graph has no such kernel.\n", indent, "");
        return;
    }
    const tw_tiling_context context = tw_site_context(site, e->report->buckets, bucket);
    tw_exported_tile *tile = TW_NEW(e->arena, tw_exported_tile, 1);
    const char *text = tw_config_text(e->arena, &site->tiles.items[tile_at(site, bucket)]);
    tw_error err;
    if (tile)
        tile->config = site->tiles.items[tile_at(site, bucket)];
    if (!tile || !text || tw_tiling_python(&context, e->arena, &tile->config, &tile->python, &err) != TW_OK) {
        e->out->failed = true;
        return;
    }
    tw_tiling_warnings(&context, &tile->config, &tile->verdict);
    tw_put_python_notes(e->out, indent, &tile->python, &tile->verdict);
    if (tile->python.has_loop)
        tw_bytes_printf(e->out, "%*s# For a kernel with the loops that `tilewright export python` writes.\n", indent,
                        "");
    if (tile->python.text && tw_config_has_named_stages(&tile->config))
        put_stages(e->out, indent, &tile->config);
    else
        tw_put_tile_calls(e->out, indent, text, tile);
}

/* Whether the branch for the next bucket can take this one too. */
static bool joins_next(const exporter *e, const tw_kernel_site *site, size_t position)
{
    const tw_bucket_request *request = e->report->request;
    size_t bucket = e->order[position], next = e->order[position + 1];
    bool joins = tile_at(site, bucket) == tile_at(site, next);
    for (size_t axis = 0; axis + 1 < request->axes.count; axis++)
        joins &= tw_bucket_extent(request, bucket, axis) == tw_bucket_extent(request, next, axis);
    return joins;
}

/* An axis's greatest value sets no bound, so a size beyond it takes that bucket's tile. */
static void put_condition(const exporter *e, size_t bucket)
{
    const tw_bucket_request *request = e->report->request;
    const char *separator = "";
    for (size_t axis = 0; axis < request->axes.count; axis++) {
        int64_t extent = tw_bucket_extent(request, bucket, axis);
        if (extent == tw_bucket_extent(request, e->order[e->report->count - 1], axis))
            continue;
        tw_bytes_puts(e->out, separator);
        if (request->form == TW_DISPATCH_BY_UNROLL)
            tw_bytes_puts(e->out, "unroll_length");
        else
            put_parameter(e, axis);
        tw_bytes_printf(e->out, " <= %" PRId64, extent);
        separator = " and ";
    }
}

static void put_body(const exporter *e, const tw_kernel_site *site)
{
    size_t last = e->report->count - 1, branches = 0;
    bool varies = false;
    for (size_t b = 0; b < last; b++)
        varies |= tile_at(site, b) != tile_at(site, last);
    for (size_t position = 0; varies && position < last; position++) {
        if (joins_next(e, site, position))
            continue;
        tw_bytes_puts(e->out, branches++ == 0 ? "    if " : "    elif ");
        put_condition(e, e->order[position]);
        tw_bytes_puts(e->out, ":\n");
        put_branch(e, site, e->order[position], 2 * INDENT);
    }
    tw_bytes_puts(e->out, varies ? "    else:\n" : "");
    put_branch(e, site, e->order[last], varies ? 2 * INDENT : INDENT);
}

static void put_function(const exporter *e, size_t index)
{
    const tw_bucket_request *request = e->report->request;
    const tw_kernel_site *site = &e->report->sites.items[index];
    size_t first = tw_first_served(site, 0);
    tw_bytes_printf(e->out, "\n\ndef set_tiles_%zu(", index);
    if (request->form == TW_DISPATCH_BY_UNROLL)
        tw_bytes_puts(e->out, "unroll_length: int");
    for (size_t axis = 0; request->form == TW_DISPATCH_BY_SIZE && axis < request->axes.count; axis++) {
        tw_bytes_puts(e->out, axis > 0 ? ", " : "");
        put_parameter(e, axis);
        tw_bytes_puts(e->out, ": int");
    }
    if (tw_config_has_named_stages(site->tiles.items))
        tw_bytes_puts(e->out, request->axes.count > 0 ? ", stage: str" : "stage: str");
    tw_bytes_puts(e->out, ") -> None:\n    # ");
    tw_put_comment_text(e->out, site->nodes.items[0]);
    if (site->nodes.count > 1)
        tw_bytes_printf(e->out, " and %zu more", site->nodes.count - 1);
    tw_bytes_puts(e->out, ", such as ");
    tw_put_comment_text(e->out, e->report->records[first]->groups.items[site->cells[first].group].title);
    tw_bytes_puts(e->out, "\n");
    put_body(e, site);
}

void tw_export_dispatch(tw_bytes *out, tw_arena *arena, const tw_bucket_report *report)
{
    exporter e = {out, arena, report};
    tw_bucket_request request = *report->request;
    for (size_t b = 0; b < report->count; b++)
        e.order[b] = b;
    qsort_r(e.order, report->count, sizeof *e.order, compare_buckets, &request);
    tw_bytes_printf(
        out,
        "\"\"\"Tiles from Tilewright, each within %g%% of its bucket's best.\n\nCall a function just before the "
        "operators that it names.\n%s\n\"\"\"\n\n# For ",
        100 * request.loss,
        request.form == TW_DISPATCH_BY_SIZE
            ? "Only the buckets were judged. Any other size takes the tile of the smallest bucket that holds it."
            : "Give it the level of: for start, unroll_length in pypto.loop_unroll(0, n, 1, unroll_list=UNROLL_LIST)");
    tw_put_comment_text(out, report->records[0]->platform);
    tw_bytes_puts(out, ".\nimport pypto\n");
    for (size_t b = report->count; request.form == TW_DISPATCH_BY_UNROLL && b-- > 0;)
        tw_bytes_printf(out, "%s%" PRId64 "%s", b + 1 == report->count ? "\nUNROLL_LIST = [" : ", ",
                        tw_bucket_extent(&request, e.order[b], 0), b == 0 ? "]\n" : "");
    for (size_t i = 0; i < report->sites.count; i++)
        put_function(&e, i);
}
