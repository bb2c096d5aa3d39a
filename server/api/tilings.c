/* One operator's tiling, on request, and the tilers that answer. */
#include <string.h>

#include "server/api/platforms.h"
#include "server/api/positions.h"
#include "server/api/routes.h"
#include "server/api/workloads.h"
#include "server/formats/config_json.h"
#include "server/formats/option_json.h"
#include "server/formats/workload_json.h"
#include "server/service/tilings.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/tiling.h"

enum { MAX_ALTERNATIVES = 100, MAX_TILER_NAME = 64, MAX_COMPILE_INFO_BYTES = 65536 };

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

static tw_status read_chip(tw_call *call, const cJSON *body, tw_tiling_request *request, tw_error *err)
{
    tw_platform named;
    bool is_named = tw_json_get(body, "platform") != NULL;
    const cJSON *json = tw_json_get(body, "compile_info");
    const char *text = NULL;
    if (!is_named && !json)
        return tw_at_key(
            tw_fail(
                err, TW_INVALID,
                "tiling needs a \"platform\", or \"compile_info\" with \"hardware_info\", and the request has neither"),
            "platform", err);
    if (is_named)
        TW_TRY(tw_service_platform_field(&call->service, body, "platform", &named, err));
    if (json)
        TW_TRY(tw_at_key(read_compile_text(call, json, &text, err), "compile_info", err));
    return tw_service_tiling_chip(&call->service, is_named ? &named : NULL, text, request, err);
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

/* Of an operator that has been read. A graph has none, as its kernel is ours to write. */
static void note_written_ranks(const cJSON *body, tw_tiling_context *context)
{
    const cJSON *workload = tw_json_get(body, "workload"), *json = workload ? workload : body;
    const cJSON *inputs = tw_json_get(json, "op") ? tw_json_get(json, "inputs") : NULL;
    for (size_t i = 0; i < TW_COUNT(context->written_ranks); i++)
        context->written_ranks[i] =
            (uint8_t)cJSON_GetArraySize(tw_json_get(cJSON_GetArrayItem(inputs, (int)i), "shape"));
}

static tw_status read_request(tw_call *call, const cJSON *body, tw_tiling_request *request, tw_error *err)
{
    int backend = TW_NO_BACKEND;
    TW_TRY(read_workload(call, body, &request->workload, err));
    TW_TRY(read_chip(call, body, request, err));
    TW_TRY(tw_json_field_word(body, "backend", TW_OPTIONAL, tw_backend_names, &backend, err));
    request->backend = (tw_backend)backend;
    note_written_ranks(body, &request->context);
    return TW_OK;
}

static tw_status read_question(const cJSON *body, tw_config *config, tw_question *out_question, tw_error *err)
{
    int64_t alternatives = 0;
    TW_TRY(tw_json_field_int(body, "alternatives", TW_OPTIONAL, 0, MAX_ALTERNATIVES, &alternatives, err));
    const cJSON *json = tw_json_get(body, "config");
    if (json && alternatives > 0)
        return tw_at_key(tw_fail(err, TW_INVALID, "alternatives come from a search, so leave out \"config\""),
                         "alternatives", err);
    *out_question = (tw_question){json ? config : NULL, (size_t)alternatives};
    return json ? tw_at_key(tw_config_read(json, config, err), "config", err) : TW_OK;
}

static void explain_refusal(tw_call *call, tw_backend backend, const tw_tiling_review *review)
{
    tw_bytes *problem = tw_call_problem(call);
    tw_put_string(problem, "backend", tw_backend_names[backend]);
    tw_put_findings(problem, "violations", &review->verdict.violations);
    tw_put_findings(problem, "warnings", &review->verdict.warnings);
    if (review->has_nearest)
        tw_put_config(problem, "nearest", &review->nearest.config);
    else
        tw_put_null(problem, "nearest");
}

static void put_option_fields(tw_bytes *out, const tw_tiling_context *context, const tw_option *option)
{
    tw_put_config_fields(out, context, &option->config);
    tw_put_prediction_fields(out, option, context->target);
}

/* An option beside the one that the reply is about, which has warnings of its own. */
static void put_other_option(tw_call *call, const char *key, const tw_tiling_context *context, const tw_option *option)
{
    tw_verdict verdict = {0};
    tw_tiling_warnings(context, &option->config, &verdict);
    tw_put_object(&call->out, key);
    put_option_fields(&call->out, context, option);
    tw_put_findings(&call->out, "warnings", &verdict.warnings);
    tw_end_object(&call->out);
}

static void open_reply(tw_bytes *out, const tw_tiling_request *request)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "platform", request->platform.name);
    tw_put_string(out, "backend", tw_backend_names[request->context.backend]);
}

static void put_answer(tw_call *call, const tw_tiling_request *request, const tw_answer *answer,
                       const tw_findings *warnings)
{
    tw_bytes *out = &call->out;
    open_reply(out, request);
    put_option_fields(out, &request->context, answer->options.items);
    tw_put_findings(out, "warnings", warnings);
    tw_put_string(out, "cache", tw_cache_status_names[answer->cache]);
    tw_put_bool(out, "cut_short", answer->options.cut_short);
    tw_put_tiling_fields(out, &request->workload, answer->tiler, &answer->tiling);
    tw_put_array(out, "alternatives");
    for (size_t i = 1; i < answer->options.count; i++)
        put_other_option(call, NULL, &request->context, &answer->options.items[i]);
    tw_end_array(out);
    tw_end_object(out);
}

static tw_status create_tiling(tw_call *call, tw_error *err)
{
    const cJSON *body;
    TW_TRY(tw_call_object(call,
                          TW_KEYS("op", "inputs", "outputs", "attrs", "workload", "platform", "compile_info", "backend",
                                  "config", "template", "alternatives", "cache"),
                          &body, err));
    tw_tiling_request request = {0};
    tw_config config;
    tw_question question;
    tw_tiler_list tilers;
    bool is_cached = true;
    TW_TRY(read_request(call, body, &request, err));
    TW_TRY(read_question(body, &config, &question, err));
    TW_TRY(tw_json_field_bool(body, "cache", TW_OPTIONAL, &is_cached, err));
    TW_TRY(tw_json_field_string(body, "template", TW_OPTIONAL, MAX_TILER_NAME, &request.registry.only, err));
    TW_TRY(tw_at_key(tw_registry_list(&request.registry, &tilers, err), "template", err));

    tw_answer answer;
    tw_tiling_review review;
    tw_status status = tw_service_tiling(&call->service, &request, &question, is_cached, &answer, &review, err);
    if (status == TW_OK)
        put_answer(call, &request, &answer, &review.verdict.warnings);
    if (status != TW_INFEASIBLE)
        return status;
    explain_refusal(call, request.context.backend, &review);
    return question.config ? tw_at_key(status, "config", err) : status;
}

static void put_reviewed_config(tw_call *call, const tw_tiling_context *context, const tw_tiling_review *review)
{
    if (review->verdict.violations.count == 0) {
        put_option_fields(&call->out, context, &review->option);
        return;
    }
    tw_put_config_fields(&call->out, context, &review->option.config);
    tw_put_buffers(&call->out, review->verdict.buffer_bytes, context->target);
    if (review->has_nearest)
        put_other_option(call, "nearest", context, &review->nearest);
    else
        tw_put_null(&call->out, "nearest");
}

/* For an editor, to which a wrong or half-typed tile is an answer and no failure. */
static tw_status check_tiling(tw_call *call, tw_error *err)
{
    const cJSON *body;
    TW_TRY(tw_call_object(
        call, TW_KEYS("op", "inputs", "outputs", "attrs", "workload", "platform", "compile_info", "backend", "config"),
        &body, err));
    const cJSON *json = tw_json_get(body, "config");
    if (!json)
        return tw_at_key(tw_fail(err, TW_INVALID, "give the config to check"), "config", err);
    tw_tiling_request request = {0};
    TW_TRY(read_request(call, body, &request, err));

    tw_config config;
    tw_error unread;
    tw_tiling_review review;
    bool is_read = tw_config_read(json, &config, &unread) == TW_OK;
    TW_TRY(tw_service_check_tiling(&call->service, &request, is_read ? &config : NULL, &review, err));
    open_reply(&call->out, &request);
    if (is_read)
        put_reviewed_config(call, &request.context, &review);
    else
        tw_verdict_violate(&review.verdict, "config.unreadable", "%s%s%s", unread.path, *unread.path ? ": " : "",
                           unread.message);
    tw_put_bool(&call->out, "valid", review.verdict.violations.count == 0);
    tw_put_findings(&call->out, "violations", &review.verdict.violations);
    tw_put_findings(&call->out, "warnings", &review.verdict.warnings);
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

/* A tiler and its twins of other backends share a name and a struct, so they are listed once. */
static tw_tiler_list first_of_each_name(const tw_tiler_list *all)
{
    tw_tiler_list firsts = *all;
    firsts.count = 0;
    for (size_t i = 0; i < all->count; i++) {
        size_t earlier = 0;
        while (strcmp(all->items[earlier]->name, all->items[i]->name) != 0)
            earlier++;
        if (earlier == i)
            firsts.items[firsts.count++] = all->items[i];
    }
    return firsts;
}

static void put_tiler(tw_bytes *out, const tw_tiler *tiler, const tw_tiler_list *all)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "name", tiler->name);
    tw_put_array(out, "backends");
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(all->items[i]->name, tiler->name) == 0)
            tw_put_string(out, NULL, tw_backend_names[all->items[i]->backend]);
    }
    tw_end_array(out);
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
    tw_tiler_list all;
    tw_page page;
    size_t first, end;
    TW_TRY(tw_registry_list(NULL, &all, err));
    tw_tiler_list tilers = first_of_each_name(&all);
    TW_TRY(tw_api_page_of(call, tilers.count, &page, &first, &end, err));
    tw_put_list(&call->out, "tilers");
    for (size_t i = first; i < end; i++)
        put_tiler(&call->out, tilers.items[i], &all);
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

const tw_resource tw_tilings_resource = {.routes = routes};
