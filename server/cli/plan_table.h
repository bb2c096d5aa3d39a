/* A plan as text for a terminal. Running out of memory sets `out->failed`. */
#ifndef TW_CLI_PLAN_TABLE_H
#define TW_CLI_PLAN_TABLE_H

#include "server/formats/plan_json.h"

/* Equal kernels as one row, slowest first; then what is unplanned, and the totals. */
void tw_plan_table(tw_bytes *out, tw_arena *arena, const tw_plan_origin *origin, const tw_plan *plan,
                   const tw_plan_record *record);
/* Each launch with its nodes, and why neighbours were not fused. */
void tw_plan_explanation(tw_bytes *out, const tw_plan *plan);

#endif
