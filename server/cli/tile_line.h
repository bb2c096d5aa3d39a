/* Where PyPTO's tuner has to insert a tile: just after the script's own call, which would otherwise override it. */
#ifndef TW_CLI_TILE_LINE_H
#define TW_CLI_TILE_LINE_H

#include <stdint.h>

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

/* The last line of the script's one run of tile calls. TW_INVALID, asking for --line, if that is not plain. */
tw_status tw_find_tile_line(tw_arena *arena, const char *script, int64_t *out_line, tw_error *err);

#endif
