/* A platform as CANN's .ini, as its compile info, or as overrides. */
#include "platform/catalogue.h"
#include "platform/ini.h"
#include "server/formats/compile_info.h"
#include "server/formats/platform_json.h"
#include "tests/fuzz/support/fuzz.h"

static tw_status read_json(tw_arena *arena, const char *text, size_t size, tw_platform *out_platform, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_json_parse(arena, text, size, &json, err));
    if (!tw_json_get(json, "overrides"))
        return tw_compile_info_read(json, NULL, out_platform, err);
    tw_catalogue_at(0, out_platform);
    return tw_overrides_read(tw_json_get(json, "overrides"), &out_platform->target, err);
}

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    tw_platform platform;
    TW_TRY(text[0] == '{' ? read_json(arena, text, size, &platform, err)
                          : tw_platform_read_ini(text, size, NULL, &platform, err));
    tw_bytes written = {0};
    tw_put_object(&written, NULL);
    tw_put_platform_fields(&written, &platform);
    tw_end_object(&written);
    fuzz_read_back(arena, &written, NULL);
    return TW_OK;
}
