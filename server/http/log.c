#include "server/http/log.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tiling/core/clock.h"

enum { MAX_PENDING_BYTES = 1 << 20 };

void tw_log_request(tw_log *log, const char *method, const char *target, const tw_call *call, double seconds)
{
    tw_bytes *out = &log->pending;
    if (out->size > MAX_PENDING_BYTES) {
        log->dropped++;
        return;
    }
    char path[256];
    snprintf(path, sizeof path, "%.*s", (int)strcspn(target, "?"), target);
    tw_put_object(out, NULL);
    tw_put_time(out, "time", tw_unix_ms());
    tw_put_string(out, "method", method);
    tw_put_string(out, "path", path);
    tw_put_int(out, "status", call->status);
    tw_put_int(out, "us", (int64_t)(seconds * 1e6));
    if (call->user)
        tw_put_string(out, "user", call->user);
    if (call->err.status >= TW_BUSY)
        tw_put_string(out, "error", call->err.message);
    if (log->dropped > 0)
        tw_put_int(out, "lines_dropped_before", (int64_t)log->dropped);
    tw_end_object(out);
    tw_bytes_puts(out, "\n");
    log->dropped = 0;
}

void tw_log_flush(tw_log *log)
{
    tw_bytes *pending = &log->pending;
    size_t sent = 0;
    /* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
    while (sent < pending->size && poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) == 1) {
        ssize_t size =
            write(STDERR_FILENO, pending->data + sent, (size_t)tw_min((int64_t)(pending->size - sent), PIPE_BUF));
        if (size <= 0)
            break;
        sent += (size_t)size;
    }
    if (sent > 0) {
        pending->size -= sent;
        memmove(pending->data, pending->data + sent, pending->size + 1);
    }
}

void tw_log_deinit(tw_log *log)
{
    tw_log_flush(log);
    tw_bytes_deinit(&log->pending);
}
