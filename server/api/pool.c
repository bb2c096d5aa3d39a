#include "server/api/pool.h"
#include "server/api/call.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    tw_pool *pool;
    tw_db *db;
    pthread_t thread;
} member;

struct tw_pool {
    tw_pool_settings settings;
    size_t started;

    pthread_mutex_t mutex; /* Guards the queue and `is_closing`. */
    pthread_cond_t wake;
    tw_call *first, **last;
    size_t waiting;
    bool is_closing;

    member members[];
};

static tw_call *dequeue(tw_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    while (!pool->first && !pool->is_closing)
        pthread_cond_wait(&pool->wake, &pool->mutex);
    tw_call *call = pool->first;
    if (call) {
        pool->first = call->next;
        if (--pool->waiting == 0)
            pool->last = &pool->first;
    }
    pthread_mutex_unlock(&pool->mutex);
    return call;
}

static void *run_member(void *argument)
{
    member *self = argument;
    /* On Linux each thread has a niceness of its own. */
    id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + self->pool->settings.niceness);
    for (tw_call *call; (call = dequeue(self->pool));) {
        call->service.db = self->db;
        self->pool->settings.run(call);
    }
    return NULL;
}

static tw_status start_member(tw_pool *pool, const tw_store *store, tw_error *err)
{
    member *newest = &pool->members[pool->started];
    newest->pool = pool;
    TW_TRY(tw_store_open_reader(store, &newest->db, err));
    if (pthread_create(&newest->thread, NULL, run_member, newest) != 0) {
        tw_db_close(newest->db);
        return tw_fail(err, TW_INTERNAL, "cannot start a thread");
    }
    pool->started++;
    return TW_OK;
}

tw_status tw_pool_open(const tw_store *store, const tw_pool_settings *settings, tw_pool **out_pool, tw_error *err)
{
    tw_pool *pool = calloc(1, sizeof *pool + settings->thread_count * sizeof(member));
    if (!pool)
        return tw_fail_memory(err);
    pool->settings = *settings;
    pool->last = &pool->first;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->wake, NULL);
    while (pool->started < settings->thread_count) {
        tw_status status = start_member(pool, store, err);
        if (status != TW_OK) {
            tw_pool_close(pool);
            return status;
        }
    }
    *out_pool = pool;
    return TW_OK;
}

void tw_pool_close(tw_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);
    for (size_t i = 0; i < pool->started; i++) {
        pthread_join(pool->members[i].thread, NULL);
        tw_db_close(pool->members[i].db);
    }
    free(pool);
}

void tw_pool_submit(tw_pool *pool, tw_call *call)
{
    call->next = NULL;
    pthread_mutex_lock(&pool->mutex);
    *pool->last = call;
    pool->last = &call->next;
    pool->waiting++;
    pthread_mutex_unlock(&pool->mutex);
    pthread_cond_signal(&pool->wake);
}

size_t tw_pool_waiting(tw_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    size_t waiting = pool->waiting;
    pthread_mutex_unlock(&pool->mutex);
    return waiting;
}
