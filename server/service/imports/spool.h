/* A nameless file beside the database, for what would not fit in memory. Failure is sticky: check once. */
#ifndef TW_SERVICE_IMPORTS_SPOOL_H
#define TW_SERVICE_IMPORTS_SPOOL_H

#include <stdio.h>

#include "server/service/service.h"

/* Start from `{store}`. The file is made by the first write. */
typedef struct {
    const tw_store *store;
    FILE *file;
    int64_t size;
    int error; /* The first errno. */
} tw_spool;

void tw_spool_close(tw_spool *spool);
tw_status tw_spool_check(const tw_spool *spool, tw_error *err);

void tw_spool_put(tw_spool *spool, const void *data, size_t size);
/* `texts` are the addresses of a record's strings, and end with NULL. Each string may be NULL. */
void tw_spool_put_texts(tw_spool *spool, const char **const *texts);

/* Ends the writing. Reading starts at `offset`, which was once its size. */
void tw_spool_seek(tw_spool *spool, int64_t offset);
/* After a failure these give zeros and NULL. */
void tw_spool_get(tw_spool *spool, void *out_data, size_t size);
void *tw_spool_get_array(tw_spool *spool, tw_arena *arena, size_t count, size_t size);
void tw_spool_get_texts(tw_spool *spool, tw_arena *arena, const char **const *texts);

#endif
