/* Edits to a text, applied and as a unified diff. */
#ifndef TW_CLI_PYPTO_DIFF_H
#define TW_CLI_PYPTO_DIFF_H

#include "tiling/core/bytes.h"

/* Puts `text` in the place of the bytes from `start` up to `end`. */
typedef struct {
    size_t start, end;
    const char *text;
} tw_edit;

/* For both, the edits are in order, lie within `old`, and do not overlap. */
void tw_edits_apply(const char *old, const tw_edit *edits, size_t count, tw_bytes *out);
void tw_edits_put_diff(const char *name, const char *old, const tw_edit *edits, size_t count, tw_bytes *out);

#endif
