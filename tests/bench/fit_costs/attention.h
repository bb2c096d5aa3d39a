#ifndef TW_BENCH_FIT_ATTENTION_H
#define TW_BENCH_FIT_ATTENTION_H

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

/* Fits attention.csv, prints the accuracy on shapes that were held out, and writes `output` unless that is NULL. */
tw_status fit_attention(tw_arena *arena, const char *folder, const char *output, tw_error *err);

#endif
