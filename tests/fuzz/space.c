/* A space as JSON; any other text is taken as one constraint. Each point that a walk finds must be in the space. */
#include <string.h>

#include "server/formats/space_json.h"
#include "tests/fuzz/support/fuzz.h"
#include "tiling/tuner/walk.h"

enum { WALK_BUDGET = 5000, MAX_VISITS = 50 };

typedef struct {
    const tw_space *space;
    int count;
} visits;

static bool visit(void *context, const tw_level *levels)
{
    visits *seen = context;
    assert(tw_space_contains(seen->space, levels));
    return ++seen->count < MAX_VISITS;
}

static tw_status fuzz_space(tw_arena *arena, const cJSON *json, tw_error *err)
{
    tw_space space, again;
    tw_bytes written = {0};
    const char *first, *second;
    TW_TRY(tw_space_read(arena, json, &space, err));
    tw_put_space(&written, NULL, &space);
    fuzz_require(tw_space_read(arena, fuzz_read_back(arena, &written, &first), &again, err), err);
    tw_put_space(&written, NULL, &again);
    fuzz_read_back(arena, &written, &second);
    assert(strcmp(first, second) == 0);
    if (tw_space_is_table(&space))
        return TW_OK;
    tw_walk walk;
    TW_TRY(tw_walk_plan(arena, &space, &walk, err));
    tw_walk_run(&walk, NULL, &(int64_t){WALK_BUDGET}, visit, &(visits){&space});
    return TW_OK;
}

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    if (text[0] != '{') {
        tw_bytes written = {0};
        tw_put_object(&written, NULL);
        tw_put_raw(&written, "parameters",
                   "{\"x\":[-3,0,1,64],\"y\":[0.5,2,1e18],\"s\":[\"a\",\"b\"],\"f\":[true,false]}");
        tw_put_array(&written, "constraints");
        tw_put_string(&written, NULL, text);
        tw_end_array(&written);
        tw_end_object(&written);
        size = written.size;
        text = tw_bytes_finish(&written, arena);
    }
    const cJSON *json;
    TW_TRY(tw_json_parse(arena, text, size, &json, err));
    return fuzz_space(arena, json, err);
}
