#include <errno.h>
#include <string.h>

#include "server/cli/bindings.h"
#include "server/cli/command.h"
#include "server/cli/file.h"
#include "server/cli/plan_table.h"
#include "server/formats/graph_file.h"
#include "server/formats/platform_json.h"
#include "server/service/graphs.h"
#include "server/service/plan_evidence.h"
#include "server/service/shared.h"
#include "tiling/config/text.h"

static void explain_refusal(const tw_pin_refusal *refusal)
{
    tw_bytes text = {0};
    const tw_findings *violations = &refusal->verdict.violations;
    for (size_t i = 0; i < violations->count; i++)
        tw_bytes_printf(&text, "%s: %s\n", violations->items[i].rule, violations->items[i].detail);
    if (refusal->has_nearest) {
        tw_bytes_puts(&text, "nearest valid tile: ");
        tw_config_print_python(&refusal->nearest, &text);
        tw_bytes_puts(&text, "\n");
    }
    if (text.data)
        fputs(text.data, stderr);
    tw_bytes_deinit(&text);
}

static tw_status print_plan(tw_args *args, const tw_plan_origin *origin, const tw_plan *plan, tw_error *err)
{
    tw_plan_record record;
    TW_TRY(tw_plan_record_make(&args->arena, origin, plan, &record, err));
    tw_bytes out = {0};
    if (tw_args_switch(args, "json")) {
        tw_put_object(&out, NULL);
        tw_put_plan_fields(&out, &record, TW_VIEW_FULL);
        tw_end_object(&out);
        tw_bytes_puts(&out, "\n");
    } else {
        tw_plan_table(&out, &args->arena, origin, plan, &record);
        if (tw_args_switch(args, "explain"))
            tw_plan_explanation(&out, plan);
    }
    tw_status status = out.failed ? tw_fail_memory(err) : TW_OK;
    if (status == TW_OK && (fwrite(out.data, 1, out.size, stdout) != out.size || fflush(stdout) != 0))
        status = tw_fail(err, TW_INTERNAL, "cannot write the plan: %s", strerror(errno));
    tw_bytes_deinit(&out);
    return status;
}

/* `service` is NULL if there is no database. */
static tw_status plan_file(tw_args *args, tw_service *service, tw_error *err)
{
    const char *platform_name;
    tw_platform platform;
    tw_plan_terms terms;
    TW_TRY(tw_args_required(args, "platform", &platform_name, err));
    TW_TRY(tw_file_find_platform(&args->arena, platform_name, &platform, err));
    TW_TRY(tw_platform_check_plannable(&platform, err));
    TW_TRY(tw_args_terms(args, &terms, err));

    const tw_graph *graph;
    tw_graph_ref ref;
    tw_bound_graph bound;
    TW_TRY(tw_graph_file_read(&args->arena, args->operands[0], &graph, err));
    TW_TRY(tw_graph_bind(&args->arena, graph, &terms.bindings, &bound, err));
    TW_TRY(tw_graph_describe(&args->arena, graph, &ref, err));

    tw_stored_evidence evidence;
    tw_plan_request request = {.graph = &bound, .target = &platform.target, .backend = tw_terms_backend(&terms)};
    if (service)
        TW_TRY(tw_stored_evidence_attach(&evidence, service, &platform, terms.env, &request, err));
    tw_plan plan;
    tw_pin_refusal refusal;
    tw_status status = tw_plan_graph(&args->arena, &request, &plan, &refusal, err);
    if (refusal.node)
        explain_refusal(&refusal);
    TW_TRY(status);
    return print_plan(args, &(tw_plan_origin){ref.row.name, ref.row.digest, &platform, terms}, &plan, err);
}

static tw_status run(tw_args *args, tw_error *err)
{
    if (!tw_args_nth(args, "db", 0) && !tw_args_get(args, "env"))
        return plan_file(args, NULL, err);
    tw_shared shared = {0};
    tw_service service = {&shared};
    tw_status status = tw_shared_init(&shared, tw_args_get(args, "db"), TW_STORE_EXISTING, err);
    if (status == TW_OK)
        status = tw_store_open_reader(shared.store, &service.db, err);
    if (status == TW_OK)
        status = plan_file(args, &service, err);
    tw_service_deinit(&service);
    tw_db_close(service.db);
    tw_shared_deinit(&shared);
    return status;
}

static const tw_flag flags[] = {
    {"platform", "NAME", "a built-in chip, such as Ascend910B1, or a CANN .ini file", "TILEWRIGHT_PLATFORM"},
    {"dim", "NAME=N", "binds a symbolic dimension; repeat it for each"},
    {"dtype", "TYPE", "runs the floating-point tensors in this type, such as float16"},
    TW_SETTINGS_FLAGS,
    {"backend", "NAME", "the toolchain to pick tiles for: pypto or ascendc"},
    {"env", "TEXT", "takes results from this environment of the database"},
    {"explain", NULL, "also lists the launches, and why neighbours were not fused"},
    {"json", NULL, "prints the plan object of POST /api/v1/plans in place of the table"},
    TW_DB_FLAG,
    {0},
};

const tw_command tw_plan_command = {
    .name = "plan",
    .summary = "fuse, tile and schedule a graph or a model's config.json, with no server",
    .usage = "FILE --platform NAME [--dim NAME=N]... [--dtype TYPE] [FLAGS]",
    .description =
        "With --db or --env it takes results and approved choices from a database, and stores nothing. Otherwise\n"
        "every time is a prediction. An ONNX model's weights are not read, and may be absent.\n"
        "\n"
        "  tilewright plan bert-base.onnx --platform Ascend950PR_9579 --dim batch=8 --dim seq=512 \\\n"
        "      --dtype float16\n"
        "  tilewright plan config.json --platform Ascend910B1 --dim batch=16 --dim seq=1 --dim past=4096 \\\n"
        "      --tp 4 --ep 16 --quant w8a8",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
