/* Immutable values that are slow to build, shared between services and threads. The least recently used go first. */
#ifndef TW_SERVICE_MEMO_H
#define TW_SERVICE_MEMO_H

#include "server/service/service.h"
#include "tiling/core/lru.h"

typedef tw_lru tw_memo;

/* Builds the value wholly in `arena`, borrowing nothing from the service. */
typedef tw_status tw_memo_builder(tw_service *service, void *context, tw_arena *arena, const void **out_value,
                                  tw_error *err);

/* It keeps the newest value whatever its size. NULL when memory runs out. */
tw_memo *tw_memo_open(size_t max_bytes);
/* Takes `void *` so as to be a resource's `close`. */
void tw_memo_close(void *memo);
/* A service gets the same value each time, good until it ends. Builders run unlocked, so two services may both build
 * it. */
tw_status tw_memo_get(tw_memo *memo, tw_service *service, const char *key, tw_memo_builder *build, void *context,
                      const void **out_value, tw_error *err);

#endif
