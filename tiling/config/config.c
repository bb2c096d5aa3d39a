#include "tiling/config/config.h"

#include <string.h>

#include "tiling/core/arithmetic.h"

const tw_conv_field tw_conv_fields[] = {
    {"hin", "tileHin", offsetof(tw_conv_tile, l1.hin)},
    {"hout", "tileHout", offsetof(tw_conv_tile, l1.hout)},
    {"win", "tileWin", offsetof(tw_conv_tile, l1.win)},
    {"wout", "tileWout", offsetof(tw_conv_tile, l1.wout)},
    {"cin_fmap", "tileCinFmap", offsetof(tw_conv_tile, l1.cin_fmap)},
    {"cin_weight", "tileCinWeight", offsetof(tw_conv_tile, l1.cin_weight)},
    {"n", "tileN", offsetof(tw_conv_tile, l1.n)},
    {"batch", "tileBatch", offsetof(tw_conv_tile, l1.batch)},
    {"h", "tileH", offsetof(tw_conv_tile, l0.h)},
    {"w", "tileW", offsetof(tw_conv_tile, l0.w)},
    {"k", "tileK", offsetof(tw_conv_tile, l0.k)},
    {"n", "tileN", offsetof(tw_conv_tile, l0.n)},
};

int64_t tw_conv_field_get(const tw_conv_tile *tile, size_t field)
{
    int64_t value;
    memcpy(&value, (const char *)tile + tw_conv_fields[field].offset, sizeof value);
    return value;
}

void tw_conv_field_set(tw_conv_tile *tile, size_t field, int64_t value)
{
    memcpy((char *)tile + tw_conv_fields[field].offset, &value, sizeof value);
}

tw_cube_tile tw_cube_tile_of(const int64_t m[2], const int64_t k[3], const int64_t n[2], bool split_k)
{
    return (tw_cube_tile){m[0], m[1], k[0], k[1], k[2] ? k[2] : k[1], n[0], n[1], split_k};
}

void tw_config_set_matrix_size(tw_config *config, const int64_t *sizes, size_t count)
{
    config->has_matrix_size = count == TW_COUNT(config->matrix_size) && (sizes[0] || sizes[1] || sizes[2]);
    for (size_t i = 0; i < TW_COUNT(config->matrix_size); i++)
        config->matrix_size[i] = config->has_matrix_size ? sizes[i] : 0;
}

#define MEMBER(name) offsetof(tw_config, name), sizeof((tw_config){0}.name)

static const struct {
    size_t offset, size;
    size_t flag_offset; /* The schedule has no flag: it is present if any field is set. */
} parts[TW_PART_COUNT] = {
    [TW_PART_VEC] = {MEMBER(vec), offsetof(tw_config, has_vec)},
    [TW_PART_CUBE] = {MEMBER(cube), offsetof(tw_config, has_cube)},
    [TW_PART_CONV] = {MEMBER(conv), offsetof(tw_config, has_conv)},
    [TW_PART_DIST] = {MEMBER(dist), offsetof(tw_config, has_dist)},
    [TW_PART_MATRIX_SIZE] = {MEMBER(matrix_size), offsetof(tw_config, has_matrix_size)},
    [TW_PART_SCHEDULE] = {MEMBER(schedule), 0},
};

bool tw_config_has(const tw_config *config, tw_part part)
{
    if (part != TW_PART_SCHEDULE)
        return *(const bool *)((const char *)config + parts[part].flag_offset);
    const tw_schedule_choice *choice = &config->schedule;
    return choice->case_name[0] || choice->template_name[0] || choice->buffer_depth || choice->block_dim ||
           choice->block_order;
}

void tw_config_take(tw_config *config, const tw_config *from, tw_part part)
{
    memcpy((char *)config + parts[part].offset, (const char *)from + parts[part].offset, parts[part].size);
    if (part != TW_PART_SCHEDULE)
        *(bool *)((char *)config + parts[part].flag_offset) = tw_config_has(from, part);
}

#define MAX_NUMBERS 64

typedef struct {
    size_t count;
    int64_t items[MAX_NUMBERS];
} numbers;

static void add(numbers *list, const int64_t *items, size_t count)
{
    assert(list->count + count <= MAX_NUMBERS);
    memcpy(list->items + list->count, items, count * sizeof *items);
    list->count += count;
}

#define ADD(list, ...) add((list), (const int64_t[]){__VA_ARGS__}, TW_COUNT(((const int64_t[]){__VA_ARGS__})))

/* Flags and lengths come before what they govern, so no config's numbers are the start of another's. */
static void flatten(const tw_config *config, numbers *out)
{
    out->count = 0;
    ADD(out, config->has_vec, config->has_cube, config->has_conv, config->has_dist, config->has_matrix_size);
    if (config->has_vec) {
        ADD(out, (int64_t)config->vec.shape.rank);
        add(out, config->vec.shape.dims, config->vec.shape.rank);
    }
    const tw_cube_tile *cube = &config->cube;
    if (config->has_cube)
        ADD(out, cube->m_l0, cube->m_l1, cube->k_l0, cube->k_a_l1, cube->k_b_l1, cube->n_l0, cube->n_l1, cube->split_k);
    if (config->has_conv) {
        ADD(out, config->conv.has_l0);
        for (size_t i = 0; i < TW_CONV_L1_FIELDS + (config->conv.has_l0 ? TW_CONV_L0_FIELDS : 0); i++)
            ADD(out, tw_conv_field_get(&config->conv, i));
    }
    const tw_dist_tile *dist = &config->dist;
    if (config->has_dist)
        ADD(out, dist->row.size, dist->row.count, dist->row.tail, dist->col.size, dist->col.count, dist->col.tail,
            dist->rank.size, dist->rank.count, dist->rank.tail, dist->rank_id);
    if (config->has_matrix_size)
        add(out, config->matrix_size, TW_COUNT(config->matrix_size));
    ADD(out, config->schedule.buffer_depth, config->schedule.block_dim, config->schedule.block_order);
}

int tw_config_compare(const tw_config *a, const tw_config *b)
{
    numbers left, right;
    flatten(a, &left);
    flatten(b, &right);
    for (size_t i = 0; i < left.count && i < right.count; i++) {
        if (left.items[i] != right.items[i])
            return left.items[i] < right.items[i] ? -1 : 1;
    }
    int order = strcmp(a->schedule.case_name, b->schedule.case_name);
    return order ? order : strcmp(a->schedule.template_name, b->schedule.template_name);
}
