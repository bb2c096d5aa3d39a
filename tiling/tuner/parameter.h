/* What a search space is made of: parameters, their values, and points that pick one value of each. */
#ifndef TW_TUNER_PARAMETER_H
#define TW_TUNER_PARAMETER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A set of parameters is one 64-bit mask, and a value's index is a `tw_level`. */
#define TW_MAX_PARAMETERS 64
#define TW_MAX_VALUES 65535

typedef enum { TW_SETTING_BOOL, TW_SETTING_NUMBER, TW_SETTING_TEXT } tw_setting_kind;

/* One value of a parameter. */
typedef struct {
    tw_setting_kind kind;
    double number;     /* Finite; 0 or 1 for a boolean. */
    const char *text;  /* For TW_SETTING_TEXT. */
    bool is_composite; /* The text spells a list or a null, which the search takes as one more label. */
} tw_setting;

typedef struct {
    const char *name;
    const tw_setting *values; /* In a space: distinct, and in the order of `tw_setting_compare`. */
    size_t value_count;
} tw_parameter;

/* An index into a parameter's values. */
typedef uint16_t tw_level;

/* One level for each parameter of a space. The rest are 0, so equal points have equal bytes. */
typedef struct {
    tw_level levels[TW_MAX_PARAMETERS];
} tw_point;

/* Numbers and booleans by size, then text by bytes. */
int tw_setting_compare(const tw_setting *a, const tw_setting *b);
/* The level of a value, or TW_NONE. */
size_t tw_parameter_find(const tw_parameter *parameter, const tw_setting *value);
/* Sorts values and drops repeats. Returns how many are left. */
size_t tw_settings_sort(tw_setting *values, size_t count);

#endif
