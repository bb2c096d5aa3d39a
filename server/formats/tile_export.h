/* Tiles as files for a user's repository: Python, and the input of PyPTO's own tuner. */
#ifndef TW_FORMATS_TILE_EXPORT_H
#define TW_FORMATS_TILE_EXPORT_H

#include "server/formats/plan_json.h"
#include "tiling/kernel/python.h"

/* A config with all that has to be printed beside it. */
typedef struct {
    const tw_workload *workload;
    tw_config config;
    tw_python python;
    tw_verdict verdict;
} tw_exported_tile;

/* A line break would end the comment, and let a name become code. */
void tw_put_comment_text(tw_bytes *out, const char *text);
/* Python comments: why there is no line, and each violation and warning. Either may be NULL. */
void tw_put_python_notes(tw_bytes *out, int indent, const tw_python *python, const tw_verdict *verdict);
/* Its calls as statements; where it has none, `config`, which is its JSON, as a comment. */
void tw_put_tile_calls(tw_bytes *out, int indent, const char *config, const tw_exported_tile *tile);

/* `tiles` has one for each of the plan's groups. */
void tw_export_python(tw_bytes *out, const tw_plan_record *plan, const tw_exported_tile *tiles);

/* A config.json whose one parameter has these tiles as its values, inserted after `line` of `script`. */
tw_status tw_export_tuner_config(tw_bytes *out, const char *script, int64_t line, const tw_exported_tile *tiles,
                                 size_t count, tw_error *err);

#endif
