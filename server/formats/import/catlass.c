/* The two tuners of CATLASS kernels: mstuner_catlass's CSV and msKPP's console output. Tiles read M, N, K in both. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/formats/config_json.h"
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

static void put_cube(tw_import *import, gemm_shape l1, gemm_shape l0)
{
    const tw_config config = tw_cube_config(&(tw_cube_tile){l0.m, l1.m, l0.k, l1.k, l1.k, l0.n, l1.n});
    tw_put_config(&import->row, "config", &config);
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

/* Writes one of "A", "B" and "C", such as "fp16:column". False for a layout that no operator of ours has. */
static bool put_operand(tw_bytes *out, const char *cell, double rows, double columns, bool *out_is_transposed)
{
    const char *layout = cell ? strchr(cell, ':') : NULL;
    if (!layout)
        return false;
    layout++;
    bool is_nz = strcmp(layout, "zN") == 0 || strcmp(layout, "nZ") == 0;
    *out_is_transposed = strcasecmp(layout, "column") == 0 || strcmp(layout, "nZ") == 0;
    char dtype[16] = "";
    memcpy(dtype, cell, strnlen(cell, sizeof dtype - 1));
    dtype[strcspn(dtype, ":")] = '\0';
    tw_put_object(out, NULL);
    tw_put_array(out, "shape");
    tw_put_double(out, NULL, *out_is_transposed ? columns : rows);
    tw_put_double(out, NULL, *out_is_transposed ? rows : columns);
    tw_end_array(out);
    tw_put_string(out, "dtype", dtype);
    tw_put_string(out, "format", is_nz ? "NZ" : "ND");
    tw_end_object(out);
    return is_nz || *out_is_transposed || strcasecmp(layout, "row") == 0;
}

static tw_status read_size(const tw_table *table, const char *column, double *out_size, tw_error *err)
{
    TW_TRY(tw_table_number(table, column, out_size, err));
    if (*out_size < 1 || *out_size != floor(*out_size))
        return tw_fail(err, TW_INVALID, "\"%.40s\" under \"%s\" is not a size", tw_table_cell(table, column), column);
    return TW_OK;
}

static tw_status define_matmul(tw_table *table, double m, double n, double k, const char **out_id, tw_error *err)
{

    tw_bytes out = {0};
    bool flips[3] = {false};
    tw_put_object(&out, NULL);
    tw_put_string(&out, "op", "MatMul");
    tw_put_array(&out, "inputs");
    bool is_plain = put_operand(&out, tw_table_cell(table, "A"), m, k, &flips[0]) &&
                    put_operand(&out, tw_table_cell(table, "B"), k, n, &flips[1]);
    tw_end_array(&out);
    tw_put_array(&out, "outputs");
    is_plain = is_plain && put_operand(&out, tw_table_cell(table, "C"), m, n, &flips[2]) && !flips[2];
    tw_end_array(&out);
    tw_put_object(&out, "attrs");
    tw_put_int(&out, "transA", flips[0]);
    tw_put_int(&out, "transB", flips[1]);
    tw_end_object(&out);
    tw_end_object(&out);
    if (is_plain)
        return tw_row_define(table->import, &out, out_id, err);
    tw_bytes_deinit(&out);
    return tw_fail(err, TW_UNSUPPORTED, "not a plain matmul");
}

static tw_status define_named(tw_table *table, const char *kernel, const char **out_id, tw_error *err)
{
    tw_bytes out = {0};
    tw_put_object(&out, NULL);
    tw_put_string(&out, "name", kernel);
    tw_put_object(&out, "details");
    for (const char *const *column = TW_KEYS("m", "n", "k", "A", "B", "C", "group_count", "element_size"); *column;
         column++) {
        if (tw_table_cell(table, *column))
            tw_put_string(&out, *column, tw_table_cell(table, *column));
    }
    tw_end_object(&out);
    tw_end_object(&out);
    return tw_row_define(table->import, &out, out_id, err);
}

static tw_status read_mstuner_row(tw_table *table, tw_error *err)
{
    tw_import *import = table->import;
    if (!import->platform)
        return tw_import_need(import, "platform", err);
    double duration_us, m, n, k;
    TW_TRY(tw_table_number(table, "task_duration(us)", &duration_us, err));
    TW_TRY(read_size(table, "m", &m, err));
    TW_TRY(read_size(table, "n", &n, err));
    TW_TRY(read_size(table, "k", &k, err));
    const char *description = tw_table_cell(table, "description"), *workload;
    char *kernel = tw_arena_strdup(&import->row_arena, description ? description : "");
    if (!kernel)
        return tw_fail_memory(err);
    const char *swizzle = cut_last_part(kernel), *l0_text = cut_last_part(kernel), *l1_text = cut_last_part(kernel);
    gemm_shape l0, l1;
    if (!read_gemm_shape(l0_text, 'x', &l0) || !read_gemm_shape(l1_text, 'x', &l1))
        return tw_fail(err, TW_INVALID, "the description does not end in <L1 tile>_<L0 tile>_<swizzle>");

    bool is_matmul = !strcasestr(kernel, "group") && !strcasestr(kernel, "quant") && !strcasestr(kernel, "gelu") &&
                     define_matmul(table, m, n, k, &workload, err) == TW_OK;
    if (!is_matmul)
        TW_TRY(define_named(table, kernel, &workload, err));
    tw_row_begin(import, workload);
    if (is_matmul) {
        put_cube(import, l1, l0);
    } else {
        tw_put_object(&import->row, "config");
        tw_put_string(&import->row, "l1", l1_text);
        tw_put_string(&import->row, "l0", l0_text);
        tw_put_string(&import->row, "swizzle", swizzle);
        tw_end_object(&import->row);
    }
    TW_TRY(tw_row_put_time(import, duration_us, err));
    tw_put_string(&import->row, "source", description);
    return tw_row_finish(import, workload, err);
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

static tw_status put_mskpp_config(tw_import *import, char *dictionary, tw_error *err)
{
    for (char *quote = dictionary; (quote = strchr(quote, '\''));)
        *quote = '"';
    const cJSON *parameters, *value;
    if (tw_json_parse(&import->row_arena, dictionary, strlen(dictionary), &parameters, err) != TW_OK)
        return tw_fail(err, TW_INVALID, "the trial's parameters are not a dictionary of strings and numbers");
    gemm_shape l0, l1;
    if (import->planned) {
        if (!read_tile_parameter(parameters, "L1TileShape", &l1) ||
            !read_tile_parameter(parameters, "L0TileShape", &l0))
            return tw_fail(err, TW_INVALID,
                           "it has no L1TileShape and L0TileShape; import it under a custom workload's name");
        put_cube(import, l1, l0);
        return TW_OK;
    }
    tw_put_object(&import->row, "config");
    cJSON_ArrayForEach(value, parameters)
        tw_row_put_parameter(import, value->string, value);
    tw_end_object(&import->row);
    return TW_OK;
}

static tw_status read_mskpp_trial(tw_import *import, const char *trial, tw_error *err)
{
    double time_us;
    TW_TRY(read_mskpp_time(trial, &time_us, err));
    char *dictionary = strchr(trial, '{');
    if (!dictionary)
        return tw_fail(err, TW_INVALID, "the trial has no parameters");
    tw_row_begin(import, import->workload);
    TW_TRY(put_mskpp_config(import, dictionary, err));
    TW_TRY(tw_row_put_time(import, time_us, err));
    return tw_row_finish(import, NULL, err);
}

tw_status tw_read_mskpp(tw_import *import, tw_error *err)
{
    import->format = "mskpp";
    if (!import->platform || !import->workload)
        return tw_import_need(import, import->platform ? "workload" : "platform", err);
    size_t line = 1;
    for (const char *at = import->text; *at; at += tw_line_size(at), line++) {
        const char *text = tw_arena_strndup(&import->row_arena, at, tw_line_size(at));
        if (!text)
            return tw_fail_memory(err);
        if (after_trial_number(text))
            TW_TRY(tw_row_account(import, line, read_mskpp_trial(import, after_trial_number(text), err), err));
        tw_arena_deinit(&import->row_arena);
    }
    return TW_OK;
}
