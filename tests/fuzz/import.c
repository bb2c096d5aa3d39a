/* Result files of every format, each read with a custom workload named, with a planned one, and with none. */
#include "server/formats/import/import.h"

#include "server/formats/likeness.h"
#include "tests/fuzz/support/fuzz.h"

static tw_status adopt(tw_import *import, const cJSON *definition, tw_error *err)
{
    (void)err;
    import->has_workload = true;
    import->has_space = tw_json_get(definition, "space");
    return TW_OK;
}

static tw_status take(tw_import *import, const tw_row *row, tw_error *err)
{
    tw_arena *arena = &import->row_arena;
    const tw_launch *launch = row->workload.launch;
    assert(row->result.created_ms >= 0 && !(row->tile && row->config));
    if (!launch)
        return TW_OK;
    cJSON definition;
    tw_launch_graph read;
    tw_workload workload;
    fuzz_require(tw_launch_define(arena, launch, &definition, err), err);
    tw_launch_operator(arena, launch);
    if (tw_launch_read(arena, launch, &read, err) != TW_OK)
        return TW_OK;
    fuzz_require(tw_workload_of_graph(arena, &read.graph, &workload, err), err);
    return tw_workload_likeness(&workload, &(tw_digest){0}) ? TW_OK : tw_fail_memory(err);
}

static tw_status read_as(tw_import import, bool has_workload, bool is_planned, tw_error *err)
{
    import.has_workload = has_workload;
    import.is_planned = is_planned;
    import.order = is_planned ? "mL0,mL1,kL0,kL1,_,nL0,nL1,splitK" : NULL;
    import.chosen_columns = is_planned ? "source" : NULL;
    TW_TRY(tw_import_read(&import, err));
    assert(import.format && import.skipped_count <= import.rows);
    return TW_OK;
}

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    const tw_import import = {arena, {text, size}, "Ascend910B1", .adopt = adopt, .take = take};
    read_as(import, true, false, err);
    read_as(import, true, true, err);
    return read_as(import, false, false, err);
}
