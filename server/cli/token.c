#include <string.h>

#include "server/cli/client.h"
#include "server/formats/json_write.h"
#include "tiling/core/arithmetic.h"

static tw_status create_token(tw_client *client, tw_args *args, tw_error *err)
{
    tw_bytes body = {0};
    tw_put_object(&body, NULL);
    tw_put_string(&body, "name", args->operands[1]);
    tw_put_string(&body, "role", tw_args_get(args, "role"));
    tw_end_object(&body);
    const tw_request request = {"POST", "/tokens", tw_bytes_finish(&body, &args->arena)};
    const cJSON *reply;
    TW_TRY(tw_client_send(client, &args->arena, &request, &reply, err));
    fprintf(stderr, "The %s token of \"%s\", shown only now:\n", tw_json_text_or(reply, "role", "-"),
            tw_json_text_or(reply, "name", "-"));
    puts(tw_json_text_or(reply, "token", "-"));
    return TW_OK;
}

static tw_status list_tokens(tw_client *client, tw_args *args, tw_error *err)
{
    printf("%-24s %-9s %-11s %s\n", "NAME", "ROLE", "CREATED", "REVOKED");
    for (const char *cursor = ""; cursor;) {
        const tw_request request = {"GET", tw_arena_printf(&args->arena, "/tokens?cursor=%s", cursor)};
        const cJSON *reply, *token;
        TW_TRY(tw_client_send(client, &args->arena, &request, &reply, err));
        const cJSON *tokens = tw_json_get(reply, "tokens");
        cJSON_ArrayForEach(token, tokens)
            printf("%-24s %-9s %-11.10s %.10s\n", tw_json_text_or(token, "name", "-"),
                   tw_json_text_or(token, "role", "-"), tw_json_text_or(token, "created_at", "-"),
                   tw_json_text_or(token, "revoked_at", "-"));
        cursor = cJSON_GetStringValue(tw_json_get(reply, "next"));
    }
    return TW_OK;
}

static tw_status revoke_token(tw_client *client, tw_args *args, tw_error *err)
{
    const char *name = tw_client_escape(&args->arena, args->operands[1]);
    const tw_request request = {"DELETE", name ? tw_arena_printf(&args->arena, "/tokens/%s", name) : NULL};
    const cJSON *reply;
    return tw_client_send(client, &args->arena, &request, &reply, err);
}

static const struct {
    const char *name;
    size_t operand_count;
    tw_store_mode mode;
    tw_status (*run)(tw_client *client, tw_args *args, tw_error *err);
} actions[] = {
    {"create", 2, TW_STORE_CREATE, create_token},
    {"list", 1, TW_STORE_EXISTING, list_tokens},
    {"revoke", 2, TW_STORE_EXISTING, revoke_token},
};

static tw_status run(tw_args *args, tw_error *err)
{
    for (size_t i = 0; i < TW_COUNT(actions); i++) {
        if (strcmp(args->operands[0], actions[i].name) != 0 || args->operand_count != actions[i].operand_count)
            continue;
        tw_client *client;
        TW_TRY(tw_client_open(args, actions[i].mode, &client, err));
        tw_status status = actions[i].run(client, args, err);
        tw_client_close(client);
        return status;
    }
    return tw_fail(err, TW_INVALID, "expected: tilewright token %s", args->command->usage);
}

static const tw_flag flags[] = {
    {"role", "ROLE", "viewer, tuner, reviewer or admin", NULL, "viewer"},
    TW_CLIENT_FLAGS,
    {0},
};

const tw_command tw_token_command = {
    .name = "token",
    .summary = "create, list and revoke access tokens",
    .usage = "create NAME [--role ROLE] | list | revoke NAME",
    .description = "A viewer reads. A tuner also plans, tunes, posts results and proposes. A reviewer also decides on\n"
                   "proposals. An admin also manages tokens. Once a token exists, every request needs one.\n"
                   "`create` prints the secret alone on standard output; only its hash is stored.\n"
                   "It is safe on the database of a running server, which sees the change at once.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
