#include "server/api/tokens.h"

#include <string.h>

#include "server/api/routes.h"
#include "server/store/tokens.h"
#include "tiling/core/clock.h"

enum { MAX_NAME_BYTES = 64, SESSION_SECONDS = 30 * 24 * 3600 };

static void act_as(tw_call *call, const tw_token *token)
{
    call->user = token->name;
    call->role = TW_ANYONE;
    for (tw_role role = TW_VIEWER; token->id && role < TW_ROLE_COUNT; role++) {
        if (strcmp(token->role, tw_role_names[role]) == 0)
            call->role = role;
    }
}

tw_status tw_api_authorize(tw_call *call, const char *bearer, tw_error *err)
{
    bool is_controlled;
    TW_TRY(tw_tokens_exist(call->service.db, &is_controlled, err));
    if (!is_controlled)
        return TW_OK;
    tw_token token = {0};
    if (bearer)
        TW_TRY(tw_tokens_find(call->service.db, &call->service.arena, bearer, &token, err));
    else if (call->session)
        TW_TRY(tw_sessions_find(call->service.db, &call->service.arena, call->session, &token, err));
    act_as(call, &token);

    tw_role needed = call->route->least_role;
    if (call->role >= needed)
        return TW_OK;
    if (token.id)
        return tw_fail(err, TW_FORBIDDEN, "this needs the %s role, and the token \"%s\" has the %s role",
                       tw_role_names[needed], token.name, token.role);
    return tw_fail(err, TW_UNAUTHENTICATED, "%s",
                   bearer ? "the token is unknown or revoked" : "sign in, or send \"Authorization: Bearer TOKEN\"");
}

static tw_status create_token(tw_call *call, tw_error *err)
{
    const cJSON *body;
    const char *name;
    int role;
    TW_TRY(tw_call_object(call, TW_KEYS("name", "role"), &body, err));
    TW_TRY(tw_json_field_string(body, "name", TW_REQUIRED, MAX_NAME_BYTES, &name, err));
    for (const char *c = name; *c; c++) {
        if ((unsigned char)*c < ' ')
            return tw_at_key(tw_fail(err, TW_INVALID, "a name may not hold control characters"), "name", err);
    }
    TW_TRY(tw_json_field_word(body, "role", TW_REQUIRED, tw_role_names + TW_VIEWER, &role, err));
    tw_secret secret;
    TW_TRY(tw_tokens_add(call->service.db, name, tw_role_names[TW_VIEWER + role], &secret, err));

    call->status = 201;
    tw_put_object(&call->out, NULL);
    tw_put_string(&call->out, "name", name);
    tw_put_string(&call->out, "role", tw_role_names[TW_VIEWER + role]);
    tw_put_string(&call->out, "token", secret.text);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status list_tokens(tw_call *call, tw_error *err)
{
    tw_page page;
    tw_token_list tokens = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(tw_tokens_list(call->service.db, &call->service.arena, &page, &tokens, err));
    tw_bytes *out = &call->out;
    tw_put_list(out, "tokens");
    for (size_t i = 0; i < tokens.count; i++) {
        tw_put_object(out, NULL);
        tw_put_string(out, "name", tokens.items[i].name);
        tw_put_string(out, "role", tokens.items[i].role);
        tw_put_time(out, "created_at", tokens.items[i].created_ms);
        tw_put_time(out, "revoked_at", tokens.items[i].revoked_ms);
        tw_end_object(out);
    }
    tw_end_list(out, &page);
    tw_end_object(out);
    return TW_OK;
}

static tw_status revoke_token(tw_call *call, tw_error *err)
{
    call->status = 204;
    int64_t admins;
    TW_TRY(tw_tokens_count_admins(call->service.db, &admins, err));
    if (admins == 1 && call->user && strcmp(call->user, call->params[0]) == 0)
        return tw_fail(err, TW_CONFLICT,
                       "this is the last admin token, and nobody could make another; create a second one first");
    return tw_tokens_revoke(call->service.db, call->params[0], err);
}

static tw_status get_session(tw_call *call, tw_error *err)
{
    (void)err;
    tw_put_object(&call->out, NULL);
    tw_put_bool(&call->out, "access_control", call->user || call->role == TW_ANYONE);
    tw_put_string(&call->out, "user", call->user);
    tw_put_string(&call->out, "role", call->role == TW_ANYONE ? NULL : tw_role_names[call->role]);
    tw_end_object(&call->out);
    return TW_OK;
}

/* With no Path, the browser scopes the cookie to the API's folder as it sees it, also under a proxy's sub-path. */
static tw_status set_cookie(tw_call *call, const char *secret, int seconds, tw_error *err)
{
    const char *cookie =
        tw_arena_printf(&call->service.arena, TW_SESSION_COOKIE "=%s; Max-Age=%d; HttpOnly; SameSite=Strict%s", secret,
                        seconds, call->is_secure ? "; Secure" : "");
    return tw_call_header(call, "Set-Cookie", cookie, err);
}

static tw_status start_session(tw_call *call, void *context, tw_error *err)
{
    const tw_token *token = context;
    tw_secret secret;
    TW_TRY(tw_sessions_add(call->service.db, token->id, tw_unix_ms() + SESSION_SECONDS * INT64_C(1000), &secret, err));
    TW_TRY(set_cookie(call, secret.text, SESSION_SECONDS, err));
    act_as(call, token);
    return get_session(call, err);
}

static tw_status sign_in(tw_call *call, tw_error *err)
{
    const cJSON *body;
    const char *secret;
    TW_TRY(tw_call_object(call, TW_KEYS("token"), &body, err));
    TW_TRY(tw_json_field_string(body, "token", TW_REQUIRED, SIZE_MAX, &secret, err));
    tw_token *token = TW_NEW(&call->service.arena, tw_token, 1);
    if (!token)
        return tw_fail_memory(err);
    TW_TRY(tw_tokens_find(call->service.db, &call->service.arena, secret, token, err));
    if (!token->id)
        return tw_fail(err, TW_UNAUTHENTICATED, "the token is unknown or revoked");
    tw_call_defer_write(call, start_session, token);
    return TW_OK;
}

static tw_status sign_out(tw_call *call, tw_error *err)
{
    call->status = 204;
    TW_TRY(set_cookie(call, "", 0, err));
    return call->session ? tw_sessions_end(call->service.db, call->session, err) : TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/tokens", TW_ADMIN, TW_READER, 0, list_tokens, "limit cursor"},
    {TW_POST, "/tokens", TW_ADMIN, TW_WRITER, TW_KIB(4), create_token},
    {TW_DELETE, "/tokens/{name}", TW_ADMIN, TW_WRITER, 0, revoke_token},
    {TW_GET, "/session", TW_ANYONE, TW_READER, 0, get_session},
    {TW_POST, "/session", TW_ANYONE, TW_READER, TW_KIB(4), sign_in},
    {TW_DELETE, "/session", TW_VIEWER, TW_WRITER, 0, sign_out},
    {0},
};

const tw_resource tw_tokens_resource = {.routes = routes};
