#include "server/cli/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "server/api/app.h"
#include "server/api/routes.h"

enum { CONNECT_SECONDS = 10, SILENCE_SECONDS = 300 };

struct tw_client {
    tw_app *app; /* NULL when remote. */
    CURL *curl;
    const char *url;
};

typedef struct {
    CURL *curl;
    FILE *sink;
    long status;
    tw_bytes body; /* What did not go to the sink. */
} reply;

static bool take(reply *answer, const char *data, size_t size)
{
    if (answer->sink && answer->status < 300)
        return size == 0 || fwrite(data, size, 1, answer->sink) == 1;
    tw_bytes_append(&answer->body, data, size);
    return !answer->body.failed;
}

static tw_status fail_output(tw_error *err)
{
    return tw_fail(err, TW_INTERNAL, "cannot write the reply: %s", strerror(errno));
}

static tw_status run_call(tw_call *call, const tw_request *request, const char *target, reply *answer, tw_error *err)
{
    TW_TRY(tw_routes_match(call, request->method, target, err));
    if ((int64_t)request->body_size > call->route->body_limit)
        return tw_fail(err, TW_TOO_LARGE, "larger than the limit of %lld bytes", (long long)call->route->body_limit);
    call->content_type = request->content_type;
    call->body = request->body;
    call->body_size = request->body_size;
    do {
        if (tw_app_run(call) != TW_OK) {
            *err = call->err;
            return err->status;
        }
        answer->status = call->status;
        if (!take(answer, call->out.data, call->out.size))
            return fail_output(err);
    } while (call->stream && call->out.size > 0);
    return TW_OK;
}

static tw_status send_locally(tw_app *app, const tw_request *request, const char *target, reply *answer, tw_error *err)
{
    tw_call call;
    tw_app_init_call(app, &call);
    tw_status status = run_call(&call, request, target, answer, err);
    tw_call_deinit(&call);
    return status;
}

static size_t on_received(char *data, size_t one, size_t size, void *context)
{
    reply *answer = context;
    curl_easy_getinfo(answer->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    return take(answer, data, one * size) ? size : 0;
}

static tw_status fail_transfer(const tw_client *client, CURLcode code, tw_error *err)
{
    if (code == CURLE_WRITE_ERROR)
        return fail_output(err);
    bool is_mistake = code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT ||
                      code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    tw_status status = is_mistake ? TW_INVALID : TW_BUSY;
    return tw_fail(err, status, "cannot reach %s: %s", client->url, curl_easy_strerror(code));
}

static tw_status send_remotely(tw_client *client, tw_arena *arena, const tw_request *request, const char *target,
                               reply *answer, tw_error *err)
{
    size_t length = strlen(client->url);
    const char *url =
        tw_arena_printf(arena, "%.*s%s", (int)length - (client->url[length - 1] == '/'), client->url, target);
    struct curl_slist headers = {tw_arena_printf(arena, "Content-Type: %s", request->content_type), NULL};
    if (!url || !headers.data)
        return tw_fail_memory(err);
    CURL *curl = client->curl;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    if (request->body_size == 0 && strcmp(request->method, "POST") != 0)
        curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
    return code == CURLE_OK ? TW_OK : fail_transfer(client, code, err);
}

static tw_status status_of(long http_status)
{
    switch (http_status) {
    case 401:
        return TW_UNAUTHENTICATED;
    case 403:
        return TW_FORBIDDEN;
    case 404:
        return TW_NOT_FOUND;
    case 409:
        return TW_CONFLICT;
    case 413:
        return TW_TOO_LARGE;
    case 502: /* From a proxy whose server is restarting. */
    case 503:
    case 504:
        return TW_BUSY;
    case 507:
        return TW_NO_SPACE;
    default:
        return http_status < 500 ? TW_INVALID : TW_INTERNAL;
    }
}

static tw_status read_reply(tw_arena *arena, const reply *answer, const cJSON **out_reply, tw_error *err)
{
    *out_reply = NULL;
    const tw_bytes *body = &answer->body;
    tw_status parsing = body->size ? tw_json_parse(arena, body->data, body->size, out_reply, err) : TW_OK;
    if (answer->status < 300)
        return parsing == TW_OK ? TW_OK : tw_fail(err, TW_INVALID, "the reply is not Tilewright's; check --server");
    tw_status status = status_of(answer->status);
    const char *detail = cJSON_GetStringValue(tw_json_get(*out_reply, "detail"));
    const char *pointer = cJSON_GetStringValue(tw_json_get(*out_reply, "pointer"));
    if (!detail)
        return tw_fail(err, status, "the server answered with HTTP status %ld", answer->status);
    tw_error_set(err, status, "%s%s", detail, status == TW_UNAUTHENTICATED ? " (set TILEWRIGHT_TOKEN)" : "");
    snprintf(err->path, sizeof err->path, "%s", pointer ? pointer : "");
    return status;
}

tw_status tw_client_send(tw_client *client, tw_arena *arena, const tw_request *request, const cJSON **out_reply,
                         tw_error *err)
{
    tw_request whole = *request;
    whole.body = whole.body ? whole.body : "";
    whole.body_size = whole.body_size ? whole.body_size : strlen(whole.body);
    whole.content_type = whole.content_type ? whole.content_type : "application/json";
    const char *target = request->path ? tw_arena_printf(arena, TW_API_PREFIX "%s", request->path) : NULL;
    if (!target)
        return tw_fail_memory(err);

    reply answer = {.curl = client->curl, .sink = request->sink};
    tw_status status = client->app ? send_locally(client->app, &whole, target, &answer, err)
                                   : send_remotely(client, arena, &whole, target, &answer, err);
    if (status == TW_OK)
        status = read_reply(arena, &answer, out_reply, err);
    tw_bytes_deinit(&answer.body);
    return status;
}

const char *tw_client_escape(tw_arena *arena, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    const char *copy = escaped ? tw_arena_strdup(arena, escaped) : NULL;
    curl_free(escaped);
    return copy;
}

const char *tw_client_query(tw_arena *arena, const tw_args *args, const char *const *names)
{
    tw_bytes query = {0};
    for (; *names; names++) {
        const char *value = tw_args_get(args, *names), *escaped = value ? tw_client_escape(arena, value) : NULL;
        if (escaped)
            tw_bytes_printf(&query, "%s%s=%s", query.size ? "&" : "", *names, escaped);
        query.failed |= value && !escaped;
    }
    return tw_bytes_finish(&query, arena);
}

static tw_status connect_remotely(tw_client *client, const tw_args *args, tw_error *err)
{
    CURL *curl = client->curl = curl_easy_init();
    if (!curl)
        return tw_fail_memory(err);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    /* A cluster's `http_proxy` is for the internet, and should not be handed the token. */
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_received);
    if (tw_args_get(args, "ca-cert"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, tw_args_get(args, "ca-cert"));
    if (tw_args_get(args, "token")) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, tw_args_get(args, "token"));
    }
    return TW_OK;
}

tw_status tw_client_open(const tw_args *args, tw_store_mode mode, tw_client **out_client, tw_error *err)
{
    bool names_db = tw_args_nth(args, "db", 0);
    if (names_db && tw_args_nth(args, "server", 0))
        return tw_fail(err, TW_INVALID, "give --server or --db, not both");
    tw_client *client = calloc(1, sizeof *client);
    if (!client)
        return tw_fail_memory(err);
    client->url = names_db ? NULL : tw_args_get(args, "server");
    tw_status status = client->url && *client->url ? connect_remotely(client, args, err)
                                                   : tw_app_open(tw_args_get(args, "db"), mode, &client->app, err);
    if (status != TW_OK) {
        tw_client_close(client);
        return status;
    }
    *out_client = client;
    return TW_OK;
}

void tw_client_close(tw_client *client)
{
    if (!client)
        return;
    tw_app_close(client->app);
    curl_easy_cleanup(client->curl);
    free(client);
}
