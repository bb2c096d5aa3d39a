#include "tiling/tuner/option_space.h"

#include <math.h>

#include <stdlib.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

/* The columns of a space: the cells of every stage that any of its options has. */
typedef struct {
    tw_config stages; /* Blank, to stand in where an option lacks one. */
    const char *names[TW_MAX_PARAMETERS];
    size_t count;
} columns;

tw_setting tw_cell_setting(const tw_cell *cell)
{
    return cell->word ? (tw_setting){TW_SETTING_TEXT, .text = cell->word}
                      : (tw_setting){TW_SETTING_NUMBER, (double)cell->number};
}

static tw_status find_columns(tw_arena *arena, const tw_options *options, columns *out, tw_error *err)
{
    /* The schedule's are always there, so that a config with no stages has a row too. */
    *out = (columns){{1, {tw_stage_blank(TW_UNNAMED(TW_TILE_SCHEDULE))}}};
    tw_config *all = &out->stages;
    for (const tw_option *option = options->items; option < options->items + options->count; option++) {
        for (const tw_stage *stage = option->config.stages; stage < option->config.stages + option->config.count;
             stage++) {
            size_t i = 0;
            while (i < all->count &&
                   (all->stages[i].kind != stage->kind || strcmp(all->stages[i].name, stage->name) != 0))
                i++;
            if (i == TW_MAX_STAGES)
                return tw_fail(err, TW_UNSUPPORTED, "the options have more than %d stages among them", TW_MAX_STAGES);
            if (i == all->count)
                all->stages[all->count++] = tw_stage_blank((tw_stage_id){stage->name, stage->kind});
        }
    }
    for (const tw_stage *stage = all->stages; stage < all->stages + all->count; stage++) {
        tw_cell cells[TW_MAX_CELLS];
        size_t count = tw_stage_cells(stage, cells);
        if (out->count + count > TW_MAX_PARAMETERS)
            return tw_fail(err, TW_UNSUPPORTED, "the options have more than %d fields among them", TW_MAX_PARAMETERS);
        for (size_t i = 0; i < count; i++) {
            char name[TW_COLUMN_BYTES];
            if (!(out->names[out->count++] = tw_arena_strdup(arena, tw_column_name(stage, &cells[i], name))))
                return tw_fail_memory(err);
        }
    }
    return TW_OK;
}

static void fill_row(const columns *all, const tw_config *config, tw_setting *row)
{
    for (const tw_stage *blank = all->stages.stages; blank < all->stages.stages + all->stages.count; blank++) {
        const tw_stage *stage = tw_config_find(config, (tw_stage_id){blank->name, blank->kind});
        tw_cell cells[TW_MAX_CELLS];
        size_t count = tw_stage_cells(stage ? stage : blank, cells);
        for (size_t i = 0; i < count; i++)
            *row++ = tw_cell_setting(&cells[i]);
    }
}

tw_status tw_option_space_build(tw_arena *arena, const tw_options *options, tw_space *out_space, tw_error *err)
{
    if (options->count == 0)
        return tw_fail(err, TW_INFEASIBLE, "the workload has no valid config");
    columns all;
    TW_TRY(find_columns(arena, options, &all, err));
    double *prior_us = TW_NEW(arena, double, options->count);
    tw_setting *rows = calloc(options->count, TW_MAX_PARAMETERS * sizeof *rows);
    if (!prior_us || !rows) {
        free(rows);
        return tw_fail_memory(err);
    }
    for (size_t i = 0; i < options->count; i++) {
        prior_us[i] = options->items[i].prediction.time_us;
        fill_row(&all, &options->items[i].config, rows + i * all.count);
    }
    tw_status status = tw_space_from_rows(arena, all.names, all.count, rows, options->count, out_space, err);
    free(rows);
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
    tw_setting values[TW_MAX_PARAMETERS];
    bool is_exact = true;
    for (size_t p = 0; p < space->parameter_count; p++)
        values[p] = (tw_setting){space->parameters[p].values[0].kind, .text = ""};
    for (const tw_stage *stage = config->stages; stage < config->stages + config->count; stage++) {
        tw_cell cells[TW_MAX_CELLS];
        for (size_t i = tw_stage_cells(stage, cells); i-- > 0;) {
            char name[TW_COLUMN_BYTES];
            size_t p = tw_space_find_parameter(space, tw_column_name(stage, &cells[i], name));
            is_exact &= p != TW_NONE;
            if (p != TW_NONE)
                values[p] = tw_cell_setting(&cells[i]);
        }
    }
    *out_point = (tw_point){0};
    for (size_t p = 0; p < space->parameter_count; p++) {
        size_t level = tw_parameter_find(&space->parameters[p], &values[p]);
        is_exact &= level != TW_NONE;
        out_point->levels[p] = (tw_level)(level != TW_NONE ? level : nearest_level(&space->parameters[p], &values[p]));
    }
    return is_exact;
}
