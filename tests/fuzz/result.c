/* A result as JSON: its outcome, and its config. */
#include <string.h>

#include "server/formats/config_json.h"
#include "server/formats/result_json.h"
#include "tests/fuzz/support/fuzz.h"

static tw_status fuzz_config(tw_arena *arena, const cJSON *json, tw_error *err)
{
    tw_config config;
    tw_bytes written = {0};
    const char *first, *second;
    TW_TRY(tw_config_read(json, &config, err));
    tw_put_config(&written, NULL, &config);
    fuzz_require(tw_config_read(fuzz_read_back(arena, &written, &first), &config, err), err);
    tw_put_config(&written, NULL, &config);
    fuzz_read_back(arena, &written, &second);
    assert(strcmp(first, second) == 0);
    return TW_OK;
}

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    const cJSON *json, *config;
    tw_result result = {0};
    TW_TRY(tw_json_parse(arena, text, size, &json, err));
    TW_TRY(tw_json_dictionary(arena, json, SIZE_MAX, &(size_t){0}, err));
    TW_TRY(tw_result_read_outcome(arena, json, &result, err));
    tw_bytes written = {0};
    tw_put_samples(&written, NULL, &result, 1);
    fuzz_read_back(arena, &written, NULL);
    if (result.metrics)
        fuzz_require(tw_json_parse(arena, result.metrics, strlen(result.metrics), &config, err), err);
    TW_TRY(tw_json_field(json, "config", &config, err));
    return fuzz_config(arena, config, err);
}
