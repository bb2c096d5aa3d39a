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

/* What a node inherits. Each part comes whole from the nearest enclosing scope that sets it. */
typedef struct {
    tw_config config;
    const char *vec_path, *cube_path, *conv_path, *dist_path, *matrix_size_path, *schedule_path; /* NULL if unset. */
} tw_inherited;

/* Borrows `path`. A path given twice is TW_INVALID. */
tw_status tw_scopes_add(tw_scopes *scopes, tw_arena *arena, const char *path, const tw_config *config, tw_error *err);
void tw_scopes_resolve(const tw_scopes *scopes, const char *path, tw_inherited *out_inherited);
/* Sets, by the order of `scopes->list`, the flag of each scope that encloses `path`. */
void tw_scopes_mark(const tw_scopes *scopes, const char *path, bool *encloses);

#endif
