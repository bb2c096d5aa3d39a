/* msprof's op_summary and OpBasicInfo, and torch_npu's kernel_details: each row is one launch of a vendor's kernel. */
#include <string.h>

#include "server/formats/import/launch.h"
#include "server/formats/import/readers.h"
#include "tiling/core/arithmetic.h"

typedef struct {
    const char *name, *type, *start, *duration;
} profile_columns;

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Shapes come inside a second pair of quotes, unless a spreadsheet has dropped it. */
static void put_detail(tw_import *import, tw_bytes *out, const char *key, const char *cell)
{
    if (!cell)
        return;
    cell += *cell == '"';
    tw_put_string(out, key, tw_arena_strndup(&import->row_arena, cell, strcspn(cell, "\"")));
}

static tw_status define_workload(tw_import *import, const char *name, const char *type, const tw_launch_tensors *inputs,
                                 const tw_launch_tensors *outputs, const char **out_id, tw_error *err)
{
    tw_bytes definition = {0};
    if (type && tw_launch_operator(type, inputs, outputs, &definition) &&
        tw_row_define(import, &definition, out_id, err) == TW_OK)
        return TW_OK;
    tw_put_object(&definition, NULL);
    tw_put_string(&definition, "name", name);
    if (inputs->shapes || outputs->shapes) {
        tw_put_object(&definition, "details");
        put_detail(import, &definition, "input_shapes", inputs->shapes);
        put_detail(import, &definition, "input_types", inputs->dtypes);
        put_detail(import, &definition, "input_formats", inputs->formats);
        put_detail(import, &definition, "output_shapes", outputs->shapes);
        put_detail(import, &definition, "output_types", outputs->dtypes);
        tw_end_object(&definition);
    }
    tw_end_object(&definition);
    return tw_row_define(import, &definition, out_id, err);
}

static tw_status find_workload(tw_table *table, const char *name, const char *type, const char **out_id, tw_error *err)
{
    const tw_launch_tensors inputs = {tw_table_cell(table, "Input Shapes"), tw_table_cell(table, "Input Data Types"),
                                      tw_table_cell(table, "Input Formats")};
    const tw_launch_tensors outputs = {tw_table_cell(table, "Output Shapes"), tw_table_cell(table, "Output Data Types"),
                                       tw_table_cell(table, "Output Formats")};
    const char **id = tw_table_remembered(
        table, tw_arena_printf(&table->import->row_arena, "%s|%s|%s|%s|%s|%s|%s|%s", name, or_empty(type),
                               or_empty(inputs.shapes), or_empty(inputs.dtypes), or_empty(inputs.formats),
                               or_empty(outputs.shapes), or_empty(outputs.dtypes), or_empty(outputs.formats)));
    if (!id)
        return tw_fail_memory(err);
    if (!*id)
        TW_TRY(define_workload(table->import, name, type, &inputs, &outputs, id, err));
    *out_id = *id;
    return TW_OK;
}

static void put_metrics(tw_table *table)
{
    static const char *const kept[][2] = {
        {"Block Dim", "block_dim"},           {"Block Num", "block_dim"},         {"aic_mac_ratio", "aic_mac_ratio"},
        {"aic_mte2_ratio", "aic_mte2_ratio"}, {"aiv_vec_ratio", "aiv_vec_ratio"}, {"aiv_mte2_ratio", "aiv_mte2_ratio"},
        {"Current Freq", "current_mhz"},      {"Rated Freq", "rated_mhz"},
    };
    tw_put_object(&table->import->row, "metrics");
    for (size_t i = 0; i < TW_COUNT(kept); i++) {
        double value;
        tw_error unused;
        if (tw_table_cell(table, kept[i][0]) && tw_table_number(table, kept[i][0], &value, &unused) == TW_OK &&
            value != 0)
            tw_put_double(&table->import->row, kept[i][1], value);
    }
    tw_end_object(&table->import->row);
}

static tw_status read_launch(tw_table *table, const profile_columns *columns, const char *workload, tw_error *err)
{
    tw_import *import = table->import;
    if (!import->platform)
        return tw_import_need(import, "platform", err);
    double duration_us;
    TW_TRY(tw_table_number(table, columns->duration, &duration_us, err));
    const char *name = tw_table_cell(table, columns->name), *type = tw_table_cell(table, columns->type);
    if (!name && !type)
        return tw_fail(err, TW_INVALID, "the row names no kernel");
    if (!workload)
        TW_TRY(find_workload(table, name ? name : type, type, &workload, err));
    tw_row_begin(import, workload);
    tw_put_null(&import->row, "config");
    TW_TRY(tw_row_put_time(import, duration_us, err));
    tw_put_string(&import->row, "source", name);
    put_metrics(table);
    const char *start = tw_table_cell(table, columns->start);
    return tw_row_finish(import, tw_arena_printf(&import->row_arena, "%s %s", workload, or_empty(start)), err);
}

static tw_status read_op_summary(tw_table *table, tw_error *err)
{
    return read_launch(table, &(profile_columns){"Op Name", "OP Type", "Task Start Time(us)", "Task Duration(us)"},
                       NULL, err);
}

static tw_status read_kernel_details(tw_table *table, tw_error *err)
{
    return read_launch(table, &(profile_columns){"Name", "Type", "Start Time(us)", "Duration(us)"}, NULL, err);
}

/* It has no shapes, but is of one kernel, so the user may say which workload that is. */
static tw_status read_op_basic_info(tw_table *table, tw_error *err)
{
    return read_launch(table, &(profile_columns){"Op Name", "Op Type", "Pid", "Task Duration(us)"},
                       table->import->workload, err);
}

const tw_table_format tw_op_basic_info_format = {"op_basic_info", TW_KEYS("Op Name", "Pid"),
                                                 TW_KEYS("Task Duration(us)"), read_op_basic_info};
const tw_table_format tw_op_summary_format = {"op_summary", TW_KEYS("Op Name"), TW_KEYS("Task Duration(us)"),
                                              read_op_summary};
const tw_table_format tw_kernel_details_format = {"kernel_details", TW_KEYS("Name"), TW_KEYS("Duration(us)"),
                                                  read_kernel_details};
