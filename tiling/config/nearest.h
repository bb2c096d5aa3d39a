/* Finds the valid tile nearest to a refused one, for any tile that is a row of positive numbers. */
#ifndef TW_CONFIG_NEAREST_H
#define TW_CONFIG_NEAREST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TW_NEAREST_MAX_FIELDS 12

/* The multiples of `step`, from `least` up. */
typedef struct {
    int64_t step, least;
} tw_ladder;

typedef struct {
    const void *context;
    size_t field_count;
    /*
     * The values open to a field, given those before it. If the earlier values belong to any valid tile, giving each
     * later field the least of its ladder must make a valid tile.
     */
    tw_ladder (*ladder)(const void *context, const int64_t *values, size_t field);
    bool (*is_valid)(const void *context, const int64_t *values);
} tw_nearest_problem;

/* How far `value` lies from `wanted`: their ratio in octaves, and a charge for any change at all. */
double tw_nearest_distance(int64_t wanted, int64_t value);
/* Replaces `values`, all positive, with the valid ones at the least total distance. False if there are none. */
bool tw_nearest_find(const tw_nearest_problem *problem, int64_t *values);

#endif
