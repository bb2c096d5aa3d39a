/* What a reader must know of a figure before trusting it. */
#ifndef TW_FORMATS_MARKS_H
#define TW_FORMATS_MARKS_H

#include "server/formats/json_write.h"

typedef enum {
    TW_MARK_INVALID,     /* The config breaks a rule. */
    TW_MARK_IMPOSSIBLE,  /* It is, or has, a time that the chip cannot achieve. */
    TW_MARK_IMPLAUSIBLE, /* So slow that the unit is probably wrong. */
    TW_MARK_UNRELIABLE,  /* It fails too often to be picked. */
    TW_MARK_UNCONFIRMED, /* Faster than the best, on too few samples to displace it. */
    TW_MARK_STALE,       /* Not from the current environment. */
    TW_MARK_SIMULATED,
    TW_MARK_COUNT,
} tw_mark;

typedef struct {
    bool has[TW_MARK_COUNT];
} tw_marks;

/* "marks": their names. */
void tw_put_marks(tw_bytes *out, const tw_marks *marks);

#endif
