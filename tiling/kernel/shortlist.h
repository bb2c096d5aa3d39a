/* The fastest options seen so far, in order. */
#ifndef TW_KERNEL_SHORTLIST_H
#define TW_KERNEL_SHORTLIST_H

#include "tiling/core/arena.h"
#include "tiling/cost/option.h"

typedef struct {
    tw_options options;
    size_t limit; /* May be changed later, but not to more than it was at first, nor to less than the count. */
} tw_shortlist;

/* Keeps at least one option, whatever the limit. */
tw_status tw_shortlist_init(tw_shortlist *shortlist, tw_arena *arena, size_t limit, tw_error *err);
/* The time that an option has to beat: infinite while there is room. */
double tw_shortlist_limit_us(const tw_shortlist *shortlist);
/* Takes a copy if it beats the limit and its config is new. Of equally fast options, the earlier stays ahead. */
void tw_shortlist_offer(tw_shortlist *shortlist, const tw_option *option);

#endif
