/* How whoever started a long job can end it early. */
#ifndef TW_CORE_WATCH_H
#define TW_CORE_WATCH_H

#include "tiling/core/error.h"

/* Zeroed, it never objects. */
typedef struct {
    /* Called between the job's steps, so it must be quick. A failure ends the job, which passes it on. */
    tw_status (*check)(void *context, tw_error *err);
    void *context;
} tw_watch;

static inline tw_status tw_watch_check(const tw_watch *watch, tw_error *err)
{
    return watch->check ? watch->check(watch->context, err) : TW_OK;
}

#endif
