/* A plan as text for a terminal. Running out of memory sets `out->failed`. */
#ifndef TW_CLI_PLAN_TABLE_H
#define TW_CLI_PLAN_TABLE_H

#include "server/formats/buckets_json.h"
#include "tiling/kernel/python.h"

/* Equal kernels as one row, slowest first; then what is unplanned, and the totals. */
void tw_plan_table(tw_bytes *out, tw_arena *arena, const tw_plan_origin *origin, const tw_plan *plan,
                   const tw_plan_record *record);
/* Each launch with its nodes, and why neighbours were not fused. */
void tw_plan_explanation(tw_bytes *out, const tw_plan *plan);
/* bucket_table.c. Each bucket's totals, then each kernel across the buckets. */
void tw_bucket_table(tw_bytes *out, tw_arena *arena, const char *graph_name, const tw_bucket_report *report);

typedef struct {
    char text[32];
} tw_size_text;

tw_size_text tw_size_text_of(int64_t bytes);
/* Names come from files, and must not drive the terminal. */
void tw_put_terminal_text(tw_bytes *out, const char *before, const char *name);
/* Its Python calls on one line, or else its JSON. A loop is for the caller to put below. */
void tw_put_tile_cell(tw_bytes *out, const tw_python *python, const char *config);

#endif
