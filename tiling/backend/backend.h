/* The toolchains that build a kernel. They accept different tiles, and run them at different speeds. */
#ifndef TW_BACKEND_BACKEND_H
#define TW_BACKEND_BACKEND_H

#include <stdbool.h>

/* Stored as these numbers. */
typedef enum {
    TW_BACKEND_ASCENDC, /* Ascend C, CATLASS, Autofuse and the vendor's library: tiles and schedule choices. */
    TW_BACKEND_PYPTO,   /* A config is exactly what its Python lines say. */
    TW_BACKEND_COUNT,
} tw_backend;

/* None was named. */
#define TW_NO_BACKEND TW_BACKEND_COUNT

/* Ends with NULL. */
extern const char *const tw_backend_names[TW_BACKEND_COUNT + 1];

/* Whether a kernel's time includes its launch. If not, a whole program pays for one launch, beside its kernels. */
static inline bool tw_backend_times_launch(tw_backend backend)
{
    return backend == TW_BACKEND_ASCENDC;
}

#endif
