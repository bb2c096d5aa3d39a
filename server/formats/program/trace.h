/* When each task of a launch ran, by PyPTO's profiler or its simulator. */
#ifndef TW_FORMATS_PROGRAM_TRACE_H
#define TW_FORMATS_PROGRAM_TRACE_H

#include "server/formats/json_read.h"

/* Of one launch. With more, a page could not draw them. */
#define TW_MAX_TIMELINE_TASKS 20000

/* Checks a list with, for each launch, a list of [core, start_us, length_us]; and gives its text. */
tw_status tw_timelines_read(tw_arena *arena, const cJSON *json, const char **out_text, tw_error *err);

#endif
