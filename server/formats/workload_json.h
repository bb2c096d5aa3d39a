/* Planned workloads as JSON. */
#ifndef TW_FORMATS_WORKLOAD_JSON_H
#define TW_FORMATS_WORKLOAD_JSON_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "tiling/graph/workload.h"

/* Reads "op", "inputs", "outputs" and "attrs". Other fields of `json` are the caller's to check. */
tw_status tw_operator_read(tw_arena *arena, const cJSON *json, tw_workload *out_workload, tw_error *err);
/* Reads an operator, or a graph without symbolic dimensions. */
tw_status tw_workload_read(tw_arena *arena, const cJSON *json, tw_workload *out_workload, tw_error *err);
/* Canonical, and reads back as the same workload. Its digest is the workload's id, so it must never change. */
void tw_put_workload(tw_bytes *out, const char *key, const tw_workload *workload);

#endif
