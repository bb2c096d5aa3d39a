#include "tiling/core/bytes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void tw_bytes_deinit(tw_bytes *bytes)
{
    free(bytes->data);
    *bytes = (tw_bytes){0};
}

void tw_bytes_clear(tw_bytes *bytes)
{
    bytes->size = 0;
    bytes->failed = false;
    if (bytes->data)
        bytes->data[0] = '\0';
}

/* Makes room for `extra` bytes and a NUL. */
static bool reserve(tw_bytes *bytes, size_t extra)
{
    if (bytes->failed)
        return false;
    if (extra < bytes->capacity - bytes->size)
        return true;
    size_t capacity = bytes->size + bytes->size / 2 + extra + 256;
    char *data = realloc(bytes->data, capacity);
    if (!data) {
        bytes->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

void tw_bytes_append(tw_bytes *bytes, const void *data, size_t size)
{
    if (!reserve(bytes, size))
        return;
    if (size > 0)
        memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    bytes->data[bytes->size] = '\0';
}

void tw_bytes_puts(tw_bytes *bytes, const char *text)
{
    tw_bytes_append(bytes, text, strlen(text));
}

void tw_bytes_vprintf(tw_bytes *bytes, const char *format, va_list arguments)
{
    for (size_t needed = 64; reserve(bytes, needed);) {
        size_t room = bytes->capacity - bytes->size;
        va_list args;
        va_copy(args, arguments);
        int length = vsnprintf(bytes->data + bytes->size, room, format, args);
        va_end(args);
        bytes->failed = length < 0;
        needed = (size_t)length;
        if (needed < room) {
            bytes->size += needed;
            return;
        }
    }
}

void tw_bytes_printf(tw_bytes *bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tw_bytes_vprintf(bytes, format, arguments);
    va_end(arguments);
}

void tw_bytes_put_lines(tw_bytes *bytes, int indent, const char *text)
{
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        tw_bytes_printf(bytes, "%*s%.*s\n", length > 0 ? indent : 0, "", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

char *tw_bytes_finish(tw_bytes *bytes, tw_arena *arena)
{
    char *text = bytes->failed ? NULL : tw_arena_strndup(arena, bytes->data, bytes->size);
    tw_bytes_deinit(bytes);
    return text;
}
