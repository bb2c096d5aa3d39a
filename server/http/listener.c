#include "server/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static tw_status resolve(const char *address, struct addrinfo **out_found, tw_error *err)
{
    const char *colon = strrchr(address, ':');
    char *end = NULL;
    long port = colon ? strtol(colon + 1, &end, 10) : -1;
    if (port < 0 || port > UINT16_MAX || colon == address || end == colon + 1 || *end)
        return tw_fail(err, TW_INVALID, "expected HOST:PORT, such as 127.0.0.1:8750");
    int bracket = *address == '[' && colon[-1] == ']';
    char host[256];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int code = getaddrinfo(host, colon + 1, &hints, out_found);
    return code == 0 ? TW_OK : tw_fail(err, TW_INVALID, "%s", gai_strerror(code));
}

static tw_status describe(tw_listener *listener, tw_error *err)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    socklen_t size = sizeof bound;
    char host[64], port[8];
    if (getsockname(listener->socket, &bound.any, &size) != 0 ||
        getnameinfo(&bound.any, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return tw_fail(err, TW_INTERNAL, "cannot read the bound address");
    bool is_v6 = bound.any.sa_family == AF_INET6;
    listener->is_loopback =
        is_v6 ? IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr) : ntohl(bound.v4.sin_addr.s_addr) >> 24 == 127;
    snprintf(listener->address, sizeof listener->address, is_v6 ? "[%s]:%s" : "%s:%s", host, port);
    return TW_OK;
}

static tw_status bind_first(const struct addrinfo *found, tw_listener *listener, tw_error *err)
{
    listener->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket < 0)
        return tw_fail(err, TW_INTERNAL, "%s", strerror(errno));
    /* Lets a restart bind at once. It does not let a second server share the port, as SO_REUSEPORT would. */
    setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    bool is_bound =
        bind(listener->socket, found->ai_addr, found->ai_addrlen) == 0 && listen(listener->socket, 4096) == 0;
    tw_status status = TW_CONFLICT;
    if (is_bound)
        status = describe(listener, err);
    else
        tw_error_set(err, status, "%s; choose another with --listen", strerror(errno));
    if (status != TW_OK)
        close(listener->socket);
    return status;
}

tw_status tw_listener_open(const char *address, tw_listener *out_listener, tw_error *err)
{
    struct addrinfo *found;
    tw_status status = resolve(address, &found, err);
    if (status == TW_OK) {
        status = bind_first(found, out_listener, err);
        freeaddrinfo(found);
    }
    if (status != TW_OK)
        tw_error_prefix(err, "cannot listen on %s", address);
    return status;
}
