/* A whole tiling in one call, as a host asks for it before a launch, with a cache in front. Any thread may call. */
#ifndef TW_KERNEL_ANSWER_H
#define TW_KERNEL_ANSWER_H

#include "tiling/core/lru.h"
#include "tiling/kernel/tiler.h"

/* A question whose key is longer than this bypasses the cache. */
#define TW_MAX_CACHE_KEY 65536

typedef enum { TW_CACHE_DISABLED, TW_CACHE_MISSED, TW_CACHE_HIT } tw_cache_status;

extern const char *const tw_cache_status_names[];

typedef struct {
    const tw_config *config; /* To check; NULL to search. */
    size_t alternatives;     /* How many options a search gives after the best. */
    tw_lru *cache;           /* NULL for none. It knows tilers by their address, so they must outlive it. */
} tw_question;

typedef struct {
    const tw_tiler *tiler;
    tw_options options;
    tw_tiling tiling; /* Of the first option. */
    tw_cache_status cache;
} tw_answer;

/* `out_verdict` gets the first option's warnings, or the violations of a refused config. Failures are not cached. */
tw_status tw_tiling_answer(const tw_tiling_context *context, const tw_question *question, tw_arena *arena,
                           tw_answer *out_answer, tw_verdict *out_verdict, tw_error *err);

#endif
