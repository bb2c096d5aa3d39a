/* What the services of studies share across threads. All of it can be lost, since the store holds the truth. */
#ifndef TW_SERVICE_STUDIES_SHARED_H
#define TW_SERVICE_STUDIES_SHARED_H

#include <pthread.h>
#include <stdatomic.h>

#include "server/service/memo.h"
#include "server/service/service.h"

#define TW_ASK_TURNS 64

/* Asks that choose configs for one series take turns, so that each sees what the one before it chose. */
typedef struct {
    pthread_mutex_t mutex; /* Held across a write, and never together with another turn. */
    atomic_int askers;     /* Holding it or waiting for it. */
} tw_ask_turn;

struct tw_study_shared {
    tw_memo *spaces, *histories;
    atomic_uint_least64_t space_builds;
    tw_ask_turn turns[TW_ASK_TURNS];
};

/* NULL when memory runs out. */
tw_study_shared *tw_study_shared_open(void);
void tw_study_shared_close(tw_study_shared *shared);

#endif
