#include "server/formats/config_json.h"

#include <string.h>

#include "tiling/config/text.h"
#include "tiling/core/arithmetic.h"

#define MAX_SCHEDULE_NUMBER 65535

static const char *const part_keys[TW_PART_COUNT + 1] = {
    [TW_PART_VEC] = "vec",
    [TW_PART_CUBE] = "cube",
    [TW_PART_CONV] = "conv",
    [TW_PART_DIST] = "dist",
    [TW_PART_MATRIX_SIZE] = "matrix_size",
    [TW_PART_SCHEDULE] = "schedule",
};

static tw_status read_numbers(const cJSON *json, size_t min_count, size_t max_count, int64_t *out_values, tw_error *err)
{
    size_t count;
    TW_TRY(tw_json_array(json, SIZE_MAX, &count, err));
    if (min_count == max_count && count != min_count)
        return tw_fail(err, TW_INVALID, "expected %zu numbers, not %zu", min_count, count);
    if (count < min_count || count > max_count)
        return tw_fail(err, TW_INVALID, "expected %zu to %zu numbers, not %zu", min_count, max_count, count);
    size_t i = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, json) {
        TW_TRY(tw_at_index(tw_json_int(item, -TW_MAX_TILE_NUMBER, TW_MAX_TILE_NUMBER, &out_values[i], err), i, err));
        i++;
    }
    return TW_OK;
}

static tw_status field_numbers(const cJSON *object, const char *key, size_t min_count, size_t max_count,
                               int64_t *out_values, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_json_field(object, key, &json, err));
    return tw_at_key(read_numbers(json, min_count, max_count, out_values, err), key, err);
}

static tw_status read_vec(const cJSON *json, tw_config *config, tw_error *err)
{
    TW_TRY(tw_json_object(json, TW_KEYS("shape"), err));
    TW_TRY(field_numbers(json, "shape", 0, TW_MAX_RANK, config->vec.shape.dims, err));
    config->vec.shape.rank = (size_t)cJSON_GetArraySize(tw_json_get(json, "shape"));
    config->has_vec = true;
    return TW_OK;
}

static tw_status read_cube(const cJSON *json, tw_config *config, tw_error *err)
{
    int64_t m[2] = {0}, k[3] = {0}, n[2] = {0};
    bool split_k = false;
    TW_TRY(tw_json_object(json, TW_KEYS("m", "k", "n", "split_k"), err));
    TW_TRY(field_numbers(json, "m", 2, 2, m, err));
    TW_TRY(field_numbers(json, "k", 2, 3, k, err));
    TW_TRY(field_numbers(json, "n", 2, 2, n, err));
    TW_TRY(tw_json_field_bool(json, "split_k", TW_OPTIONAL, &split_k, err));
    config->cube = tw_cube_tile_of(m, k, n, split_k);
    config->has_cube = true;
    return TW_OK;
}

static tw_status read_conv_level(const cJSON *json, size_t first, size_t count, tw_conv_tile *tile, tw_error *err)
{
    const char *keys[TW_CONV_L1_FIELDS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        keys[i] = tw_conv_fields[first + i].key;
    TW_TRY(tw_json_object(json, keys, err));
    for (size_t i = 0; i < count; i++) {
        int64_t value = 0;
        TW_TRY(tw_json_field_int(json, keys[i], TW_REQUIRED, -TW_MAX_TILE_NUMBER, TW_MAX_TILE_NUMBER, &value, err));
        tw_conv_field_set(tile, first + i, value);
    }
    return TW_OK;
}

static tw_status read_conv(const cJSON *json, tw_config *config, tw_error *err)
{
    const cJSON *l1;
    TW_TRY(tw_json_object(json, TW_KEYS("l1", "l0"), err));
    TW_TRY(tw_json_field(json, "l1", &l1, err));
    TW_TRY(tw_at_key(read_conv_level(l1, 0, TW_CONV_L1_FIELDS, &config->conv, err), "l1", err));
    const cJSON *l0 = tw_json_get(json, "l0");
    if (l0)
        TW_TRY(tw_at_key(read_conv_level(l0, TW_CONV_L1_FIELDS, TW_CONV_L0_FIELDS, &config->conv, err), "l0", err));
    config->conv.has_l0 = l0 != NULL;
    config->has_conv = true;
    return TW_OK;
}

static tw_status field_split(const cJSON *object, const char *key, tw_dist_split *out_split, tw_error *err)
{
    int64_t values[3] = {0};
    TW_TRY(field_numbers(object, key, 3, 3, values, err));
    *out_split = (tw_dist_split){values[0], values[1], values[2]};
    return TW_OK;
}

static tw_status read_dist(const cJSON *json, tw_config *config, tw_error *err)
{
    tw_dist_tile *dist = &config->dist;
    TW_TRY(tw_json_object(json, TW_KEYS("row", "col", "rank", "rank_id"), err));
    TW_TRY(field_split(json, "row", &dist->row, err));
    TW_TRY(field_split(json, "col", &dist->col, err));
    TW_TRY(field_split(json, "rank", &dist->rank, err));
    dist->rank_id = TW_RANK_ID_UNSET;
    config->has_dist = true;
    return tw_json_field_int(json, "rank_id", TW_OPTIONAL, -TW_MAX_TILE_NUMBER, TW_MAX_TILE_NUMBER, &dist->rank_id,
                             err);
}

static tw_status read_matrix_size(const cJSON *json, tw_config *config, tw_error *err)
{
    int64_t sizes[3] = {0};
    TW_TRY(read_numbers(json, 0, 3, sizes, err));
    tw_config_set_matrix_size(config, sizes, (size_t)cJSON_GetArraySize(json));
    return TW_OK;
}

static tw_status field_name(const cJSON *object, const char *key, char *out_name, size_t size, tw_error *err)
{
    const char *name = "";
    TW_TRY(tw_json_field_string(object, key, TW_OPTIONAL, size - 1, &name, err));
    memcpy(out_name, name, strlen(name) + 1);
    return TW_OK;
}

static tw_status read_schedule(const cJSON *json, tw_config *config, tw_error *err)
{
    tw_schedule_choice *choice = &config->schedule;
    TW_TRY(tw_json_object(json, TW_KEYS("case", "template", "buffer_depth", "block_dim", "block_order"), err));
    TW_TRY(field_name(json, "case", choice->case_name, sizeof choice->case_name, err));
    TW_TRY(field_name(json, "template", choice->template_name, sizeof choice->template_name, err));
    TW_TRY(tw_json_field_int(json, "buffer_depth", TW_OPTIONAL, 0, MAX_SCHEDULE_NUMBER, &choice->buffer_depth, err));
    TW_TRY(tw_json_field_int(json, "block_dim", TW_OPTIONAL, 0, MAX_SCHEDULE_NUMBER, &choice->block_dim, err));
    return tw_json_field_int(json, "block_order", TW_OPTIONAL, 0, TW_MAX_TILE_NUMBER, &choice->block_order, err);
}

static tw_status read_part(const cJSON *json, tw_part part, tw_config *config, tw_error *err)
{
    static tw_status (*const readers[TW_PART_COUNT])(const cJSON *, tw_config *, tw_error *) = {
        [TW_PART_VEC] = read_vec,
        [TW_PART_CUBE] = read_cube,
        [TW_PART_CONV] = read_conv,
        [TW_PART_DIST] = read_dist,
        [TW_PART_MATRIX_SIZE] = read_matrix_size,
        [TW_PART_SCHEDULE] = read_schedule,
    };
    if (!cJSON_IsString(json) || part == TW_PART_SCHEDULE)
        return readers[part](json, config, err);
    tw_config parsed;
    TW_TRY(tw_config_parse(json->valuestring, &parsed, err));
    if (!tw_config_has(&parsed, part))
        return tw_fail(err, TW_INVALID, "the text does not set \"%s\"", part_keys[part]);
    tw_config_take(config, &parsed, part);
    return TW_OK;
}

tw_status tw_config_read(const cJSON *json, tw_config *out_config, tw_error *err)
{
    if (cJSON_IsString(json))
        return tw_config_parse(json->valuestring, out_config, err);
    TW_TRY(tw_json_object(json, part_keys, err));
    *out_config = (tw_config){0};
    for (tw_part part = 0; part < TW_PART_COUNT; part++) {
        const cJSON *member = tw_json_get(json, part_keys[part]);
        if (member)
            TW_TRY(tw_at_key(read_part(member, part, out_config, err), part_keys[part], err));
    }
    return TW_OK;
}

static void put_cube(tw_bytes *out, const tw_cube_tile *cube)
{
    tw_put_object(out, "cube");
    tw_put_ints(out, "m", (int64_t[]){cube->m_l0, cube->m_l1}, 2);
    tw_put_ints(out, "k", (int64_t[]){cube->k_l0, cube->k_a_l1, cube->k_b_l1}, 3);
    tw_put_ints(out, "n", (int64_t[]){cube->n_l0, cube->n_l1}, 2);
    tw_put_bool(out, "split_k", cube->split_k);
    tw_end_object(out);
}

static void put_conv_level(tw_bytes *out, const char *key, const tw_conv_tile *conv, size_t first, size_t count)
{
    tw_put_object(out, key);
    for (size_t i = first; i < first + count; i++)
        tw_put_int(out, tw_conv_fields[i].key, tw_conv_field_get(conv, i));
    tw_end_object(out);
}

static void put_conv(tw_bytes *out, const tw_conv_tile *conv)
{
    tw_put_object(out, "conv");
    put_conv_level(out, "l1", conv, 0, TW_CONV_L1_FIELDS);
    if (conv->has_l0)
        put_conv_level(out, "l0", conv, TW_CONV_L1_FIELDS, TW_CONV_L0_FIELDS);
    tw_end_object(out);
}

static void put_split(tw_bytes *out, const char *key, const tw_dist_split *split)
{
    tw_put_ints(out, key, (int64_t[]){split->size, split->count, split->tail}, 3);
}

static void put_dist(tw_bytes *out, const tw_dist_tile *dist)
{
    tw_put_object(out, "dist");
    put_split(out, "row", &dist->row);
    put_split(out, "col", &dist->col);
    put_split(out, "rank", &dist->rank);
    tw_put_int(out, "rank_id", dist->rank_id);
    tw_end_object(out);
}

void tw_put_schedule_choice(tw_bytes *out, const char *key, const tw_schedule_choice *schedule)
{
    tw_put_object(out, key);
    if (schedule->case_name[0])
        tw_put_string(out, "case", schedule->case_name);
    if (schedule->template_name[0])
        tw_put_string(out, "template", schedule->template_name);
    if (schedule->buffer_depth)
        tw_put_int(out, "buffer_depth", schedule->buffer_depth);
    if (schedule->block_dim)
        tw_put_int(out, "block_dim", schedule->block_dim);
    if (schedule->block_order)
        tw_put_int(out, "block_order", schedule->block_order);
    tw_end_object(out);
}

void tw_put_config(tw_bytes *out, const char *key, const tw_config *config)
{
    tw_put_object(out, key);
    if (config->has_vec) {
        tw_put_object(out, "vec");
        tw_put_ints(out, "shape", config->vec.shape.dims, config->vec.shape.rank);
        tw_end_object(out);
    }
    if (config->has_cube)
        put_cube(out, &config->cube);
    if (config->has_conv)
        put_conv(out, &config->conv);
    if (config->has_dist)
        put_dist(out, &config->dist);
    if (config->has_matrix_size)
        tw_put_ints(out, "matrix_size", config->matrix_size, TW_COUNT(config->matrix_size));
    if (tw_config_has(config, TW_PART_SCHEDULE))
        tw_put_schedule_choice(out, "schedule", &config->schedule);
    tw_end_object(out);
}

const char *tw_config_text(tw_arena *arena, const tw_config *config)
{
    tw_bytes text = {0};
    tw_put_config(&text, NULL, config);
    return tw_bytes_finish(&text, arena);
}

tw_status tw_config_of_text(tw_arena *scratch, const char *text, tw_config *out_config, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_json_parse(scratch, text, strlen(text), &json, err));
    return tw_config_read(json, out_config, err);
}
