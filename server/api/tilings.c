/* One operator's tiling, on request, and the tilers that answer. */
#include <stdlib.h>
#include <string.h>

#include "platform/figures.h"
#include "server/api/platforms.h"
#include "server/api/positions.h"
#include "server/api/routes.h"
#include "server/api/workloads.h"
#include "server/formats/compile_info.h"
#include "server/formats/config_json.h"
#include "server/formats/option_json.h"
#include "server/formats/workload_json.h"
#include "server/service/calibration.h"
#include "server/service/memo.h"
#include "tiling/kernel/answer.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/registry.h"
#include "tiling/kernel/tiling.h"

enum { MAX_ALTERNATIVES = 100, MAX_TILER_NAME = 64, MAX_COMPILE_INFO_BYTES = 65536 };

typedef struct {
    tw_lru *answers;
    tw_memo *compile_infos;
} caches;

static void close_caches(void *state)
{
    caches *shared = state;
    tw_lru_close(shared->answers);
    if (shared->compile_infos)
        tw_memo_close(shared->compile_infos);
    free(shared);
}

static void *open_caches(void)
{
    caches *shared = malloc(sizeof *shared);
    if (!shared)
        return NULL;
    *shared = (caches){tw_lru_open(TW_MIB(8)), tw_memo_open(TW_MIB(2))};
    if (shared->answers && shared->compile_infos)
        return shared;
    close_caches(shared);
    return NULL;
}

static const caches *caches_of(const tw_call *call)
{
    return tw_call_state(call, &tw_tilings_resource);
}

typedef struct {
    const char *text;
    const tw_platform *platform; /* NULL if the request names none. */
} compile_info;

static tw_status parse_compile_info(tw_service *service, void *context, tw_arena *arena, const void **out_platform,
                                    tw_error *err)
{
    const compile_info *info = context;
    tw_platform *platform = TW_NEW(arena, tw_platform, 1);
    if (!platform)
        return tw_fail_memory(err);
    *out_platform = platform;
    const cJSON *json;
    /* The body parsed, so text inside it that does not is a wrong field. */
    if (tw_json_parse(&service->arena, info->text, strlen(info->text), &json, err) != TW_OK)
        return err->status = TW_INVALID;
    return tw_compile_info_read(json, info->platform, platform, err);
}

/* CANN keeps compile info as text, and people paste either that or the object. */
static tw_status read_compile_text(tw_call *call, const cJSON *json, const char **out_text, tw_error *err)
{
    *out_text = cJSON_GetStringValue(json);
    if (!*out_text) {
        tw_bytes text = {0};
        tw_put_tree(&text, NULL, json);
        *out_text = tw_bytes_finish(&text, &call->service.arena);
    }
    if (!*out_text)
        return tw_fail_memory(err);
    if (strlen(*out_text) > MAX_COMPILE_INFO_BYTES)
        return tw_fail(err, TW_TOO_LARGE, "compile info has at most %d bytes", MAX_COMPILE_INFO_BYTES);
    return TW_OK;
}

/* Parses it once for each text and platform, whatever the operator. A platform never changes, so its name will do. */
static tw_status apply_compile_info(tw_call *call, compile_info *info, tw_platform *out_platform, tw_error *err)
{
    const char *key =
        tw_arena_printf(&call->service.arena, "%s/%s", info->platform ? info->platform->name : "", info->text);
    if (!key)
        return tw_fail_memory(err);
    const void *parsed;
    TW_TRY(tw_memo_get(caches_of(call)->compile_infos, &call->service, key, parse_compile_info, info, &parsed, err));
    *out_platform = *(const tw_platform *)parsed;
    return TW_OK;
}

static tw_status read_chip(tw_call *call, const cJSON *body, tw_platform *out_platform, tw_tiling_context *context,
                           tw_error *err)
{
    tw_platform named;
    compile_info info = {.platform = tw_json_get(body, "platform") ? &named : NULL};
    const cJSON *json = tw_json_get(body, "compile_info");
    if (!info.platform && !json)
        return tw_at_key(
            tw_fail(
                err, TW_INVALID,
                "tiling needs a \"platform\", or \"compile_info\" with \"hardware_info\", and the request has neither"),
            "platform", err);
    if (info.platform) {
        TW_TRY(tw_service_platform_field(&call->service, body, "platform", &named, err));
        *out_platform = named;
    }
    if (json) {
        TW_TRY(tw_at_key(read_compile_text(call, json, &info.text, err), "compile_info", err));
        TW_TRY(tw_at_key(apply_compile_info(call, &info, out_platform, err), "compile_info", err));
    }
    TW_TRY(tw_at_key(tw_platform_check_plannable(out_platform, err), info.platform ? "platform" : "compile_info", err));
    context->target = &out_platform->target;
    context->compile_info = info.text;
    /* A platform's results say nothing of a chip with other figures. */
    if (info.platform && tw_figures_compare(&named.target, &out_platform->target) == TW_FIGURE_COUNT)
        return tw_service_calibration(&call->service, &named, &context->calibration, err);
    return TW_OK;
}

static tw_status read_workload(tw_call *call, const cJSON *body, tw_workload *out_workload, tw_error *err)
{
    const cJSON *json = tw_json_get(body, "workload");
    if (!json)
        return tw_operator_read(&call->service.arena, body, out_workload, err);
    for (const char *const *key = TW_KEYS("op", "inputs", "outputs", "attrs"); *key; key++) {
        if (tw_json_get(body, *key))
            return tw_at_key(tw_fail(err, TW_INVALID, "give either an operator or a \"workload\", not both"), *key,
                             err);
    }
    tw_known_workload known;
    TW_TRY(tw_at_key(tw_service_workload(&call->service, json, &known, err), "workload", err));
    if (!known.planned)
        return tw_at_key(tw_fail(err, TW_UNSUPPORTED, "a custom workload has no tiling"), "workload", err);
    *out_workload = *known.planned;
    return TW_OK;
}

static tw_status read_question(const tw_call *call, const cJSON *body, tw_config *config, tw_question *out_question,
                               tw_error *err)
{
    int64_t alternatives = 0;
    bool is_cached = true;
    TW_TRY(tw_json_field_int(body, "alternatives", TW_OPTIONAL, 0, MAX_ALTERNATIVES, &alternatives, err));
    TW_TRY(tw_json_field_bool(body, "cache", TW_OPTIONAL, &is_cached, err));
    const cJSON *json = tw_json_get(body, "config");
    if (json && alternatives > 0)
        return tw_at_key(tw_fail(err, TW_INVALID, "alternatives come from a search, so leave out \"config\""),
                         "alternatives", err);
    *out_question =
        (tw_question){json ? config : NULL, (size_t)alternatives, is_cached ? caches_of(call)->answers : NULL};
    return json ? tw_at_key(tw_config_read(json, config, err), "config", err) : TW_OK;
}

static void explain_refusal(tw_call *call, const tw_tiling_context *context, const tw_config *config,
                            const tw_verdict *verdict)
{
    tw_bytes *problem = tw_call_problem(call);
    tw_put_findings(problem, "violations", &verdict->violations);
    tw_put_findings(problem, "warnings", &verdict->warnings);
    tw_config nearest;
    if (config && tw_tiling_nearest(context, &call->service.arena, config, &nearest))
        tw_put_config(problem, "nearest", &nearest);
    else
        tw_put_null(problem, "nearest");
}

static void put_option_fields(tw_bytes *out, const tw_option *option, const tw_target *target)
{
    tw_put_config_fields(out, &option->config);
    tw_put_prediction_fields(out, option, target);
}

static void put_answer(tw_bytes *out, const tw_workload *workload, const tw_platform *platform, const tw_answer *answer,
                       const tw_findings *warnings)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "platform", platform->name);
    put_option_fields(out, answer->options.items, &platform->target);
    tw_put_findings(out, "warnings", warnings);
    tw_put_string(out, "cache", tw_cache_status_names[answer->cache]);
    tw_put_bool(out, "cut_short", answer->options.cut_short);
    tw_put_tiling_fields(out, workload, answer->tiler, &answer->tiling);
    tw_put_array(out, "alternatives");
    for (size_t i = 1; i < answer->options.count; i++) {
        tw_put_object(out, NULL);
        put_option_fields(out, &answer->options.items[i], &platform->target);
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_end_object(out);
}

static tw_status create_tiling(tw_call *call, tw_error *err)
{
    const cJSON *body;
    TW_TRY(tw_call_object(call,
                          TW_KEYS("op", "inputs", "outputs", "attrs", "workload", "platform", "compile_info", "config",
                                  "template", "alternatives", "cache"),
                          &body, err));
    tw_workload workload;
    tw_platform platform;
    tw_registry overlay = {0};
    tw_tiling_context context = {.workload = &workload, .registry = &overlay};
    tw_config config;
    tw_question question;
    tw_tiler_list tilers;
    TW_TRY(read_workload(call, body, &workload, err));
    TW_TRY(read_chip(call, body, &platform, &context, err));
    TW_TRY(read_question(call, body, &config, &question, err));
    TW_TRY(tw_json_field_string(body, "template", TW_OPTIONAL, MAX_TILER_NAME, &overlay.only, err));
    TW_TRY(tw_at_key(tw_registry_list(&overlay, &tilers, err), "template", err));

    tw_answer answer;
    tw_verdict verdict;
    tw_status status = tw_tiling_answer(&context, &question, &call->service.arena, &answer, &verdict, err);
    if (status == TW_OK)
        put_answer(&call->out, &workload, &platform, &answer, &verdict.warnings);
    if (status != TW_INFEASIBLE)
        return status;
    explain_refusal(call, &context, question.config, &verdict);
    return question.config ? tw_at_key(status, "config", err) : status;
}

static void put_nearest(tw_call *call, const tw_tiling_context *context, const tw_config *config)
{
    tw_config nearest;
    tw_option option;
    tw_error unused;
    if (!tw_tiling_nearest(context, &call->service.arena, config, &nearest) ||
        tw_tiling_evaluate(context, &call->service.arena, &nearest, &option, NULL, &unused) != TW_OK) {
        tw_put_null(&call->out, "nearest");
        return;
    }
    tw_put_object(&call->out, "nearest");
    put_option_fields(&call->out, &option, context->target);
    tw_end_object(&call->out);
}

static tw_status put_verdict_fields(tw_call *call, const tw_tiling_context *context, const cJSON *json,
                                    tw_verdict *verdict, tw_error *err)
{
    tw_config config;
    if (tw_config_read(json, &config, err) != TW_OK) {
        tw_verdict_violate(verdict, "config.unreadable", "%s%s%s", err->path, *err->path ? ": " : "", err->message);
        return TW_OK;
    }
    tw_option option;
    tw_status status = tw_tiling_evaluate(context, &call->service.arena, &config, &option, verdict, err);
    if (status == TW_OK)
        put_option_fields(&call->out, &option, context->target);
    if (status != TW_INFEASIBLE || verdict->violations.count == 0)
        return status;
    tw_put_config_fields(&call->out, &config);
    tw_put_buffers(&call->out, verdict->buffer_bytes, context->target);
    put_nearest(call, context, &config);
    return TW_OK;
}

/* For an editor, to which a wrong or half-typed tile is an answer and no failure. */
static tw_status check_tiling(tw_call *call, tw_error *err)
{
    const cJSON *body;
    TW_TRY(tw_call_object(call,
                          TW_KEYS("op", "inputs", "outputs", "attrs", "workload", "platform", "compile_info", "config"),
                          &body, err));
    const cJSON *config = tw_json_get(body, "config");
    if (!config)
        return tw_at_key(tw_fail(err, TW_INVALID, "give the config to check"), "config", err);
    tw_workload workload;
    tw_platform platform;
    tw_tiling_context context = {.workload = &workload};
    TW_TRY(read_workload(call, body, &workload, err));
    TW_TRY(read_chip(call, body, &platform, &context, err));

    tw_verdict verdict = {0};
    tw_put_object(&call->out, NULL);
    tw_put_string(&call->out, "platform", platform.name);
    TW_TRY(put_verdict_fields(call, &context, config, &verdict, err));
    tw_put_bool(&call->out, "valid", verdict.violations.count == 0);
    tw_put_findings(&call->out, "violations", &verdict.violations);
    tw_put_findings(&call->out, "warnings", &verdict.warnings);
    tw_end_object(&call->out);
    return TW_OK;
}

static void put_layout_fields(tw_bytes *out, const tw_tiling_layout *layout)
{
    tw_put_string(out, "struct", layout->struct_name);
    tw_put_int(out, "size", (int64_t)tw_layout_size(layout));
    tw_put_string(out, "tiling_key", layout->key_meaning);
    tw_put_array(out, "fields");
    size_t offset = 0;
    for (const tw_tiling_field *field = layout->fields; field < layout->fields + layout->field_count; field++) {
        tw_put_object(out, NULL);
        tw_put_string(out, "name", field->name);
        tw_put_string(out, "type", tw_field_types[field->type].c_name);
        tw_put_int(out, "count", (int64_t)field->count);
        tw_put_int(out, "offset", (int64_t)offset);
        tw_put_string(out, "meaning", field->meaning);
        tw_end_object(out);
        offset += tw_field_size(field);
    }
    tw_end_array(out);
    tw_bytes header = {0};
    tw_layout_print_header(layout, &header);
    tw_put_string(out, "header", header.data);
    out->failed |= header.failed;
    tw_bytes_deinit(&header);
}

static void put_tiler(tw_bytes *out, const tw_tiler *tiler)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "name", tiler->name);
    if (tiler->ops) {
        tw_put_array(out, "ops");
        for (const char *const *op = tiler->ops; *op; op++)
            tw_put_string(out, NULL, *op);
        tw_end_array(out);
    } else {
        tw_put_null(out, "ops");
    }
    tw_put_int(out, "priority", tiler->priority);
    if (tiler->layout)
        put_layout_fields(out, tiler->layout);
    tw_end_object(out);
}

static tw_status list_tilers(tw_call *call, tw_error *err)
{
    tw_tiler_list tilers;
    tw_page page;
    size_t first, end;
    TW_TRY(tw_registry_list(NULL, &tilers, err));
    TW_TRY(tw_api_page_of(call, tilers.count, &page, &first, &end, err));
    tw_put_list(&call->out, "tilers");
    for (size_t i = first; i < end; i++)
        put_tiler(&call->out, tilers.items[i]);
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status get_header(tw_call *call, tw_error *err)
{
    tw_tiler_list tilers;
    if (tw_registry_list(&(tw_registry){.only = call->params[0]}, &tilers, err) != TW_OK)
        return err->status = TW_NOT_FOUND;
    if (!tilers.items[0]->layout)
        return tw_fail(err, TW_NOT_FOUND, "the %s tiler has no tiling data", tilers.items[0]->name);
    call->reply_type = "text/plain; charset=utf-8";
    tw_layout_print_header(tilers.items[0]->layout, &call->out);
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_POST, "/tilings", TW_VIEWER, TW_WORKER, TW_MIB(4), create_tiling},
    {TW_POST, "/tilings/check", TW_VIEWER, TW_WORKER, TW_MIB(4), check_tiling},
    {TW_GET, "/tilers", TW_VIEWER, TW_READER, 0, list_tilers, "limit cursor"},
    {TW_GET, "/tilers/{name}/header", TW_VIEWER, TW_READER, 0, get_header},
    {0},
};

const tw_resource tw_tilings_resource = {.routes = routes, .open = open_caches, .close = close_caches};
