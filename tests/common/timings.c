#include "tests/common/timings.h"

#include <csv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/catalogue.h"
#include "tests/common/timings_row.h"
#include "tiling/core/arithmetic.h"
#include "tiling/core/random.h"
#include "tiling/evidence/calibration.h"
#include "tiling/kernel/matmul/family.h"
#include "tiling/kernel/matmul/options.h"
#include "tiling/kernel/tiling.h"

const char *timings_cell(const timings_row *row, const char *column)
{
    for (size_t i = 0; i < row->header.count && i < row->cells.count; i++) {
        if (strcmp(row->header.items[i], column) == 0)
            return row->cells.items[i];
    }
    return "";
}

const char *timings_attr(tw_arena *arena, const timings_row *row, const char *key)
{
    const char *attrs = tw_arena_printf(arena, " %s", timings_cell(row, "attrs"));
    const char *found = strstr(attrs, tw_arena_printf(arena, " %s=", key));

    if (!found)
        return NULL;
    found += strlen(key) + 2;
    return tw_arena_strndup(arena, found, strcspn(found, " "));
}

tw_dtype timings_dtype(const char *name)
{
    static const struct {
        const char *name;
        tw_dtype dtype;
    } names[] = {{"fp16", TW_FLOAT16}, {"bf16", TW_BFLOAT16}, {"fp32", TW_FLOAT32}, {"int8", TW_INT8},
                 {"int32", TW_INT32},  {"int64", TW_INT64},   {"bool", TW_BOOL}};

    for (size_t i = 0; i < TW_COUNT(names); i++) {
        if (strncmp(name, names[i].name, strlen(names[i].name)) == 0)
            return names[i].dtype;
    }
    return TW_DTYPE_UNSET;
}

static int64_t number(const timings_row *row, const char *column)
{
    return strtoll(timings_cell(row, column), NULL, 10);
}

/* Where a source gives only the family, a member with the core count that it states. */
static const char *platform_name(const char *soc)
{
    static const char *const names[][2] = {{"Ascend950PR", "Ascend950PR_9589"},
                                           {"Ascend950", "Ascend950PR_9589"},
                                           {"Ascend910B-20core", "Ascend910B3"},
                                           {"Ascend910B-24core", "Ascend910B2"}};

    for (size_t i = 0; i < TW_COUNT(names); i++) {
        if (strcmp(soc, names[i][0]) == 0)
            return names[i][1];
    }
    return soc;
}

static tw_matmul matmul_of(const timings_row *row)
{
    tw_dtype dtype = timings_dtype(timings_cell(row, "dtype"));
    int64_t batch = number(row, "batch");

    return (tw_matmul){
        .batch = batch,
        .a_batch = batch,
        .b_batch = batch,
        .m = number(row, "m"),
        .k = number(row, "k"),
        .n = number(row, "n"),
        .rank = 2,
        .dtype = dtype,
        .out_dtype = dtype == TW_INT8 ? TW_FLOAT16 : dtype,
        .has_scale = dtype == TW_INT8,
        .transpose_a = number(row, "transpose_a") == 1,
        .transpose_b = number(row, "transpose_b") == 1,
        .b_format = strcmp(timings_cell(row, "weight_format"), "NZ") == 0 ? TW_FORMAT_NZ : TW_FORMAT_ND,
    };
}

static int64_t attr_number(tw_arena *arena, const timings_row *row, const char *key)
{
    const char *text = timings_attr(arena, row, key);
    return text ? strtoll(text, NULL, 10) : 0;
}

/* False for a case that varies something which a config cannot say, such as a cache option. */
static bool read_config(tw_arena *arena, const timings_row *row, tw_config *config)
{
    int64_t m = number(row, "l0_m"), k = number(row, "l1_k"), n = number(row, "l0_n");
    tw_schedule_choice choice = {.block_dim = number(row, "block_dim")};
    bool is_vector = number(row, "ub_tile_elems") > 0;

    if (is_vector) {
        *config = tw_vec_config(&(tw_vec_tile){{1, {number(row, "ub_tile_elems")}}});
        choice.buffer_depth = attr_number(arena, row, "buffers");
    } else {
        k = timings_attr(arena, row, "step_ka") ? 4 * number(row, "l0_k") : k;
        *config = tw_cube_config(&(tw_cube_tile){m, m, number(row, "l0_k"), k, k, n, n, false});
        choice.buffer_depth = attr_number(arena, row, "l1_depth");
        choice.block_order = number(row, "swizzle");
    }
    tw_config_set_schedule(config, &choice);
    return (is_vector || k > 0) && !timings_attr(arena, row, "l2_bypass") && !timings_attr(arena, row, "l2_split");
}

static tw_status read_vector_kernel(tw_arena *arena, const char *op, const char *inputs, const char *output,
                                    const char *dtype, const char *attrs, tw_workload *out_workload, tw_error *err)
{
    const char *header[] = {"op", "input_shapes", "output_shapes", "dtype", "attrs"};
    const char *cells[] = {op, inputs, output, dtype, attrs};
    timings_row row = {{header, TW_COUNT(header)}, {cells, TW_COUNT(cells)}};

    return timings_vector_workload(arena, &row, out_workload, err);
}

static tw_status read_workload(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    if (timings_cell(row, "phase")[0]) {
        TW_TRY(timings_attention_workload(arena, row, &out->workload, err));
        out->op = timings_cell(row, "phase");
        out->problem = tw_arena_printf(arena, "%s %s %s %s", timings_cell(row, "batch"), timings_cell(row, "q_len"),
                                       timings_cell(row, "kv_len"), timings_cell(row, "q_heads"));
        return TW_OK;
    }
    if (out->is_quantised_first) {
        const char *shape = tw_arena_printf(arena, "%" PRId64 "x%" PRId64, out->matmul.m, out->matmul.k);
        return read_vector_kernel(arena, "DynamicQuant", shape, shape, "bf16", "out_dtypes=int8", &out->workload, err);
    }
    if (out->is_matmul)
        return TW_OK;
    if (!out->sweep)
        return timings_vector_workload(arena, row, &out->workload, err);
    /* tiled.csv gives an Add by `m` and `n`, and its tile as a run of the flattened tensor. */
    const char *shape = tw_arena_printf(arena, "%" PRId64, number(row, "m") * number(row, "n"));
    return read_vector_kernel(arena, "Add", tw_arena_printf(arena, "%s;%s", shape, shape), shape, out->dtype, "",
                              &out->workload, err);
}

static tw_status read_timing(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    bool is_tiled = timings_cell(row, "l0_m")[0] || timings_cell(row, "ub_tile_elems")[0];
    tw_platform platform;

    *out = (timing){
        .source = timings_cell(row, "source"),
        .soc = timings_cell(row, "soc"),
        .op = timings_cell(row, "op"),
        .dtype = timings_cell(row, "dtype"),
        .problem = tw_arena_printf(arena, "%s%s %s%s%s", timings_cell(row, "input_shapes"), timings_cell(row, "m"),
                                   timings_cell(row, "k"), number(row, "k") > 0 ? " " : "", timings_cell(row, "n")),
        .is_matmul = number(row, "k") > 0,
        .is_quantised_first = strstr(timings_cell(row, "op"), "DynamicQuant+") != NULL,
        .matmul = matmul_of(row),
        .time_us = strtod(timings_cell(row, "time_us"), NULL),
    };
    TW_TRY(tw_catalogue_find(platform_name(out->soc), &platform, err));
    out->target = platform.target;
    if (is_tiled) {
        tw_config *config = TW_NEW(arena, tw_config, 1);
        if (!read_config(arena, row, config))
            return TW_UNSUPPORTED;
        out->config = config;
        out->sweep = tw_arena_printf(arena, "%s, %s, %s %s%s", out->source, out->soc, out->op, out->problem,
                                     out->matmul.b_format == TW_FORMAT_NZ ? ", NZ" : "");
    }
    return read_workload(arena, row, out, err);
}

typedef struct {
    tw_arena *arena;
    timings_row row;
    timings *out;
    tw_status status;
    tw_error *err;
} reader;

static void on_cell(void *text, size_t length, void *context)
{
    reader *r = context;
    *TW_PUSH(r->arena, &r->row.cells) = tw_arena_strndup(r->arena, text ? text : "", length);
}

static void on_row(int terminator, void *context)
{
    reader *r = context;
    timing row;

    (void)terminator;
    if (r->row.header.count == 0) {
        r->row.header = r->row.cells;
    } else if (r->status == TW_OK) {
        tw_status status = read_timing(r->arena, &r->row, &row, r->err);
        if (status == TW_OK)
            *TW_PUSH(r->arena, &r->out->rows) = row;
        else if (status == TW_UNSUPPORTED)
            r->out->skipped++;
        else
            r->status = status;
    }
    r->row.cells = (timings_cells){0};
}

tw_status timings_read(tw_arena *arena, const char *folder, const char *file, timings *out_timings, tw_error *err)
{
    const char *path = tw_arena_printf(arena, "%s/%s", folder, file);
    FILE *stream = fopen(path, "rb");
    reader r = {.arena = arena, .out = out_timings, .err = err};
    struct csv_parser parser;
    char chunk[4096];

    *out_timings = (timings){0};
    if (!stream)
        return tw_fail(err, TW_NOT_FOUND, "cannot read %s", path);
    csv_init(&parser, 0);
    while (!feof(stream) && !ferror(stream))
        csv_parse(&parser, chunk, fread(chunk, 1, sizeof chunk, stream), on_cell, on_row, &r);
    csv_fini(&parser, on_cell, on_row, &r);
    csv_free(&parser);
    fclose(stream);
    return r.status;
}

static tw_status best_option(const timing *row, const tw_tiling_context *context, tw_option *out_option, tw_error *err)
{
    tw_arena arena = {0};
    tw_options options;
    tw_status status = row->is_matmul
                           ? tw_matmul_search_options(&row->matmul, context->target, &arena, 1, &options, err)
                           : tw_tiling_search(context, &arena, 1, &options, err);

    if (status == TW_OK)
        *out_option = options.items[0];
    if (status == TW_OK && row->is_quantised_first) {
        status = tw_tiling_search(context, &arena, 1, &options, err);
        out_option->prediction.time_us += status == TW_OK ? options.items[0].prediction.time_us : 0;
    }
    tw_arena_deinit(&arena);
    return status;
}

tw_status timing_predict(const timing *row, const struct tw_coefficients *coefficients, const tw_config *config,
                         tw_option *out_option, tw_error *err)
{
    tw_generation generation = *row->target.generation;
    tw_target target = row->target;
    tw_tiling_context context = {.workload = &row->workload, .target = &target};

    if (coefficients) {
        generation.coefficients = coefficients;
        target.generation = &generation;
    }
    if (!config)
        return best_option(row, &context, out_option, err);
    if (row->is_matmul)
        return tw_matmul_evaluate(&row->matmul, &target, config, out_option, NULL, err);
    tw_arena arena = {0};
    tw_status status = tw_tiling_evaluate(&context, &arena, config, out_option, NULL, err);
    tw_arena_deinit(&arena);
    return status;
}

bool timing_is_in_grid(const timing *row)
{
    return strcmp(row->source, "aiconfigurator-npu") == 0 && row->matmul.dtype == TW_BFLOAT16;
}

size_t timing_fold(const timing *row, size_t folds)
{
    tw_random random = {0};

    for (const char *c = row->problem; *c; c++)
        random.state = tw_random_next(&random) + (unsigned char)*c;
    return tw_random_next(&random) % folds;
}

tw_status timings_calibrate_grid(tw_arena *arena, const timings *matmuls, const double *ratios,
                                 tw_accuracy *out_accuracy, tw_error *err)
{
    tw_observation *observations = TW_NEW(arena, tw_observation, matmuls->rows.count);
    double *held_out = TW_NEW(arena, double, matmuls->rows.count);
    const tw_calibration *calibration;
    size_t count = 0;

    for (size_t i = 0; i < matmuls->rows.count; i++) {
        const timing *row = &matmuls->rows.items[i];
        if (timing_is_in_grid(row))
            observations[count++] = (tw_observation){tw_profile_of_matmul(&row->matmul, 1), (int64_t)i,
                                                     ratios[i] * row->time_us, row->time_us};
    }
    TW_TRY(tw_calibration_fit(arena, observations, count, &calibration, err));
    for (size_t i = 0; i < count; i++)
        held_out[i] = observations[i].held_out_us / observations[i].measured_us;
    *out_accuracy = tw_accuracy_of(held_out, count);
    return TW_OK;
}

tw_status timings_sweep_regret(const timings *tiled, size_t first, const struct tw_coefficients *coefficients,
                               size_t *out_count, double *out_regret, tw_error *err)
{
    const timing *rows = tiled->rows.items;
    double best_us = INFINITY, least_predicted_us = INFINITY, picked_us = 0;
    size_t end = first;

    for (; end < tiled->rows.count && strcmp(rows[end].sweep, rows[first].sweep) == 0; end++) {
        tw_option option;
        tw_status status = timing_predict(&rows[end], coefficients, rows[end].config, &option, err);
        if (status != TW_OK && status != TW_INFEASIBLE)
            return status;
        /* A tile that our rules refuse is one that we would never pick, however fast it was. */
        double predicted_us = status == TW_OK ? option.prediction.time_us : INFINITY;
        /* A tie counts against us. */
        if (predicted_us < least_predicted_us || (predicted_us == least_predicted_us && rows[end].time_us > picked_us))
            picked_us = rows[end].time_us;
        least_predicted_us = fmin(least_predicted_us, predicted_us);
        best_us = fmin(best_us, rows[end].time_us);
    }
    *out_count = end - first;
    *out_regret = picked_us / best_us;
    return TW_OK;
}
