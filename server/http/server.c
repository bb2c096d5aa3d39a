#include "server/http/server.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "server/api/app.h"
#include "server/http/exchange.h"
#include "tiling/core/clock.h"

enum {
    MAX_CONNECTIONS = 4096,
    RESERVED_FILES = 128, /* For the database's connections and the like. */
    IDLE_SECONDS = 60,
    REQUEST_SECONDS = 20,
    CROWDED_SECONDS = 2, /* In place of both, while connections are running out. */
    STOP_SECONDS = 30,   /* How long a stop waits for clients that are still sending or reading. */
    POLL_MS = 200,
};

typedef struct client {
    LIST_ENTRY(client) link;
    int socket;
    tw_exchange *exchange; /* NULL between requests. */
    double idle_since_s;
} client;

struct tw_server {
    struct MHD_Daemon *daemon;
    tw_front front;
    LIST_HEAD(, client) clients;
    size_t client_count, client_limit;
};

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    tw_server *server = context;
    client *peer = *state;
    if (code == MHD_CONNECTION_NOTIFY_STARTED && (*state = peer = calloc(1, sizeof *peer))) {
        peer->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        peer->idle_since_s = tw_steady_s();
        LIST_INSERT_HEAD(&server->clients, peer, link);
        server->client_count++;
    } else if (code == MHD_CONNECTION_NOTIFY_CLOSED && peer) {
        if (peer->exchange) /* Its headers never reached the handler, so no completion was reported. */
            tw_exchange_end(peer->exchange);
        LIST_REMOVE(peer, link);
        server->client_count--;
        free(peer);
    }
}

static client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The one place where libmicrohttpd shows the target as it was sent, before it decodes it. */
static void *on_request_line(void *context, const char *target, struct MHD_Connection *connection)
{
    tw_server *server = context;
    client *peer = client_of(connection);
    if (!peer || peer->exchange)
        return NULL;
    return peer->exchange = tw_exchange_begin(&server->front, connection, target ? target : "");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                                  const char *version, const char *data, size_t *size, void **state)
{
    (void)context, (void)connection, (void)url, (void)version;
    return *state ? tw_exchange_step(*state, method, data, size) : MHD_NO;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)context, (void)code;
    if (!*state)
        return;
    tw_exchange_end(*state);
    client *peer = client_of(connection);
    *state = peer->exchange = NULL;
    peer->idle_since_s = tw_steady_s();
}

/* libmicrohttpd's own time-out counts silence only, which a byte now and then defeats. */
static void cut_off_slow_clients(tw_server *server, double now_s)
{
    bool is_crowded = server->client_count >= server->client_limit - server->client_limit / 8;
    for (client *peer = LIST_FIRST(&server->clients); peer; peer = LIST_NEXT(peer, link)) {
        double grace_s = is_crowded ? CROWDED_SECONDS : peer->exchange ? REQUEST_SECONDS : IDLE_SECONDS;
        if (peer->exchange ? tw_exchange_is_overdue(peer->exchange, now_s, grace_s)
                           : now_s > peer->idle_since_s + grace_s)
            shutdown(peer->socket, SHUT_RDWR);
    }
}

static bool has_suspended_client(const tw_server *server)
{
    for (const client *peer = LIST_FIRST(&server->clients); peer; peer = LIST_NEXT(peer, link)) {
        if (peer->exchange && tw_exchange_is_suspended(peer->exchange))
            return true;
    }
    return false;
}

static void poll_once(tw_server *server)
{
    MHD_UNSIGNED_LONG_LONG due_ms;
    bool is_due_soon = MHD_get_timeout(server->daemon, &due_ms) == MHD_YES && due_ms < POLL_MS;
    struct pollfd sources[] = {{server->front.wake_event, POLLIN},
                               {MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN}};
    if (poll(sources, TW_COUNT(sources), is_due_soon ? (int)due_ms : POLL_MS) > 0 && sources[0].revents)
        tw_front_resume(&server->front);
    MHD_run(server->daemon);
}

/* Stopping the daemon aborts the process if a connection is suspended, so every call must come back first. */
static void drain(tw_server *server)
{
    MHD_run(server->daemon); /* Takes in the requests that have already arrived. */
    server->front.is_stopping = true;
    MHD_quiesce_daemon(server->daemon);
    double deadline_s = tw_steady_s() + STOP_SECONDS;
    while (server->front.in_flight > 0 && tw_steady_s() < deadline_s)
        poll_once(server);
    for (client *peer = LIST_FIRST(&server->clients); peer; peer = LIST_NEXT(peer, link))
        shutdown(peer->socket, SHUT_RDWR);
    while (has_suspended_client(server))
        poll_once(server);
}

void tw_server_run(tw_server *server, const atomic_bool *stop)
{
    double next_tick_s = tw_steady_s() + 1;
    while (!*stop) {
        poll_once(server);
        tw_log_flush(&server->front.log);
        double now_s = tw_steady_s();
        if (now_s >= next_tick_s) {
            cut_off_slow_clients(server, now_s);
            tw_app_tick(server->front.app);
            next_tick_s = now_s + 1;
        }
    }
    drain(server);
}

/* Each connection may need a second descriptor for its body. */
static size_t raise_connection_limit(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t wanted = 2 * MAX_CONNECTIONS + RESERVED_FILES;
    files.rlim_cur = files.rlim_max < wanted ? files.rlim_max : wanted;
    setrlimit(RLIMIT_NOFILE, &files);
    return (size_t)tw_max(((int64_t)files.rlim_cur - RESERVED_FILES) / 2, 16);
}

static struct MHD_Daemon *start_daemon(tw_server *server, int socket, const tw_server_settings *settings)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->tls_certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)settings->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    bool is_tls = server->front.is_tls;
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (is_tls ? MHD_USE_TLS : 0);
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
                            MHD_OPTION_LISTEN_SOCKET, socket,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)server->client_limit,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server,
                            MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
                            MHD_OPTION_ARRAY, is_tls ? tls : &tls[TW_COUNT(tls) - 1],
                            MHD_OPTION_END);
    /* clang-format on */
}

tw_status tw_server_open(tw_app *app, const tw_listener *listener, const tw_server_settings *settings,
                         tw_server **out_server, tw_error *err)
{
    tw_server *server = calloc(1, sizeof *server);
    if (!server)
        return tw_fail_memory(err);
    server->front = (tw_front){.app = app,
                               .origins = {listener->is_loopback, settings->public_url},
                               .is_tls = settings->tls_certificate != NULL,
                               .is_logging = settings->is_logging,
                               .mutex = PTHREAD_MUTEX_INITIALIZER,
                               .wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    server->client_limit = raise_connection_limit();
    tw_status status = server->front.wake_event < 0 ? tw_fail(err, TW_INTERNAL, "out of file descriptors")
                                                    : tw_store_open_reader(tw_app_store(app), &server->front.db, err);
    if (status == TW_OK && !(server->daemon = start_daemon(server, listener->socket, settings)))
        status = tw_fail(err, TW_INVALID, "cannot start the HTTP server%s",
                         server->front.is_tls ? "; the TLS certificate and key must be a matching pair in PEM" : "");
    if (status != TW_OK) {
        tw_server_close(server);
        return status;
    }
    *out_server = server;
    return TW_OK;
}

void tw_server_close(tw_server *server)
{
    if (server->daemon) {
        MHD_quiesce_daemon(server->daemon); /* The listening socket stays its owner's to close. */
        MHD_stop_daemon(server->daemon);
    }
    if (server->front.wake_event >= 0)
        close(server->front.wake_event);
    tw_db_close(server->front.db);
    tw_log_deinit(&server->front.log);
    free(server);
}
