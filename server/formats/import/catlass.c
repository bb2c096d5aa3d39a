/* The two tuners of CATLASS kernels: mstuner_catlass's CSV and msKPP's console output. Tiles read M, N, K in both. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/formats/import/readers.h"
#include "tiling/core/arithmetic.h"

typedef struct {
    int64_t m, n, k;
} gemm_shape;

/* Three numbers with `separator` between them, from the start of `text`. */
static bool read_gemm_shape(const char *text, char separator, gemm_shape *out_shape)
{
    int64_t numbers[3];
    for (size_t i = 0; i < 3; i++) {
        char *end;
        numbers[i] = strtoll(text, &end, 10);
        if (end == text || (i < 2 && *end != separator))
            return false;
        text = end + 1;
    }
    *out_shape = (gemm_shape){numbers[0], numbers[1], numbers[2]};
    return true;
}

static tw_config cube_config(gemm_shape l1, gemm_shape l0)
{
    return tw_cube_config(&(tw_cube_tile){l0.m, l1.m, l0.k, l1.k, l1.k, l0.n, l1.n});
}

static tw_status take_timed(tw_import *import, tw_row *row, double time_us, tw_error *err)
{
    row->names_backend = true;
    row->result.backend = TW_BACKEND_ASCENDC;
    TW_TRY(tw_row_set_time(import, row, time_us, err));
    return import->take(import, row, err);
}

/* Cuts the last "_" part off a description, whose first parts may hold underscores themselves. */
static const char *cut_last_part(char *description)
{
    char *underscore = strrchr(description, '_');
    if (!underscore)
        return "";
    *underscore = '\0';
    return underscore + 1;
}

/* Reads one of "A", "B" and "C", such as "fp16:column". False for a type or layout that no operator of ours has. */
static bool read_operand(const char *cell, size_t index, tw_gemm *gemm)
{
    const char *layout = cell ? strchr(cell, ':') : NULL;
    if (!layout)
        return false;
    char dtype[16];
    snprintf(dtype, sizeof dtype, "%.*s", (int)tw_min(layout++ - cell, sizeof dtype), cell);
    bool is_nz = strcmp(layout, "zN") == 0 || strcmp(layout, "nZ") == 0;
    gemm->is_transposed[index] = strcasecmp(layout, "column") == 0 || strcmp(layout, "nZ") == 0;
    gemm->formats[index] = is_nz ? TW_FORMAT_NZ : TW_FORMAT_ND;
    tw_error unused;
    return (is_nz || gemm->is_transposed[index] || strcasecmp(layout, "row") == 0) &&
           tw_dtype_parse(dtype, &gemm->dtypes[index], &unused) == TW_OK;
}

static tw_status read_size(tw_table *table, const char *column, int64_t *out_size, tw_error *err)
{
    double size;
    TW_TRY(tw_table_number(table, column, &size, err));
    if (size < 1 || size > (double)TW_MAX_EXTENT || size != floor(size))
        return tw_fail(err, TW_INVALID, "\"%.40s\" under \"%s\" is not a size", tw_table_cell(table, column), column);
    *out_size = (int64_t)size;
    return TW_OK;
}

static bool is_plain_matmul(tw_table *table, const char *kernel, tw_gemm *gemm)
{
    tw_workload workload;
    tw_error unused;
    return !strcasestr(kernel, "group") && !strcasestr(kernel, "quant") && !strcasestr(kernel, "gelu") &&
           read_operand(tw_table_cell(table, "A"), 0, gemm) && read_operand(tw_table_cell(table, "B"), 1, gemm) &&
           read_operand(tw_table_cell(table, "C"), 2, gemm) && !gemm->is_transposed[2] &&
           tw_gemm_workload(&table->import->row_arena, gemm, &workload, &unused) == TW_OK;
}

static tw_status define_named(tw_table *table, const char *kernel, cJSON *definition, tw_error *err)
{
    tw_arena *arena = &table->import->row_arena;
    cJSON details = {.type = cJSON_Object};
    for (const char *const *column = TW_KEYS("m", "n", "k", "A", "B", "C", "group_count", "element_size"); *column;
         column++)
        TW_TRY(tw_json_add(arena, &details, *column, TW_JSON_STRING(tw_table_cell(table, *column)), err));
    TW_TRY(tw_json_add(arena, definition, "name", TW_JSON_STRING(kernel), err));
    return tw_json_add(arena, definition, "details", &details, err);
}

static tw_status read_mstuner_row(tw_table *table, tw_error *err)
{
    tw_import *import = table->import;
    tw_arena *arena = &import->row_arena;
    TW_TRY(tw_import_need_subject(import, false, err));
    double duration_us;
    tw_gemm gemm = {0};
    TW_TRY(tw_table_number(table, "task_duration(us)", &duration_us, err));
    TW_TRY(read_size(table, "m", &gemm.m, err));
    TW_TRY(read_size(table, "n", &gemm.n, err));
    TW_TRY(read_size(table, "k", &gemm.k, err));
    const char *description = tw_table_cell(table, "description");
    char *kernel = tw_arena_strdup(arena, description ? description : "");
    if (!kernel)
        return tw_fail_memory(err);
    const char *swizzle = cut_last_part(kernel), *l0_text = cut_last_part(kernel), *l1_text = cut_last_part(kernel);
    gemm_shape l0, l1;
    if (!read_gemm_shape(l0_text, 'x', &l0) || !read_gemm_shape(l1_text, 'x', &l1))
        return tw_fail(err, TW_INVALID, "the description does not end in <L1 tile>_<L0 tile>_<swizzle>");

    const tw_config tile = cube_config(l1, l0);
    cJSON definition = {.type = cJSON_Object}, config = definition;
    tw_row row = {.workload.gemm = &gemm, .tile = &tile};
    if (!is_plain_matmul(table, kernel, &gemm)) {
        row = (tw_row){.workload.definition = &definition, .config = &config};
        TW_TRY(define_named(table, kernel, &definition, err));
        TW_TRY(tw_json_add(arena, &config, "l1", TW_JSON_STRING(l1_text), err));
        TW_TRY(tw_json_add(arena, &config, "l0", TW_JSON_STRING(l0_text), err));
        TW_TRY(tw_json_add(arena, &config, "swizzle", TW_JSON_STRING(swizzle), err));
    }
    row.result.source = description;
    return take_timed(import, &row, duration_us, err);
}

const tw_table_format tw_mstuner_format = {"mstuner_catlass", TW_KEYS("description", "m", "n", "k"),
                                           TW_KEYS("task_duration(us)"), read_mstuner_row};

/* What follows "No.12:" in a line, or NULL. */
static const char *after_trial_number(const char *text)
{
    for (; (text = strstr(text, "No.")); text++) {
        size_t digits = strspn(text + 3, "0123456789");
        if (digits > 0 && text[3 + digits] == ':')
            return text + 4 + digits;
    }
    return NULL;
}

bool tw_is_mskpp(const char *text)
{
    return after_trial_number(text) != NULL;
}

static tw_status read_mskpp_time(const char *text, double *out_time_us, tw_error *err)
{
    static const struct {
        const char *name;
        double us;
    } units[] = {{"\u03bcs", 1}, {"\u00b5s", 1}, {"us", 1}, {"ms", 1e3}, {"ns", 1e-3}};
    char *unit;
    double time = strtod(text, &unit);
    for (size_t i = 0; i < TW_COUNT(units) && unit != text && isfinite(time); i++) {
        if (strncmp(unit + (*unit == ' '), units[i].name, strlen(units[i].name)) == 0) {
            *out_time_us = time * units[i].us;
            return TW_OK;
        }
    }
    return tw_fail(err, TW_INVALID, "the trial has no time");
}

static bool read_tile_parameter(const cJSON *parameters, const char *key, gemm_shape *out_shape)
{
    const char *text = cJSON_GetStringValue(tw_json_get(parameters, key));
    return text && strchr(text, '<') && read_gemm_shape(strchr(text, '<') + 1, ',', out_shape);
}

static tw_status read_mskpp_trial(tw_import *import, const char *trial, tw_error *err)
{
    double time_us;
    TW_TRY(read_mskpp_time(trial, &time_us, err));
    char *dictionary = strchr(trial, '{');
    if (!dictionary)
        return tw_fail(err, TW_INVALID, "the trial has no parameters");
    for (char *quote = dictionary; (quote = strchr(quote, '\''));)
        *quote = '"';
    const cJSON *parameters;
    if (tw_json_parse(&import->row_arena, dictionary, strlen(dictionary), &parameters, err) != TW_OK)
        return tw_fail(err, TW_INVALID, "the trial's parameters are not a dictionary of strings and numbers");

    tw_config tile;
    cJSON config = {.type = cJSON_Object};
    tw_row row = {0};
    if (import->is_planned) {
        gemm_shape l0, l1;
        if (!read_tile_parameter(parameters, "L1TileShape", &l1) ||
            !read_tile_parameter(parameters, "L0TileShape", &l0))
            return tw_fail(err, TW_INVALID,
                           "it has no L1TileShape and L0TileShape; import it under a custom workload's name");
        tile = cube_config(l1, l0);
        row.tile = &tile;
    } else {
        TW_TRY(tw_row_add_parameters(import, &config, parameters, err));
        row.config = &config;
    }
    return take_timed(import, &row, time_us, err);
}

tw_status tw_read_mskpp(tw_import *import, tw_error *err)
{
    import->format = "mskpp";
    TW_TRY(tw_import_need_subject(import, true, err));
    size_t line = 1;
    for (const char *at = import->file.data; *at; at += tw_line_size(at), line++) {
        const char *text = tw_arena_strndup(&import->row_arena, at, tw_line_size(at));
        if (!text)
            return tw_fail_memory(err);
        if (after_trial_number(text))
            TW_TRY(tw_row_account(import, line, read_mskpp_trial(import, after_trial_number(text), err), err));
        tw_arena_deinit(&import->row_arena);
    }
    return TW_OK;
}
