/* A command's way to the API: over HTTP with --server, and otherwise in this process, on the local database. */
#ifndef TW_CLI_CLIENT_H
#define TW_CLI_CLIENT_H

#include "server/cli/command.h"
#include "server/formats/json_read.h"
#include "server/store/store.h"

/* clang-format off */
#define TW_CLIENT_FLAGS                                                                      \
    {"server", "URL", "use this server instead of a local database", "TILEWRIGHT_SERVER"},   \
    {"token", "TOKEN", "the access token; prefer the variable", "TILEWRIGHT_TOKEN"},         \
    {"ca-cert", "FILE", "trust this certificate authority for HTTPS", "TILEWRIGHT_CA_CERT"}, \
    TW_DB_FLAG
/* clang-format on */

/* One thread uses it at a time. */
typedef struct tw_client tw_client;

typedef struct {
    const char *method;
    const char *path;         /* Under /api/v1, with any query; see `tw_client_escape`. */
    const char *body;         /* May be NULL. A NUL must follow it. */
    size_t body_size;         /* 0 for its length as a string. */
    const char *content_type; /* NULL for JSON. */
    FILE *sink;               /* If set, a successful reply is written here as it arrives, and not parsed. */
} tw_request;

/* Reads TW_CLIENT_FLAGS. `mode` is for the local database. */
tw_status tw_client_open(const tw_args *args, tw_store_mode mode, tw_client **out_client, tw_error *err);
void tw_client_close(tw_client *client);
/*
 * Gives the reply as JSON in `arena`, or NULL if it is empty or went to the sink. A problem document becomes the
 * error. A server that is out of reach or overloaded is TW_BUSY; the request may then have taken effect or not.
 */
tw_status tw_client_send(tw_client *client, tw_arena *arena, const tw_request *request, const cJSON **out_reply,
                         tw_error *err);
/* Text as one segment of a path or one value of a query. NULL when memory runs out. */
const char *tw_client_escape(tw_arena *arena, const char *text);

/* A query of those of the named flags that have a value. NULL when memory runs out. */
const char *tw_client_query(tw_arena *arena, const tw_args *args, const char *const *names);

#endif
