#include "server/formats/program/trace.h"

#include "server/formats/json_write.h"
#include "tiling/program/program.h"

static bool is_task(const cJSON *task)
{
    return cJSON_IsArray(task) && cJSON_GetArraySize(task) == 3 && cJSON_IsString(task->child) &&
           cJSON_IsNumber(task->child->next) && cJSON_GetNumberValue(task->child->next->next) >= 0;
}

static tw_status check_timeline(const cJSON *json, tw_error *err)
{
    size_t count, index = 0;
    TW_TRY(tw_json_array(json, TW_MAX_TIMELINE_TASKS, &count, err));
    for (const cJSON *task = json->child; task; task = task->next, index++) {
        if (!is_task(task))
            return tw_at_index(tw_fail(err, TW_INVALID, "expected [core, start_us, length_us]"), index, err);
    }
    return TW_OK;
}

tw_status tw_timelines_read(tw_arena *arena, const cJSON *json, const char **out_text, tw_error *err)
{
    size_t count, index = 0;
    TW_TRY(tw_json_array(json, TW_MAX_LAUNCHES, &count, err));
    for (const cJSON *timeline = json->child; timeline; timeline = timeline->next, index++)
        TW_TRY(tw_at_index(check_timeline(timeline, err), index, err));
    return (*out_text = tw_json_text(arena, json)) ? TW_OK : tw_fail_memory(err);
}
