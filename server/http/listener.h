/* The listening socket. */
#ifndef TW_HTTP_LISTENER_H
#define TW_HTTP_LISTENER_H

#include <stdbool.h>

#include "tiling/core/error.h"

typedef struct {
    int socket; /* The caller closes it. */
    bool is_loopback;
    char address[80]; /* "HOST:PORT", with the port that was bound. */
} tw_listener;

/* Binds "HOST:PORT" or "[IPV6]:PORT". Port 0 picks a free one. */
tw_status tw_listener_open(const char *address, tw_listener *out_listener, tw_error *err);

#endif
