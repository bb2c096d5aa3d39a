/* A lock file. What is read must be written, and read back, unchanged. */
#include <string.h>

#include "server/formats/lock_file.h"
#include "tests/fuzz/support/fuzz.h"

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    const cJSON *json;
    tw_lock_file lock, again;
    tw_bytes written = {0};
    const char *first, *second;
    TW_TRY(tw_json_parse(arena, text, size, &json, err));
    TW_TRY(tw_lock_file_read(arena, json, &lock, err));
    tw_put_lock_file(&written, &lock);
    fuzz_require(tw_lock_file_read(arena, fuzz_read_back(arena, &written, &first), &again, err), err);
    tw_put_lock_file(&written, &again);
    fuzz_read_back(arena, &written, &second);
    assert(strcmp(first, second) == 0);
    return TW_OK;
}
