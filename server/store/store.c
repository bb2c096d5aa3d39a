#include "server/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/store/lock.h"

#include "tiling/core/clock.h"

/* A group takes in no more writes once it has run this long, which bounds the wait of its first. */
#define GROUP_SECONDS 0.02

struct tw_store {
    char *path;
    int file;  /* For server/store/lock.h. */
    tw_db *db; /* The only connection that writes or checkpoints; the writer's thread owns it. */
    pthread_t thread;
    bool is_running;
    pthread_mutex_t import_mutex; /* Our threads share the file's locks. */

    pthread_mutex_t mutex; /* Guards the rest, and is never held across a callback. */
    pthread_cond_t wake;
    tw_write *first, **last;
    bool is_closing;
};

/* The next queued write. NULL if there is none, which when waiting means that the store is closing. */
static tw_write *dequeue(tw_store *store, bool wait)
{
    pthread_mutex_lock(&store->mutex);
    while (wait && !store->first && !store->is_closing)
        pthread_cond_wait(&store->wake, &store->mutex);
    tw_write *write = store->first;
    if (write) {
        store->first = write->next;
        if (!store->first)
            store->last = &store->first;
        write->next = NULL;
    }
    pthread_mutex_unlock(&store->mutex);
    return write;
}

/* Applies one write. The result is that of the transaction, which outlives a write that merely fails. */
static tw_status apply(tw_db *db, tw_write *write, bool is_first, tw_error *err)
{
    /* The first write is undone with the transaction itself, which spares a large import its savepoint's journal. */
    TW_TRY(tw_db_run(db, is_first ? "BEGIN IMMEDIATE" : "SAVEPOINT write", NULL, err));
    write->status = write->apply(write, db, write->err);
    tw_db_settle(db);
    if (write->status != TW_OK && (is_first || sqlite3_get_autocommit(tw_db_handle(db)))) {
        *err = *write->err;
        return write->status;
    }
    if (write->status != TW_OK)
        TW_TRY(tw_db_run(db, "ROLLBACK TO write", NULL, err));
    return is_first ? TW_OK : tw_db_run(db, "RELEASE write", NULL, err);
}

/* Commits `first` and those that arrive meanwhile, chaining them behind it. */
static tw_status commit_group(tw_store *store, tw_write *first, tw_error *err)
{
    double deadline = tw_steady_s() + GROUP_SECONDS;
    for (tw_write *write = first; write; write = write->next) {
        TW_TRY(apply(store->db, write, write == first, err));
        if (tw_steady_s() < deadline)
            write->next = dequeue(store, false);
    }
    return tw_db_run(store->db, "COMMIT", NULL, err);
}

static void *run_writer(void *argument)
{
    tw_store *store = argument;
    for (tw_write *write; (write = dequeue(store, true));) {
        tw_error err, unused;
        tw_lock_begin_turn(store->file);
        tw_status status = commit_group(store, write, &err);
        if (!sqlite3_get_autocommit(tw_db_handle(store->db)))
            tw_db_run(store->db, "ROLLBACK", NULL, &unused);
        tw_lock_end_turn(store->file);

        for (tw_write *next; write; write = next) {
            next = write->next;
            if (status != TW_OK)
                *write->err = err;
            write->done(write, status != TW_OK ? status : write->status);
        }
    }
    return NULL;
}

void tw_store_submit(tw_store *store, tw_write *write)
{
    write->next = NULL;
    pthread_mutex_lock(&store->mutex);
    *store->last = write;
    store->last = &write->next;
    pthread_mutex_unlock(&store->mutex);
    pthread_cond_signal(&store->wake);
}

bool tw_store_lock_imports(tw_store *store, bool waits)
{
    if ((waits ? pthread_mutex_lock : pthread_mutex_trylock)(&store->import_mutex) != 0)
        return false;
    if (tw_lock_begin_import(store->file, waits) || waits)
        return true;
    pthread_mutex_unlock(&store->import_mutex);
    return false;
}

void tw_store_unlock_imports(tw_store *store)
{
    tw_lock_end_import(store->file);
    pthread_mutex_unlock(&store->import_mutex);
}

static tw_status connect_writer(tw_store *store, const tw_upgrade *upgrade, tw_error *err)
{
    TW_TRY(tw_schema_check_header(store->file, err));
    TW_TRY(tw_db_open(store->path, true, &store->db, err));
    return tw_schema_prepare(store->db, upgrade, err);
}

static tw_status start(tw_store *store, const char *path, tw_store_mode mode, const tw_upgrade *upgrade, tw_error *err)
{
    /* Private to its owner: with access control on, the file must not be a way round it. */
    store->file = open(path, O_RDWR | O_CLOEXEC | (mode == TW_STORE_EXISTING ? 0 : O_CREAT), 0600);
    if (store->file < 0 || !(store->path = realpath(path, NULL)))
        return tw_fail(err, TW_INVALID, "cannot open the database: %s", strerror(errno));
    if (mode == TW_STORE_SERVE && !tw_lock_serving(store->file))
        return tw_fail(err, TW_CONFLICT, "another Tilewright server is already using this database");

    tw_lock_begin_turn(store->file);
    tw_status status = connect_writer(store, upgrade, err);
    tw_lock_end_turn(store->file);
    TW_TRY(status);

    store->is_running = pthread_create(&store->thread, NULL, run_writer, store) == 0;
    return store->is_running ? TW_OK : tw_fail(err, TW_INTERNAL, "cannot start the writer's thread");
}

tw_status tw_store_open(const char *path, tw_store_mode mode, const tw_upgrade *upgrade, tw_store **out_store,
                        tw_error *err)
{
    tw_store *store = malloc(sizeof *store);
    if (!store)
        return tw_fail_memory(err);
    *store = (tw_store){.import_mutex = PTHREAD_MUTEX_INITIALIZER,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .wake = PTHREAD_COND_INITIALIZER,
                        .last = &store->first};
    tw_status status = start(store, path, mode, upgrade, err);
    if (status != TW_OK) {
        tw_error_prefix(err, "%s", path);
        tw_store_close(store);
        return status;
    }
    *out_store = store;
    return TW_OK;
}

void tw_store_close(tw_store *store)
{
    if (!store)
        return;
    if (store->is_running) {
        pthread_mutex_lock(&store->mutex);
        store->is_closing = true;
        pthread_cond_signal(&store->wake);
        pthread_mutex_unlock(&store->mutex);
        pthread_join(store->thread, NULL);
    }
    if (store->file >= 0) {
        tw_lock_begin_turn(store->file); /* The last connection to close checkpoints. */
        tw_db_close(store->db);
        close(store->file);
    }
    free(store->path);
    free(store);
}

const char *tw_store_path(const tw_store *store)
{
    return store->path;
}

FILE *tw_store_open_scratch(const tw_store *store)
{
    char path[PATH_MAX + sizeof "-scratch-XXXXXX"];
    snprintf(path, sizeof path, "%s-scratch-XXXXXX", store->path);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    FILE *file = fdopen(descriptor, "w+");
    if (!file)
        close(descriptor);
    return file;
}

tw_status tw_store_fail_scratch(int error, tw_error *err)
{
    if (error == ENOSPC || error == EDQUOT || error == EFBIG)
        return tw_fail(err, TW_NO_SPACE, "the database's disk is full, so nothing was stored; free space and retry");
    return tw_fail(err, TW_INTERNAL, "cannot keep a scratch file beside the database: %s", strerror(error));
}

tw_status tw_store_open_reader(const tw_store *store, tw_db **out_db, tw_error *err)
{
    return tw_db_open(store->path, false, out_db, err);
}
