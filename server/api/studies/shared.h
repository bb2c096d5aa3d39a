/* What the calls on studies share across threads. All of it can be lost, since the store holds the truth. */
#ifndef TW_API_STUDIES_SHARED_H
#define TW_API_STUDIES_SHARED_H

#include <pthread.h>
#include <stdatomic.h>

#include "server/api/call.h"
#include "server/service/memo.h"

#define TW_ASK_TURNS 64

/* Asks that choose configs for one series take turns, so that each sees what the one before it chose. */
typedef struct {
    pthread_mutex_t mutex; /* Held across a write, and never together with another turn. */
    atomic_int askers;     /* Holding it or waiting for it. */
} tw_ask_turn;

typedef struct {
    tw_memo *spaces, *histories;
    atomic_uint_least64_t space_builds;
    tw_ask_turn turns[TW_ASK_TURNS];
} tw_study_shared;

/* NULL when memory runs out. */
void *tw_study_shared_open(void);
void tw_study_shared_close(void *state);
tw_study_shared *tw_study_shared_of(const tw_call *call);

#endif
