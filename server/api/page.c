/* The dashboard's files and the health check. The files hold no data, and include the sign-in form. */
#include <inttypes.h>
#include <string.h>

#include "server/api/call.h"
#include "server/api/routes.h"
#include "server/formats/embedded.h"
#include "tiling/core/map.h"

static const char *type_of(const char *name)
{
    static const tw_pair types[] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < TW_COUNT(types); i++) {
        if (strcmp(extension, types[i].name) == 0)
            return types[i].value;
    }
    return "text/plain; charset=utf-8";
}

static tw_status get_file(tw_call *call, tw_error *err)
{
    const char *name = call->params[0] ? call->params[0] : "index.html";
    for (const tw_embedded *file = NULL; (file = tw_embedded_next("static/", file));) {
        if (strcmp(file->name + strlen("static/"), name) != 0)
            continue;
        call->reply_type = type_of(name);
        call->static_body = file->data;
        call->static_size = tw_embedded_size(file);
        uint64_t hash = tw_hash(call->static_body, call->static_size);
        return tw_call_header(call, "ETag", tw_arena_printf(&call->service.arena, "\"%" PRIx64 "\"", hash), err);
    }
    return tw_fail(err, TW_NOT_FOUND, "no such file");
}

static tw_status get_health(tw_call *call, tw_error *err)
{
    (void)err;
    tw_put_raw(&call->out, NULL, "{\"status\":\"ok\"}");
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/", TW_ANYONE, TW_READER, 0, get_file},
    {TW_GET, "/static/{path}", TW_ANYONE, TW_READER, 0, get_file},
    {TW_GET, "/healthz", TW_ANYONE, TW_READER, 0, get_health},
    {0},
};

const tw_resource tw_page_resource = {.routes = routes, .is_at_root = true};
