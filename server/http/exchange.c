#include "server/http/exchange.h"

#include <ctype.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/eventfd.h>

#include "server/api/app.h"
#include "server/api/metrics.h"
#include "server/api/routes.h"
#include "server/api/tokens.h"
#include "server/http/body.h"
#include "tiling/core/clock.h"

enum {
    /* A request earns one more second for each this many bytes of body that have arrived. */
    MIN_BYTES_PER_S = 16 << 10,
    /* A client that is still sending reads no reply, so a refused body is read and dropped, up to this much. */
    MAX_DISCARDED_BYTES = 512 << 20,
    STREAM_BLOCK_BYTES = 32 << 10,
};

static const tw_pair standing_headers[] = {
    {"Content-Security-Policy",
     "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

struct tw_exchange {
    tw_call call;
    tw_front *front;
    struct MHD_Connection *connection;
    int socket;
    enum { READING_HEADERS, READING_BODY, DISCARDING_BODY, RUNNING, REPLYING } stage;
    bool is_suspended;
    tw_exchange *next_returned;
    const char *target;
    const char *method; /* NULL until the headers are in. */
    double started_s;
    tw_body body;
    int64_t discarded_bytes;
    size_t streamed_bytes; /* Of the part that is in `call.out`. */
};

tw_exchange *tw_exchange_begin(tw_front *front, struct MHD_Connection *connection, const char *target)
{
    tw_exchange *exchange = malloc(sizeof *exchange);
    if (!exchange)
        return NULL;
    *exchange = (tw_exchange){.front = front, .connection = connection, .started_s = tw_steady_s()};
    tw_app_init_call(front->app, &exchange->call);
    if (!(exchange->target = tw_arena_strdup(&exchange->call.service.arena, target))) {
        free(exchange);
        return NULL;
    }
    front->in_flight++;
    return exchange;
}

void tw_exchange_end(tw_exchange *exchange)
{
    tw_front *front = exchange->front;
    if (exchange->method) {
        if (exchange->stage < RUNNING) /* The client left before its request was whole. */
            exchange->call.status = MHD_HTTP_REQUEST_TIMEOUT;
        double seconds = tw_steady_s() - exchange->started_s;
        tw_metrics_count_request(&exchange->call, seconds);
        if (front->is_logging)
            tw_log_request(&front->log, exchange->method, exchange->target, &exchange->call, seconds);
    }
    front->in_flight--;
    tw_body_deinit(&exchange->body);
    tw_call_deinit(&exchange->call);
    free(exchange);
}

bool tw_exchange_is_overdue(const tw_exchange *exchange, double now_s, double grace_s)
{
    double allowed_s = grace_s + (double)(exchange->body.size + exchange->discarded_bytes) / MIN_BYTES_PER_S;
    return exchange->stage < RUNNING && now_s > exchange->started_s + allowed_s;
}

bool tw_exchange_is_suspended(const tw_exchange *exchange)
{
    return exchange->is_suspended;
}

static const char *header(const tw_exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/* On one of the app's threads. */
static void hand_back(tw_call *call)
{
    tw_exchange *exchange = call->finished_context;
    tw_front *front = exchange->front;
    pthread_mutex_lock(&front->mutex);
    exchange->next_returned = front->returned;
    front->returned = exchange;
    if (!exchange->next_returned)
        eventfd_write(front->wake_event, 1);
    pthread_mutex_unlock(&front->mutex);
}

void tw_front_resume(tw_front *front)
{
    eventfd_read(front->wake_event, &(eventfd_t){0});
    pthread_mutex_lock(&front->mutex);
    tw_exchange *exchange = front->returned;
    front->returned = NULL;
    pthread_mutex_unlock(&front->mutex);
    for (; exchange; exchange = exchange->next_returned)
        MHD_resume_connection(exchange->connection);
}

/* On one of the app's threads. Nobody else polls the socket of a suspended connection, or closes it. */
static bool has_hung_up(const tw_call *call)
{
    const tw_exchange *exchange = call->finished_context;
    return poll(&(struct pollfd){exchange->socket, POLLRDHUP}, 1, 0) > 0;
}

static void pass_to_app(tw_exchange *exchange)
{
    exchange->socket = MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    exchange->call.is_abandoned = has_hung_up;
    exchange->is_suspended = true;
    exchange->call.finished_context = exchange;
    MHD_suspend_connection(exchange->connection);
    tw_app_start(&exchange->call, hand_back);
}

static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t capacity)
{
    (void)position;
    tw_exchange *exchange = context;
    const tw_call *call = &exchange->call;
    bool was_suspended = exchange->is_suspended;
    exchange->is_suspended = false;
    if (call->err.status != TW_OK)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = call->out.size - exchange->streamed_bytes;
    if (size == 0 && was_suspended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (size == 0) {
        exchange->streamed_bytes = 0;
        pass_to_app(exchange);
        return 0;
    }
    size = size < capacity ? size : capacity;
    memcpy(buffer, call->out.data + exchange->streamed_bytes, size);
    exchange->streamed_bytes += size;
    return (ssize_t)size;
}

static bool client_has_copy(const tw_exchange *exchange)
{
    const char *held = header(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH);
    for (size_t i = 0; held && i < exchange->call.headers.count; i++) {
        const tw_pair *sent = &exchange->call.headers.items[i];
        if (strcmp(sent->name, MHD_HTTP_HEADER_ETAG) == 0 && strstr(held, sent->value))
            return true;
    }
    return false;
}

static struct MHD_Response *make_response(tw_exchange *exchange)
{
    tw_call *call = &exchange->call;
    if (call->stream)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, exchange, NULL);
    if (call->static_body)
        return MHD_create_response_from_buffer(call->static_size, (void *)call->static_body, MHD_RESPMEM_PERSISTENT);
    return MHD_create_response_from_buffer(call->out.size, call->out.data, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result reply(tw_exchange *exchange)
{
    tw_call *call = &exchange->call;
    exchange->stage = REPLYING;
    exchange->is_suspended = false;
    struct MHD_Response *response = make_response(exchange);
    if (!response)
        return MHD_NO;
    if (call->status == MHD_HTTP_OK && client_has_copy(exchange))
        call->status = MHD_HTTP_NOT_MODIFIED;
    for (size_t i = 0; i < TW_COUNT(standing_headers); i++)
        MHD_add_response_header(response, standing_headers[i].name, standing_headers[i].value);
    for (size_t i = 0; i < call->headers.count; i++)
        MHD_add_response_header(response, call->headers.items[i].name, call->headers.items[i].value);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, call->static_body ? "no-cache" : "no-store");
    if (call->status != MHD_HTTP_NO_CONTENT)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, call->reply_type);
    if (call->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    if (call->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    enum MHD_Result queued = MHD_queue_response(exchange->connection, (unsigned)call->status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result refuse(tw_exchange *exchange)
{
    tw_call_fail(&exchange->call);
    return reply(exchange);
}

static tw_status read_content_type(tw_exchange *exchange, tw_error *err)
{
    const char *sent = header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    char *type = tw_arena_strndup(&exchange->call.service.arena, sent, sent ? strcspn(sent, "; ") : 0);
    if (!type)
        return tw_fail_memory(err);
    for (char *c = type; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    exchange->call.content_type = type;
    return TW_OK;
}

static tw_status authorize(tw_exchange *exchange, tw_error *err)
{
    tw_call *call = &exchange->call;
    const char *origin = header(exchange, MHD_HTTP_HEADER_ORIGIN);
    call->is_secure = exchange->front->is_tls || (origin && strncasecmp(origin, "https:", 6) == 0);
    call->session = MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, TW_SESSION_COOKIE);
    call->service.db = exchange->front->db;
    const char *credentials = header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    bool is_bearer = credentials && strncasecmp(credentials, "Bearer ", 7) == 0;
    return tw_api_authorize(call, is_bearer ? credentials + 7 : NULL, err);
}

static tw_status accept_headers(tw_exchange *exchange, tw_error *err)
{
    if (exchange->front->is_stopping)
        return tw_fail(err, TW_BUSY, "the server is stopping; retry shortly");
    TW_TRY(tw_origin_check(&exchange->front->origins, header(exchange, MHD_HTTP_HEADER_HOST),
                           header(exchange, MHD_HTTP_HEADER_ORIGIN), header(exchange, "Sec-Fetch-Site"), err));
    tw_status routing = tw_routes_match(&exchange->call, exchange->method, exchange->target, err);
    if (exchange->call.route) /* A stranger hears "sign in" before any complaint about the query. */
        TW_TRY(authorize(exchange, err));
    TW_TRY(routing);
    TW_TRY(read_content_type(exchange, err));
    const char *length = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return tw_body_begin(&exchange->call, length ? strtoll(length, NULL, 10) : 0, err);
}

static enum MHD_Result on_headers(tw_exchange *exchange, const char *method)
{
    if (!(exchange->method = tw_arena_strndup(&exchange->call.service.arena, method, strnlen(method, 16))))
        return MHD_NO;
    bool is_accepted = accept_headers(exchange, &exchange->call.err) == TW_OK;
    exchange->stage = is_accepted ? READING_BODY : DISCARDING_BODY;
    /* A reply at this point closes the connection, so it is only for a client that waits before it sends. */
    const char *length = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    bool is_hopeless = length && strtoll(length, NULL, 10) > MAX_DISCARDED_BYTES;
    return !is_accepted && (is_hopeless || header(exchange, MHD_HTTP_HEADER_EXPECT)) ? refuse(exchange) : MHD_YES;
}

static enum MHD_Result on_data(tw_exchange *exchange, const char *data, size_t size)
{
    if (exchange->stage == DISCARDING_BODY)
        exchange->discarded_bytes += (int64_t)size;
    else if (tw_body_add(&exchange->body, &exchange->call, data, size, &exchange->call.err) != TW_OK)
        exchange->stage = DISCARDING_BODY;
    return exchange->discarded_bytes > MAX_DISCARDED_BYTES ? MHD_NO : MHD_YES;
}

static enum MHD_Result on_complete(tw_exchange *exchange)
{
    tw_call *call = &exchange->call;
    if (exchange->stage == DISCARDING_BODY || tw_body_finish(&exchange->body, call, &call->err) != TW_OK ||
        tw_app_admit(call, &call->err) != TW_OK)
        return refuse(exchange);
    exchange->stage = RUNNING;
    pass_to_app(exchange);
    return MHD_YES;
}

enum MHD_Result tw_exchange_step(tw_exchange *exchange, const char *method, const char *data, size_t *size)
{
    if (exchange->stage == READING_HEADERS)
        return on_headers(exchange, method);
    if (exchange->stage >= RUNNING)
        return exchange->stage == RUNNING ? reply(exchange) : MHD_NO;
    size_t received = *size;
    *size = 0;
    return received > 0 ? on_data(exchange, data, received) : on_complete(exchange);
}
