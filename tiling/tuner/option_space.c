#include "tiling/tuner/option_space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

typedef enum { FIELD_NUMBER, FIELD_FLAG, FIELD_TEXT, FIELD_VEC_AXIS } field_kind;

#define ALWAYS SIZE_MAX
#define PART(part, member, kind) #member, offsetof(tw_config, has_##part), offsetof(tw_config, member), kind
#define SCHEDULE(member, kind) "schedule." #member, ALWAYS, offsetof(tw_config, schedule.member), kind
#define VEC_AXIS(axis) "vec." #axis, offsetof(tw_config, has_vec), axis, FIELD_VEC_AXIS
#define MATRIX_SIZE(axis) \
    "matrix_size." #axis, offsetof(tw_config, has_matrix_size), offsetof(tw_config, matrix_size[axis])

static const struct field {
    const char *name;
    size_t presence; /* The offset of the flag that says whether the config has it. */
    size_t offset;   /* For a VecTile's entry, its axis. */
    field_kind kind;
} fields[] = {
    {VEC_AXIS(0)},
    {VEC_AXIS(1)},
    {VEC_AXIS(2)},
    {VEC_AXIS(3)},
    {VEC_AXIS(4)},
    {VEC_AXIS(5)},
    {VEC_AXIS(6)},
    {VEC_AXIS(7)},
    {PART(cube, cube.m_l0, FIELD_NUMBER)},
    {PART(cube, cube.m_l1, FIELD_NUMBER)},
    {PART(cube, cube.k_l0, FIELD_NUMBER)},
    {PART(cube, cube.k_a_l1, FIELD_NUMBER)},
    {PART(cube, cube.k_b_l1, FIELD_NUMBER)},
    {PART(cube, cube.n_l0, FIELD_NUMBER)},
    {PART(cube, cube.n_l1, FIELD_NUMBER)},
    {PART(cube, cube.split_k, FIELD_FLAG)},
    {PART(conv, conv.l1.hin, FIELD_NUMBER)},
    {PART(conv, conv.l1.hout, FIELD_NUMBER)},
    {PART(conv, conv.l1.win, FIELD_NUMBER)},
    {PART(conv, conv.l1.wout, FIELD_NUMBER)},
    {PART(conv, conv.l1.cin_fmap, FIELD_NUMBER)},
    {PART(conv, conv.l1.cin_weight, FIELD_NUMBER)},
    {PART(conv, conv.l1.n, FIELD_NUMBER)},
    {PART(conv, conv.l1.batch, FIELD_NUMBER)},
    {PART(conv, conv.l0.h, FIELD_NUMBER)},
    {PART(conv, conv.l0.w, FIELD_NUMBER)},
    {PART(conv, conv.l0.k, FIELD_NUMBER)},
    {PART(conv, conv.l0.n, FIELD_NUMBER)},
    {PART(dist, dist.row.size, FIELD_NUMBER)},
    {PART(dist, dist.row.count, FIELD_NUMBER)},
    {PART(dist, dist.row.tail, FIELD_NUMBER)},
    {PART(dist, dist.col.size, FIELD_NUMBER)},
    {PART(dist, dist.col.count, FIELD_NUMBER)},
    {PART(dist, dist.col.tail, FIELD_NUMBER)},
    {PART(dist, dist.rank.size, FIELD_NUMBER)},
    {PART(dist, dist.rank.count, FIELD_NUMBER)},
    {PART(dist, dist.rank.tail, FIELD_NUMBER)},
    {PART(dist, dist.rank_id, FIELD_NUMBER)},
    {MATRIX_SIZE(0)},
    {MATRIX_SIZE(1)},
    {MATRIX_SIZE(2)},
    {SCHEDULE(case_name, FIELD_TEXT)},
    {SCHEDULE(template_name, FIELD_TEXT)},
    {SCHEDULE(buffer_depth, FIELD_NUMBER)},
    {SCHEDULE(block_dim, FIELD_NUMBER)},
    {SCHEDULE(block_order, FIELD_NUMBER)},
};
static_assert(TW_MAX_RANK == 8, "every axis of a VecTile needs a row");

/* A part that the config lacks reads as 0. */
static tw_setting read_field(const struct field *field, const tw_config *config)
{
    const char *bytes = (const char *)config;
    if (field->kind == FIELD_TEXT)
        return (tw_setting){TW_SETTING_TEXT, .text = bytes + field->offset};
    int64_t number = 0;
    if (field->presence == ALWAYS || bytes[field->presence]) {
        if (field->kind == FIELD_VEC_AXIS)
            number = field->offset < config->vec.shape.rank ? config->vec.shape.dims[field->offset] : 0;
        else if (field->kind == FIELD_FLAG)
            number = bytes[field->offset] != 0;
        else
            memcpy(&number, bytes + field->offset, sizeof number);
    }
    return (tw_setting){TW_SETTING_NUMBER, (double)number};
}

tw_status tw_option_space_build(tw_arena *arena, const tw_options *options, tw_space *out_space, tw_error *err)
{
    if (options->count == 0)
        return tw_fail(err, TW_INFEASIBLE, "the workload has no valid config");
    double *prior_us = TW_NEW(arena, double, options->count);
    tw_setting *cells = calloc(options->count, TW_COUNT(fields) * sizeof *cells);
    if (!prior_us || !cells) {
        free(cells);
        return tw_fail_memory(err);
    }
    const char *columns[TW_COUNT(fields)];
    for (size_t f = 0; f < TW_COUNT(fields); f++)
        columns[f] = fields[f].name;
    for (size_t i = 0; i < options->count; i++) {
        prior_us[i] = options->items[i].prediction.time_us;
        for (size_t f = 0; f < TW_COUNT(fields); f++)
            cells[i * TW_COUNT(fields) + f] = read_field(&fields[f], &options->items[i].config);
    }
    tw_status status = tw_space_from_rows(arena, columns, TW_COUNT(fields), cells, options->count, out_space, err);
    free(cells);
    TW_TRY(status);
    if (out_space->table.rows.count != options->count)
        return tw_fail(err, TW_INTERNAL, "the tiler listed one config twice");
    out_space->prior_us = prior_us;
    return TW_OK;
}

/* By ratio, as tile sizes differ. For text, no value is nearer than another. */
static size_t nearest_level(const tw_parameter *parameter, const tw_setting *value)
{
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t level = 0; level < parameter->value_count; level++) {
        double distance = fabs(asinh(parameter->values[level].number) - asinh(value->number));
        if (distance < least) {
            least = distance;
            nearest = level;
        }
    }
    return nearest;
}

bool tw_option_space_place(const tw_space *space, const tw_config *config, tw_point *out_point)
{
    *out_point = (tw_point){0};
    bool is_exact = true;
    for (size_t f = 0; f < TW_COUNT(fields); f++) {
        size_t index = tw_space_find_parameter(space, fields[f].name);
        tw_setting value = read_field(&fields[f], config);
        size_t level = tw_parameter_find(&space->parameters[index], &value);
        is_exact &= level != TW_NONE;
        out_point->levels[index] =
            (tw_level)(level != TW_NONE ? level : nearest_level(&space->parameters[index], &value));
    }
    return is_exact;
}
