/* Tiles as files for a user's repository: Python, and the input of PyPTO's own tuner. */
#ifndef TW_FORMATS_TILE_EXPORT_H
#define TW_FORMATS_TILE_EXPORT_H

#include "server/formats/plan_json.h"
#include "tiling/kernel/tiler.h"

typedef struct {
    const char *workload; /* Its id. */
    const char *title;
    tw_config config;
    const char *source;
    int64_t kernel_count;
} tw_exported_tile;

void tw_export_python(tw_bytes *out, const tw_plan_record *plan, const tw_exported_tile *tiles, size_t count);

/* A config.json whose one parameter has these configs as its values, inserted after `line` of `script`. */
tw_status tw_export_tuner_config(tw_bytes *out, const char *script, int64_t line, const tw_config *configs,
                                 size_t count, tw_error *err);

#endif
