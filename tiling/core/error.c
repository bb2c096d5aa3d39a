#include "tiling/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Puts `head` before `text`, cutting the end off what does not fit. */
static void prepend(char *text, size_t capacity, const char *head)
{
    size_t head_length = strnlen(head, capacity - 1);
    size_t kept = strnlen(text, capacity - 1 - head_length);
    memmove(text + head_length, text, kept);
    memcpy(text, head, head_length);
    text[head_length + kept] = '\0';
}

void tw_error_set(tw_error *err, tw_status status, const char *format, ...)
{
    assert(status != TW_OK);
    err->status = status;
    err->path[0] = '\0';
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void tw_error_prefix(tw_error *err, const char *format, ...)
{
    char head[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(head, sizeof head / 2, format, args); /* A long name must leave room for the cause. */
    va_end(args);
    prepend(err->message, sizeof err->message, ": ");
    prepend(err->message, sizeof err->message, head);
}

void tw_error_push_key(tw_error *err, const char *key)
{
    char step[sizeof err->path] = "/";
    size_t length = 1;
    for (; *key && length + 2 < sizeof step; key++) {
        if (*key == '~' || *key == '/') { /* RFC 6901, section 3 */
            step[length++] = '~';
            step[length++] = *key == '~' ? '0' : '1';
        } else {
            step[length++] = *key;
        }
    }
    prepend(err->path, sizeof err->path, step);
}

void tw_error_push_index(tw_error *err, size_t index)
{
    char step[24];
    snprintf(step, sizeof step, "/%zu", index);
    prepend(err->path, sizeof err->path, step);
}
