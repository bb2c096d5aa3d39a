/* Scopes pin tiles for the nodes under a path such as "ffn/up". */
#ifndef TW_CONFIG_SCOPE_H
#define TW_CONFIG_SCOPE_H

#include "tiling/config/config.h"
#include "tiling/core/map.h"

typedef struct {
    const char *path; /* "" encloses every node. */
    tw_config config;
} tw_scope;

/* Zeroed, it is empty. */
typedef struct {
    TW_LIST(tw_scope) list;
    tw_map by_path;
} tw_scopes;

/* Borrows `path`. A path given twice is TW_INVALID. */
tw_status tw_scopes_add(tw_scopes *scopes, tw_arena *arena, const char *path, const tw_config *config, tw_error *err);
/* The nearest scope around `path` that sets the stage, or NULL. Each stage is inherited whole, and on its own. */
const tw_scope *tw_scopes_find(const tw_scopes *scopes, const char *path, tw_stage_id id);
/* Sets, by the order of `scopes->list`, the flag of each scope that encloses `path`. */
void tw_scopes_mark(const tw_scopes *scopes, const char *path, bool *encloses);

#endif
