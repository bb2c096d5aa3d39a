#include "server/api/routes.h"

#include <microhttpd.h>
#include <string.h>
#include <unistr.h>

#include "server/api/call.h"

const tw_resource *const tw_resources[] = {
    &tw_accuracy_resource,  &tw_exports_resource,  &tw_locks_resource,     &tw_graphs_resource,  &tw_imports_resource,
    &tw_metrics_resource,   &tw_openapi_resource,  &tw_options_resource,   &tw_page_resource,    &tw_plans_resource,
    &tw_platforms_resource, &tw_programs_resource, &tw_proposals_resource, &tw_results_resource, &tw_studies_resource,
    &tw_tilings_resource,   &tw_tokens_resource,   &tw_workloads_resource,
};
const size_t tw_resource_count = TW_COUNT(tw_resources);

const char *const tw_method_names[TW_METHOD_COUNT] = {"GET", "POST", "PATCH", "DELETE"};
const char *const tw_role_names[TW_ROLE_COUNT + 1] = {"anyone", "viewer", "tuner", "reviewer", "admin"};

typedef struct {
    const char *start;
    size_t length;
} span;

static bool path_matches(const char *pattern, const char *path, span out_params[TW_MAX_PATH_PARAMS])
{
    size_t count = 0;
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t length = strcspn(path, strcmp(pattern, "{path}") == 0 ? "?" : "/?");
        if (length == 0)
            return false;
        assert(count < TW_MAX_PATH_PARAMS);
        out_params[count++] = (span){path, length};
        path += length;
        pattern = strchr(pattern, '}') + 1;
    }
    return *path == '\0' || *path == '?';
}

/* Decoding comes after splitting, so that an escaped "/" or "&" stays part of a name. */
static tw_status decode(tw_call *call, span raw, bool is_query, const char **out_text, tw_error *err)
{
    char *text = tw_arena_strndup(&call->service.arena, raw.start, raw.length);
    if (!text)
        return tw_fail_memory(err);
    for (char *plus = text; is_query && (plus = strchr(plus, '+'));)
        *plus = ' ';
    size_t length = MHD_http_unescape(text);
    if (strlen(text) != length || u8_check((const uint8_t *)text, length))
        return tw_fail(err, TW_MALFORMED, "the URL must decode to UTF-8 text");
    *out_text = text;
    return TW_OK;
}

static bool lists_word(const char *words, const char *word)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (strncmp(words, word, length) == 0 && word[length] == '\0')
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static tw_status add_query_item(tw_call *call, span item, tw_error *err)
{
    size_t name_length = strcspn(item.start, "=&");
    size_t value_start = name_length + (name_length < item.length);
    tw_pair pair;
    TW_TRY(decode(call, (span){item.start, name_length}, true, &pair.name, err));
    TW_TRY(decode(call, (span){item.start + value_start, item.length - value_start}, true, &pair.value, err));

    const char *known = call->route->query ? call->route->query : "";
    if (!lists_word(known, pair.name))
        return tw_fail(err, TW_INVALID, "unknown query parameter \"%.64s\"; this route takes: %s", pair.name,
                       *known ? known : "none");
    if (tw_call_query(call, pair.name))
        return tw_fail(err, TW_INVALID, "query parameter \"%s\" is given twice", pair.name);
    if (*pair.value == '\0') /* As a form sends a field that is left blank. */
        return TW_OK;
    tw_pair *kept = TW_PUSH(&call->service.arena, &call->query);
    if (!kept)
        return tw_fail_memory(err);
    *kept = pair;
    return TW_OK;
}

static tw_status accept_route(tw_call *call, const tw_route *route, const span *params, const char *target,
                              tw_error *err)
{
    call->route = route;
    for (size_t i = 0; i < TW_MAX_PATH_PARAMS && params[i].start; i++)
        TW_TRY(decode(call, params[i], false, &call->params[i], err));
    /* A link to the page may have picked up parameters on its way. */
    for (const char *at = strchr(target, '?'); at && call->resource != &tw_page_resource; at = strchr(at + 1, '&')) {
        span item = {at + 1, strcspn(at + 1, "&")};
        if (item.length > 0)
            TW_TRY(add_query_item(call, item, err));
    }
    return TW_OK;
}

static tw_status refuse_method(tw_call *call, const char *method, const bool *allowed, tw_error *err)
{
    tw_bytes list = {0};
    for (tw_method other = 0; other < TW_METHOD_COUNT; other++) {
        if (allowed[other])
            tw_bytes_printf(&list, "%s%s", list.size ? ", " : "", tw_method_names[other]);
    }
    const char *allow = tw_bytes_finish(&list, &call->service.arena);
    TW_TRY(tw_call_header(call, "Allow", allow, err));
    call->failure_status = MHD_HTTP_METHOD_NOT_ALLOWED;
    return tw_fail(err, TW_NOT_FOUND, "this path takes %s, not %.16s", allow, method);
}

tw_status tw_routes_match(tw_call *call, const char *method, const char *target, tw_error *err)
{
    bool is_in_api = strncmp(target, TW_API_PREFIX "/", strlen(TW_API_PREFIX "/")) == 0;
    const char *path = is_in_api ? target + strlen(TW_API_PREFIX) : target;
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    bool allowed[TW_METHOD_COUNT] = {false}, is_known = false;

    for (size_t i = 0; i < tw_resource_count; i++) {
        const tw_resource *resource = tw_resources[i];
        for (const tw_route *route = resource->routes; route->pattern && resource->is_at_root != is_in_api; route++) {
            span params[TW_MAX_PATH_PARAMS] = {{0}};
            if (!path_matches(route->pattern, path, params))
                continue;
            if (strcmp(wanted, tw_method_names[route->method]) == 0) {
                call->resource = resource;
                return accept_route(call, route, params, path, err);
            }
            allowed[route->method] = is_known = true;
        }
    }
    if (is_known)
        return refuse_method(call, method, allowed, err);
    return tw_fail(err, TW_NOT_FOUND, "no such path; " TW_API_PREFIX "/openapi.json lists the routes");
}
