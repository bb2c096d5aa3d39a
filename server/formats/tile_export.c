#include "server/formats/tile_export.h"

#include <inttypes.h>
#include <string.h>

#include "server/formats/config_json.h"
#include "tiling/config/text.h"
#include "tiling/core/arithmetic.h"

/* A line break would end the comment, and let a name become code. */
static void put_comment_text(tw_bytes *out, const char *text)
{
    for (; *text; text++)
        tw_bytes_append(out, (unsigned char)*text < ' ' ? " " : text, 1);
}

static void put_function(tw_bytes *out, size_t index, const tw_exported_tile *tile)
{
    tw_bytes_printf(out, "\n\ndef set_tiles_%zu() -> None:\n    # ", index);
    put_comment_text(out, tile->title);
    tw_bytes_printf(out, ": %" PRId64 " kernel%s, %s. Workload %s.\n", tile->kernel_count,
                    tile->kernel_count == 1 ? "" : "s", tile->source, tile->workload);
    tw_bytes calls = {0};
    tw_config_print_python(&tile->config, &calls);
    bool has_call = false;
    for (const char *line = calls.data; line && *line;) {
        size_t length = strcspn(line, "\n");
        tw_bytes_printf(out, "    %.*s\n", (int)length, line);
        has_call |= *line != '#';
        line += length + (line[length] == '\n');
    }
    if (!has_call)
        tw_bytes_puts(out, "    pass  # PyPTO's Python has no setter for this kernel.\n");
    out->failed |= calls.failed;
    tw_bytes_deinit(&calls);
}

void tw_export_python(tw_bytes *out, const tw_plan_record *plan, const tw_exported_tile *tiles, size_t count)
{
    /* Not on the first two lines, where Python would look in a name for the file's encoding. */
    tw_bytes_puts(out,
                  "\"\"\"Tiles from Tilewright. Call a function just before the operators that it names.\"\"\"\n\n# ");
    put_comment_text(out, plan->graph_name);
    tw_bytes_puts(out, " on ");
    put_comment_text(out, plan->platform);
    tw_bytes_printf(out, ", plan %s.\nimport pypto\n", plan->id);
    for (size_t i = 0; i < count; i++)
        put_function(out, i, &tiles[i]);
}

static void put_vec_template(tw_bytes *out, size_t rank)
{
    tw_bytes_puts(out, ",\"string\":\"pypto.set_vec_tile_shapes(");
    for (size_t axis = 0; axis < rank; axis++)
        tw_bytes_printf(out, "%s{t[%zu]}", axis ? ", " : "", axis);
    tw_bytes_puts(out, ")\"");
}

/* The tile that the tuner varies; NULL if the config has neither kind. */
static const tw_stage *tuned_tile(const tw_config *config)
{
    const tw_stage *cube = tw_config_find(config, TW_UNNAMED(TW_TILE_CUBE));
    return cube ? cube : tw_config_find(config, TW_UNNAMED(TW_TILE_VEC));
}

/* The tuner sets only the tile, so configs that differ in their schedule alone are one value. */
static void put_values(tw_bytes *out, const tw_config *configs, size_t count)
{
    tw_put_array(out, "t");
    for (size_t i = 0; i < count; i++) {
        const tw_stage *tile = tuned_tile(&configs[i]);
        size_t earlier = 0;
        while (earlier < i && tw_stage_compare(tuned_tile(&configs[earlier]), tile) != 0)
            earlier++;
        if (earlier < i)
            continue;
        tw_cell cells[TW_MAX_CELLS];
        if (tile->kind == TW_TILE_VEC) {
            tw_put_ints(out, NULL, tile->vec.shape.dims, tuned_tile(configs)->vec.shape.rank);
            continue;
        }
        tw_put_array(out, NULL);
        for (size_t c = 0, cell_count = tw_stage_cells(tile, cells); c < cell_count; c++)
            tw_put_int(out, NULL, cells[c].number);
        tw_end_array(out);
    }
    tw_end_array(out);
}

tw_status tw_export_tuner_config(tw_bytes *out, const char *script, int64_t line, const tw_config *configs,
                                 size_t count, tw_error *err)
{
    size_t tiled = 0;
    while (tiled < count && tuned_tile(&configs[tiled]))
        tiled++;
    if (count == 0 || tiled < count)
        return tw_fail(err, TW_UNSUPPORTED, "only cube and vector tiles can be written for PyPTO's tuner");
    tw_put_object(out, NULL);
    tw_put_string(out, "test_name", script);
    tw_put_string(out, "build_folder", "build");
    tw_put_string(out, "results_folder", "tuner_results");
    tw_put_int(out, "repeats", 3);
    tw_put_int(out, "save_best_k", 3);
    tw_put_array(out, "files");
    tw_put_object(out, NULL);
    tw_put_array(out, script);
    tw_put_object(out, NULL);
    tw_put_int(out, "line", line);
    if (tuned_tile(configs)->kind == TW_TILE_CUBE)
        tw_put_string(
            out, "string",
            "pypto.set_cube_tile_shapes([{t[0]}, {t[1]}], [{t[2]}, {t[3]}, {t[4]}], [{t[5]}, {t[6]}], bool({t[7]}))");
    else
        put_vec_template(out, tuned_tile(configs)->vec.shape.rank);
    put_values(out, configs, count);
    tw_bytes_puts(out, "}]}]}\n");
    return TW_OK;
}
