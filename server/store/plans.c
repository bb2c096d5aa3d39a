#include "server/store/plans.h"

#include "tiling/core/clock.h"

#define SELECT_PLAN "SELECT number, id, graph, platform, created_ms, summary FROM plans "
#define MATCHES_FILTER                                                                          \
    "(?1 IS NULL OR graph = ?1) AND (?2 IS NULL OR platform = ?2) AND (?3 IS NULL OR number IN" \
    " (SELECT plan FROM plan_workloads WHERE workload = (SELECT number FROM workloads WHERE id = ?3)))"

/* For the platform ?2. A new result raises the last one's number, and a retraction lowers the count. */
#define STAMP_OF(workload)                                                                                             \
    "(SELECT format('%d %d %d', sum(result_count), max(last_result), (SELECT number FROM proposals"                    \
    " WHERE workload = " workload " AND platform = ?2 AND state = 'approved')) FROM series WHERE workload = " workload \
    " AND platform = ?2)"

static tw_status fail_unknown(const char *id, tw_error *err)
{
    return tw_fail(err, TW_NOT_FOUND, "no plan has the id \"%.64s\"", id);
}

static tw_status add_lists(tw_db *db, const tw_plan_record *plan, tw_error *err)
{
    for (size_t g = 0; g < plan->groups.count; g++) {
        const tw_group_record *group = &plan->groups.items[g];
        TW_TRY(
            tw_db_run(db,
                      "INSERT INTO plan_groups VALUES (?, ?, (SELECT number FROM workloads WHERE id = ?), ?, ?, ?, ?, "
                      "?, ?, ?, ?)",
                      TW_ARGS(tw_sql_int(plan->number), tw_sql_int((int64_t)g), tw_sql_text(group->workload),
                              tw_sql_text(group->config), tw_sql_text(group->source), tw_sql_int(group->count),
                              tw_sql_real(group->predicted_us), tw_sql_real(group->measured_us),
                              tw_sql_real(group->headroom_us), tw_sql_text(group->members), tw_sql_text(group->tiling)),
                      err));
    }
    for (size_t k = 0; k < plan->kernels.count; k++) {
        const tw_kernel_record *kernel = &plan->kernels.items[k];
        TW_TRY(tw_db_run(db, "INSERT INTO plan_kernels VALUES (?, ?, ?, ?, ?, ?)",
                         TW_ARGS(tw_sql_int(plan->number), tw_sql_int((int64_t)k), tw_sql_int((int64_t)kernel->group),
                                 tw_sql_real(kernel->start_us), tw_sql_int(kernel->memory_bytes),
                                 tw_sql_text(kernel->members)),
                         err));
    }
    return TW_OK;
}

tw_status tw_plans_add(tw_db *db, tw_plan_record *plan, bool *out_is_new, tw_error *err)
{
    tw_rows rows = tw_db_query(db, "SELECT number, created_ms FROM plans WHERE id = ?", TW_ARGS(tw_sql_text(plan->id)));
    *out_is_new = !tw_rows_next(&rows);
    plan->number = *out_is_new ? 0 : tw_row_int(&rows, 0);
    plan->created_ms = *out_is_new ? tw_unix_ms() : tw_row_int(&rows, 1);
    TW_TRY(tw_rows_end(&rows, err));
    if (!*out_is_new)
        return TW_OK;
    TW_TRY(tw_db_run(db,
                     "INSERT INTO plans (id, graph, platform, created_ms, summary, details) VALUES (?, ?, ?, ?, ?, ?)",
                     TW_ARGS(tw_sql_text(plan->id), tw_sql_int(plan->graph), tw_sql_text(plan->platform),
                             tw_sql_int(plan->created_ms), tw_sql_text(plan->summary), tw_sql_text(plan->details)),
                     err));
    plan->number = tw_db_last_id(db);
    return add_lists(db, plan, err);
}

static tw_plan_record read_plan(tw_rows *rows, tw_arena *arena)
{
    return (tw_plan_record){
        .number = tw_row_int(rows, 0),
        .id = tw_row_strdup(rows, 1, arena),
        .graph = tw_row_int(rows, 2),
        .platform = tw_row_strdup(rows, 3, arena),
        .created_ms = tw_row_int(rows, 4),
        .summary = tw_row_strdup(rows, 5, arena),
    };
}

tw_status tw_plans_get(tw_db *db, tw_arena *arena, const char *id, tw_plan_record *out_plan, tw_error *err)
{
    tw_rows rows = tw_db_query(db, SELECT_PLAN "WHERE id = ?", TW_ARGS(tw_sql_text(id)));
    *out_plan = tw_rows_next(&rows) ? read_plan(&rows, arena) : (tw_plan_record){0};
    TW_TRY(tw_rows_end(&rows, err));
    return out_plan->number ? TW_OK : fail_unknown(id, err);
}

tw_status tw_plans_load_details(tw_db *db, tw_arena *arena, tw_plan_record *plan, tw_error *err)
{
    tw_rows rows = tw_db_query(db, "SELECT details FROM plans WHERE number = ?", TW_ARGS(tw_sql_int(plan->number)));
    plan->details = tw_rows_next(&rows) ? tw_row_strdup(&rows, 0, arena) : NULL;
    TW_TRY(tw_rows_end(&rows, err));
    return plan->details ? TW_OK : fail_unknown(plan->id, err);
}

tw_status tw_plans_load_groups(tw_db *db, tw_arena *arena, tw_plan_record *plan, tw_error *err)
{
    tw_rows rows =
        tw_db_query(db,
                    "SELECT id, title, config, source, count, predicted_us, measured_us, headroom_us, members,"
                    " tiling FROM plan_groups JOIN workloads ON number = workload WHERE plan = ? ORDER BY position",
                    TW_ARGS(tw_sql_int(plan->number)));
    for (tw_group_record *group; tw_rows_next(&rows) && (group = tw_rows_need(&rows, TW_PUSH(arena, &plan->groups)));) {
        *group = (tw_group_record){
            .workload = tw_row_strdup(&rows, 0, arena),
            .title = tw_row_strdup(&rows, 1, arena),
            .config = tw_row_strdup(&rows, 2, arena),
            .source = tw_row_strdup(&rows, 3, arena),
            .count = tw_row_int(&rows, 4),
            .predicted_us = tw_row_real(&rows, 5),
            .measured_us = tw_row_real(&rows, 6),
            .headroom_us = tw_row_real(&rows, 7),
            .members = tw_row_strdup(&rows, 8, arena),
            .tiling = tw_row_strdup(&rows, 9, arena),
        };
    }
    return tw_rows_end(&rows, err);
}

tw_status tw_plans_load_kernels(tw_db *db, tw_arena *arena, tw_plan_record *plan, tw_error *err)
{
    tw_rows rows = tw_db_query(
        db, "SELECT group_position, start_us, memory_bytes, members FROM plan_kernels WHERE plan = ? ORDER BY position",
        TW_ARGS(tw_sql_int(plan->number)));
    for (tw_kernel_record *kernel;
         tw_rows_next(&rows) && (kernel = tw_rows_need(&rows, TW_PUSH(arena, &plan->kernels)));)
        *kernel = (tw_kernel_record){(size_t)tw_row_int(&rows, 0), tw_row_real(&rows, 1), tw_row_int(&rows, 2),
                                     tw_row_strdup(&rows, 3, arena)};
    return tw_rows_end(&rows, err);
}

tw_status tw_plans_list(tw_db *db, tw_arena *arena, const tw_plan_filter *filter, tw_page *page,
                        tw_plan_records *out_plans, tw_error *err)
{
    const tw_sql graph = tw_sql_id(filter->graph), platform = tw_sql_text(filter->platform),
                 workload = tw_sql_text(filter->workload);
    TW_TRY(tw_db_int(db, "SELECT count(*) FROM plans WHERE " MATCHES_FILTER, TW_ARGS(graph, platform, workload),
                     &page->total, err));
    tw_rows rows = tw_db_query(db, SELECT_PLAN "WHERE " MATCHES_FILTER " AND number < ?4 ORDER BY number DESC",
                               TW_ARGS(graph, platform, workload, tw_sql_int(page->before)));
    for (tw_plan_record *plan;
         tw_rows_next_in_page(&rows, page) && (plan = tw_rows_need(&rows, TW_PUSH(arena, out_plans)));)
        *plan = read_plan(&rows, arena);
    return tw_rows_end(&rows, err);
}

tw_status tw_plans_delete(tw_db *db, const char *id, tw_error *err)
{
    TW_TRY(tw_db_run(db, "DELETE FROM plans WHERE id = ?", TW_ARGS(tw_sql_text(id)), err));
    return tw_db_changes(db) ? TW_OK : fail_unknown(id, err);
}

tw_status tw_plans_read_stamp(tw_db *db, tw_arena *arena, int64_t workload, const char *platform,
                              const char **out_stamp, tw_error *err)
{
    tw_rows rows = tw_db_query(db, "SELECT " STAMP_OF("?1"), TW_ARGS(tw_sql_int(workload), tw_sql_text(platform)));
    *out_stamp = tw_rows_next(&rows) ? tw_row_strdup(&rows, 0, arena) : NULL;
    return tw_rows_end(&rows, err);
}

tw_status tw_plans_save_stamp(tw_db *db, int64_t plan, int64_t workload, const char *stamp, tw_error *err)
{
    return tw_db_run(
        db, "INSERT INTO plan_workloads VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET stamp = ?3 WHERE stamp <> ?3",
        TW_ARGS(tw_sql_int(plan), tw_sql_int(workload), tw_sql_text(stamp)), err);
}

tw_status tw_plans_count_changed(tw_db *db, const tw_plan_record *plan, int64_t *out_count, tw_error *err)
{
    return tw_db_int(db,
                     "SELECT count(*) FROM plan_workloads AS p WHERE plan = ?1 AND stamp <> " STAMP_OF("p.workload"),
                     TW_ARGS(tw_sql_int(plan->number), tw_sql_text(plan->platform)), out_count, err);
}
