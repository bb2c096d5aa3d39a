/*
 * The database file and its one writer. The writer's thread commits whatever is queued as one transaction, each
 * write inside its own savepoint, and reports only after the commit is on disk. Any thread may call.
 */
#ifndef TW_STORE_STORE_H
#define TW_STORE_STORE_H

#include <stdio.h>

#include "server/store/schema.h"

typedef struct tw_store tw_store;

typedef enum {
    TW_STORE_SERVE,    /* Creates it if need be, and refuses if another server has it. */
    TW_STORE_CREATE,   /* For a command that may be the first to use it. */
    TW_STORE_EXISTING, /* For a command where a missing file is a mistake. */
} tw_store_mode;

/* The caller owns it, and keeps it alive until `done`. Both callbacks run on the writer's thread. */
typedef struct tw_write {
    /* Makes the changes. If it fails, none of them is kept. */
    tw_status (*apply)(struct tw_write *write, tw_db *db, tw_error *err);
    /* TW_OK means on disk. Otherwise `err` has the cause. */
    void (*done)(struct tw_write *write, tw_status status);
    void *context;
    tw_error *err;
    struct tw_write *next; /* The writer's. */
    tw_status status;      /* The writer's. */
} tw_write;

tw_status tw_store_open(const char *path, tw_store_mode mode, const tw_upgrade *upgrade, tw_store **out_store,
                        tw_error *err);
/* Finishes the queued writes. Close every reader first. */
void tw_store_close(tw_store *store);
/* Absolute. */
const char *tw_store_path(const tw_store *store);
/* A nameless file on the database's disk, which has room where /tmp may not. NULL, with errno set, on failure. */
FILE *tw_store_open_scratch(const tw_store *store);
/* The error for an errno from such a file. */
tw_status tw_store_fail_scratch(int error, tw_error *err);
/* A read-only connection, which the caller closes. */
tw_status tw_store_open_reader(const tw_store *store, tw_db **out_db, tw_error *err);
/*
 * One import is stored at a time, across threads and processes, so to the holder any unpublished result is a dead
 * import's. False if it is taken and `waits` is not set. Never call it on the writer.
 */
bool tw_store_lock_imports(tw_store *store, bool waits);
void tw_store_unlock_imports(tw_store *store);
void tw_store_submit(tw_store *store, tw_write *write);

#endif
