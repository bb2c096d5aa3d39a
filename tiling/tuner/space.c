#include "tiling/tuner/space.h"

#include <stdlib.h>
#include <string.h>

size_t tw_point_set_find(const tw_point_set *set, const tw_level *levels)
{
    return tw_map_get(&set->index, levels, set->width * sizeof *levels);
}

size_t tw_point_set_add(tw_point_set *set, tw_arena *arena, const tw_level *levels)
{
    size_t row = tw_point_set_find(set, levels);
    if (row != TW_NONE)
        return row;
    const tw_level *copy = tw_arena_copy(arena, levels, set->width, sizeof *levels);
    size_t *slot = copy ? tw_map_slot(&set->index, arena, copy, set->width * sizeof *levels) : NULL;
    const tw_level **entry = slot ? TW_PUSH(arena, &set->rows) : NULL;
    if (!entry)
        return TW_NONE;
    *entry = copy;
    return *slot = set->rows.count - 1;
}

tw_point tw_point_set_get(const tw_point_set *set, size_t row)
{
    tw_point point = {0};
    memcpy(point.levels, set->rows.items[row], set->width * sizeof(tw_level));
    return point;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const tw_parameter *)a)->name, ((const tw_parameter *)b)->name);
}

size_t tw_space_find_parameter(const tw_space *space, const char *name)
{
    const tw_parameter *found =
        bsearch(&(tw_parameter){name}, space->parameters, space->parameter_count, sizeof *found, compare_names);
    return found ? (size_t)(found - space->parameters) : TW_NONE;
}

static tw_status check_parameter_count(size_t count, tw_error *err)
{
    if (count == 0 || count > TW_MAX_PARAMETERS)
        return tw_fail(err, TW_INVALID, "a space has 1 to %d parameters, not %zu", TW_MAX_PARAMETERS, count);
    return TW_OK;
}

/* NULL when memory runs out. */
static const tw_setting *copy_settings(tw_arena *arena, const tw_setting *values, size_t count)
{
    tw_setting *copy = tw_arena_copy(arena, values, count, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (copy[i].kind == TW_SETTING_TEXT && !(copy[i].text = tw_arena_strdup(arena, copy[i].text)))
            return NULL;
    return copy;
}

/* Gives a parameter its own copy of its name, and of the distinct ones of `count` values, which lie `stride` apart. */
static tw_status set_values(tw_arena *arena, tw_parameter *parameter, const tw_setting *values, size_t count,
                            size_t stride, tw_error *err)
{
    if (count == 0)
        return tw_fail(err, TW_INVALID, "%s needs at least one value", parameter->name);
    tw_setting *sorted = calloc(count, sizeof *sorted);
    if (!sorted)
        return tw_fail_memory(err);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || tw_setting_compare(&sorted[kept - 1], &values[i * stride]) != 0)
            sorted[kept++] = values[i * stride];
    parameter->value_count = tw_settings_sort(sorted, kept);
    parameter->values = copy_settings(arena, sorted, parameter->value_count);
    free(sorted);
    if (parameter->value_count > TW_MAX_VALUES)
        return tw_fail(err, TW_INVALID, "%s has more than %d distinct values", parameter->name, TW_MAX_VALUES);
    parameter->name = tw_arena_strdup(arena, parameter->name);
    return parameter->values && parameter->name ? TW_OK : tw_fail_memory(err);
}

static tw_status start_space(tw_parameter *parameters, size_t count, tw_space *out_space, tw_error *err)
{
    qsort(parameters, count, sizeof *parameters, compare_names);
    for (size_t i = 1; i < count; i++)
        if (compare_names(&parameters[i - 1], &parameters[i]) == 0)
            return tw_fail(err, TW_INVALID, "%s is given twice", parameters[i].name);
    *out_space = (tw_space){parameters, count, .table = {.width = count}};
    return TW_OK;
}

tw_status tw_space_from_parameters(tw_arena *arena, const tw_parameter *parameters, size_t parameter_count,
                                   const char *const *constraints, size_t constraint_count, tw_space *out_space,
                                   tw_error *err)
{
    TW_TRY(tw_at_key(check_parameter_count(parameter_count, err), "parameters", err));
    tw_parameter *own = tw_arena_copy(arena, parameters, parameter_count, sizeof *own);
    tw_constraint *parsed = TW_NEW(arena, tw_constraint, constraint_count);
    if (!own || !parsed)
        return tw_fail_memory(err);
    for (size_t i = 0; i < parameter_count; i++) {
        tw_status status = set_values(arena, &own[i], parameters[i].values, parameters[i].value_count, 1, err);
        TW_TRY(tw_at_key(tw_at_key(status, own[i].name, err), "parameters", err));
    }
    TW_TRY(tw_at_key(start_space(own, parameter_count, out_space, err), "parameters", err));
    for (size_t i = 0, terms = 0; i < constraint_count; i++) {
        const char *text = tw_arena_strdup(arena, constraints[i]);
        if (!text)
            return tw_fail_memory(err);
        tw_status status = tw_constraint_parse(arena, text, own, parameter_count, &parsed[i], err);
        terms += parsed[i].cost;
        if (status == TW_OK && terms > TW_MAX_CONSTRAINT_TERMS)
            status = tw_fail(err, TW_INVALID, "the constraints have more than %d terms in all; give the space as rows",
                             TW_MAX_CONSTRAINT_TERMS);
        TW_TRY(tw_at_key(tw_at_index(status, i, err), "constraints", err));
    }
    out_space->constraints = parsed;
    out_space->constraint_count = constraint_count;
    return TW_OK;
}

tw_status tw_space_from_rows(tw_arena *arena, const char *const *columns, size_t column_count, const tw_setting *cells,
                             size_t row_count, tw_space *out_space, tw_error *err)
{
    TW_TRY(tw_at_key(check_parameter_count(column_count, err), "columns", err));
    tw_parameter *parameters = TW_NEW(arena, tw_parameter, column_count);
    if (!parameters)
        return tw_fail_memory(err);
    for (size_t c = 0; c < column_count; c++) {
        parameters[c].name = columns[c];
        TW_TRY(tw_at_key(set_values(arena, &parameters[c], cells + c, row_count, column_count, err), "rows", err));
    }
    TW_TRY(tw_at_key(start_space(parameters, column_count, out_space, err), "columns", err));

    size_t places[TW_MAX_PARAMETERS];
    for (size_t c = 0; c < column_count; c++)
        places[c] = tw_space_find_parameter(out_space, columns[c]);
    for (size_t row = 0; row < row_count; row++) {
        tw_point point;
        for (size_t c = 0; c < column_count; c++)
            point.levels[places[c]] =
                (tw_level)tw_parameter_find(&parameters[places[c]], &cells[row * column_count + c]);
        if (tw_point_set_add(&out_space->table, arena, point.levels) == TW_NONE)
            return tw_fail_memory(err);
    }
    return TW_OK;
}

const tw_constraint *tw_space_broken_constraint(const tw_space *space, const tw_level *levels)
{
    for (size_t i = 0; i < space->constraint_count; i++)
        if (!tw_constraint_may_hold(&space->constraints[i], levels, levels))
            return &space->constraints[i];
    return NULL;
}

bool tw_space_contains(const tw_space *space, const tw_level *levels)
{
    if (tw_space_is_table(space))
        return tw_point_set_find(&space->table, levels) != TW_NONE;
    return !tw_space_broken_constraint(space, levels);
}

double tw_space_prior_us(const tw_space *space, const tw_level *levels)
{
    size_t row = space->prior_us ? tw_point_set_find(&space->table, levels) : TW_NONE;
    return row == TW_NONE ? 0 : space->prior_us[row];
}
