/* The one error vocabulary. A fallible call returns a status and, on failure, fills the caller's `tw_error`. */
#ifndef TW_CORE_ERROR_H
#define TW_CORE_ERROR_H

#include <assert.h>
#include <stddef.h>

typedef enum {
    TW_OK,
    TW_MALFORMED,       /* The bytes do not parse. */
    TW_INVALID,         /* They parse, and are wrong. */
    TW_INFEASIBLE,      /* A config breaks a rule, or no config keeps them all. */
    TW_UNSUPPORTED,     /* Well formed, but beyond this tiler, generation or release. */
    TW_NOT_FOUND,       /* Nothing has that name or id. */
    TW_CONFLICT,        /* It contradicts what is stored. */
    TW_TOO_LARGE,       /* Past a stated limit of size. */
    TW_UNAUTHENTICATED, /* No usable token. */
    TW_FORBIDDEN,       /* The caller may not do this. */
    TW_BUSY,            /* A retry can help. */
    TW_NO_SPACE,        /* The disk is full; a retry can help once it is not. */
    TW_INTERNAL,        /* Our fault or the machine's. */
} tw_status;

typedef struct {
    tw_status status;
    char path[192]; /* JSON Pointer into the request, such as "/inputs/3/shape/1"; may be empty. */
    char message[768];
} tw_error;

/* Starts an error with an empty path. The arguments must not point into `err`. */
void tw_error_set(tw_error *err, tw_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Puts "<text>: " before the message. */
void tw_error_prefix(tw_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Puts one step before the path. Each level adds its own on the way out, so success costs nothing. */
void tw_error_push_key(tw_error *err, const char *key);
void tw_error_push_index(tw_error *err, size_t index);

/* For `return tw_fail(...)`. A macro, so that compilers and analysers see which status comes back. */
#define tw_fail(err, status, ...) (tw_error_set((err), (status), __VA_ARGS__), (tw_status)(status))
#define tw_fail_memory(err) tw_fail((err), TW_INTERNAL, "out of memory")

/* Returns from the calling function if `call` fails. Not for functions that hold a resource. */
#define TW_TRY(call)                    \
    do {                                \
        tw_status try_status_ = (call); \
        if (try_status_ != TW_OK)       \
            return try_status_;         \
    } while (0)

/* Pass `status` through, adding a step to the path if it is a failure: `TW_TRY(tw_at_key(read(...), "shape", err))`. */
static inline tw_status tw_at_key(tw_status status, const char *key, tw_error *err)
{
    if (status != TW_OK)
        tw_error_push_key(err, key);
    return status;
}

static inline tw_status tw_at_index(tw_status status, size_t index, tw_error *err)
{
    if (status != TW_OK)
        tw_error_push_index(err, index);
    return status;
}

#endif
