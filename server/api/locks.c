#include "server/service/locks.h"

#include "server/api/call.h"
#include "server/api/routes.h"
#include "server/formats/settings_json.h"
#include "server/service/plans.h"

static tw_status find_plan(tw_call *call, tw_plan_record *out_plan, tw_error *err)
{
    const char *id;
    TW_TRY(tw_call_query_required(call, "plan", &id, err));
    return tw_service_plan(&call->service, id, TW_PLAN_GROUPS, out_plan, err);
}

static tw_status export_lock(tw_call *call, tw_error *err)
{
    tw_plan_record plan;
    tw_lock_file lock;
    TW_TRY(find_plan(call, &plan, err));
    TW_TRY(tw_service_lock(&call->service, &plan, &lock, err));
    tw_put_lock_file(&call->out, &lock);
    return tw_call_attachment(call, "application/json", "tilewright.lock", err);
}

/* Those of a file's fields that the check found to differ. */
static void put_differing(tw_bytes *out, const char *key, const tw_lock_file *lock, const tw_lock_check *check)
{
    tw_put_object(out, key);
    if (check->has_other_graph)
        tw_put_string(out, "graph", lock->graph);
    if (check->has_other_platform)
        tw_put_string(out, "platform", lock->platform);
    if (check->has_other_dims)
        tw_put_dims(out, &lock->terms.bindings);
    if (check->has_other_dtype)
        tw_put_dtype(out, &lock->terms.bindings);
    if (check->has_other_settings)
        tw_put_settings(out, &lock->terms.bindings);
    tw_end_object(out);
}

static void put_change(tw_bytes *out, const tw_choice_change *change)
{
    tw_put_object(out, NULL);
    if (change->was)
        tw_put_locked_choice(out, "was", change->was);
    if (change->is)
        tw_put_locked_choice(out, "is", change->is);
    tw_put_string(out, "why", change->why);
    tw_end_object(out);
}

static tw_status check_lock(tw_call *call, tw_error *err)
{
    const cJSON *body;
    tw_plan_record plan;
    tw_lock_file kept;
    tw_lock_check check;
    TW_TRY(find_plan(call, &plan, err));
    TW_TRY(tw_call_json(call, &body, err));
    TW_TRY(tw_lock_file_read(&call->service.arena, body, &kept, err));
    TW_TRY(tw_service_check_lock(&call->service, &plan, &kept, &check, err));
    tw_bytes *out = &call->out;
    tw_put_object(out, NULL);
    tw_put_bool(out, "up_to_date", check.is_up_to_date);
    tw_put_bool(out, "graph_compared", check.is_graph_compared);
    tw_put_int(out, "unused_choices", check.unused_count);
    put_differing(out, "was", &kept, &check);
    put_differing(out, "is", &check.current, &check);
    tw_put_array(out, "choices");
    for (size_t i = 0; i < check.changes.count; i++)
        put_change(out, &check.changes.items[i]);
    tw_end_array(out);
    tw_end_object(out);
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/exports/lock", TW_VIEWER, TW_READER, 0, export_lock, "plan"},
    {TW_POST, "/exports/lock/check", TW_VIEWER, TW_WORKER, TW_MAX_LOCK_BYTES, check_lock, "plan"},
    {0},
};

const tw_resource tw_locks_resource = {.routes = routes};
