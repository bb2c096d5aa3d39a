#include "server/api/platforms.h"

#include "platform/catalogue.h"
#include "server/api/routes.h"
#include "server/store/platforms.h"

/* A stored platform comes first, so that it keeps its figures if a later release builds in one of its name. */
static tw_status find(tw_call *call, const char *name, tw_platform *out_platform, bool *out_found, tw_error *err)
{
    TW_TRY(tw_platforms_find(call->db, name, out_platform, out_found, err));
    *out_found = *out_found || tw_catalogue_get(name, out_platform);
    return TW_OK;
}

tw_status tw_api_platform(tw_call *call, const char *name, tw_platform *out_platform, tw_error *err)
{
    bool found;
    TW_TRY(find(call, name, out_platform, &found, err));
    if (found)
        return TW_OK;
    tw_platform_entries stored = {0};
    TW_TRY(tw_platforms_list(call->db, &call->arena, &stored, err));
    tw_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < stored.count; i++)
        tw_suggestion_offer(&suggestion, stored.items[i].name);
    return tw_catalogue_unknown(&suggestion, err);
}

tw_status tw_api_platform_field(tw_call *call, const cJSON *object, const char *key, tw_platform *out_platform,
                                tw_error *err)
{
    const char *name;
    TW_TRY(tw_json_field_string(object, key, TW_REQUIRED, TW_MAX_PLATFORM_NAME, &name, err));
    return tw_at_key(tw_api_platform(call, name, out_platform, err), key, err);
}

static const tw_route routes[] = {
    {0},
};

const tw_resource tw_platforms_resource = {.routes = routes};
