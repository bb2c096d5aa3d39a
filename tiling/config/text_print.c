#include <inttypes.h>

#include "tiling/config/text.h"
#include "tiling/config/text_syntax.h"

static void print_list(tw_bytes *out, const char *before, const int64_t *values, size_t count, const char *after)
{
    tw_bytes_puts(out, before);
    for (size_t i = 0; i < count; i++)
        tw_bytes_printf(out, "%s%" PRId64, i ? ", " : "", values[i]);
    tw_bytes_puts(out, after);
}

/* `between` holds what comes before m, before k, before n and after n. */
static void print_cube_sizes(tw_bytes *out, const tw_cube_tile *cube, size_t k_count, const char *const between[4])
{
    print_list(out, between[0], (int64_t[]){cube->m_l0, cube->m_l1}, 2, "");
    print_list(out, between[1], (int64_t[]){cube->k_l0, cube->k_a_l1, cube->k_b_l1}, k_count, "");
    print_list(out, between[2], (int64_t[]){cube->n_l0, cube->n_l1}, 2, between[3]);
}

static void print_conv_level(tw_bytes *out, const char *before, const tw_conv_tile *conv, size_t first, size_t count,
                             const char *equals)
{
    for (size_t i = first; i < first + count; i++)
        tw_bytes_printf(out, "%s%s%s%" PRId64, i == first ? before : ", ", tw_conv_fields[i].pypto_name, equals,
                        tw_conv_field_get(conv, i));
}

static void print_split(tw_bytes *out, const char *before, const tw_dist_split *split)
{
    print_list(out, before, (int64_t[]){split->size, split->count, split->tail}, 3, "}");
}

static void print_dist(tw_bytes *out, const tw_dist_tile *dist)
{
    print_split(out, "DistTile: {row: {", &dist->row);
    print_split(out, ", col: {", &dist->col);
    print_split(out, ", rank: {", &dist->rank);
    tw_bytes_printf(out, ", rankId: %" PRId64 "}; ", dist->rank_id);
}

void tw_config_print(const tw_config *config, tw_bytes *out)
{
    tw_bytes_puts(out, "");
    if (config->has_vec)
        print_list(out, "VecTile: {", config->vec.shape.dims, config->vec.shape.rank, "}; ");
    if (config->has_cube) {
        print_cube_sizes(out, &config->cube, 3, (const char *[]){"CubeTile: {m: {", "}, k: {", "}, n: {", "}"});
        tw_bytes_printf(out, ", enableSplitK: %d}; ", config->cube.split_k);
    }
    if (config->has_conv) {
        const tw_conv_tile *conv = &config->conv;
        print_conv_level(out, "ConvTile: {tileL1Info: {", conv, 0, TW_CONV_L1_FIELDS, ": ");
        print_conv_level(out, "}, tileL0Info: {", conv, TW_CONV_L1_FIELDS, TW_CONV_L0_FIELDS, ": ");
        /* PyPTO leaves out the space after this part alone. */
        tw_bytes_printf(out, "}, setL0Tile: %s};", conv->has_l0 ? "true" : "false");
    }
    if (config->has_dist)
        print_dist(out, &config->dist);
}

void tw_config_print_whole(const tw_config *config, tw_bytes *out)
{
    tw_config whole = {.dist.rank_id = TW_RANK_ID_UNSET};
    for (tw_part part = TW_PART_VEC; part <= TW_PART_DIST; part++) {
        if (tw_config_has(config, part))
            tw_config_take(&whole, config, part);
    }
    whole.has_vec = whole.has_cube = whole.has_conv = whole.has_dist = true;
    tw_config_print(&whole, out);
}

static void start_line(tw_bytes *out, size_t start, const char *text)
{
    tw_bytes_printf(out, "%s%s", out->size > start ? "\n" : "", text);
}

void tw_config_print_python(const tw_config *config, tw_bytes *out)
{
    size_t start = out->size;
    tw_bytes_puts(out, "");
    if (config->has_vec) {
        start_line(out, start, "pypto.set_vec_tile_shapes");
        print_list(out, "(", config->vec.shape.dims, config->vec.shape.rank, ")");
    }
    if (config->has_cube) {
        const tw_cube_tile *cube = &config->cube;
        start_line(out, start, "pypto.set_cube_tile_shapes");
        print_cube_sizes(out, cube, cube->k_a_l1 == cube->k_b_l1 ? 2 : 3, (const char *[]){"([", "], [", "], [", "]"});
        tw_bytes_puts(out, cube->split_k ? ", enable_split_k=True)" : ")");
    }
    if (config->has_conv) {
        start_line(out, start, "pypto.set_conv_tile_shapes");
        print_conv_level(out, "(pypto.pypto_impl.TileL1Info(", &config->conv, 0, TW_CONV_L1_FIELDS, "=");
        if (config->conv.has_l0)
            print_conv_level(out, "), pypto.pypto_impl.TileL0Info(", &config->conv, TW_CONV_L1_FIELDS,
                             TW_CONV_L0_FIELDS, "=");
        tw_bytes_puts(out, "))");
    }
    if (config->has_matrix_size) {
        start_line(out, start, "pypto.set_matrix_size");
        print_list(out, "([", config->matrix_size, 3, "])");
    }
    if (config->has_dist) {
        start_line(out, start, TW_TEXT_LIVE_COMMENT);
        print_dist(out, &config->dist);
    }
}
