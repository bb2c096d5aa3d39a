#include "tiling/tuner/parameter.h"

#include <stdlib.h>
#include <string.h>

#include "tiling/core/map.h"

int tw_setting_compare(const tw_setting *a, const tw_setting *b)
{
    if (a->kind == TW_SETTING_TEXT && b->kind == TW_SETTING_TEXT)
        return a->is_composite != b->is_composite ? a->is_composite - b->is_composite : strcmp(a->text, b->text);
    if (a->kind == TW_SETTING_TEXT || b->kind == TW_SETTING_TEXT || a->number == b->number)
        return (int)a->kind - (int)b->kind;
    return a->number < b->number ? -1 : 1;
}

static int compare_settings(const void *a, const void *b)
{
    return tw_setting_compare(a, b);
}

size_t tw_parameter_find(const tw_parameter *parameter, const tw_setting *value)
{
    const tw_setting *found =
        bsearch(value, parameter->values, parameter->value_count, sizeof *value, compare_settings);
    return found ? (size_t)(found - parameter->values) : TW_NONE;
}

size_t tw_settings_sort(tw_setting *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_settings);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || tw_setting_compare(&values[kept - 1], &values[i]) != 0)
            values[kept++] = values[i];
    return kept;
}
