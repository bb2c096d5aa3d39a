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

int64_t timings_number(const timings_row *row, const char *column)
{
    return strtoll(timings_cell(row, column), NULL, 10);
}

/* Where a source gives only the family, a member with the core count that it states. */
static const char *platform_name(const char *soc)
{
    static const char *const names[][2] = {{"Ascend950PR", "Ascend950PR_9589"},
                                           {"Ascend910_93-24core", "Ascend910_9382"},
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
    int64_t batch = timings_number(row, "batch");

    return (tw_matmul){
        .batch = batch,
        .a_batch = batch,
        .b_batch = batch,
        .m = timings_number(row, "m"),
        .k = timings_number(row, "k"),
        .n = timings_number(row, "n"),
        .rank = 2,
        .dtype = dtype,
        .out_dtype = dtype,
        .transpose_a = timings_number(row, "transpose_a") == 1,
        .transpose_b = timings_number(row, "transpose_b") == 1,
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
    int64_t m = timings_number(row, "l0_m"), k = timings_number(row, "l1_k"), n = timings_number(row, "l0_n");
    tw_schedule_choice choice = {.block_dim = timings_number(row, "block_dim")};
    bool is_vector = timings_number(row, "ub_tile_elems") > 0;

    if (is_vector) {
        *config = tw_vec_config(&(tw_vec_tile){{1, {timings_number(row, "ub_tile_elems")}}});
        choice.buffer_depth = attr_number(arena, row, "buffers");
    } else {
        k = timings_attr(arena, row, "step_ka") ? 4 * timings_number(row, "l0_k") : k;
        *config = tw_cube_config(&(tw_cube_tile){m, m, timings_number(row, "l0_k"), k, k, n, n, false});
        choice.buffer_depth = attr_number(arena, row, "l1_depth");
        choice.block_order = timings_number(row, "swizzle");
    }
    tw_config_set_schedule(config, &choice);
    return (is_vector || k > 0) && !timings_attr(arena, row, "l2_bypass") && !timings_attr(arena, row, "l2_split");
}

static tw_status read_attention(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    out->op = timings_cell(row, "phase");
    out->problem = tw_arena_printf(arena, "%s %s %s %s", timings_cell(row, "batch"), timings_cell(row, "q_len"),
                                   timings_cell(row, "kv_len"), timings_cell(row, "q_heads"));
    return timings_attention_workload(arena, row, &out->kernels[out->kernel_count++], err);
}

static tw_status read_matmul(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    out->kind = out->matmul.dtype == TW_FLOAT32 ? "float32" : "16-bit";
    return out->matmul.dtype == TW_INT8 ? timings_read_int8(arena, row, out, err) : TW_OK;
}

static tw_status read_vector(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    const char *kernels = timings_attr(arena, row, "kernels");

    if (timings_attr(arena, row, "k"))
        return timings_read_sort(arena, row, out, err);
    if (kernels && strcmp(kernels, "suspect") == 0)
        return TW_UNSUPPORTED;
    return timings_vector_workload(arena, row, &out->kernels[out->kernel_count++], err);
}

static tw_status read_fused(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    out->kind = "fused with quantising";
    return read_vector(arena, row, out, err);
}

/* tiled.csv gives an Add by `m` and `n`, and its tile as a run of the flattened tensor. */
static tw_status read_tiled(tw_arena *arena, const timings_row *row, timing *out, tw_error *err)
{
    tw_config *config = TW_NEW(arena, tw_config, 1);

    if (!read_config(arena, row, config))
        return TW_UNSUPPORTED;
    out->config = config;
    out->sweep = tw_arena_printf(arena, "%s, %s, %s %s%s", out->source, out->soc, out->op, out->problem,
                                 out->matmul.b_format == TW_FORMAT_NZ ? ", NZ" : "");
    if (out->matmul.k > 0)
        return TW_OK;
    const char *shape = tw_arena_printf(arena, "%" PRId64, timings_number(row, "m") * timings_number(row, "n"));
    const char *header[] = {"op", "input_shapes", "output_shapes", "dtype"};
    const char *cells[] = {"Add", tw_arena_printf(arena, "%s;%s", shape, shape), shape, out->dtype};
    return read_vector(arena, &(timings_row){{header, TW_COUNT(header)}, {cells, TW_COUNT(cells)}}, out, err);
}

static const struct {
    const char *file;
    timings_reader *read;
} readers[] = {
    {"attention.csv", read_attention},
    {"collectives.csv", timings_read_collective},
    {"grouped-matmul.csv", timings_read_grouped},
    {"llm-vector.csv", read_fused},
    {"matmul.csv", read_matmul},
    {"moe-layer.csv", timings_read_expert_layer},
    {"quant-matmul.csv", timings_read_weight_only},
    {"tiled.csv", read_tiled},
    {"vector.csv", read_vector},
};

static tw_status read_timing(tw_arena *arena, const timings_row *row, timings_reader *read, timing *out, tw_error *err)
{
    tw_platform platform;

    *out = (timing){
        .source = timings_cell(row, "source"),
        .soc = timings_cell(row, "soc"),
        .op = timings_cell(row, "op"),
        .dtype = timings_cell(row, "dtype"),
        .problem =
            tw_arena_printf(arena, "%s%s %s%s%s", timings_cell(row, "input_shapes"), timings_cell(row, "m"),
                            timings_cell(row, "k"), timings_number(row, "k") > 0 ? " " : "", timings_cell(row, "n")),
        .kind = "",
        .matmul = matmul_of(row),
        .time_us = strtod(timings_cell(row, "time_us"), NULL),
    };
    TW_TRY(tw_catalogue_find(platform_name(out->soc), &platform, err));
    out->target = platform.target;
    return read(arena, row, out, err);
}

typedef struct {
    tw_arena *arena;
    timings_reader *read;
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
        tw_status status = read_timing(r->arena, &r->row, r->read, &row, r->err);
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

    for (size_t i = 0; i < TW_COUNT(readers); i++)
        r.read = strcmp(file, readers[i].file) == 0 ? readers[i].read : r.read;
    assert(r.read);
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

/* Searches for the option if `config` is NULL. */
static tw_status option_of(const timing *row, const tw_tiling_context *context, const tw_config *config,
                           tw_option *out_option, tw_error *err)
{
    bool is_plain = row->kernel_count == 0;
    tw_arena arena = {0};
    tw_options found = {out_option};
    tw_status status;

    if (config)
        status = is_plain ? tw_matmul_evaluate(&row->matmul, context->target, config, out_option, NULL, err)
                          : tw_tiling_evaluate(context, &arena, config, out_option, NULL, err);
    else
        status = is_plain ? tw_matmul_search_options(&row->matmul, context->target, &arena, 1, &found, err)
                          : tw_tiling_search(context, &arena, 1, &found, err);
    if (status == TW_OK)
        *out_option = found.items[0];
    tw_arena_deinit(&arena);
    return status;
}

static tw_status add_up(const timing *row, const struct tw_coefficients *coefficients, const tw_config *configs,
                        timing_configs *out_configs, double *out_us, tw_error *err)
{
    tw_generation generation = *row->target.generation;
    tw_target target = row->target;

    if (coefficients) {
        generation.coefficients = coefficients;
        target.generation = &generation;
    }
    *out_us = 0;
    for (size_t i = 0; i == 0 || i < row->kernel_count; i++) {
        tw_tiling_context context = {&row->kernels[i], &target, .backend = TW_BACKEND_ASCENDC};
        tw_option option;
        TW_TRY(option_of(row, &context, configs ? &configs[i] : NULL, &option, err));
        *out_us += option.prediction.time_us;
        if (out_configs)
            out_configs->items[i] = option.config;
    }
    return TW_OK;
}

tw_status timing_predict(const timing *row, const struct tw_coefficients *coefficients, const tw_config *configs,
                         double *out_us, tw_error *err)
{
    return add_up(row, coefficients, configs, NULL, out_us, err);
}

tw_status timing_predict_best(const timing *row, const struct tw_coefficients *coefficients,
                              timing_configs *out_configs, double *out_us, tw_error *err)
{
    return add_up(row, coefficients, NULL, out_configs, out_us, err);
}

bool timing_is_in_grid(const timing *row)
{
    return strcmp(row->source, "aiconfigurator-npu") == 0 && strcmp(row->kind, "16-bit") == 0;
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
        double predicted_us;
        tw_status status = timing_predict(&rows[end], coefficients, rows[end].config, &predicted_us, err);
        if (status != TW_OK && status != TW_INFEASIBLE)
            return status;
        /* A tile that our rules refuse is one that we would never pick, however fast it was. */
        predicted_us = status == TW_OK ? predicted_us : INFINITY;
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
