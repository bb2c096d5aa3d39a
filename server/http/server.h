/* The HTTP server. One thread polls every connection; the app's threads do the work. */
#ifndef TW_HTTP_SERVER_H
#define TW_HTTP_SERVER_H

#include <stdatomic.h>

#include "server/api/call.h"
#include "server/http/listener.h"

typedef struct tw_server tw_server;

typedef struct {
    const char *public_url;      /* Where a reverse proxy shows it, or NULL. */
    const char *tls_certificate; /* PEM text; NULL for plain HTTP. */
    const char *tls_key;
    bool is_logging;
} tw_server_settings;

/* Borrows all three. */
tw_status tw_server_open(tw_app *app, const tw_listener *listener, const tw_server_settings *settings,
                         tw_server **out_server, tw_error *err);
/* Polls on this thread until `*stop` is set, and then until the requests in flight have been answered. */
void tw_server_run(tw_server *server, const atomic_bool *stop);
void tw_server_close(tw_server *server);

#endif
