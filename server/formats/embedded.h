/* Files built into the executable by scripts/cmake/embed.cmake. */
#ifndef TW_FORMATS_EMBEDDED_H
#define TW_FORMATS_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *name; /* Its path in the source tree, such as "static/index.html". */
    const char *data;
    const char *end; /* Points at a NUL that follows the last byte. */
} tw_embedded;

/* Ends with a row that has no name. The files of one folder are in order of name. */
extern const tw_embedded tw_embedded_files[];

/* The next file after `previous` (NULL for the first) whose name starts with `prefix`, or NULL. */
const tw_embedded *tw_embedded_next(const char *prefix, const tw_embedded *previous);

static inline size_t tw_embedded_size(const tw_embedded *file)
{
    return (size_t)(file->end - file->data);
}

#endif
