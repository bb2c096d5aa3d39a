#include "server/api/call.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <string.h>

tw_status tw_call_json(tw_call *call, const cJSON **out_json, tw_error *err)
{
    if (call->body_size == 0)
        return tw_fail(err, TW_MALFORMED, "the request needs a JSON body");
    return tw_json_parse(&call->service.arena, call->body, call->body_size, out_json, err);
}

tw_status tw_call_object(tw_call *call, const char *const *keys, const cJSON **out_json, tw_error *err)
{
    TW_TRY(call->body_size ? tw_call_json(call, out_json, err)
                           : tw_json_parse(&call->service.arena, "{}", 2, out_json, err));
    return tw_json_object(*out_json, keys, err);
}

const char *tw_call_query(const tw_call *call, const char *name)
{
    for (size_t i = 0; i < call->query.count; i++) {
        if (strcmp(call->query.items[i].name, name) == 0)
            return call->query.items[i].value;
    }
    return NULL;
}

tw_status tw_call_query_required(const tw_call *call, const char *name, const char **out_value, tw_error *err)
{
    *out_value = tw_call_query(call, name);
    return *out_value ? TW_OK : tw_fail(err, TW_INVALID, "the query parameter \"%s\" is required", name);
}

tw_status tw_call_query_int(const tw_call *call, const char *name, int64_t min, int64_t max, int64_t *out_value,
                            tw_error *err)
{
    const char *text = tw_call_query(call, name);
    if (!text || tw_parse_int(text, min, max, out_value))
        return TW_OK;
    return tw_fail(err, TW_INVALID, "query parameter \"%s\" must be an integer from %" PRId64 " to %" PRId64, name, min,
                   max);
}

tw_status tw_call_query_word(const tw_call *call, const char *name, const char *const *words, int *out_index,
                             tw_error *err)
{
    const cJSON word = {.type = cJSON_String, .valuestring = (char *)tw_call_query(call, name)};
    if (!word.valuestring || tw_json_word(&word, words, out_index, err) == TW_OK)
        return TW_OK;
    tw_error_prefix(err, "query parameter \"%s\"", name);
    return TW_INVALID;
}

tw_status tw_call_page(const tw_call *call, tw_page *out_page, tw_error *err)
{
    *out_page = (tw_page){.limit = TW_DEFAULT_PAGE, .before = INT64_MAX};
    TW_TRY(tw_call_query_int(call, "limit", 1, INT64_MAX, &out_page->limit, err));
    out_page->limit = tw_min(out_page->limit, TW_MAX_PAGE);
    const char *cursor = tw_call_query(call, "cursor");
    out_page->sort = tw_call_query(call, "sort");
    if (!cursor)
        return tw_call_query_int(call, "offset", 0, INT32_MAX, &out_page->offset, err);
    if (!tw_parse_int(cursor, 1, out_page->sort ? INT32_MAX : INT64_MAX,
                      out_page->sort ? &out_page->offset : &out_page->before))
        return tw_fail(err, TW_INVALID, "\"cursor\" must be the \"next\" of an earlier page");
    return TW_OK;
}

void tw_put_list(tw_bytes *out, const char *plural)
{
    tw_put_object(out, NULL);
    tw_put_array(out, plural);
}

void tw_end_list(tw_bytes *out, const tw_page *page)
{
    tw_end_array(out);
    tw_put_int(out, "total", page->total);
    tw_put_id(out, "next", page->next);
}

tw_status tw_call_header(tw_call *call, const char *name, const char *value, tw_error *err)
{
    tw_pair *header = value ? TW_PUSH(&call->service.arena, &call->headers) : NULL;
    if (!header)
        return tw_fail_memory(err);
    *header = (tw_pair){name, value};
    return TW_OK;
}

tw_status tw_call_attachment(tw_call *call, const char *media_type, const char *file_name, tw_error *err)
{
    call->reply_type = media_type;
    return tw_call_header(call, "Content-Disposition",
                          tw_arena_printf(&call->service.arena, "attachment; filename=\"%s\"", file_name), err);
}

tw_bytes *tw_call_problem(tw_call *call)
{
    if (call->problem.size == 0)
        tw_put_object(&call->problem, NULL);
    return &call->problem;
}

static int http_status_of(const tw_error *err)
{
    static const int statuses[] = {
        [TW_OK] = 500,         [TW_MALFORMED] = 400,   [TW_INVALID] = 422,
        [TW_INFEASIBLE] = 422, [TW_UNSUPPORTED] = 422, [TW_NOT_FOUND] = 404,
        [TW_CONFLICT] = 409,   [TW_TOO_LARGE] = 413,   [TW_UNAUTHENTICATED] = 401,
        [TW_FORBIDDEN] = 403,  [TW_BUSY] = 503,        [TW_NO_SPACE] = 507,
        [TW_INTERNAL] = 500,
    };
    /* A field that names something missing makes the body wrong; the URL was found. */
    return err->status == TW_NOT_FOUND && err->path[0] ? 422 : statuses[err->status];
}

void tw_call_fail(tw_call *call)
{
    call->status = call->failure_status ? call->failure_status : http_status_of(&call->err);
    tw_bytes *out = tw_call_problem(call);
    tw_put_string(out, "title", MHD_get_reason_phrase_for((unsigned)call->status));
    tw_put_int(out, "status", call->status);
    tw_put_string(out, "detail", call->err.message);
    if (call->err.path[0])
        tw_put_string(out, "pointer", call->err.path);
    tw_end_object(out);

    tw_bytes_deinit(&call->out);
    call->out = call->problem;
    call->problem = (tw_bytes){0};
    call->reply_type = "application/problem+json";
    call->static_body = NULL;
    call->stream = NULL;
}

void tw_call_deinit(tw_call *call)
{
    if (call->filtered)
        call->route->filter->close(call->filtered);
    tw_bytes_deinit(&call->out);
    tw_bytes_deinit(&call->problem);
    tw_service_deinit(&call->service);
    tw_arena_deinit(&call->request_arena);
}

void tw_call_defer_write(tw_call *call, tw_call_step *step, void *context)
{
    call->deferred = step;
    call->deferred_context = context;
}

void tw_call_stream(tw_call *call, tw_call_step *step, void *context)
{
    call->stream = step;
    call->stream_context = context;
}
